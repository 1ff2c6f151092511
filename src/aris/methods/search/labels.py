"""Finding a mode's plane from pass or fail alone, as where a solver crashes or the margin jumps.

Each round tries points on the plane that best parts the answers so far, and fits it again. Every
answer there halves what is left of some direction, so the error falls geometrically.
"""

import numpy as np
from scipy.special import expit

from aris.core.arrays import Array
from aris.methods.search.trials import Trials

ROUNDS = 6
LEAST_ROUND = 6  # trials; otherwise one for each input
SCATTER = 1.5  # of the trials along the plane; wider would meet other modes
INSIDE = 1.2  # times the boundary point; it is taken to fail, which orients the first fit
RIDGE = 0.02  # on the logistic slope, so that the fit exists when the answers can be parted
NEWTON_STEPS = 15


def trials_needed(dimension: int) -> int:
    return ROUNDS * max(dimension, LEAST_ROUND)


def normal_from_labels(boundary: Array, rng: np.random.Generator) -> Trials[Array]:
    """The unit normal of the mode on whose edge ``boundary`` lies."""
    dimension, distance = len(boundary), float(np.linalg.norm(boundary))
    normal = boundary / distance
    z, fails = np.array([0 * boundary, INSIDE * boundary]), np.array([False, True])
    for _ in range(ROUNDS):
        noise = SCATTER * rng.standard_normal((max(dimension, LEAST_ROUND), dimension))
        points = distance * normal + noise - np.outer(noise @ normal, normal)
        z, fails = np.vstack([z, points]), np.r_[fails, (yield points) <= 0]
        slope, offset = _logistic(z, fails)
        length = np.linalg.norm(slope)
        if not offset < 0 < length:
            break
        normal, distance = slope / length, float(min(-offset / length, np.linalg.norm(boundary)))
    return normal


def _logistic(z: Array, fails: Array) -> tuple[Array, float]:
    """Ridge logistic regression by Newton's method. The offset is all but free."""
    terms = np.column_stack([z, np.ones(len(z))])
    penalty = RIDGE * np.r_[np.ones(z.shape[1]), 1e-3]
    coefficients = np.zeros(terms.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = expit(terms @ coefficients)
        curvature = (terms.T * (chance * (1 - chance))) @ terms + np.diag(penalty)
        coefficients += np.linalg.solve(
            curvature, terms.T @ (fails - chance) - penalty * coefficients
        )
    return coefficients[:-1], float(coefficients[-1])
