"""The default beside pyAgrum's engines, at equal time, on networks of the UAI 2006 evaluation.

    python -m paper.bayesnet.wide run NETWORK SEEDS FILE
    python -m paper.bayesnet.wide tables FOLDER FILE...

Every run has a process of its own, with a limit on its memory. pyAgrum's approximate engines give
no P(e), so all are judged by their marginals: against the default's mean over its other seeds.
"""

import math
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from aris import bayesnet
from aris.core.arrays import Array
from paper.bayesnet import metrics, sample
from paper.files import Row, read_json, write_json, write_table
from paper.labels import number

FOLDER = Path(__file__).with_name("uai2006")
MEMORY = 4 * 10**9  # bytes of data
PATIENCE = 1.5  # times its allowance, after which an engine that has not answered is stopped
START_UP = 8.0  # seconds to import pyAgrum and build its model, which are not counted
ENGINES = ("LazyPropagation", "LoopyBeliefPropagation", "ImportanceSampling", "GibbsSampling")


def query(name: str) -> tuple[bayesnet.Network, dict[str, str]]:
    return bayesnet.read(FOLDER / f"{name}.uai.gz"), bayesnet.read_evidence(FOLDER / f"{name}.evid")


def _default(name: str, seed: int) -> dict[str, Any]:
    network, evidence = query(name)
    start = time.perf_counter()
    run = sample.run(network, evidence, rng=seed)
    assert run is not None
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return run | {"seconds": time.perf_counter() - start, "bytes": peak}


def _pyagrum(name: str, kind: str, seconds: float) -> Array | str:
    import pyagrum

    from paper.bayesnet import exact

    network, evidence = query(name)
    model = exact.to_pyagrum(network)
    try:
        engine = getattr(pyagrum, kind)(model)
        engine.setEvidence(exact.numbered(network, evidence))
        if kind != "LazyPropagation":
            engine.setMaxTime(seconds)
        if kind.endswith("Sampling"):
            engine.setEpsilon(1e-300)
            engine.setMinEpsilonRate(1e-300)
            engine.setMaxIter(10**9)
        engine.makeInference()
        return np.concatenate([engine.posterior(n).toarray() for n in network if n not in evidence])
    except Exception as error:  # pyAgrum raises a plain one for a failed allocation
        return (
            "out of memory" if "alloc" in f"{error!r}" or "Memory" in f"{error!r}" else "an error"
        )


def _apart(function: Callable[..., Any], *arguments: Any, patience: float | None = None) -> Any:
    limit = resource.RLIMIT_DATA, (MEMORY, MEMORY)
    with multiprocessing.get_context("spawn").Pool(1, resource.setrlimit, limit) as pool:
        try:
            return pool.apply_async(function, arguments).get(patience)
        except multiprocessing.TimeoutError:
            return "no answer"


def run(name: str, seeds: str, path: str) -> None:
    runs = [_apart(_default, name, seed) for seed in range(1, int(seeds) + 1)]
    seconds = float(np.median([each["seconds"] for each in runs]))
    marginals = np.array([each.pop("marginals") for each in runs])
    for index, each in enumerate(runs):
        others = np.delete(marginals, index, axis=0).mean(axis=0)
        case = {"marginals": others, "log10_evidence": 0.0, "sizes": [len(others)]}
        scores = metrics.scores(each | {"marginals": marginals[index]}, case)
        each |= {"rmse": scores["rmse"], "coverage": scores["coverage"]}
        del each["errors"]
    rivals = {}
    for kind in ENGINES:
        answer = _apart(_pyagrum, name, kind, seconds, patience=START_UP + PATIENCE * seconds)
        is_answer = not isinstance(answer, str)
        if is_answer and np.isnan(answer).any():
            answer, is_answer = "NaN", False
        rivals[kind] = metrics.rmse(answer, marginals.mean(axis=0)) if is_answer else answer
    write_json(path, {"version": 1, "network": name, "runs": runs, "rivals": rivals})


def _default_row(measured: dict[str, Any]) -> Row:
    runs = {key: np.array([each[key] for each in measured["runs"]]) for key in measured["runs"][0]}
    logs, errors = runs["log_evidence"], runs["log_evidence_error"]
    within = np.sum(np.abs(logs - logs.mean()) <= 2 * errors + metrics.ROUNDING)
    return {
        "Network": measured["network"],
        "log10 P(e)": f"{logs.mean() / math.log(10):.3f}",
        "Largest standard error of ln P(e)": f"{errors.max():.3f}",
        "Deviation between seeds": f"{logs.std(ddof=1):.3f}",
        "Within two errors of their mean": f"{within}/{len(logs)}",
        "Marginals covered": f"{runs['coverage'].mean():.0%}",
        "Seconds, at most": f"{runs['seconds'].max():.0f}",
        "GB, at most": f"{runs['bytes'].max() / 1e9:.1f}",
    }


def _rival_row(measured: dict[str, Any]) -> Row:
    own = float(np.median([each["rmse"] for each in measured["runs"]]))
    cells = {"Default": own} | measured["rivals"]
    shown = {kind: cell if isinstance(cell, str) else number(cell) for kind, cell in cells.items()}
    return {"Network": measured["network"]} | shown


def tables(folder: str, *paths: str) -> None:
    measured = [read_json(path) for path in paths]
    write_table(folder, "default", [_default_row(each) for each in measured])
    write_table(folder, "rivals", [_rival_row(each) for each in measured])


if __name__ == "__main__":
    step: Any = {"run": run, "tables": tables}[sys.argv[1]]
    step(*sys.argv[2:])
