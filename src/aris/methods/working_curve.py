"""The working curve, and from it the next level and the weights of the next fit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.draws import Draws
from aris.core.proposal import nominal_logpdf
from aris.core.weights import (
    effective_size,
    effective_size_of_sums,
    log_sum,
    running_effective_size,
)
from aris.estimation.weightings import pooled_log_weight

LEVEL_RANK = 3  # this many draws stand in for each effective one, so uneven weights cannot stall
LEAST_BELOW_TIE = 3  # draws that it takes to step down from a large tie
VARIANCE_POWER = 0.35  # leans the fit toward the places that it covers worst
MOST_LEAN = 3.0  # in log-weight, so that no one draw takes the fit over
LEAST_FIT_ESS = 8
FLATTENING = 0.7  # a power on the weights, applied until the fit has that ESS
MOST_FLATTENINGS = 20
TRUNCATION = 5.0  # times √n times the mean weight


@dataclass(frozen=True)
class WorkingCurve:
    """F(γ) from pooled weights, which are steady but biased: it steers, and is never reported.

    It keeps only the draws that can still matter, in order of robustness.
    """

    rows: Indices = field(default_factory=lambda: np.zeros(0, int))
    robustness: Array = field(default_factory=lambda: np.zeros(0))
    log_weight: Array = field(default_factory=lambda: np.zeros(0))

    def extended(self, draws: Draws, top: float, pooled: Array | None = None) -> WorkingCurve:
        """With the latest batch, and without the draws above ``top``.

        Curves of the same draws can share ``pooled``, the log-weights of that whole batch.
        """
        latest, proposal = draws.latest, draws.stages[-1].proposal
        assert proposal is not None
        kept = np.searchsorted(self.robustness, top, side="right")
        z = draws.z.take(self.rows[:kept], axis=0)
        # w = p / Σ n_k q_k, so 1/w grows by n q / p for the new proposal.
        added = np.log(latest.stop - latest.start) + proposal.logpdf(z) - nominal_logpdf(z)
        fresh = latest.start + np.flatnonzero(draws.robustness[latest] <= top)
        of_kept = -np.logaddexp(-self.log_weight[:kept], added)
        if pooled is None:
            of_fresh = pooled_log_weight(draws, draws.z.take(fresh, axis=0))
        else:
            of_fresh = pooled[fresh - latest.start]
        rows = np.concatenate([self.rows[:kept], fresh])
        robustness, log_weight = draws.robustness[rows], np.concatenate([of_kept, of_fresh])
        order = robustness.argsort(kind="stable")
        return WorkingCurve(rows[order], robustness[order], log_weight[order])

    def among(self, chosen: Mask) -> WorkingCurve:
        """With only the ``chosen`` of all draws."""
        kept = chosen[self.rows]
        if kept.all():
            return self
        return WorkingCurve(self.rows[kept], self.robustness[kept], self.log_weight[kept])

    @cached_property
    def _log_mass(self) -> Array:
        return _running_log_sum(self.log_weight)

    def _count(self, thresholds: Array | float) -> Indices:
        return self.robustness.searchsorted(np.atleast_1d(thresholds), side="right")

    def log_mass(self, thresholds: Array | float) -> Array:
        """log F(γ)."""
        return self._log_mass[self._count(thresholds)]

    def ess(self, thresholds: Array | float) -> Array:
        """The effective number of draws at or below each threshold."""
        counts = self._count(thresholds)
        log_squares = _running_log_sum(2 * self.log_weight[: counts.max()])
        return effective_size_of_sums(self._log_mass[counts], log_squares[counts])

    def log_weights(self, total: int) -> Array:
        """The pooled weights of all ``total`` draws, and none for those forgotten."""
        log_weight = np.full(total, -np.inf)
        log_weight[self.rows] = self.log_weight
        return log_weight

    def lowest_with(self, ess: float, draws: Draws) -> float:
        """The lowest robustness with this ESS, or `LEVEL_RANK` times the draws, at or below it."""
        followed = np.cumsum(~draws.defensive[self.rows])
        by_count = followed[:-1].searchsorted(LEVEL_RANK * ess)
        enough = running_effective_size(self.log_weight[:by_count]) >= ess
        return float(self.robustness[enough.argmax() if enough.any() else by_count])

    def deepest_level(self, ess: float, draws: Draws) -> float:
        """`lowest_with`, but a level inside a large tie steps down to the value below."""
        level = self.lowest_with(ess, draws)
        below = np.searchsorted(self.robustness, level)
        if below >= LEAST_BELOW_TIE and self._count(level)[0] > 2 * below:
            return float(self.robustness[below - 1])
        return level

    def tilted(self, thresholds: Array, total: int) -> Array:
        """Log-weights, for all ``total`` draws, that aim a fit at p·h.

        With h(ρ) = √(Σ_j 1[ρ ≤ γ_j] / F(γ_j)²), the law p·h has the least summed relative
        variance over the thresholds. Maximum likelihood weighs a draw by w, and the variance by
        w²; raising the weights a little moves the fit toward the places it covers worst. They
        are flattened if very few dominate, and cut off at a multiple of √n times their mean.
        """
        distinct, repeats = np.unique(thresholds, return_counts=True)
        terms = np.log(repeats) - 2 * self.log_mass(distinct)
        log_h = 0.5 * np.logaddexp.accumulate(terms[::-1])[::-1]
        ends = self._count(distinct)
        tilt = self.log_weight[: ends[-1]] + np.repeat(log_h, np.diff(ends, prepend=0))
        typical = log_sum(2 * tilt) - log_sum(tilt)
        tilt = tilt + VARIANCE_POWER * np.clip(tilt - typical, -MOST_LEAN, MOST_LEAN)
        tilt = flattened(tilt, min(LEAST_FIT_ESS, len(tilt) / LEVEL_RANK))
        cut = log_sum(tilt) + np.log(TRUNCATION / np.sqrt(len(tilt)))
        log_weight = np.full(total, -np.inf)
        log_weight[self.rows[: ends[-1]]] = np.minimum(tilt, cut)
        return log_weight


def _running_log_sum(log_terms: Array) -> Array:
    """log Σ of the first 0, 1, 2, ... terms."""
    return np.concatenate([[-np.inf], np.logaddexp.accumulate(log_terms)])


def flattened(log_weight: Array, ess: float) -> Array:
    """The weights, raised to a power small enough to give this ESS."""
    for _ in range(MOST_FLATTENINGS):
        if effective_size(log_weight) >= ess:
            break
        log_weight = FLATTENING * log_weight
    return log_weight
