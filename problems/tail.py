"""Experiment 3: three failure lobes. ρ = min(c₁ - x₁, c₂ - x₂²).

The bulk leads toward the x₁ lobe, while nearly all the probability lies in the two x₂ lobes.
"""

import numpy as np
from scipy.special import ndtr

from aris.core.arrays import Array, Indices
from problems.base import Problem, only_zero


def problem(c2: float = 16.0, c1: float = 5.5, dimension: int = 2) -> Problem:
    """Inputs past the second are unused, which hides the lobes."""

    def robustness(x: Array) -> Array:
        return np.minimum(c1 - x[:, 0], c2 - x[:, 1] ** 2)

    def truth(thresholds: Array) -> Array:
        """P₁ + P₂ - P₁P₂, with P₁ = Φ(γ - c₁) and P₂ = 2Φ(-√(c₂ - γ))."""
        first, second = ndtr(thresholds - c1), 2 * ndtr(-np.sqrt(np.maximum(c2 - thresholds, 0)))
        return first + second - first * second

    def lobes(x: Array) -> Indices:
        """0 for the x₁ lobe, 1 for the upper x₂ lobe and 2 for the lower."""
        return np.where(c1 - x[:, 0] <= c2 - x[:, 1] ** 2, 0, np.where(x[:, 1] > 0, 1, 2))

    return Problem(robustness, dimension, only_zero(), truth, lobes)
