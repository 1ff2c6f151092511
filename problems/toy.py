"""Experiment 1: both of two inputs must be large. ρ = 3 - min(x₁, x₂), P(γ) = Φ(γ - 3)²."""

import numpy as np
from scipy.special import ndtr, ndtri

from aris.core.arrays import Array
from problems.base import Problem


def problem(points: int = 10, offset: float = 3.0, commonest: float = 1e-3) -> Problem:
    """``points`` thresholds with probabilities evenly spaced in log from ``commonest`` to P(0)."""

    def truth(thresholds: Array) -> Array:
        return ndtr(thresholds - offset) ** 2

    grid = offset + ndtri(np.sqrt(np.geomspace(commonest, ndtr(-offset) ** 2, points)))
    grid[-1] = 0.0  # rounding leaves it just below
    return Problem(lambda x: offset - np.minimum(x[:, 0], x[:, 1]), 2, grid, truth)
