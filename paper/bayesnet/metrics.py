"""From the cases and the runs to ``metrics.json``. Nothing here samples.

A metric's ``per_case`` values are means over seeds, and its ``median`` is their median. Its
``per_seed`` values are medians over cases. Runs with no estimate are counted and left out.

python -m paper.bayesnet.metrics JOB FILE
"""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from aris.core.arrays import Array, Indices
from aris.store import records
from paper.files import write_json

type Spec = dict[str, Any]
type Runs = Sequence[Sequence[Spec | None]]
"""By case and seed."""
ROUNDING = 1e-9
"""Differences this small are those of floating point."""
METRICS = ("rmse", "relative_rmse", "log10_evidence_error", "ess", "coverage", "evidence_coverage")


def _unless_rounding(error: Any) -> float:
    return float(error) if error > ROUNDING else 0.0


def rmse(estimate: Array, truth: Array) -> float:
    """√(Σ (p̂ - p)² / number of states), over all the unobserved nodes."""
    return _unless_rounding(np.sqrt(np.mean((estimate - truth) ** 2)))


def relative_rmse(estimate: Array, truth: Array, sizes: Indices) -> float:
    """The mean over nodes of √(mean ((p̂ - p) / p)²), leaving out the states with p = 0."""
    possible = truth > 0
    nodes = np.repeat(np.arange(len(sizes)), sizes)[possible]
    squares = (estimate[possible] / truth[possible] - 1) ** 2
    return _unless_rounding(np.mean(np.sqrt(np.bincount(nodes, squares) / np.bincount(nodes))))


def scores(run: Spec | None, case: Spec) -> dict[str, float]:
    """One run's figures. Coverage is the share of the truths within two standard errors.

    It leaves out probabilities within 0.001 of 0 or 1, which are all but always covered.
    """
    if run is None:
        return dict.fromkeys(METRICS, math.nan)
    estimate, truth = run["marginals"], case["marginals"]
    covered = (np.abs(estimate - truth) <= 2 * run["errors"] + ROUNDING)[
        np.abs(truth - 0.5) < 0.499
    ]
    miss = abs(run["log_evidence"] - case["log10_evidence"] * math.log(10))
    return {
        "rmse": rmse(estimate, truth),
        "relative_rmse": relative_rmse(estimate, truth, case["sizes"]),
        "log10_evidence_error": _unless_rounding(miss) / math.log(10),
        "ess": run["ess"],
        "coverage": covered.mean() if len(covered) else math.nan,
        "evidence_coverage": float(miss <= 2 * run["log_evidence_error"] + ROUNDING),
    }


def score_arrays(runs: Runs, cases: Sequence[Spec]) -> dict[str, Array]:
    """Each metric as a masked ``(cases, seeds)`` array."""
    scored = [[scores(run, case) for run in row] for row, case in zip(runs, cases, strict=True)]
    return {
        name: np.ma.masked_invalid([[each[name] for each in row] for row in scored])
        for name in METRICS
    }


def _summary(per_case: Array, values: Array) -> Spec:
    summary = {
        "median": np.ma.median(per_case),
        "per_case": per_case,
        "per_seed": np.ma.median(values, axis=0),
    }
    return {key: np.ma.filled(value, np.nan) for key, value in summary.items()}


def measure(cases: Sequence[Spec], runs: dict[str, dict[str, Runs]], samples: int) -> Spec:
    """Each arm's figures at ``samples``, and its median errors at every budget."""
    scored = {
        arm: {int(budget): score_arrays(each, cases) for budget, each in by_budget.items()}
        for arm, by_budget in runs.items()
    }
    baseline, arms = scored["lw"][samples]["rmse"], {}
    for arm, by_budget in scored.items():
        summaries = {
            budget: {name: _summary(values.mean(axis=1), values) for name, values in each.items()}
            for budget, each in by_budget.items()
        }
        own = by_budget[samples]["rmse"]
        flat = [run for row in runs[arm][str(samples)] for run in row]
        arms[arm] = summaries[samples] | {
            "gain": _summary(baseline.mean(axis=1) / own.mean(axis=1), baseline / own),
            "runs": len(flat),
            "runs_without_estimate": sum(run is None for run in flat),
            "runs_warned": sum(run["warned"] for run in flat if run),
            "curve": {"samples": list(summaries)}
            | {name: [each[name]["median"] for each in summaries.values()] for name in METRICS[:3]},
        }
    return arms


def main(description: str, path: str) -> None:
    job, cells = json.loads(description), {}
    for name in job["config"]["networks"]:
        cases = records.read(job["cases"][name], "set of cases")
        bundle = records.read(job["runs"][name], "set of runs")
        cells[name] = {
            "nodes": bundle["nodes"],
            "observed": [len(case["evidence"]) for case in cases],
            "log10_evidence": [case["log10_evidence"] for case in cases],
            **measure(cases, bundle["runs"], job["config"]["samples"]),
        }
    write_json(path, {"version": 1, "config": job["config"], "cells": cells})


if __name__ == "__main__":
    main(*sys.argv[1:])
