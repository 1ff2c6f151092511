"""Every input matters a little: ρ = β - Σx/√d, P(γ) = Φ(γ - β)."""

import numpy as np
from scipy.special import ndtr

from problems.base import Problem


def problem(dimension: int, beta: float = 4.75, top: float = 1.66, points: int = 8) -> Problem:
    """``points`` thresholds from ``top`` to 0."""
    return Problem(
        lambda x: beta - x.sum(axis=1) / np.sqrt(dimension),
        dimension,
        np.linspace(top, 0, points),
        lambda thresholds: ndtr(thresholds - beta),
    )
