"""A lower bound on P(e) that holds however few of the samples count."""

import math

import numpy as np

from aris.bayesnet.logtables import log
from aris.core.arrays import Array
from aris.core.weights import log_sum

MISS = 0.025  # the chance that the lower bound does not hold
STAKES = np.array([0.25, 0.5, 0.75, 0.9, 1.0])[:, None]
HALVINGS = 30


def log_least(log_means: Array) -> float:
    """From estimates that are each unbiased, given those before, and never negative.

    If P(e) were z, the wealth Π (1 - λ + λ m_i / z) from staking λ on each would have a mean of 1,
    and so reach 1/δ with a chance of at most δ (Markov). Any z at which it does is ruled out.
    """
    high = float(log_means.max())
    low = (
        high
        + math.log(MISS * STAKES[0, 0] / len(STAKES))
        + len(log_means) * math.log(1 - STAKES[0, 0])
    )
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        gains = np.logaddexp(log(1 - STAKES), np.log(STAKES) + log_means - middle)
        is_ruled_out = log_sum(gains.sum(axis=1)) - math.log(len(STAKES)) >= -math.log(MISS)
        low, high = (middle, high) if is_ruled_out else (low, middle)
    return low
