"""Experiment 3's account of which failure lobes a run found, and what became of them."""

from collections import Counter
from typing import Any

import numpy as np

from aris.analysis.record import RunRecord
from problems.base import Problem

REGIMES = ("amplified", "locked", "collapsed", "trace")


def describe(
    run: RunRecord, problem: Problem, truth: float, limits: dict[str, Any]
) -> dict[str, Any]:
    """The per-seed figures. Lobe 0 is the x₁ lobe; the two x₂ lobes hold the probability."""
    assert problem.modes is not None
    draws = run.draws
    failing = draws.robustness <= 0
    lobe = problem.modes(draws.z[failing])
    found = np.bincount(lobe, minlength=3)
    counts = sum((Counter(stage.counts) for stage in draws.stages), Counter[str]())
    side_share = np.exp(run.sample.log_weight[failing][lobe > 0]).sum() / truth
    if found[1:].sum() == 0:
        regime = "locked"
    elif side_share > limits["amplified_share"]:
        regime = "amplified"
    elif (
        counts["small_weight"] > limits["collapsed_small_weights"]
        and found[1:].sum() > limits["collapsed_draws"]
    ):
        regime = "collapsed"
    else:
        regime = "trace"
    return {
        "regime": regime,
        "all_three_lobes": bool(found.min() >= 1),
        "all_three_lobes_min5": bool(found.min() >= 5),
        "fallback": counts["fallback"] > 0,
        "failing_draws": int(failing.sum()),
        "small_weight_count": counts["small_weight"],
    }


def aggregate(seeds: list[dict[str, Any]]) -> dict[str, Any]:
    """Counts of regimes, and the same figures over the *clean* seeds, which needed no fallback."""

    def regimes(among: list[dict[str, Any]]) -> dict[str, int]:
        return {name: sum(seed["regime"] == name for seed in among) for name in REGIMES}

    clean = [seed for seed in seeds if not seed["fallback"]]
    ratios = [seed["ratio"] for seed in clean]
    return {
        "regimes": regimes(seeds),
        "small_weight_count_mean": np.mean([seed["small_weight_count"] for seed in seeds]),
        "ratio_without_fallback_seeds": {
            "median": np.median(ratios) if clean else None,
            "per_seed": ratios,
        },
        "regimes_without_fallback_seeds": regimes(clean),
        "seeds_all_three_lobes_without_fallback": sum(seed["all_three_lobes"] for seed in clean),
    }
