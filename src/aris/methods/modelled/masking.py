"""Looking for ways of failing that the model knows nothing of.

Corners are tried where it expects no failure, as in `aris.methods.search.survey`. Scouts fill the
space that corners overshoot. An answer far below what it expected is a surprise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from aris.core.arrays import Array
from aris.methods.modelled.kernel import squared_distances
from aris.methods.modelled.model import Model, Target
from aris.methods.modelled.population import Population
from aris.methods.modelled.regions import ALL_COORDINATES_UP_TO, KMEANS_ROUNDS
from aris.methods.search.reduction import Cause, clear_of
from aris.methods.search.survey import thinned_signs
from aris.proposals.points import WeightedPoints

BEYOND = 1.5  # the corners' reach past the index; few corners must each hold a mode more often
LEAST_BEYOND = 0.7  # for corners that still count, if the index has risen since they were tried
SHRINK = 0.8  # a point that the model takes for a failure is drawn in, at most so many times
SHRINKINGS = 4
COMMONEST = 0.02  # the probability up to which the index falls
RAREST = 1e-12
MODES = 4  # of the model, which the points are moved back from
OFFERED = 3  # pairs of corners for each corner that is tried
LEAST_OFFERED = 100  # so that none of a few is left out
SAME_CORNER = 1.0  # this near to an earlier evaluation, a corner shows nothing new
SCOUT_REACH = 0.9  # of the index: each input of a scout is uniform up to that
THINNED_SHARE = 0.35  # of the scouts
CLEARLY_SAFE = 0.2  # of the margin at the median
STRAY_GAP = 0.15  # of that or of its own, by which a safe answer must fall short to surprise
STRAY_BANDS = 2.5  # and this many times the model's own band


class Surprise(NamedTuple):
    """A point, the limit that surprised there, and whether it failed or only fell short.

    A mode can stop short of the lowest threshold. ``rise`` is then how far above it lies the
    lowest at which the point fails.
    """

    z: Array
    limit: int
    has_failed: bool
    rise: float = 0.0


def mass(population: Population, rise: float = 0.0) -> float:
    """The probability of what the model knows, at the threshold so far above the lowest."""
    rungs = population.model.layout.targets[0].rungs
    return float(np.interp(rise, rungs - rungs[0], population.masses[0]))


def index(population: Population, rise: float = 0.0) -> float:
    """The reliability index of that probability."""
    return float(-ndtri(np.clip(mass(population, rise), RAREST, COMMONEST)))


def corners(
    population: Population,
    known: list[Cause],
    reach: float,
    tried: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """At most ``count`` new ones, in opposite pairs."""
    half = rng.choice([-1.0, 1.0], (max(LEAST_OFFERED, OFFERED * count), tried.shape[1]))
    half = rng.permutation(np.unique(half * half[:, :1], axis=0))
    z, safety = _made_safe(population, known, reach * np.vstack([half, -half]), rng)
    is_new = squared_distances(z, tried).min(axis=1) > SAME_CORNER**2
    worth = np.where(is_new, np.minimum(safety, 2 * CLEARLY_SAFE), -np.inf).reshape(2, -1)
    pairs = np.lexsort((-worth.max(axis=0), -worth.min(axis=0)))
    rows = np.c_[pairs, pairs + len(half)].ravel()
    return z[rows[is_new[rows]][:count]]


def scouts(
    population: Population, known: list[Cause], index: float, count: int, rng: np.random.Generator
) -> Array:
    """Thinned corners, and a Latin hypercube, which leaves no wide range of an input untried."""
    dimension = population.z.shape[1]
    signs = np.unique(thinned_signs(round(THINNED_SHARE * count), dimension, rng), axis=0)
    thinned = (index + BEYOND) * signs[signs.any(axis=1)]
    count -= len(thinned)
    steps = rng.permuted(np.tile(np.arange(count), (dimension, 1)), axis=1).T
    spread = SCOUT_REACH * index * (2 * (steps + rng.random(steps.shape)) / count - 1)
    return _made_safe(population, known, np.vstack([spread, thinned]), rng)[0]


def _made_safe(
    population: Population, known: list[Cause], z: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The points moved back to where no failure is known, and their margins before shrinking."""
    z = clear_of([*_modes(population, rng), *known], z)
    margins = first = _run_margins(population.model, z)
    for _ in range(SHRINKINGS):
        z[margins <= 0] *= SHRINK
        margins = _run_margins(population.model, z)
    return z, first


def _modes(population: Population, rng: np.random.Generator) -> list[Cause]:
    threshold = population.model.layout.task.lowest
    rows = (population.predictions[0].mean <= threshold) & (population.weights > 0)
    if rows.sum() < 2 * MODES:
        return []
    roots = np.sqrt(population.weights[rows])
    points = WeightedPoints(population.z[rows], roots / roots.mean())
    count = MODES if population.z.shape[1] <= ALL_COORDINATES_UP_TO else 1
    centres = points.kmeans(count, rng, rounds=KMEANS_ROUNDS)[0]
    pairs = zip(centres, np.linalg.norm(centres, axis=1), strict=True)
    return [Cause(centre / length, float(length)) for centre, length in pairs if length > 1]


def _run_margins(model: Model, z: Array) -> Array:
    """Of the run's own event, in units of that at the median."""
    means = model.means(np.vstack([np.zeros(z.shape[1]), z]))[0]
    if model.layout.targets[0].cuts:
        return means[1:] / abs(means[0] or 1.0)
    return _margins(model, 0, means[1:])


def _margins(model: Model, limit: int, robustness: Array) -> Array:
    """In units of that at the median, on the scale that the limit is modelled in."""
    surface, origin = model.surfaces[limit], np.zeros((1, model.layout.task.dimension))
    warp = surface.pieces[0].warp
    with np.errstate(over="ignore"):
        unit = abs(warp.forward(surface.mean(model.layout.points(origin))).item())
        return warp.forward(robustness) / (unit or 1.0)


def surprises(model: Model, z: Array, robustness: Array, is_audit: bool) -> list[Surprise]:
    """For each limit, the failures that were clearly safe to the model, and the worst shortfall.

    An audit's failure within the model's doubt is none, since the interval counts it.
    """
    found, order = [], np.argsort(np.linalg.norm(z, axis=1))
    z, predictions = z[order], model.predictions(z[order])[-len(robustness) :]
    for limit, (own, each) in enumerate(zip(robustness[:, order], predictions, strict=True)):
        mean, low, real = _margins(model, limit, np.array([each.mean, each.low, own]))
        rungs = Target(model.layout.limits[limit]).rungs
        failed = np.searchsorted(rungs, np.nan_to_num(own, nan=-np.inf)).clip(max=len(rungs) - 1)
        level = _margins(model, limit, rungs)[failed]
        is_clear = (mean > level + CLEARLY_SAFE) & (low > level if is_audit else True)
        for row in np.flatnonzero(is_clear & ~(real > level)):
            found.append(Surprise(z[row], limit, True, float(rungs[failed[row]] - rungs[0])))
        with np.errstate(invalid="ignore"):
            allowed = np.maximum(
                STRAY_GAP * np.maximum(1, np.abs(mean)), STRAY_BANDS * (mean - low)
            )
            is_exact = model.surfaces[limit].plateaus.sides(own) == 0
            shortfall = np.nan_to_num(np.where(is_exact, (mean - real) / allowed, 0))
        if shortfall.max() > 1:
            found.append(Surprise(z[shortfall.argmax()], limit, False))
    return found
