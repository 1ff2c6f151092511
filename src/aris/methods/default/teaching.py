"""Learning from known runs, which have no density and so no weights of their own."""

import numpy as np

from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.proposal import nominal_logpdf
from aris.core.task import Goal, Known
from aris.core.weights import effective_size, log_sum
from aris.methods.working_curve import flattened

LEAST_ELITE = 12  # the lowest known runs teach even if they did not fail
ELITE_ESS = 0.5  # of them stay effective, while the absurdly unlikely ones drop out
MOST_WORTH = 50  # effective draws; their choice is unknown, so real draws soon outweigh them


def with_known(draws: Draws, log_weight: Array, known: Known, goal: Goal) -> tuple[Draws, Array]:
    """The draws and their weights in a fit, with the known runs put into the first batch."""
    robustness = goal.event.robustness(known.outputs, draws.nominal_outputs)
    count = len(robustness)
    level = max(goal.thresholds[0], np.sort(robustness)[:LEAST_ELITE][-1])
    elite = np.flatnonzero(robustness <= level)
    likelihood = flattened(nominal_logpdf(known.z[elite]), ELITE_ESS * len(elite))
    worth = min(effective_size(likelihood), MOST_WORTH)
    taught = np.full(count, -np.inf)
    taught[elite] = likelihood - log_sum(likelihood) + np.log(worth)
    real = log_weight - log_sum(log_weight) + np.log(effective_size(log_weight))
    together = Draws(
        z=np.concatenate([known.z, draws.z]),
        robustness=np.r_[robustness, draws.robustness],
        log_weight=np.r_[np.full(count, np.nan), draws.log_weight],
        batch=np.r_[np.zeros(count, draws.batch.dtype), draws.batch],
        defensive=np.r_[np.zeros(count, bool), draws.defensive],
        stages=draws.stages,
    )
    return together, np.r_[taught, real]
