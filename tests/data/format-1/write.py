"""Wrote the files beside it with release 0.1.0 (commit c8bc0ad). No later version can.

``expected.json`` holds what that release answered from each of them.
"""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy import stats

import aris
from problems import walk

HERE = Path(__file__).parent
INPUTS = {"load": stats.gumbel_r(10, 2), "strength": stats.lognorm(0.1, scale=30)}


def margin(x):
    return x[..., 1] - x[..., 0]


def thin(x):
    return np.abs(x[:, 0] - 2.5 + 0.3 * x[:, 1] ** 2) - 0.01


def patchy(x):
    return np.where(x[:, 1] > 2, np.nan, 9 - x[:, 0])


def runs():
    def of(method, **options):
        options = {"thresholds": [8, 4], "budget": 300, "rng": 1} | options
        return aris.estimate(margin, INPUTS, method=method, **options)

    yield "default", of("default", correlation=[[1, 0.3], [0.3, 1]], precision=0.01)
    yield "published", of(aris.Published(defensive=0.1))
    yield "low-rank", of(aris.Published(model={"kind": "low_rank", "rank": 1}, refit_last=True))
    for method in ("cem", "mc", "pmc"):
        yield method, of(method)
    yield "ams", of("ams", budget=600)
    yield "flow", of(aris.Flow(updates=2), budget=200)
    yield "curved", aris.estimate(thin, 2, budget=1000, rng=1)
    unnamed = [stats.Normal(mu=5, sigma=2), stats.poisson(1)]
    yield "unnamed-law", aris.estimate(patchy, unnamed, budget=300, on_invalid="safe", rng=1)
    policy = aris.Policy(updates=2)
    yield "policy", aris.estimate(walk.system(2, 2.0), 2, budget=200, method=policy, rng=1)
    yield "twelve-inputs", aris.load(HERE / "twelve-inputs.npz")


def answers(result):
    failures = result.failures(result.thresholds.max())
    return {
        "n_evaluations": result.n_evaluations,
        "n_invalid": result.n_invalid,
        **{k: getattr(result, k).tolist() for k in ("thresholds", "probability", "lower", "upper")},
        "above": result.at(result.thresholds.max() + 1).probability.item(),
        "failures": len(failures),
        "likeliest": failures.inputs[0].tolist(),
    }


def checkpointed(name, stop_at):
    calls = []

    def simulator(x):
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        calls.append(x)
        return margin(x)

    options = {"thresholds": [4, 0], "budget": 600, "vectorized": False, "rng": 5}
    return aris.estimate(simulator, INPUTS, checkpoint=HERE / name, **options)


if __name__ == "__main__":
    expected = {}
    for name, result in runs():
        if not (HERE / f"{name}.npz").exists():
            result.save(HERE / f"{name}.npz")
        expected[f"{name}.npz"] = answers(result)
    expected["finished.sqlite"] = answers(checkpointed("finished.sqlite", None))
    with contextlib.suppress(KeyboardInterrupt):
        checkpointed("half.sqlite", 310)
    study = shutil.copytree(HERE.parents[2] / "examples/beam", HERE / "beam") / "study.yaml"
    study.write_text(study.read_text().replace("budget: 2000", "budget: 400"))
    subprocess.run([sys.executable, "-m", "aris", "run", study], check=True)
    expected["beam/study-results/run.npz"] = answers(aris.load(HERE / "beam/study-results/run.npz"))
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
