"""Awkward shapes of failure region, each in a few rotated coordinates of any number of inputs.

Every case is a function of u = Uᵀx, for orthonormal U, and has an exact probability of ρ ≤ 0.
"""

from collections.abc import Callable

import numpy as np
from scipy import integrate, special
from scipy.special import ndtr

from aris.core.arrays import Array
from problems.base import Problem, only_zero, orthonormal


def _over_normal(function: Callable[[float], float]) -> float:
    """E f(t) for standard normal t."""

    def integrand(t: float) -> float:
        return function(t) * np.exp(-t * t / 2) / np.sqrt(2 * np.pi)

    return integrate.quad(integrand, -12, 12, epsabs=0, points=range(-8, 9), limit=500)[0]


def _saddle(u: Array) -> Array:
    return 4.5 - u[:, 0] - 0.25 * u[:, 1] ** 2 + 0.25 * u[:, 2] ** 2


def _switch(u: Array) -> Array:
    """A jump: past u₂ = 2 the system is much weaker."""
    return np.where(u[:, 1] > 2, 2.8, 4.6) - u[:, 0]


def _island(u: Array) -> Array:
    """A ball of radius 0.7, four units from the origin."""
    return np.linalg.norm(u - [4, 0, 0], axis=1) - 0.7


CASES: dict[str, tuple[int, Callable[[Array], Array], Callable[[], float]]] = {
    "concave": (
        2,
        lambda u: 5.5 - u[:, 0] - 0.3 * u[:, 1] ** 2,
        lambda: _over_normal(lambda t: ndtr(0.3 * t * t - 5.5)),
    ),
    "saddle": (
        3,
        _saddle,
        lambda: _over_normal(lambda s: _over_normal(lambda t: ndtr((s * s - t * t) / 4 - 4.5))),
    ),
    "wavy": (
        2,
        lambda u: 4.5 - u[:, 0] + np.sin(4 * u[:, 1]),
        lambda: _over_normal(lambda t: ndtr(-4.5 - np.sin(4 * t))),
    ),
    "switch": (2, _switch, lambda: ndtr(-2) * ndtr(-2.8) + ndtr(2) * ndtr(-4.6)),
    "corner": (6, lambda u: 1.3 - u.min(axis=1), lambda: ndtr(-1.3) ** 6),
    "two_sided": (1, lambda u: 4.5 - np.abs(u[:, 0]), lambda: 2 * ndtr(-4.5)),
    "product": (
        2,
        lambda u: 10 - u[:, 0] * u[:, 1],
        lambda: _over_normal(lambda t: ndtr(-10 / max(abs(t), 1e-9))),
    ),
    "island": (3, _island, lambda: special.chndtr(0.49, 3, 16)),
    "pass_fail": (1, lambda u: 1.0 * (u[:, 0] < 3.7), lambda: ndtr(-3.7)),
    "hidden": (
        2,
        lambda u: np.minimum(5.5 - u[:, 0], 20 - u[:, 1] ** 2),
        lambda: 1 - ndtr(5.5) * (1 - 2 * ndtr(-np.sqrt(20))),
    ),
    "tube": (5, lambda u: 35 - (u**2).sum(axis=1), lambda: special.chdtrc(5, 35)),
    "core": (12, lambda u: (u**2).sum(axis=1) - 1, lambda: special.chdtr(12, 1)),
    "exponential": (1, lambda u: np.exp(20 * (4.5 - u[:, 0])) - 1, lambda: ndtr(-4.5)),
}


def problem(case: str, dimension: int) -> Problem:
    """One of `CASES`. Its probability is known at the threshold 0 only."""
    count, function, probability = CASES[case]
    directions = orthonormal(dimension, count)
    return Problem(
        lambda x: function(x @ directions),
        dimension,
        only_zero(),
        lambda thresholds: np.where(thresholds == 0, probability(), np.nan),
    )
