"""An experiment's tables, from its metrics.

python -m paper.tables EXPERIMENT METRICS PUBLISHED FOLDER
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from paper import extrapolation
from paper.files import Row, arms_of, read_json, write_table
from paper.labels import arm_label, number, seed_count

type Figures = dict[str, Any]
type Column = Callable[[Figures], str]


def _median(metric: str, form: Callable[[Any], str] = number) -> Column:
    return lambda figures: form(figures[metric]["median"]) if metric in figures else "–"


def _seeds(count: str) -> Column:
    return lambda figures: f"{figures[count]}/{seed_count(figures)}" if count in figures else "–"


def _regime(name: str) -> Column:
    return lambda figures: str(figures["regimes"][name])


def _whole(value: float) -> str:
    return f"{value:,.0f}"


def _coverage(value: float) -> str:
    return f"{100 * value:.4g}%" + (" †" if value == 0 else "")


REGIMES = ["Amplified", "Collapsed", "Trace", "Locked"]
COLUMNS: dict[str, Column] = {
    "Evaluations": _median("evals", _whole),
    "Charged once": _median("evals_charged_once", _whole),
    "ILE": _median("ile"),
    "ILE, floor 1e-6": _median("ile_floor_1e-6"),
    "ILE, floor 1e-8": _median("ile_floor_1e-8"),
    "Coverage": _median("coverage", _coverage),
    "Full": _seeds("seeds_full"),
    "Any": _seeds("seeds_any"),
    "Zero": _seeds("seeds_zero"),
    "ILE given any": lambda figures: number(figures["ile_given_any"]),
    "Lowest level": _median("gamma_min"),
    "Level reached 0": _seeds("seeds_schedule_reached_0"),
    "ESS at top threshold": _median("ess_at_grid_max"),
    "ESS at 0": _median("ess_at_target"),
    "Draws at 0": _median("draws_at_target", _whole),
    "Worst seed": lambda figures: number(max(figures["ile"]["per_seed"])),
    "Intervals hold": lambda figures: f"{np.mean(figures['intervals_hold']['per_seed']):.0%}",
    "Median ratio": _median("ratio"),
    "Without fallbacks": _median("ratio_without_fallback_seeds"),
    "All three lobes": _seeds("seeds_all_three_lobes"),
    **{regime: _regime(regime.lower()) for regime in REGIMES},
}
FLOORS = ["ILE", "ILE, floor 1e-6", "ILE, floor 1e-8"]
SCHEDULE = ["Lowest level", "Level reached 0", "ESS at top threshold", "ESS at 0", "Draws at 0"]
SMALL_BUDGET = 2500
MAIN = {
    "exp1": ["ILE", "Coverage"],
    "exp2": ["Evaluations", "ILE", "Coverage", "Any", "ILE given any"],
    "exp3": ["Median ratio", "Without fallbacks", "All three lobes", *REGIMES],
    "exp4": ["Evaluations", "ILE", "Coverage", "Full", "Any", "Zero"],
}


def by_arm(metrics: Figures, columns: list[str], having: str = "ile") -> list[Row]:
    """A row for each cell and each arm that has the metric ``having``."""
    return [
        ({"Cell": cell} if len(metrics["cells"]) > 1 else {})
        | {"Arm": arm_label(arm)}
        | {name: COLUMNS[name](figures) for name in columns}
        for cell, arm, figures in arms_of(metrics)
        if having in figures
    ]


def settings(metrics: Figures) -> list[Row]:
    """Each arm's settings, as the config gave them."""

    def flat(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(
                f"{key} ({flat(item)})" if isinstance(item, dict) else f"{key} {flat(item)}"
                for key, item in value.items()
            )
        return "none" if value is None else str(value).lower()

    return [
        {"Arm": arm_label(arm), "Settings": flat({k: v for k, v in spec.items() if k != "shared"})}
        for arm, spec in metrics["config"]["arms"].items()
    ]


def pooled_bias(metrics: Figures) -> list[Row]:
    """The pooled and origin estimates of the same draws, as ratios to the truth."""
    rows = []
    for cell, arm, figures in arms_of(metrics):
        if "curve_origin_estimator" in figures:
            truth = np.array(metrics["cells"][cell]["truth"])
            pooled = np.array(figures["curve"]["per_seed"], float) / truth
            origin = np.array(figures["curve_origin_estimator"]["per_seed"], float) / truth
            rows += [
                {
                    "Arm": arm_label(arm),
                    "Threshold": number(threshold),
                    "Pooled / truth": number(np.median(pooled[:, j])),
                    "Pooled below truth": f"{(pooled[:, j] < 1).sum()}/{len(pooled)}",
                    "Origin / truth": number(np.median(origin[:, j])),
                    "Origin below truth": f"{(origin[:, j] < 1).sum()}/{len(origin)}",
                }
                for j, threshold in enumerate(metrics["cells"][cell]["grid"])
            ]
    return rows


def reference(metrics: Figures, published: Figures) -> list[Row]:
    """Our counts beside the authors'; z = (p₁ - p₂) / √(p(1 - p)(1/n₁ + 1/n₂)) at equal size."""
    ours, theirs = metrics["reference"], published["reference"]
    chunks = 1 + np.searchsorted(np.cumsum(ours["chunk_rollouts"]), theirs["rollouts"])
    n, m = sum(ours["chunk_rollouts"][:chunks]), theirs["rollouts"]
    counts = np.sum(ours["chunk_counts"][:chunks], axis=0)
    known = dict(zip(published["grid"], theirs["counts"], strict=True))
    rows = []
    for threshold, count, probability in zip(
        metrics["grid"], counts, ours["probability"], strict=True
    ):
        other = known.get(threshold, np.nan)
        p = (count + other) / (n + m)
        z = (count / n - other / m) / np.sqrt(p * (1 - p) * (1 / n + 1 / m))
        rows.append(
            {
                "Threshold": number(threshold),
                f"Published, of {m:,}": number(other),
                f"Ours, of {n:,}": number(count),
                "z": f"{z:+.2f}",
                f"Probability, from {ours['rollouts']:,}": f"{probability:.3e}",
            }
        )
    return rows


def benchmark_tables(metrics: Figures) -> dict[str, list[Row]]:
    """The default estimator by budget, how often its intervals hold, and its ablation."""
    cells, scores = metrics["cells"], ["ILE", "Worst seed", "Intervals hold"]
    groups: dict[str, list[Row]] = {"main": [], "small_budget": []}
    holds: dict[str, list[float]] = {name: [] for name in groups}
    for name, cell in cells.items():
        group = "small_budget" if cell["budget"] <= SMALL_BUDGET else "main"
        columns = {c: COLUMNS[c](cell["default"]) for c in ["Evaluations", *scores]}
        groups[group].append({"Cell": name, "Inputs": number(cell["d"])} | columns)
        holds[group].append(np.mean(cell["default"]["intervals_hold"]["per_seed"]))
    budgets = ("Larger", f"Up to {number(SMALL_BUDGET)}")
    intervals = [
        {"Budget": budget, "Cells": str(len(shares)), "Hold overall": f"{np.mean(shares):.1%}"}
        | {"In the worst cell": f"{min(shares):.1%}"}
        for budget, shares in zip(budgets, holds.values(), strict=True)
        if shares
    ]
    ablation = [
        {"Arm": arm_label(arm), "Cell": cell, "Full ILE": COLUMNS["ILE"](cells[cell]["default"])}
        | {column: COLUMNS[column](figures) for column in scores}
        for cell, arm, figures in sorted(arms_of(metrics), key=lambda each: each[1])
        if arm != "default"
    ]
    return groups | {"intervals": intervals, "ablation": ablation}


def paper_tables(experiment: str, metrics: Figures, published_path: str) -> dict[str, list[Row]]:
    tables = {
        "main": by_arm(metrics, MAIN[experiment]),
        "floors": by_arm(metrics, FLOORS),
        "schedule": by_arm(metrics, SCHEDULE, having="gamma_min"),
        "splitting_cost": by_arm(metrics, ["Evaluations", "Charged once"], "evals_charged_once"),
        "settings": settings(metrics),
    }
    if experiment == "exp4":
        tables["pooled_bias"] = pooled_bias(metrics)
        tables["reference"] = reference(metrics, read_json(published_path)[experiment])
        if "gpd_at_target" in metrics:
            theirs = read_json(published_path)[experiment]["gpd_at_target"]
            truth = min(metrics["reference"]["probability"])
            tables["pareto"] = extrapolation.table(metrics["gpd_at_target"], theirs, truth)
    return tables


def main(experiment: str, metrics_path: str, published_path: str, folder: str) -> None:
    metrics = read_json(metrics_path)
    if experiment in MAIN:
        tables = paper_tables(experiment, metrics, published_path)
    else:
        tables = benchmark_tables(metrics)
    for name, rows in tables.items():
        if rows:
            write_table(folder, name, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
