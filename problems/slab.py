"""Failure in a thin, curved slab: ρ = |x₁² + ... + x₄² - x₅ + 3.51| - 0.01."""

import numpy as np
from scipy import integrate
from scipy.special import ndtr

from aris.core.arrays import Array
from problems.base import Problem, only_zero

OFFSET, HALF_WIDTH = 3.51, 0.01


def _robustness(x: Array) -> Array:
    return np.abs((x[:, :4] ** 2).sum(axis=1) - x[:, 4] + OFFSET) - HALF_WIDTH


def _truth(thresholds: Array) -> Array:
    """Integrate over s = x₁² + ... + x₄², whose density is s e^(-s/2) / 4."""
    reach = np.maximum(thresholds + HALF_WIDTH, 0)

    def integrand(s: float) -> Array:
        return s * np.exp(-s / 2) / 4 * (ndtr(reach - s - OFFSET) - ndtr(-reach - s - OFFSET))

    return integrate.quad_vec(integrand, 0, np.inf, epsabs=1e-30)[0]


def problem() -> Problem:
    return Problem(_robustness, 5, only_zero(), _truth)
