"""One seed's bundle, read as the paper reads it: a curve, its charged cost and diagnostics."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aris.analysis.record import RunRecord
from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.weights import effective_size, in_single_precision
from aris.estimation.weightings import pooled_log_weight

type Spec = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    """Estimates at the cell's thresholds (NaN where missing), their cost, and other figures."""

    curve: Array
    charged: int
    extras: dict[str, Any] = field(default_factory=dict)


def read(runs: Sequence[RunRecord], arm: Spec, budget: int, grid: Array, truth: Array) -> Reading:
    """Only the oracles look at ``truth``."""
    if "per_threshold" in arm:
        return per_threshold_oracle(runs, arm, truth)
    if "sweep" in arm:
        return splitting_oracle(runs, arm, grid, truth)
    if arm["method"] in ("published", "cem"):
        return adaptive(runs[0].draws.head(budget), arm, grid)
    return with_intervals(runs[0], grid, truth)


def origin_log_weight(draws: Draws, arm: Spec) -> Array:
    """The origin weights, in the precision that the arm stores them."""
    single = arm.get("settings", {}).get("single_precision")
    return in_single_precision(draws.log_weight) if single else draws.log_weight


def _curve(robustness: Array, log_weight: Array, grid: Array, n: int) -> Array:
    return (robustness <= grid[:, None]) @ np.exp(log_weight) / n


def with_intervals(run: RunRecord, grid: Array, truth: Array) -> Reading:
    """The library's own answer, and how often its intervals hold."""
    result = run.read(grid)
    holds = np.mean((result.lower <= truth) & (truth <= result.upper))
    return Reading(result.probability, run.n_evaluations, {"intervals_hold": holds})


def adaptive(draws: Draws, arm: Spec, grid: Array) -> Reading:
    """One run for the whole grid. The emission rule drops thresholds that no level reached."""
    how, target = arm.get("read", {}), arm.get("target", grid.min())
    origin = origin_log_weight(draws, arm)
    curve = _curve(draws.robustness, origin, grid, len(draws))
    gamma_min = draws.levels.min()
    extras = {
        "gamma_min": gamma_min,
        "schedule_reached_0": bool(gamma_min <= target),
        "draws_at_target": int((draws.robustness <= target).sum()),
        "ess_fraction_origin_all_draws": effective_size(origin) / len(draws),
    }
    if how.get("estimator") == "pooled":
        rows = draws.robustness <= grid.max()
        robustness = draws.robustness[rows]
        pooled = pooled_log_weight(draws, draws.z[rows]) + np.log(len(draws))
        extras |= {
            "curve_origin_estimator": curve,
            "ess_at_target": effective_size(pooled[robustness <= target]),
            "ess_at_grid_max": effective_size(pooled),
            "ess_fraction_pooled_at_grid_max": effective_size(pooled) / max(len(pooled), 1),
        }
        if gamma_min <= grid.max():
            extras["ess_at_gamma_min"] = effective_size(pooled[robustness <= gamma_min])
        curve = _curve(robustness, pooled, grid, len(draws))
    if how.get("emission_rule"):
        curve = np.where(grid >= gamma_min, curve, np.nan)
    return Reading(curve, len(draws), extras)


def per_threshold_oracle(runs: Sequence[RunRecord], arm: Spec, truth: Array) -> Reading:
    """At each threshold, the candidate with the least relative error. All are charged."""
    estimates = np.reshape(
        [
            _curve(r.draws.robustness, origin_log_weight(r.draws, arm), r.thresholds, len(r.draws))
            for r in runs
        ],
        (len(truth), -1),
    )
    best = np.argmin(np.abs(estimates / truth[:, None] - 1), axis=1)
    return Reading(estimates[np.arange(len(truth)), best], sum(r.n_evaluations for r in runs))


def splitting_curve(draws: Draws, target: float, grid: Array) -> Array:
    """log P̂ interpolated between levels. The last level is the target, even at the level cap."""
    size = draws.batch_sizes[0]
    reached = np.mean(draws.robustness[draws.latest] <= target)
    levels = np.r_[draws.levels[1:], target][::-1]
    masses = np.r_[np.exp(draws.log_weight[size::size]), np.exp(draws.log_weight[-1]) * reached][
        ::-1
    ]
    known = masses > 0
    curve = np.full(len(grid), np.nan)
    if known.any():
        log_masses = np.log(masses[known])
        curve = np.exp(np.interp(grid, levels[known], log_masses, left=np.nan, right=np.nan))
    for level, mass in zip(levels, masses, strict=True):
        curve[np.abs(grid - level) <= 1e-9] = mass
    return curve


def splitting_oracle(runs: Sequence[RunRecord], arm: Spec, grid: Array, truth: Array) -> Reading:
    """The configuration with the least median relative error. All are charged.

    With M particles, L levels and n moves, a run needs M + nM(L - 1) evaluations. The authors'
    code evaluates known states again, and is charged ML + 2nM(L - 1).
    """
    curves = [splitting_curve(run.draws, arm["target"], grid) for run in runs]
    errors = [np.abs(curve / truth - 1)[~np.isnan(curve)] for curve in curves]
    best = int(np.argmin([np.median(error) if len(error) else np.inf for error in errors]))
    charged = once = [run.n_evaluations for run in runs]
    if arm.get("read", {}).get("charge_per_move") == 2:
        charged = [len(r.draws) + 2 * (r.n_evaluations - int(r.draws.batch_sizes[0])) for r in runs]
    extras = {"evals_selected_config": charged[best], "evals_charged_once": sum(once)}
    return Reading(curves[best], sum(charged), extras)
