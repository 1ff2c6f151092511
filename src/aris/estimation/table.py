"""A curve that is no plain sum of weights: an audited model's, or a run's under other laws."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from aris.core.arrays import Array
from aris.estimation.curve import Readings, require_probability
from aris.estimation.intervals import LEAST_SPREAD, TAIL, TINY
from aris.estimation.sample import Bounded


@dataclass(frozen=True)
class Table:
    """The curve and its 95% band at rising ``levels`` of the robustness.

    Attributes:
        z, robustness, weights: a weighted sample of the model, if there was one.
        unseen: the part of ``upper`` that is there for inputs which the run did not cover.
        history: ``(2, rounds)``: the evaluations after each round, and what the model then said
            at its lowest threshold.
    """

    levels: Array
    probability: Array
    lower: Array
    upper: Array
    z: Array
    robustness: Array
    weights: Array
    unseen: Array | None = None
    history: Array | None = None

    def _at(self, column: Array, thresholds: Array) -> Array:
        """Between levels, by the logarithm."""
        values = np.exp(np.interp(thresholds, self.levels, np.log(np.maximum(column, TINY))))
        return np.where(values > 2 * TINY, np.minimum(values, 1.0), 0.0)

    def read(self, thresholds: Array, evaluated: Array) -> Readings:
        """``evaluated`` is the robustness of the real evaluations.

        The ESS is the number of failures with which plain Monte Carlo would be as precise. Where no
        evaluation failed it is 0, since the model then only extrapolates.
        """
        estimate, lower, upper = (
            self._at(column, thresholds) for column in (self.probability, self.lower, self.upper)
        )
        is_below, is_above = thresholds < self.levels[0], thresholds > self.levels[-1]
        estimate[is_below], lower[is_below], upper[is_above] = 0.0, 0.0, 1.0
        hits = np.searchsorted(np.sort(evaluated), thresholds, side="right")
        unseen = 0.0 if self.unseen is None else self._at(self.unseen, thresholds)
        error = (np.maximum(upper - unseen, estimate) - lower) / (-2 * ndtri(TAIL))
        spread = np.maximum(error / np.maximum(estimate, 1e-100), LEAST_SPREAD)
        ess = np.where((hits > 0) & (estimate > 0), spread**-2, 0.0)
        return Readings(estimate, lower, upper, error, hits, ess)

    @property
    def least_resolved(self) -> float:
        return float(self.probability[self.probability > 0].min(initial=1.0))

    def quantile(self, p: float) -> Bounded:
        """The robustness at which the curve reaches ``p``, and where its band does."""
        require_probability(p, self.least_resolved)

        def crossing(column: Array, outside: tuple[float, float]) -> float:
            rising = np.log(np.maximum.accumulate(np.maximum(column, TINY)))
            return float(np.interp(math.log(p), rising, self.levels, *outside))

        middle = crossing(self.probability, (self.levels[0], self.levels[-1]))
        first = crossing(self.upper, (-math.inf, middle))
        last = crossing(self.lower, (middle, math.inf))
        return Bounded(middle, min(first, middle), max(last, middle))
