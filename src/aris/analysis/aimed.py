"""A finished run's proposal for any threshold, in the user's units."""

import numpy as np

from aris.analysis.modes import failing_subspace
from aris.analysis.record import RunRecord
from aris.core.weights import log_sum, normalised
from aris.model.density import InputProposal
from aris.proposals.guards import EXPLORE_SETTLED, guarded
from aris.proposals.subspace_fit import fit_shrunk, thinned

LEAST_DRAWS = 30


def aimed(run: RunRecord, threshold: float) -> InputProposal:
    """The run's own model if it takes a threshold, or else a guarded fit to the failures."""
    run.require_draws()
    run = run.sampled
    level, last = run.event.sign * threshold, run.draws.stages[-1].proposal
    law = None if last is None or run.is_part else last.aimed_at(level)
    if law is None:
        rng = np.random.default_rng(0)
        rows = run.curve.rows[: max(LEAST_DRAWS, run.curve.hits(np.array([level]))[0])]
        log_weight = run.sample.log_weight[rows]
        kept, weights = thinned(normalised(log_weight), rng)
        z = run.draws.z[rows[kept]]
        fitted = fit_shrunk(z, weights, failing_subspace(run, z, weights), None, rng)
        law = guarded(fitted, float(log_sum(log_weight)), EXPLORE_SETTLED)
    return InputProposal(threshold, law, run.inputs)
