"""Where to evaluate: first all around, and then where it removes the most doubt."""

import numpy as np
from scipy.special import ndtri

from aris.core.arrays import Array
from aris.core.sobol import scrambled_sobol
from aris.methods.modelled.kernel import Points
from aris.methods.modelled.model import Target
from aris.methods.modelled.population import Population
from aris.methods.modelled.process import Process
from aris.proposals.gaussian import choose_evenly

RADII = (1.0, 6.0)  # of the first points
MANY_INPUT_SCALES = (0.6, 1.3)  # times √d, where that is more
AGAIN_DEVIATION = 3.0
WIDENING = 1.7  # of the deviations, since a model that is sure and wrong never learns
CANDIDATES = 250
NEAREST_PER_POINT = 10  # candidates, where the model has no doubt to choose by
LIKELY_FAILURES = 50  # of which the surest is taken
LEAST_LEFT = 1e-6  # of a variance, after a point nearby was chosen


def first_points(count: int, dimension: int, is_again: bool, rng: np.random.Generator) -> Array:
    """The median, and evenly spread directions at all distances.

    If it ``is_again``, those showed too few values, and it looks farther out.
    """
    z = ndtri(scrambled_sobol(count, dimension, rng))
    if is_again:
        return AGAIN_DEVIATION * z
    least, most = np.maximum(RADII, np.sqrt(dimension) * np.array(MANY_INPUT_SCALES))
    radii = rng.permutation(np.linspace(least, most, count - 1))
    return z * (np.r_[0, radii] / np.linalg.norm(z, axis=1))[:, None]


def informative(population: Population, count: int, rng: np.random.Generator) -> Array:
    """The pieces of all limits share the points by the doubt that is due to each."""
    model, doubt = population.model, _doubt(population)
    if np.count_nonzero(doubt) < 2 * count:
        return _nearest_to_failure(population, count, rng)
    rows, copies = np.unique(
        choose_evenly(doubt / doubt.sum(), CANDIDATES, rng), return_counts=True
    )
    points = model.layout.points(population.z[rows])
    pieces, deviations = [piece for each in model.surfaces for piece in each.pieces], []
    for surface, goal in zip(model.surfaces, model.layout.limits, strict=True):
        rungs = Target(goal).rungs[:, None]
        nearest = rungs[np.argmin(np.abs(surface.mean(points) - rungs), axis=0), 0]
        deviations += list(np.abs(surface.errors(points, nearest)))
    culprit = np.argmin(deviations, axis=0)
    counts = np.bincount(choose_evenly(np.bincount(culprit, copies) / CANDIDATES, count, rng))
    chosen = []
    for number in np.flatnonzero(counts):
        own = points[culprit == number]
        chosen.append(
            own.z[_greedy(pieces[number], own, copies[culprit == number], counts[number])]
        )
    return np.vstack(chosen)[:, : population.z.shape[1]]  # a sweep's points have one more column


def surest_failure(population: Population, rng: np.random.Generator) -> Array:
    """One of the likely failures, or none. Points at the boundary can all turn out safe."""
    rung, prediction = population.model.layout.task.lowest, population.predictions[0]
    odds = population.weights * (prediction.mean <= rung)
    if not odds.any():
        return population.z[:0]
    rows = rng.choice(len(odds), LIKELY_FAILURES, p=odds / odds.sum())
    return population.z[rows[[prediction.high[rows].argmin()]]]


def _doubt(population: Population) -> Array:
    """The probability that each point may have on the wrong side, by importance."""
    pairs = zip(population.importances, population.doubts(WIDENING), strict=True)
    return population.weights * sum(importance @ doubt for importance, doubt in pairs)


def _nearest_to_failure(population: Population, count: int, rng: np.random.Generator) -> Array:
    """The model doubts next to nothing: it is exact, or it expects no failure at all."""
    target, prediction = population.model.layout.targets[0], population.predictions[0]
    nearest = np.argsort(np.abs(prediction.low - target.rungs[0]))[: NEAREST_PER_POINT * count]
    return population.z[rng.choice(nearest, count, replace=False)]


def _greedy(process: Process, points: Points, copies: Array, count: int) -> list[int]:
    """One by one, the rows whose answers would shrink the others' deviations the most."""
    start = process.mean_and_deviation(points)[1] ** 2
    covariance = process.covariance(points) / np.sqrt(np.outer(start, start))
    np.fill_diagonal(covariance, 1)
    chosen: list[int] = []
    for _ in range(min(count, len(points))):
        left = np.maximum(covariance.diagonal(), LEAST_LEFT)
        after = np.sqrt(np.maximum(left[:, None] - covariance**2 / left, 0))
        remaining = copies @ after
        remaining[chosen] = np.inf
        chosen.append(best := int(np.argmin(remaining)))
        covariance = np.clip(
            covariance - np.outer(covariance[best], covariance[best] / left[best]), -1, 1
        )
    return chosen
