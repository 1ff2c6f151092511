"""A small sequential problem with a known answer: a random walk must stay below a barrier.

The position moves by x_t/√T in each of T steps, and ρ = barrier - its highest value after any
step. The walk can cross early or late, so the failures share no one direction in the inputs,
while the best next disturbance depends only on the position and the time left.
"""

import math
from functools import partial

import numpy as np
from scipy.special import ndtr, roots_legendre

from aris.core.arrays import Array
from aris.model.sequential import System
from problems.base import Problem

POSITION, HIGHEST = range(2)
NODES = 400
DEPTH = 8.0  # standard deviations of the final position that the quadrature reaches below 0


def system(steps: int, barrier: float) -> System:
    return System(
        steps=steps,
        initial=_initial,
        step=partial(_step, scale=1 / math.sqrt(steps)),
        robustness=partial(_clearance, barrier=barrier),
    )


def _initial(n: int) -> Array:
    return np.tile([0.0, -np.inf], (n, 1))


def _step(states: Array, disturbances: Array, time: int, scale: float) -> Array:
    position = states[:, POSITION] + scale * disturbances[:, 0]
    return np.column_stack([position, np.maximum(states[:, HIGHEST], position)])


def _clearance(states: Array, barrier: float) -> Array:
    return barrier - states[:, HIGHEST]


def crossing_probability(height: float, steps: int) -> float:
    """P(max_t S_t ≥ h), as the sum over t of the chance of crossing first at step t.

    The density of the walks still below h follows f_{t+1}(y) = ∫_{-∞}^h f_t(u) φ_s(y - u) du,
    which Gauss-Legendre quadrature gives to rounding error for up to a few hundred steps.
    """
    scale, (nodes, weights) = 1 / math.sqrt(steps), roots_legendre(NODES)
    half = (max(height, 0) + DEPTH) / 2
    y, weights = height + half * (nodes - 1), half * weights / (scale * math.sqrt(2 * math.pi))
    kernel = weights[:, None] * np.exp(-0.5 * (np.subtract.outer(y, y) / scale) ** 2)
    mass, total = weights * np.exp(-0.5 * (y / scale) ** 2), ndtr(-height / scale)
    for _ in range(steps - 1):
        total += mass @ ndtr((y - height) / scale)
        mass = kernel @ mass
    return float(total)


def problem(steps: int = 20, barrier: float = 4.5) -> Problem:
    def truth(thresholds: Array) -> Array:
        return np.array([crossing_probability(barrier - each, steps) for each in thresholds])

    walk = system(steps, barrier)
    return Problem(walk, steps, np.array([1.5, 1.0, 0.5, 0.0]), truth, system=walk)
