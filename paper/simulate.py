"""The drivers: run one arm on one cell and write a raw-state bundle for each seed.

    python -m paper.simulate JOB FIRST-LAST FOLDER [timed]

A bundle holds the job, the seed and every `aris.Result` that the arm paid for, with arrays
in single precision. No driver sees
the true curve: the oracles choose later, in `paper.readings`.
"""

import json
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import problems
from aris.api import estimate
from aris.methods import method_class
from aris.methods.protocol import Method
from aris.result import Result
from aris.store import records
from problems.base import Problem

WARM_UP_BUDGET = 400

type Spec = dict[str, Any]
type Call = tuple[Spec, Any, int, list[int]]  # settings, thresholds, budget, stream


def single(arm: Spec, problem: Problem, budget: int) -> Iterator[Call]:
    """One run for the whole curve."""
    yield {}, arm.get("target", problem.thresholds), budget, []


def per_threshold(arm: Spec, problem: Problem, budget: int) -> Iterator[Call]:
    """A run for each threshold and candidate batch size, of at least two batches."""
    rule, part = arm["per_threshold"], budget // len(problem.thresholds)
    sizes = rule.get("candidates") or [
        min(rule["most"], max(rule["least"], part // rule["batches"]))
    ]
    for (index, threshold), size in product(enumerate(problem.thresholds), sizes):
        stream = [len(problem.thresholds), budget, index, size]
        yield {"batch_size": size}, threshold, size * max(2, part // size), stream


def sweep(arm: Spec, problem: Problem, budget: int) -> Iterator[Call]:
    """Splitting in every configuration. The budget sizes the population and does not stop it."""
    rule, cap = arm["sweep"], arm["settings"]["max_levels"]
    for index, (fraction, moves) in enumerate(product(rule["fractions"], rule["moves"])):
        levels = cap
        if "sized_for" in rule:
            levels = max(3, math.ceil(round(math.log(rule["sized_for"], fraction), 9)))
        particles = max(rule["least_particles"], budget // (levels * (1 + 2 * moves)))
        settings = {"fraction": fraction, "moves": moves, "particles": particles}
        yield settings, arm["target"], particles * (1 + moves * (cap - 1)), [budget, index + 1]


def calls(arm: Spec, problem: Problem, budget: int) -> Iterator[Call]:
    """The runs that one seed of an arm makes."""
    driver = per_threshold if "per_threshold" in arm else sweep if "sweep" in arm else single
    return driver(arm, problem, budget)


def configured(name: str, settings: Spec) -> Method:
    """The method object for an arm's settings."""
    method = method_class(name)
    if hasattr(method, "estimator"):  # the metrics pool where asked, and only the draws they need
        settings = settings | {"estimator": "origin"}
    return method(**settings)


def simulate(job: Spec, seed: int) -> list[Result]:
    """Every run of one seed."""
    cell, arm = job["cell"], job["arm"]
    problem = problems.build(cell["problem"], **cell.get("parameters", {}))
    runs = []
    for settings, thresholds, budget, stream in calls(arm, problem, cell["budget"]):
        run = estimate(
            (arm["method"] == "policy" and problem.system) or problem.robustness,
            problem.inputs,
            thresholds=thresholds,
            budget=budget,
            method=configured(arm["method"], arm.get("settings", {}) | settings),
            progress=False,
            rng=[seed, *stream],
        )
        runs.append(_slimmed(run, job["keep_inputs"]))
    return runs


def _slimmed(run: Result, keep_inputs: bool) -> Result:
    columns = slice(None if keep_inputs else 0)
    draws = replace(run.draws, z=run.draws.z[:, columns], outputs={})
    tables = {label: replace(table, z=table.z[:, columns]) for label, table in run.tables.items()}
    return replace(run, draws=draws, tables=tables, inputs=run.inputs.described())


def main(description: str, seeds: str, folder: str, timed: str = "") -> None:
    job, (first, last) = json.loads(description), map(int, seeds.split("-"))
    Path(folder).mkdir(parents=True, exist_ok=True)
    if timed:  # a small run, which is thrown away, keeps imports and compilation out of the times
        simulate(job | {"cell": job["cell"] | {"budget": WARM_UP_BUDGET}}, 0)
    for seed in range(first, last + 1):
        start = time.process_time()
        bundle = {"job": job, "seed": seed, "runs": simulate(job, seed)}
        if timed:
            bundle["seconds"] = time.process_time() - start
        records.write(Path(folder, f"{seed:04}.npz"), "bundle", bundle, narrow=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
