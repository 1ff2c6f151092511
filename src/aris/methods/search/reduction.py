"""Reducing a failure to its cause: the nearest point that fails in the same way."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from aris.core.arrays import Array, Indices, Mask
from aris.methods.search import labels
from aris.methods.search.trials import Bracket, Means, Trials, sectioned

ROUGH = 0.07  # of a ray's length: how well its crossing is found before the gradient is taken
FINE = 0.06  # how well a cause's distance is found; the draws in that gap are wasted
STEP = 0.05  # of a difference quotient: past a solver's noise, and short of the next kink
STRAIGHT = 0.03  # a step that gains less than this share of the distance ends the reduction
MOST_GRADIENTS = 4
DAMPINGS = (0.0, 0.3, 0.6, 0.8)
SLACK = 0.3  # a failure this near to a cause's tangent plane is explained by it
LINE_TRIALS = 14  # about, for the searches along lines before and after a gradient
DEEP = 1.15  # times the boundary; a failure there survives the loss of an input it hardly needs
NO_SLOPE = 1e-6  # of the gradient's length
MANY_INPUTS = 30  # from here a few trials that may spare one for each input are worth a round
MOST_SWITCHES = 6  # among many inputs; a failure that needs more holds under 1% of the corners
KEEP_OFF = 1.0  # a corner this near to a known cause is moved back
MOVED_TO = 1 / 3  # of that cause's distance
PROJECTIONS = 3
FARTHEST = 10.0  # of a cause; beyond it a reduction has failed, or the probability is under 1e-23


@dataclass(frozen=True)
class Cause:
    """A way of failing, by its tangent plane: ``normal``·z ≥ ``distance``.

    Attributes:
        rise: how far its threshold lies above the lowest.
    """

    normal: Array
    distance: float
    rise: float = 0.0

    def explains(self, z: Array) -> Mask:
        return z @ self.normal >= self.distance - SLACK


def clear_of(causes: list[Cause], corners: Array) -> Array:
    """Moved back from the known causes, since a failure there would say nothing new."""
    for _ in range(PROJECTIONS):
        for cause in causes:
            along = corners @ cause.normal
            near = along > max(cause.distance - KEEP_OFF, MOVED_TO * cause.distance)
            corners[near] -= np.outer(along[near] - MOVED_TO * cause.distance, cause.normal)
    return corners


def along_ray(point: Array, width: float, means: Means) -> Trials[Cause]:
    """Where the ray through a failing point first fails."""
    length = float(np.linalg.norm(point))
    bracket = yield from sectioned(point / length, Bracket(0.0, length), width, means)
    return Cause(point / length, bracket.safe)


def reduced(point: Array, safe: float, worth: float, means: Means) -> Trials[Cause]:
    """Walk a failing point back to the boundary, and then along it toward the origin.

    Each step is that of Hasofer and Lind, with a search along the new line so that it holds for
    any scale of the robustness. It is exact for a flat mode. The ray is known to be safe up to
    ``safe``. Steps after the first are taken within the ``means``, and while they
    could bring the distance under ``worth``.
    """
    length, dimension = float(np.linalg.norm(point)), len(point)
    direction = point / length
    bracket = yield from sectioned(direction, Bracket(safe, length), ROUGH * length, means)
    normals = []
    for _ in range(np.clip(means.trials // cost(dimension), 1, MOST_GRADIENTS)):
        inside = direction * bracket.fails * (1 + ROUGH / 2)
        if (yield from _is_level(inside, means.rng)):
            return (yield from _without_slope(direction, bracket, means))
        margin, slope = yield from gradient(inside)
        if not slope.any():
            return (yield from _without_slope(direction, bracket, means))
        normal = -slope / np.linalg.norm(slope)
        normals.append(normal)
        found, is_flat = yield from _crossing(normal, inside, margin, slope, means)
        if found is None or not Cause(normal, found.safe).explains(inside):
            switched = yield from _with_switches(inside, normal, means)
            if switched is not None:
                return switched
        if found is None or found.fails > bracket.fails + FINE:
            normal, found = yield from _damped(inside, orth(np.transpose(normals)), means)
            if found is None or found.fails > bracket.fails:
                break
        gain = bracket.fails - found.fails
        direction, bracket = normal, found
        if is_flat or gain < STRAIGHT * found.fails or found.fails - gain > worth:
            break
    bracket = yield from sectioned(direction, bracket, FINE, means)
    return Cause(direction, bracket.safe)


def _damped(inside: Array, span: Array, means: Means) -> Trials[tuple[Array, Bracket | None]]:
    """A mode that curves away from its tangent: keep what lies in the ``span`` of its gradients,
    and as little of the rest as still fails."""
    kept = span @ (span.T @ inside)
    points = DEEP * kept + np.outer(DAMPINGS, inside - kept)
    failing = points[(yield points) <= 0]
    if len(failing) == 0:
        return inside, None
    length = float(np.linalg.norm(failing[0]))
    direction = failing[0] / length
    return direction, (yield from sectioned(direction, Bracket(0.0, length), ROUGH * length, means))


def cost(dimension: int) -> int:
    """About the trials of one step."""
    return dimension + LINE_TRIALS


def _without_slope(direction: Array, bracket: Bracket, means: Means) -> Trials[Cause]:
    """A failure that needs only a few inputs shows by which those are; another, by its plane."""
    boundary = direction * bracket.fails
    switched = yield from _with_switches(boundary * DEEP, np.zeros(len(direction)), means)
    if switched is not None and np.count_nonzero(switched.normal) == 1:
        return switched
    causes = [] if switched is None else [switched]
    if labels.trials_needed(len(direction)) <= means.trials:
        normal = yield from labels.normal_from_labels(boundary, means.rng)
        if (yield bracket.fails * normal[None])[0] <= 0:
            direction = normal
            bracket = Bracket(0.0, bracket.fails)
    causes.append(Cause(direction, (yield from sectioned(direction, bracket, FINE, means)).safe))
    return min(causes, key=lambda cause: cause.distance)


def _is_level(point: Array, rng: np.random.Generator) -> Trials[bool]:
    """Whether a step in all inputs at once leaves the margin as it is. That spares a gradient."""
    if len(point) < MANY_INPUTS:
        return False
    step = rng.standard_normal(len(point))
    here, there = yield point + np.outer([0.0, STEP / np.linalg.norm(step)], step)
    return bool(here == there)


def _needed(inside: Array, suspects: Indices) -> Trials[Indices]:
    """The ``suspects`` without each of which the point is safe."""
    without = np.tile(inside, (len(suspects), 1))
    without[np.arange(len(suspects)), suspects] = 0
    return suspects[(yield without) > 0] if len(suspects) else suspects


def _in_needed_groups(inside: Array, suspects: Indices, pushed: Array) -> Trials[Indices]:
    """The ``suspects`` that are worth a trial each, found by putting back whole groups.

    None is, unless the needed groups fail on their own or with the point ``pushed``.
    """
    count = math.isqrt(len(suspects))
    group = np.arange(len(suspects)) % count
    without = np.tile(inside, (count, 1))
    without[group, suspects] = 0
    is_needed = (yield without) > 0
    if not 0 < is_needed.sum() <= MOST_SWITCHES:
        return suspects[:0]
    kept = suspects[is_needed[group]]
    held = np.zeros(len(inside))
    held[kept] = inside[kept]
    return kept if ((yield np.array([held, held + pushed])) <= 0).any() else kept[:0]


def gradient(point: Array) -> Trials[tuple[float, Array]]:
    """The margin and its gradient, which is 0 if the margins are not finite."""
    margins = yield point + STEP * np.eye(len(point) + 1, len(point), k=-1)
    if not np.isfinite(margins).all():
        return 0.0, np.zeros(len(point))
    scale = np.abs(margins).max() or 1.0  # huge and tiny units would leave the doubles
    margins = margins / scale
    return margins[0], (margins[1:] - margins[0]) / STEP


def _crossing(
    normal: Array, inside: Array, margin: float, slope: Array, means: Means
) -> Trials[tuple[Bracket | None, bool]]:
    """Where the line along ``normal`` fails, if nearer than ``inside``; and if that is as a flat
    mode would have it."""
    length = float(np.linalg.norm(inside))
    expected = float(np.clip(inside @ normal + margin / np.linalg.norm(slope), FINE, length))
    distances = np.array([expected - FINE / 3, expected + FINE / 3, min(length, expected + 1)])
    bracket = Bracket(0.0, np.inf).narrowed(distances, (yield np.outer(distances, normal)))
    if np.isinf(bracket.fails):
        return None, False
    if bracket.fails - bracket.safe <= FINE:
        return bracket, True
    return (yield from sectioned(normal, bracket, ROUGH * bracket.fails, means)), False


def _with_switches(inside: Array, normal: Array, means: Means) -> Trials[Cause | None]:
    """A failure that needs inputs in which the margin has no slope, such as a rare switch.

    Each such input is put back to its median, to see if the failure needs it. Those are then held
    while the rest walks along ``normal``.
    """
    level: Indices = np.flatnonzero((np.abs(normal) < NO_SLOPE) & (inside != 0))
    farthest = max(0.0, float(inside @ normal))
    if len(level) >= MANY_INPUTS:
        level = yield from _in_needed_groups(inside, level, farthest * normal)
    needed = yield from _needed(inside, level)
    if len(needed) == 0:
        return None
    held = np.zeros(len(inside))
    held[needed] = inside[needed]
    alone, pushed = yield held + np.outer([0.0, farthest], normal)
    push = 0.0
    if alone > 0:
        if pushed > 0:
            return None
        push = (yield from sectioned(normal, Bracket(0.0, farthest), 2 * FINE, means, held)).fails
    length = float(np.linalg.norm(held))
    bracket = yield from sectioned(held / length, Bracket(0.0, length), FINE, means, push * normal)
    point = held / length * bracket.safe + max(0.0, push - 2 * FINE) * normal
    distance = float(np.linalg.norm(point))
    return Cause(point / distance, distance) if distance else None
