"""The samplers on munin1 and link, where exact inference is costly. Needs about 3 GB."""

import time
from functools import partial

import numpy as np

from aris import bayesnet
from benchmarks.scoring import Row
from paper.bayesnet import cases, elimination, metrics, sample
from paper.bayesnet.networks import shipped

EVIDENCE = [(0.25, 0.9), (0.5, 0.7), (1, 0), (1, 0.7)]
"""The share of the leaves observed, and the flattening that makes their states unlikely."""
METHODS = ["lw", "ais-bn", "epis-bn", "default"]
SEEDS = 5


def rows(name: str) -> list[Row]:
    network, rng = bayesnet.read(shipped()[name]), np.random.default_rng(2)
    evidences = [cases.drawn_evidence(network, *each, rng) for each in EVIDENCE]
    start = time.process_time()
    solved = [cases.solved(network, each, elimination.solve) for each in evidences]
    seconds = (time.process_time() - start) / len(solved)
    exact = {"Network": name, "Method": "plain variable elimination", "CPU s": seconds}
    return [exact, *({"Network": name} | _row(network, solved, method) for method in METHODS)]


def _row(network: bayesnet.Network, solved: list[cases.Case], method: str) -> Row:
    start = time.process_time()
    runs = [
        [sample.run(network, case["evidence"], method=method, rng=[s, k]) for s in range(SEEDS)]
        for k, case in enumerate(solved)
    ]
    seconds = (time.process_time() - start) / (SEEDS * len(runs))
    answers = [run for row in runs for run in row if run]
    warned = sum(run["warned"] for run in answers)
    row = {"Method": method, "CPU s": seconds, "Answers": len(answers), "Warned": warned}
    if not answers:
        return row
    scores = metrics.score_arrays(runs, solved)
    return row | {
        "Median RMSE": np.ma.median(scores["rmse"].mean(axis=1)),
        "Worst": scores["rmse"].max(),
        "Error of log10 P(e)": np.ma.median(scores["log10_evidence_error"].mean(axis=1)),
        "Marginals covered": f"{scores['coverage'].mean():.0%}",
        "P(e) covered": f"{scores['evidence_coverage'].mean():.0%}",
    }


TABLES = {"main": [partial(rows, name) for name in ("munin1", "link")]}
