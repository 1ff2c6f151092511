"""Answers that a solver printed with few digits.

Every answer that rounds to the threshold fails, so the boundary lies half a step beyond it. A model
of the answers as they are would put it in the middle of that step, and be sure.
"""

import numpy as np

from aris.core.arrays import Array, Mask

NEAREST = 8  # distinct answers around a threshold, whose least gap is the step
ON_A_STEP = 1e-6  # of a step; a threshold and an answer can differ in their last bits


def unrounded(robustness: Array, is_free: Mask, thresholds: Array) -> Array:
    """Moved so that each threshold lies midway between the last failing step and the next.

    It takes a tie among free points to show rounding, since corners tie by symmetry alone.
    """
    if len(np.unique(robustness[is_free])) == is_free.sum():
        return robustness
    values = np.unique(robustness)
    middles = np.array([_middle_of_the_step(values, threshold) for threshold in thresholds])
    middles, first = np.unique(middles, return_index=True)
    return robustness - np.interp(robustness, middles, middles - thresholds[first])


def _middle_of_the_step(values: Array, threshold: float) -> float:
    nearest = values[np.argsort(np.abs(values - threshold))[:NEAREST]]
    step = np.diff(np.sort(nearest)).min()
    last_failing = nearest[0] + step * np.floor((threshold - nearest[0]) / step + ON_A_STEP)
    return float(last_failing + step / 2)
