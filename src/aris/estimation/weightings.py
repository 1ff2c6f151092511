"""From draws to weights: P̂(γ) = Σ_i w_i 1[ρ_i ≤ γ]."""

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.draws import Draws
from aris.core.proposal import nominal_logpdf
from aris.estimation.sample import WeightedSample

REPLICATES = 100


def one_band(log_weight: Array, replicate: Indices, sizes: Indices) -> WeightedSample:
    """For replicates that are expected to contribute in proportion to their ``sizes``."""
    band = np.zeros(len(log_weight), np.int16)
    return WeightedSample(log_weight, replicate, band, sizes[:, None] / max(1, int(sizes.sum())))


def independent(log_weight: Array) -> WeightedSample:
    """For independent draws, dealt out in turn to the replicates."""
    replicate = np.arange(len(log_weight), dtype=np.int32) % REPLICATES
    return one_band(log_weight, replicate, np.bincount(replicate))


def origin_log_weight(draws: Draws) -> Array:
    """The proposal-of-origin weights, w = p(z) / (n q_k(z)). Unbiased."""
    return draws.log_weight - np.log(max(1, len(draws)))


def origin(draws: Draws) -> WeightedSample:
    return independent(origin_log_weight(draws))


def pooled(draws: Draws) -> WeightedSample:
    """The balance heuristic, w = p(z) / Σ_k n_k q_k(z).

    Its variance is lower, but it is biased low: later proposals were fitted to the very
    draws at which they are evaluated.
    """
    return independent(pooled_log_weight(draws, draws.z))


def pooled_log_weight(draws: Draws, z: Array) -> Array:
    """log p(z) / Σ_k n_k q_k(z)."""
    if len(z) == 0:
        return np.zeros(0)
    log_mean = np.full(len(z), -np.inf)
    for batch, log_share in enumerate(np.log(draws.batch_sizes / len(draws))):
        np.logaddexp(log_mean, log_share + _logpdf(draws, batch, z), out=log_mean)
    return nominal_logpdf(z) - log_mean - np.log(len(draws))


def pooled_from(draws: Draws, firsts: Indices) -> Array:
    """Pooled log-weights in which draw i has only the batches from ``firsts[t, i]`` on.

    Each row t is one weighting, and all share one pass through the proposals. A draw whose first
    batch is past the last gets no weight.
    """
    earliest, sizes = firsts.min(axis=0), draws.batch_sizes
    log_weight = np.full(firsts.shape, -np.inf)
    rows = np.flatnonzero(earliest < len(sizes))
    rows = rows[np.argsort(earliest[rows], kind="stable")]
    rising = earliest[rows]
    z, log_sum = draws.z.take(rows, axis=0), np.full(len(rows), -np.inf)
    log_nominal, served = nominal_logpdf(z), firsts[:, rows]
    for batch in reversed(range(len(sizes))):
        count = np.searchsorted(rising, batch, side="right")
        if count == 0:
            break
        log_term = np.log(sizes[batch]) + _logpdf(draws, batch, z[:count])
        np.logaddexp(log_sum[:count], log_term, out=log_sum[:count])
        weighting, at = np.nonzero(served == batch)
        log_weight[weighting, rows[at]] = log_nominal[at] - log_sum[at]
    return log_weight


def _logpdf(draws: Draws, batch: int, z: Array) -> Array:
    proposal = draws.stages[batch].proposal
    assert proposal is not None
    return proposal.logpdf(z)


ESTIMATORS = {"origin": origin, "pooled": pooled}
