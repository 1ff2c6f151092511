"""The check that every map from normal space must pass: against the law's own cdf and sf."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from aris.core.arrays import Array, Mask
from aris.model.laws.law import Law, Unusable

# Every quarter of a deviation, to tails of 1e-19; off the tables' knots, where they are exact.
PROBES = np.linspace(-8.99, 8.99, 72)
RELATIVE = 1e-4  # of a tail probability: far below the error of any estimate
ROUNDING = 1e-13  # the absolute error of an sf that is 1 - cdf, for a cdf of many operations
QUADRATURE = 3e-8  # twice the absolute error that SciPy asks of its numerical integrals
GRAINS = 8  # how far rounding may move x


@dataclass(frozen=True)
class Comparison:
    """A map's values ``x`` at the scores ``z``, and the law's tail masses on both sides of each.

    x is the quantile of p = Φ(-|z|) if ``outer`` ≤ p ≤ ``inner``. They differ at an atom, and
    near a bounded end, where the doubles run out.
    """

    z: Array
    x: Array
    outer: Array
    inner: Array

    def agrees(self, noise: float | Array) -> Mask:
        """``noise`` is the absolute error allowed to the law's own functions."""
        tail = ndtr(-np.abs(self.z))
        slack = RELATIVE * tail + noise
        return np.isfinite(self.x) & (self.outer <= tail + slack) & (self.inner >= tail - slack)

    def require(self, noise: float, source: str) -> None:
        """Raise `Unusable` at the disagreement nearest the middle, if there is one."""
        wrong = np.flatnonzero(~self.agrees(noise))
        if len(wrong) == 0:
            return
        at = wrong[np.argmin(np.abs(self.z[wrong]))]
        side, function = ("below", "cdf") if self.z[at] < 0 else ("above", "sf")
        raise Unusable(
            f"by {source}, a probability of {ndtr(-abs(self.z[at])):.5g} lies {side} "
            f"{self.x[at]:.10g}, but its {function} there is {self.outer[at]:.5g}"
        )


def compare(law: Law, z: Array, x: Array) -> Comparison:
    """Ask the law about the values ``x`` that a map gives at ``z``."""
    if law.discrete:
        before, after = x - np.maximum(1, np.spacing(np.abs(x))), x
    else:
        reach = GRAINS * law.grain(x)
        before, after = x - reach, x + reach
    outer, inner = np.full((2, len(z)), np.nan)
    low, high = np.isfinite(x) & (z < 0), np.isfinite(x) & (z >= 0)
    outer[low], inner[low] = law.cdf(np.concatenate([before[low], after[low]])).reshape(2, -1)
    outer[high], inner[high] = law.sf(np.concatenate([after[high], before[high]])).reshape(2, -1)
    # SciPy's integral over the last double of a support is NaN.
    at_an_end = np.where(z < 0, before - law.support[0], law.support[1] - after) < after - before
    outer[at_an_end & np.isnan(outer)] = 0
    return Comparison(z, x, outer, inner)
