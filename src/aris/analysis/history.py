"""How the estimate at the rarest threshold moved as the evaluations came in."""

import numpy as np

from aris.analysis.record import RunRecord
from aris.core.arrays import Array

POINTS = 60


def history(run: RunRecord) -> Array:
    """``(2, n)``: evaluations, and the estimate from those. A model's is before its audit."""
    if run.table is not None and run.table.history is not None:
        return run.table.history
    draws, sample = run.draws, run.sample
    rows = np.flatnonzero(draws.robustness <= run.event.sign * run.rarest)
    weights = np.exp(sample.log_weight[rows])
    if not weights.any():
        return np.zeros((2, 0))
    ends = np.unique(np.linspace(0, len(draws), POINTS + 1)[1:].round().astype(int))
    shares = ends / len(draws)
    if np.array_equal(sample.replicate[rows], draws.batch[rows]):  # only some batches count
        ends = np.cumsum(draws.batch_sizes)
        by_band = np.bincount(sample.band[rows], weights, sample.shares.shape[1])
        shares = np.cumsum(sample.shares @ by_band)[: len(ends)] / weights.sum()
    sums = np.r_[0, np.cumsum(weights)][np.searchsorted(rows, ends)]
    trials = 0 if run.swept else max(0, run.n_evaluations - len(draws))
    counted = shares > 0
    return np.array([trials + ends[counted], sums[counted] / shares[counted]])
