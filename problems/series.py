"""Failure along any of several orthogonal directions: ρ = β - max_j u_j·x.

P(γ) = 1 - Φ(β - γ)^m for m directions.
"""

import numpy as np
from scipy.special import log_ndtr

from aris.core.arrays import Array
from problems.base import Problem, orthonormal


def problem(
    dimension: int, modes: int, beta: float, top: float, points: int, rotated: bool = True
) -> Problem:
    """``points`` thresholds from ``top`` to 0; the directions are axes unless ``rotated``."""
    directions = orthonormal(dimension, modes) if rotated else np.eye(dimension, modes)

    def truth(thresholds: Array) -> Array:
        return -np.expm1(modes * log_ndtr(beta - thresholds))

    grid = np.linspace(top, 0, points)
    return Problem(lambda x: beta - (x @ directions).max(axis=1), dimension, grid, truth)
