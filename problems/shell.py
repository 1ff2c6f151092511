"""Experiment 2: failure in every direction. ρ = r - ‖x‖, P(γ) = Pr[χ²_d ≥ (r - γ)²]."""

import numpy as np
from scipy.special import chdtrc, chdtri

from aris.core.arrays import Array
from problems.base import Problem


def problem(
    dimension: int = 2,
    points: int = 16,
    commonest: float = 1e-3,
    rarest: float = 1e-6,
    margin: float = 0.5,
) -> Problem:
    """Thresholds evenly spaced in log probability, the lowest of them at ``margin``."""
    radii = np.sqrt(chdtri(dimension, np.geomspace(commonest, rarest, points)))
    radius = radii.max() + margin

    def truth(thresholds: Array) -> Array:
        return chdtrc(dimension, np.maximum(radius - thresholds, 0) ** 2)

    return Problem(lambda x: radius - np.linalg.norm(x, axis=1), dimension, radius - radii, truth)
