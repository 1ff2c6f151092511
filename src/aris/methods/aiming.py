"""Finding the thresholds to aim at, for a run that was given probabilities."""

import numpy as np

from aris.core.arrays import Array

DEEPER = 4.0  # the lowest aim is this much rarer than asked, for the shortfall and for slack
SHALLOWER = 2.0
LEAST_BELOW = 5  # draws at or below a threshold


def aims(probabilities: Array) -> Array:
    """Those asked for, and one on each side."""
    highest = probabilities.max()
    return np.unique(
        [probabilities.min() / DEEPER, *probabilities, min(SHALLOWER * highest, (1 + highest) / 2)]
    )


def thresholds_for(probabilities: Array, robustness: Array, weights: Array) -> Array:
    """The rising quantiles of this weighted sample at the `aims`, as far down as it reaches."""
    is_finite = np.isfinite(robustness)
    if not is_finite.any():
        return np.zeros(1)
    order = np.argsort(robustness[is_finite], kind="stable")
    masses = weights[np.isneginf(robustness)].sum() + np.cumsum(weights[is_finite][order])
    places = np.searchsorted(masses, aims(probabilities)).clip(LEAST_BELOW - 1, None)
    return np.unique(robustness[is_finite][order[np.minimum(places, len(order) - 1)]])
