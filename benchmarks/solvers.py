"""The SRAM and the frame examples through ``aris run``, with ngspice and OpenSees.

Each reference is a run with a budget so large that it has no model.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import aris
from benchmarks.scoring import Row

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SEEDS = range(2001, 2011)
REFERENCE_BUDGETS = {"sram": 21_000, "frame": 100_000}


def run(example: str, seed: int, budget: int | None = None) -> aris.Result:
    with tempfile.TemporaryDirectory() as folder:
        study = shutil.copytree(EXAMPLES / example, Path(folder, example)) / "study.yaml"
        text = study.read_text(encoding="utf-8") + f"seed: {seed}\n"
        study.write_text(
            re.sub(r"budget: \d+", f"budget: {budget}", text) if budget else text, "utf-8"
        )
        subprocess.run(
            [sys.executable, "-m", "aris", "run", study], check=True, capture_output=True
        )
        return aris.load(study.with_name("study-results") / "run.npz")


def leading_share(result: aris.Result) -> tuple[str, float]:
    shares = {
        text: part.probability[0] / result.probability[0] for text, part in result.limits.items()
    }
    return max(shares.items(), key=lambda pair: pair[1])


def rows(example: str) -> list[Row]:
    reference, start = run(example, 0, REFERENCE_BUDGETS[example]), time.perf_counter()
    runs = [run(example, seed) for seed in SEEDS]
    seconds, truth = (time.perf_counter() - start) / len(runs), reference.probability[0]
    errors = np.array([abs(each.probability[0] / truth - 1) for each in runs])
    limit, share = leading_share(reference)
    shares = [each.limits[limit].probability[0] / each.probability[0] for each in runs]
    row = {
        "Study": example,
        "Reference": f"{truth:.4g} ({reference.lower[0]:.4g} to {reference.upper[0]:.4g})",
        "Evaluations": max(each.n_evaluations for each in runs),
        "Median error": f"{np.median(errors):.1%}",
        "Worst": f"{errors.max():.1%}",
        "Upper / reference": " to ".join(
            f"{f(r.upper[0] for r in runs) / truth:.3f}" for f in (min, max)
        ),
        "Warned": sum(bool(each.warnings) for each in runs),
        "Leading limit": f"{limit}: {min(shares):.1%} to {max(shares):.1%} (reference {share:.1%})",
        "Seconds": round(seconds, 1),
    }
    return [row]


TABLES = {"main": [partial(rows, example) for example in REFERENCE_BUDGETS]}
