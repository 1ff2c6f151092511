"""Experiment 4: a car, driven by the Intelligent Driver Model, meets a pedestrian at a crosswalk.

The scenario is that of Hadzic, Delecki and Kochenderfer, built on AdversarialDriving.jl.
There are 30 decision steps of four substeps, each with five disturbances: the pedestrian's
acceleration across and along the road, and errors in the position across, position along and
speed that the car sees. Units are metres and seconds. The car drives along X in the lane
|Y| ≤ 1.5, and the crosswalk covers 22 ≤ X ≤ 28.

ρ is -0.01 after a collision, and otherwise 0.99 - 20/(20 + d²) for the least distance d.
"""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from aris.core.arrays import Array, Mask
from aris.core.compiling import compiled
from aris.model.sequential import System
from problems.base import Problem

STEPS, CHANNELS, SUBSTEPS = 30, 5, 4
DIMENSION = STEPS * CHANNELS
H = 0.05
NOISE = 0.6
THRESHOLDS = (0.434, 0.38, 0.32, 0.26, 0.2, 0.14, 0.08, 0.0)

# The rows of a state. SPEED is the pedestrian's, and NEAREST the least squared distance so far.
CAR_X, CAR_SPEED, X, Y, VELOCITY_X, VELOCITY_Y, SPEED, NEAREST, ENDING, CLOCK = range(10)
START = np.array([0.0, 8.0, 25.0, -5.0, 0.0, 1.5, 1.5, np.inf, 0.0, 0.0])
RUNNING, COLLISION, SLOW_CONTACT, CAR_PASSED, CROSSED = range(5)

# Rollouts advance in packs. The dynamics have no branches, only selections, so that the loop
# over a pack compiles to vector instructions.
PACK = 64
_kernel = compiled(error_model="numpy", fastmath={"contract"})
_inlined = njit(inline="always")


@_inlined
def _acceleration(c: float, v: float, p: float, q: float, s: float) -> float:
    """The car at c with speed v sees the pedestrian at (p, q) with speed s."""
    gap, near, far = p - c - 2.5, 22 - c, 28 - c
    # 0 < T_ped ≤ T_car, for T_ped = (-1.5 - q)/s and T_car = 2 far / pace, without dividing.
    pace = v + min(10.0, math.sqrt(max(v * v + 6 * far, 0.0)))
    ahead = (-1.5 - q) * s
    arriving = (ahead > 0) & (ahead * pace <= 2 * far * s * s)
    in_lane = abs(q) <= 1.5
    stop_short = in_lane & (near > 0) & (near < gap)
    follow = in_lane & (gap > 0) & (not stop_short)
    give_way = (far > 0) & (((q > -3.5) & (q < 4.5)) | arriving)
    lead, distance = (s if follow else 0.0), (gap if follow else near)
    ratio = (5 + 1.5 * v + v * (v - lead) * (0.5 / math.sqrt(6))) / distance
    model = max(-9.0, 3 * (1 - 1e-4 * (v * v) * (v * v) - ratio * ratio))
    braking = model if distance > 0 else -9.0
    return braking if stop_short | follow | give_way else min(3.0, 10 - v)


@_inlined
def _touching(gap: float, q: float, alpha: float, beta: float) -> bool:
    """Separating axes of the 4 by 1.8 car and the unit square that faces along (α, β)."""
    a, b = abs(alpha), abs(beta)
    return (
        (abs(gap) <= 2 + 0.5 * (a + b))
        & (abs(q) <= 0.9 + 0.5 * (a + b))
        & (abs(alpha * gap + beta * q) <= 0.5 + 2 * a + 0.9 * b)
        & (abs(alpha * q - beta * gap) <= 0.5 + 2 * b + 0.9 * a)
    )


@_kernel
def _substep(pack: Array) -> None:
    """Advance a flat ``(state rows + CHANNELS, PACK)`` block; ended rollouts stay as they are."""
    for i in range(PACK):
        c, v = pack[CAR_X * PACK + i], pack[CAR_SPEED * PACK + i]
        p, q, s = pack[X * PACK + i], pack[Y * PACK + i], pack[SPEED * PACK + i]
        ux, uy = pack[VELOCITY_X * PACK + i], pack[VELOCITY_Y * PACK + i]
        w = (CLOCK + 1) * PACK + i
        nearest = min(pack[NEAREST * PACK + i], (p - c) * (p - c) + q * q)
        seen_p, seen_q = p - pack[w + 3 * PACK], q + pack[w + 2 * PACK]
        a = _acceleration(c, v, seen_p, seen_q, s + pack[w + 4 * PACK])
        c, v = c + v * H + a * (H * H / 2), max(0.0, v + a * H)
        ax, ay = -pack[w + PACK], 1 - s + pack[w]
        p, q = p + ux * H + ax * (H * H / 2), max(-10.0, q + uy * H + ay * (H * H / 2))
        ux, uy = ux + ax * H, uy + ay * H
        s = math.sqrt(ux * ux + uy * uy)
        inverse = 1 / s
        alpha, beta = (ux * inverse if s > 0 else 0.0), (uy * inverse if s > 0 else 1.0)
        ending = float(CAR_PASSED) if c > 35 else (float(CROSSED) if q > 3 else float(RUNNING))
        contact = float(COLLISION) if v > 0.1 else float(SLOW_CONTACT)
        ending = contact if _touching(p - c, q, alpha, beta) else ending
        if pack[ENDING * PACK + i] == RUNNING:
            pack[CAR_X * PACK + i], pack[CAR_SPEED * PACK + i] = c, v
            pack[X * PACK + i], pack[Y * PACK + i], pack[SPEED * PACK + i] = p, q, min(s, 3.0)
            pack[VELOCITY_X * PACK + i] = 3 * alpha if s > 3 else ux
            pack[VELOCITY_Y * PACK + i] = 3 * beta if s > 3 else uy
            pack[NEAREST * PACK + i], pack[ENDING * PACK + i] = nearest, ending
            pack[CLOCK * PACK + i] += 1


@_kernel
def _advance(states: Array, x: Array) -> Array:
    rows = states.shape[1]
    after, pack = np.empty_like(states), np.zeros((rows + CHANNELS) * PACK)
    for first in range(0, len(x), PACK):
        size = min(PACK, len(x) - first)
        for i in range(size):
            for row in range(rows):
                pack[row * PACK + i] = states[first + i, row]
        for step in range(x.shape[1] // CHANNELS):
            for i in range(size):
                for j in range(CHANNELS):
                    pack[(rows + j) * PACK + i] = NOISE * x[first + i, CHANNELS * step + j]
            for _ in range(SUBSTEPS):
                _substep(pack)
        for i in range(size):
            for row in range(rows):
                after[first + i, row] = pack[row * PACK + i]
    return after


def final_states(x: ArrayLike) -> Array:
    """The state in which each rollout of the ``(n, 150)`` inputs ends."""
    x = np.ascontiguousarray(x, float)
    if x.ndim != 2 or x.shape[1] != DIMENSION:
        raise ValueError(f"expected inputs of shape (n, {DIMENSION}), got {x.shape}")
    return _advance(_initial(len(x)), x)


def _initial(n: int) -> Array:
    return np.tile(START, (n, 1))


def _step(states: Array, disturbances: Array, time: int) -> Array:
    if disturbances.shape[1] != CHANNELS:
        raise ValueError(f"expected {DIMENSION} inputs, got {STEPS * disturbances.shape[1]}")
    return _advance(np.ascontiguousarray(states), np.ascontiguousarray(disturbances))


def _final_robustness(states: Array) -> Array:
    return np.where(states[:, ENDING] == COLLISION, -0.01, 0.99 - 20 / (20 + states[:, NEAREST]))


def robustness(x: ArrayLike) -> Array:
    """ρ for each row of the ``(n, 150)`` standard normal inputs."""
    return _final_robustness(final_states(x))


def _ended(states: Array) -> Mask:
    return states[:, ENDING] != RUNNING


system = System(
    steps=STEPS, initial=_initial, step=_step, robustness=_final_robustness, ended=_ended
)
"""The same simulator, one decision step at a time."""


def problem(thresholds: Sequence[float] = THRESHOLDS) -> Problem:
    """The true curve has no closed form; the workflow counts it from nominal rollouts."""
    return Problem(robustness, DIMENSION, np.array(thresholds, float), None, system=system)
