"""Answers that only bound the robustness: a solver's mark for a collapse, or a capped margin.

A smooth surface is fitted to the other answers, and then made to respect these.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from aris.core.arrays import Array, Mask
from aris.core.proposal import LOG_TWO_PI
from aris.methods.modelled.kernel import Points
from aris.methods.modelled.process import Process

HUGE = 1e250  # an answer beyond it is as good as infinite, and would overflow in a warp
SURE = 3.0  # deviations on the right side of a bound, from where it teaches nothing
LEAST_LEFT = 1e-8  # of a variance, after a point nearby was given a value


@dataclass(frozen=True)
class Plateaus:
    """The answers at or below ``floor``, and at or above ``cap``. Huge ones always are."""

    floor: float = -HUGE
    cap: float = HUGE

    @classmethod
    def among(cls, robustness: Array, is_free: Mask, thresholds: Array) -> Plateaus:
        """Extremes beyond the thresholds that free points share. Corners tie by symmetry alone."""
        finite = robustness[np.abs(robustness) < HUGE]
        low, high = finite.min(initial=np.inf), finite.max(initial=-np.inf)
        is_floor = low <= thresholds[0] and np.sum(robustness[is_free] == low) > 1
        is_cap = high > thresholds[-1] and np.sum(robustness[is_free] == high) > 1
        return cls(low if is_floor else -HUGE, high if is_cap else HUGE)

    def sides(self, robustness: Array) -> Array:
        """-1 on the floor, 1 on the cap, and 0 for an exact answer."""
        return 1.0 * (robustness >= self.cap) - (robustness <= self.floor)


def bounded(process: Process, points: Points, bounds: Array, sides: Array | float) -> Process:
    """Given that it lies above these ``bounds`` (side 1) or below them (side -1).

    One by one, the point where it is least sure of that gets its mean under the bound as a value.
    """
    if len(points) == 0:
        return process
    mean, deviation = process.mean_and_deviation(points)
    covariance, sides = process.covariance(points), np.broadcast_to(sides, len(points))
    np.fill_diagonal(covariance, deviation**2)
    limits, values = process.warp.forward(bounds), []
    rows: list[int] = []
    for _ in range(len(points)):
        spread = np.sqrt(np.maximum(covariance.diagonal(), LEAST_LEFT * deviation**2))
        room = sides * (mean - limits) / spread
        room[rows] = np.inf
        if room[row := int(room.argmin())] > SURE:
            break
        lift = sides[row] * spread[row] * _truncated_mean(room[row])
        rows.append(row)
        values.append(mean[row] + lift)
        gain = covariance[row].clip(-spread * spread[row], spread * spread[row]) / spread[row] ** 2
        mean, covariance = mean + gain * lift, covariance - np.outer(gain, gain) * spread[row] ** 2
    together = process.points.followed_by(points[np.array(rows, int)])
    return replace(process, points=together, values=np.r_[process.values, values])


def _truncated_mean(room: float) -> float:
    """E(Z | Z > -room) = φ(room)/Φ(room), which tends to -room."""
    if room < -30:
        return -room
    return float(np.exp(-(room**2 + LOG_TWO_PI) / 2 - log_ndtr(room)))
