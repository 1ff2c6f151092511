"""A rising map of the robustness under which a Gaussian process describes it best.

t = asinh((ρ - centre)/scale) is linear for a large scale, and squeezes both ends for a small one.
With its centre outside the values it is a logarithm, which suits products and quotients.
"""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array

STRAIGHT = 1e4  # a scale, in the largest distance from the threshold, that bends nothing
TYPICAL = 0.7  # a quantile of the distances from the threshold; learning crowds the lower ones
SQUEEZES = (1.0, 0.1)  # scales, in typical distances from the threshold
GAPS = np.geomspace(0.03, 30, 12)  # from the extreme value to a logarithm's pole, in the same unit
SHARP = 1e-3  # a logarithm's scale, of that gap
FINEST = 1e-3  # a scale, of the least distance from the threshold
DECADES = 6  # scales from there up
FARTHEST = 300.0  # in t; keeps sinh within the doubles


@dataclass(frozen=True)
class Warp:
    """The map above, less its value at the threshold."""

    centre: float
    scale: float
    threshold: float

    def _raw(self, robustness: Array | float) -> Array:
        return np.arcsinh((robustness - self.centre) / self.scale)

    def forward(self, robustness: Array) -> Array:
        return self._raw(robustness) - self._raw(self.threshold)

    def back(self, t: Array) -> Array:
        raw = np.clip(t + self._raw(self.threshold), -FARTHEST, FARTHEST)
        with np.errstate(over="ignore"):
            return self.centre + self.scale * np.sinh(raw)

    def log_stretch(self, robustness: Array) -> Array:
        """log dt/dρ"""
        return -np.log(np.hypot(self.scale, robustness - self.centre))


def candidates(robustness: Array, threshold: float) -> list[Warp]:
    """The first is all but linear. The values must not all be equal."""
    gaps = np.abs(robustness - threshold)
    unit = float(np.quantile(gaps[gaps > 0], TYPICAL))
    low, high = min(robustness.min(), threshold), max(robustness.max(), threshold)
    scales = [STRAIGHT * gaps.max(), *(squeeze * unit for squeeze in SQUEEZES)]
    warps = [Warp(threshold, scale, threshold) for scale in scales]
    if (least := FINEST * gaps[gaps > 0].min()) < FINEST**2 * unit:  # many orders of magnitude
        warps += [Warp(threshold, scale, threshold) for scale in np.geomspace(least, unit, DECADES)]
    for gap in GAPS * unit:
        warps += [Warp(pole, SHARP * gap, threshold) for pole in (low - gap, high + gap)]
    if threshold > low:  # a floor just under the failures, as of an exponential
        depths = GAPS[::2] * (threshold - low)
        warps += [Warp(low - depth, SHARP * depth, threshold) for depth in depths]
    if low > 0 or high < 0:
        warps.append(Warp(0.0, SHARP * min(abs(low), abs(high)), threshold))
    return warps
