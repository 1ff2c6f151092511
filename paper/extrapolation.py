"""Experiment 4's side output: Pareto tails fitted to the amortized arm's draws, read at γ = 0."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aris.core.draws import Draws
from aris.pareto import fit_tail
from paper.files import Row
from paper.labels import number

FIGURES = ("estimate", "estimate_nonnegative_shape", "shape", "ess")


def _figures(draws: Draws, quantile: float, target: float) -> list[float]:
    """NaN where there is nothing to extrapolate: the anchor is already at or below the target."""
    if np.quantile(draws.robustness, quantile) <= max(target, draws.robustness.min()):
        return [np.nan] * len(FIGURES)
    tail = fit_tail(draws, quantile)
    unbounded = replace(tail, shape=max(tail.shape, 0.0))
    return [tail.probability(target), unbounded.probability(target), tail.shape, tail.ess]


def at_target(runs: Iterable[Draws], quantiles: Sequence[float], target: float) -> dict[str, Any]:
    """For each anchor quantile, the median over the runs of each figure, and every run's value."""
    values = np.array([[_figures(draws, q, target) for q in quantiles] for draws in runs])
    medians = np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=0), np.nan)
    return {
        "anchor_quantiles": list(quantiles),
        **{f"{name}_median": medians[:, i] for i, name in enumerate(FIGURES)},
        **{f"{name}_per_seed": values[..., i] for i, name in enumerate(FIGURES)},
    }


def table(ours: dict[str, Any], published: dict[str, Any], truth: float) -> list[Row]:
    """Median estimates as ratios to the truth, beside the authors' at the same anchor."""

    def ratio(figures: dict[str, Any], name: str, quantile: float) -> str:
        found = dict(zip(figures["anchor_quantiles"], figures[f"{name}_median"], strict=True))
        return number(None if found.get(quantile) is None else found[quantile] / truth)

    return [
        {
            "Anchor quantile": number(quantile),
            "Estimate / truth": ratio(ours, "estimate", quantile),
            "Published": ratio(published, "estimate", quantile),
            "With ξ ≥ 0": ratio(ours, "estimate_nonnegative_shape", quantile),
            "Published, ξ ≥ 0": ratio(published, "estimate_nonnegative_shape", quantile),
            "Shape ξ": number(ours["shape_median"][i]),
            "ESS": number(ours["ess_median"][i]),
        }
        for i, quantile in enumerate(ours["anchor_quantiles"])
    ]
