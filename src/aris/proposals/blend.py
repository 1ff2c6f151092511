"""A mixture of proposals of any kinds."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.linalg import orth

from aris.core.arrays import Array, Mask
from aris.core.proposal import LOG_TWO_PI, Proposal
from aris.core.weights import log_sum, log_sum_of_two
from aris.proposals.gaussian import choose, choose_evenly


@dataclass(frozen=True)
class Blend(Proposal):
    """q = Σ_j shares[j] parts[j]."""

    shares: Array
    parts: tuple[Proposal, ...]

    @property
    def subspace(self) -> Array | None:
        """The span of its parts' subspaces."""
        bases = [part.subspace for part in self.parts if part.subspace is not None]
        if len(bases) > 1:
            return orth(np.hstack(bases))
        return bases[0] if bases else None

    @cached_property
    def _log_shares(self) -> tuple[float, ...]:
        return tuple(np.log(self.shares))

    def logpdf(self, z: Array) -> Array:
        parts = zip(self.parts, self._log_shares, strict=True)
        terms = [part.logpdf(z) + log_share for part, log_share in parts]
        return log_sum_of_two(*terms) if len(terms) == 2 else log_sum(np.array(terms), axis=0)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.scatter(n, rng)[0]

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        counts = np.bincount(choose(self.shares, rng.random(n)), minlength=len(self.parts))
        drawn = [part.scatter(int(m), rng) for part, m in zip(self.parts, counts, strict=True)]
        z, defensive = map(np.concatenate, zip(*drawn, strict=True))
        order = rng.permutation(n)
        return z[order], defensive[order]

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        z, defensive, _ = self.draw_by_part(n, rng)
        return z, defensive

    def draw_by_part(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Array, Mask, list[tuple[int, int]]]:
        """`draw`, and the start and stop of each part's rows."""
        counts = np.bincount(choose_evenly(self.shares, n, rng), minlength=len(self.parts))
        drawn = [part.draw(int(m), rng) for part, m in zip(self.parts, counts, strict=True) if m]
        z, defensive = map(np.concatenate, zip(*drawn, strict=True))
        return z, defensive, list(pairwise([0, *np.cumsum(counts).tolist()]))


@dataclass(frozen=True)
class Probes(Proposal):
    """Isotropic Gaussians, Σ_c π_c N(z; μ_c, v_c I), whose draws all count as defensive."""

    shares: Array
    means: Array
    variances: Array

    @cached_property
    def _heights(self) -> Array:
        """log π_c N(μ_c; μ_c, v_c I)."""
        dimension = self.means.shape[1]
        return np.log(self.shares) - 0.5 * dimension * (LOG_TWO_PI + np.log(self.variances))

    def logpdf(self, z: Array) -> Array:
        squares = np.einsum("ij,ij->i", z, z) - 2 * self.means @ z.T
        squares += (self.means**2).sum(axis=1)[:, None]
        return log_sum(self._heights[:, None] - squares / (2 * self.variances[:, None]), axis=0)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        chosen = choose(self.shares, rng.random(n))
        noise = rng.standard_normal((n, self.means.shape[1]))
        return self.means[chosen] + np.sqrt(self.variances[chosen, None]) * noise

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        return self.sample(n, rng), np.ones(n, bool)
