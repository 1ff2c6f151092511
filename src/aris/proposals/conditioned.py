"""The proposal of Hadzic, Delecki and Kochenderfer: a robustness law times a model of z given r.

A draw takes r from a Gaussian g cut off at the threshold γ, then z from q(z | r), so

    q^γ(z) = ∫_{-∞}^γ q(z | r) g(r) dr / G(γ),
    q(z | r) = Σ_c π_c(r) N(z; a_c + h_c (r - b_c)/v_c, A_c - h_c h_cᵀ/v_c),

where π_c(r) ∝ π_c N(r; b_c, v_c). One fitted model thus serves every threshold.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from aris.core.arrays import Array, in_chunks
from aris.core.proposal import LOG_TWO_PI, Proposal, nominal_logpdf
from aris.core.weights import log_sum
from aris.proposals.gaussian import GaussianMixture, Regression, choose
from aris.proposals.kernels.quadrature import log_gated_integral


@dataclass(frozen=True)
class Conditioned(Proposal):
    """``joint`` over (z, r), with r drawn from N(mean, spread²) below ``threshold``."""

    joint: GaussianMixture
    mean: float
    spread: float
    threshold: float

    def aimed_at(self, threshold: float) -> Conditioned:
        return replace(self, threshold=threshold)

    @cached_property
    def _regressions(self) -> list[Regression]:
        return [component.given_last() for component in self.joint.components]

    @cached_property
    def _gate(self) -> Array:
        """Rows (log π_c/√v_c, b_c, 1/√v_c), which define π_c(r)."""
        means, variances = np.array([(r.mean, r.variance) for r in self._regressions]).T
        log_heights = np.log(self.joint.shares) - 0.5 * np.log(variances)
        return np.column_stack([log_heights, means, variances**-0.5])

    @property
    def _log_mass(self) -> float:
        """log G(γ)."""
        return float(log_ndtr((self.threshold - self.mean) / self.spread))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        r = self.mean + self.spread * ndtri_exp(self._log_mass - rng.standard_exponential(n))
        log_heights, means, precisions = self._gate.T
        terms = log_heights - 0.5 * ((r[:, None] - means) * precisions) ** 2
        chosen = choose(np.exp(terms - log_sum(terms, axis=1)[:, None]), rng.random(n))
        z = rng.standard_normal((n, len(self._regressions[0].slope)))
        for c, line in enumerate(self._regressions):
            rows = chosen == c
            centres = line.residual.mean + np.outer(r[rows] - line.mean, line.slope)
            z[rows] = centres + line.residual.colour(z[rows])
        return z

    def logpdf(self, z: Array) -> Array:
        return in_chunks(self._logpdf, z)

    def _logpdf(self, z: Array) -> Array:
        """For each component N(z | r) g(r) is a Gaussian in r; only π_c(r) needs quadrature."""
        terms = np.empty((len(self._regressions), len(z)))
        for c, line in enumerate(self._regressions):
            residual = line.residual
            slope = residual.whiten(line.slope[None])[0]
            white = residual.whiten(z - (residual.mean + line.slope * (self.mean - line.mean)))
            precision = slope @ slope + self.spread**-2
            peak = white @ slope / precision  # measured from the mean of g
            terms[c] = (
                nominal_logpdf(white - np.outer(peak, slope))
                - residual.log_root_determinant
                - 0.5 * (peak / self.spread) ** 2
                + log_gated_integral(
                    self.mean + peak, precision**-0.5, float(self.threshold), self._gate, c
                )
            )
        return log_sum(terms, axis=0) - math.log(self.spread) - LOG_TWO_PI / 2 - self._log_mass
