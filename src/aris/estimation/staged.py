"""Staged weights: unbiased at every threshold, and a curve that never falls.

The robustness axis is cut into bands at the thresholds. Every batch gives an unbiased estimate
of each band from its own proposal's weights. A band's estimate is their average over the batches
that count for it, which each batch's `Aim` fixed before it was evaluated. The curve is the running
sum of the bands, and the batches are the replicates that give the error bar.

All of this is read from the ledger, so a run that changed its budget or its thresholds on the way
is weighed like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.draws import Aim, Draws
from aris.estimation.sample import WeightedSample
from aris.estimation.weightings import origin_log_weight

SHARE_POWER = 0.25  # later batches count for a little more, since the proposal keeps improving
LATEST_START = 0.55  # of the batches aimed at a threshold: the rest count, ready or not
UPPER_REPLICATES = 20  # for the draws above the highest threshold


@dataclass(frozen=True)
class Counting:
    """``counts[k, b]`` says whether batch k counts for the band that ends at ``edges[b]``."""

    edges: Array
    counts: Mask


def latest_start(first: Indices | int, planned: int) -> Indices:
    """The batch that counts in any case, if those from ``first`` up to ``planned`` are aimed."""
    return first + (LATEST_START * (planned - np.asarray(first))).astype(int)


def counting(aims: Sequence[Aim | None], planned: int) -> Counting:
    """Which batches count where, in a run of ``planned`` batches that began with these.

    A batch says little about a band above the thresholds that it aimed at, so it does not count
    there; the highest threshold of an earlier aim is therefore an edge too.
    """
    aimed = np.array([aim is not None for aim in aims])
    last = next(aim for aim in reversed(aims) if aim is not None)
    low, high, ready = np.array([_reach(aim) for aim in aims]).T[:, :, None]
    edges = np.union1d(last.thresholds, high[aimed][high[aimed] < last.thresholds[-1]])
    first = np.argmax((low <= edges) & (edges <= high), axis=0)
    due = np.arange(len(aims))[:, None] >= latest_start(first, planned)
    counts = (edges <= high) & ((ready <= edges) | due)
    distinct = np.r_[(counts[:, 1:] != counts[:, :-1]).any(axis=0), True]
    return Counting(edges[distinct], counts[:, distinct])


def _reach(aim: Aim | None) -> tuple[float, float, float]:
    if aim is None:
        return np.inf, -np.inf, np.inf
    return aim.thresholds[0], aim.thresholds[-1], aim.counts_from


def staged(draws: Draws, plan: Counting, rest: Array) -> WeightedSample:
    """The draws above the last edge take their log-weights from ``rest``."""
    sizes = draws.batch_sizes
    per_draw = plan.counts * np.cumsum(plan.counts, axis=0) ** SHARE_POWER
    per_draw /= sizes @ per_draw
    band = np.searchsorted(plan.edges, draws.robustness).astype(np.int16)
    inside = band < len(plan.edges)
    log_weight = rest.copy()
    with np.errstate(divide="ignore"):
        log_share = np.log(per_draw)[draws.batch[inside], band[inside]]
    log_weight[inside] = draws.log_weight[inside] + log_share
    replicate = np.where(inside, draws.batch, _upper_replicates(draws))
    shares = np.column_stack(
        [np.pad(per_draw * sizes[:, None], ((0, UPPER_REPLICATES), (0, 0))), _upper_shares(draws)]
    )
    return WeightedSample(log_weight, replicate, band, shares)


def unaimed(draws: Draws) -> WeightedSample:
    """Origin weights, in the replicates that `staged` gives to draws that no batch aimed at."""
    band = np.zeros(len(draws), np.int16)
    shares = _upper_shares(draws)[:, None]
    return WeightedSample(origin_log_weight(draws), _upper_replicates(draws), band, shares)


def _upper_replicates(draws: Draws) -> Indices:
    return len(draws.batch_sizes) + np.arange(len(draws), dtype=np.int32) % UPPER_REPLICATES


def _upper_shares(draws: Draws) -> Array:
    return np.r_[np.zeros(len(draws.batch_sizes)), np.full(UPPER_REPLICATES, 1 / UPPER_REPLICATES)]


def first_serving(draws: Draws, aims: Sequence[Aim | None], plan: Counting) -> Indices:
    """Each draw's first batch for `pooled_from`, which weighs the curve above the last edge.

    A value of ρ is served by the last batch that aimed at it and by all later ones, pooled.
    None of those later proposals was fitted to such draws, which is what biases plain pooling.
    """
    levels = np.minimum.accumulate([np.inf if aim is None else aim.level for aim in aims])
    following = np.r_[levels[1:], -np.inf]
    following[np.argmax(plan.counts[:, 0]) :] = -np.inf
    first = np.searchsorted(-following, -draws.robustness, side="right")
    is_counted = (draws.robustness > plan.edges[-1]) & (draws.batch >= first)
    return np.where(is_counted, first, len(aims))


def joined(pieces: Sequence[tuple[Mask, WeightedSample]], rest: WeightedSample) -> WeightedSample:
    """One sample from several of the same draws, each of which weighs the region of its mask.

    Where regions overlap the first one weighs the draw, and ``rest`` weighs what lies in none.
    """
    masks, samples = zip(*pieces, (np.ones(len(rest.band), bool), rest), strict=True)
    offsets = np.cumsum([0, *(sample.shares.shape[1] for sample in samples[:-1])])
    nothing = np.full(len(rest.band), -np.inf)
    opinions = [nothing if s.second_opinion is None else s.second_opinion for s in samples]
    return WeightedSample(
        log_weight=np.select(masks, [sample.log_weight for sample in samples]),
        replicate=np.select(masks, [sample.replicate for sample in samples]),
        band=np.select(masks, [s.band + o for s, o in zip(samples, offsets, strict=True)]),
        shares=np.hstack([sample.shares for sample in samples]),
        second_opinion=np.select(masks, opinions),
        searched_to=np.inf,
        allowance=sum(sample.allowance for sample in samples),
        is_unsearched=any(sample.is_unsearched for sample in samples),
    )
