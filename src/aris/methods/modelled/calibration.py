"""By how much a model's deviations have proved too small, on points that it had not seen."""

import numpy as np

from aris.core.arrays import Array
from aris.methods.modelled.population import Population

RECENT = 16  # errors, at least, that the deviations are judged by
LARGEST_ERROR = 6.0  # deviations; one wild error should not make all else doubtful
LEAST_INFLATION = 0.8
PRIOR_ERRORS = 3  # as if so many had been seen, with the next sum of squares
PRIOR_SQUARES = 4
BEYOND_FAILURES = 2.5  # past their usual distance from the origin, errors are no concern


def relevant_errors(population: Population, z: Array, robustness: Array) -> Array:
    """``(limits, n)``, in deviations, of the points that have an answer and are near enough."""
    weights = population.plausible if population.plausible.any() else population.weights
    radius = np.sqrt(np.average((population.z**2).sum(axis=1), weights=weights))
    is_near = np.linalg.norm(z, axis=1) < radius + BEYOND_FAILURES
    rows = is_near & ~np.isnan(robustness).any(axis=0)
    if not rows.any():
        return robustness[:, rows]
    return population.model.errors(z[rows], robustness[:, rows])


def inflations(errors: tuple[Array, ...], limits: int) -> Array:
    """The root mean square of the latest batches' errors, drawn toward 1 while they are few."""
    recent = np.zeros((limits, 0))
    for each in reversed(errors):
        if recent.shape[1] < RECENT:
            recent = np.hstack([recent, each])
    squares = (recent.clip(-LARGEST_ERROR, LARGEST_ERROR) ** 2).sum(axis=1)
    mean_square = (squares + PRIOR_SQUARES) / (recent.shape[1] + PRIOR_ERRORS)
    return np.maximum(LEAST_INFLATION, np.sqrt(mean_square))
