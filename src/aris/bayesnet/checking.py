"""Checking a published sampler's error bars against a small elimination.

Those samplers can miss the likeliest explanation of the evidence and still have even weights, and
nothing in their own samples shows it. Their estimates stay as they are.
"""

import math
from dataclasses import replace

import numpy as np

from aris.bayesnet.particles import Particles
from aris.bayesnet.product import Product
from aris.bayesnet.query import Query
from aris.bayesnet.tally import Estimate
from aris.core.weights import log_sum

LARGEST_TABLE = 2**14
RUNS, WIDTH = 4, 4000  # of particles, where that elimination is not exact
REACH = 1.5  # standard errors reach what was missed; the check's own estimate may be a little low
ROUNDING = 1e-9


def checked(estimate: Estimate, query: Query, rng: np.random.Generator) -> Estimate:
    """With errors that reach what the sampler missed. ``query`` has only possible states."""
    product = Product.of(query, query.relevant)
    elimination = product.bounded(product.greedy_order(), LARGEST_TABLE, tightenings=1)
    log_other = log_bound = elimination.log_bound
    if not elimination.plan.is_exact:
        particles = Particles(elimination, len(query.tables))
        logs = np.array([particles.sweep(WIDTH, rng)[0] for _ in range(RUNS)])
        log_other = float(log_sum(logs)) - math.log(RUNS)
    gap, estimate = log_other - estimate.log_evidence, replace(estimate, log_bound=log_bound)
    error = estimate.log_evidence_error
    if gap <= error + ROUNDING:
        return estimate
    missed = -math.expm1(error - gap)
    errors = [np.hypot(each, missed / REACH) for each in estimate.errors]
    error = math.hypot(error, gap / REACH)
    return replace(estimate, errors=errors, log_evidence_error=error, missed=missed)
