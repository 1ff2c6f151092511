"""The thresholds that a model conditioned on one is trained at, and those it is sampled at."""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.draws import Draws
from aris.estimation.weightings import origin_log_weight
from aris.methods.approach import Approach

COMMONEST = 0.1  # the probability at the top rung, unless a threshold lies higher
LOWEST_SHARE = 0.7  # of the aimed draws, on top of its part of the rest


@dataclass(frozen=True)
class Ladder:
    """Rungs from the current level up, spaced by log-probability. They only steer.

    Attributes:
        levels: the robustness at each rung; ties make rungs repeat.
        log_mass: the working estimate of log P at each.
        shares: how a batch is divided among them.
        rows: all draws in order of robustness.
        log_weight: their weights, in that order.
        counts: how many of them lie at or below each rung.
    """

    levels: Array
    log_mass: Array
    shares: Array
    rows: Indices
    log_weight: Array
    counts: Indices

    @property
    def failing(self) -> Indices:
        """The draws at or below the lowest rung."""
        return self.rows[: self.counts[0]]


def ladder(draws: Draws, approach: Approach, size: int) -> Ladder:
    """``size`` rungs. Each threshold is served by the nearest rung at or above it."""
    curve, level, thresholds = approach.curve, approach.level, approach.goal.thresholds
    log_weight = origin_log_weight(draws)  # for the draws that the curve forgot
    log_weight[curve.rows] = curve.log_weight
    rows = np.argsort(draws.robustness, kind="stable")
    values, log_weight = draws.robustness[rows], log_weight[rows]
    running = np.logaddexp.accumulate(log_weight)

    def count(levels: Array) -> Indices:
        return np.maximum(np.searchsorted(values, levels, side="right"), 1)

    served = np.maximum(thresholds, level)
    wanted = running[count(served) - 1]
    lowest, highest = wanted.min(), wanted.max()
    spaced = np.linspace(lowest, max(highest, np.log(COMMONEST), lowest / 2), size)
    if highest > spaced[1]:  # all but the top rung go where the thresholds are
        spaced[:-1] = np.linspace(lowest, highest, size - 1)
    levels = values[np.minimum(np.searchsorted(running, spaced), len(values) - 1)]
    levels[0] = level
    levels = np.maximum(levels, level)
    counts = count(levels)
    log_mass = running[counts - 1]
    serving = np.minimum(np.searchsorted(log_mass, wanted), size - 1)
    shares = (1 - LOWEST_SHARE) * np.bincount(serving, minlength=size) / len(serving)
    shares[0] += LOWEST_SHARE
    return Ladder(levels, np.clip(log_mass, -600, 0), shares, rows, log_weight, counts)
