"""From an experiment's bundles to its ``metrics.json``. Nothing here runs a simulator.

python -m paper.metrics JOB FILE
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import problems
from aris.core.arrays import Array
from aris.store import records
from paper import extrapolation, lobes, readings, reference
from paper.files import write_json

type Spec = dict[str, Any]
FLOORS = {"ile_floor_1e-6": 1e-6, "ile_floor_1e-8": 1e-8}
SHORT_NAMES = {"points": "m", "dimension": "d", "c1": "c1", "c2": "c2"}


def integrated_log_error(curve: Array, truth: Array, floor: float) -> float:
    """ILE = mean |log P̃ - log P|, where P̃ is the estimate if positive and otherwise the floor."""
    return float(np.mean(np.abs(np.log(np.where(curve > 0, curve, floor) / truth))))


def scores(reading: readings.Reading, truth: Array) -> Spec:
    """One seed's figures."""
    curve = reading.curve
    floors = {"ile": 1 / reading.charged} | FLOORS
    return {
        **{name: integrated_log_error(curve, truth, floor) for name, floor in floors.items()},
        "coverage": np.mean(curve > 0),
        "evals": reading.charged,
        **({"ratio": (curve / truth).item()} if len(truth) == 1 else {}),
        "curve": curve,
        **reading.extras,
    }


def over_seeds(seeds: list[Spec]) -> Spec:
    """A number or curve becomes its median and per-seed values, and a yes-or-no a count."""
    summary: Spec = {}
    for name in dict.fromkeys(key for seed in seeds for key in seed):
        values = [seed.get(name, np.nan) for seed in seeds]
        if isinstance(values[0], bool):
            summary[f"seeds_{name}"] = sum(values)
        elif isinstance(values[0], str):
            summary[name] = {"per_seed": values}
        else:
            median = np.ma.median(np.ma.masked_invalid(np.array(values, float)), axis=0)
            summary[name] = {"median": np.ma.filled(median, np.nan), "per_seed": values}
    covered = [seed for seed in seeds if seed["coverage"] > 0]
    return summary | {
        "seeds_full": sum(seed["coverage"] == 1 for seed in seeds),
        "seeds_any": len(covered),
        "seeds_zero": len(seeds) - len(covered),
        "ile_given_any": np.median([seed["ile"] for seed in covered]) if covered else None,
    }


def _bundles(folders: list[str]) -> Iterator[Spec]:
    for folder in folders:
        for path in sorted(Path(folder).glob("[0-9]*.npz")):
            yield records.read(path, "bundle")


def measure_cell(job: Spec, name: str, counted: reference.Reference | None) -> Spec:
    experiment = job["experiment"]
    cell = experiment["cells"][name]
    parameters = cell.get("parameters", {})
    problem = problems.build(cell["problem"], **parameters)
    grid = problem.thresholds
    if problem.truth:
        truth = problem.truth(grid)
    elif counted and counted.problem == cell["problem"]:
        truth = counted.probability(grid)
    else:
        raise ValueError(f"{cell['problem']} has no closed form and is not the reference problem")
    measured: Spec = {
        "d": problem.inputs if isinstance(problem.inputs, int) else len(problem.inputs),
        **{short: parameters[long] for long, short in SHORT_NAMES.items() if long in parameters},
        "budget": cell["budget"],
        "grid": grid,
        "grid_max": grid.max(),
        "truth": truth.item() if len(truth) == 1 else truth,
    }
    for arm, folders in job["bundles"][name].items():
        spec, seeds = experiment["arms"][arm], []
        for bundle in _bundles(folders):
            seed = scores(readings.read(bundle["runs"], spec, cell["budget"], grid, truth), truth)
            if "regimes" in experiment:
                seed |= lobes.describe(bundle["runs"][0], problem, truth[0], experiment["regimes"])
            seeds.append(seed | ({"seconds": bundle["seconds"]} if "seconds" in bundle else {}))
        measured[arm] = over_seeds(seeds)
        if "regimes" in experiment:
            measured[arm] |= lobes.aggregate(seeds)
    return measured


def main(description: str, path: str) -> None:
    job = json.loads(description)
    counted = reference.read(job["reference"]) if job["reference"] else None
    cells = {name: measure_cell(job, name, counted) for name in job["experiment"]["cells"]}
    metrics = {"version": 1, "config": job["experiment"], "cells": cells}
    if counted:
        specs = job["experiment"]["cells"]
        grid = next(cells[n]["grid"] for n in cells if specs[n]["problem"] == counted.problem)
        metrics["grid"] = grid
        metrics["reference"] = {
            "rollouts": counted.rollouts.sum(),
            "counts": counted.counts(grid).sum(axis=0),
            "probability": counted.probability(grid),
            "chunk_rollouts": counted.rollouts,
            "chunk_counts": counted.counts(grid),
        }
    pareto, arms = job["experiment"].get("pareto"), next(iter(job["bundles"].values()))
    if pareto and pareto["arm"] in arms:
        runs = [bundle["runs"][0] for bundle in _bundles(arms[pareto["arm"]])]
        metrics["gpd_at_target"] = extrapolation.at_target(
            (run.draws for run in runs), pareto["anchors"], runs[0].targets.min()
        )
    write_json(path, metrics)


if __name__ == "__main__":
    main(*sys.argv[1:])
