"""The commands that `scaling` times. Each function sets one up in the working folder."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import timed_calls
from paper.config import ROOT

ANSWERS = ("--design-points", "--sensitivities", "--report", "report.html")
STUDY = """
inputs:
  load: {distribution: gumbel, mean: 2150, cov: 0.15}
  strength: {distribution: lognormal, mean: 355, cov: 0.07}
seed: 1
"""
MARGIN = 'BEGIN {{ printf "%.12g", {strength} - 0.072 * {load} }}'


def python(*words: str, **environment: str) -> Callable:
    command = [sys.executable, *words]
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return partial(subprocess.run, command, **options)


def aris(*words: str) -> Callable:
    return python("-m", "aris", *words)


def example(is_first: bool = False) -> Callable:
    """The first time, its kernels are not compiled yet."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    code = readme.split("```python")[1].split("```")[0]
    call = python("-c", code, NUMBA_CACHE_DIR=os.path.abspath("cache"))
    if not is_first:
        call()
    return call


def running(budget: int, template: bool = False) -> Callable:
    Path("margin.awk.in").write_text(
        MARGIN.format(load="{{load}}", strength="{{strength}}"), "utf-8"
    )
    command = (
        "[awk, -f, '{scratch}/m'], templates: {m: margin.awk.in}"
        if template
        else f"[awk, '{MARGIN}']"
    )
    simulator = f"simulator: {{command: {command}, timeout: 20}}"
    Path("study.yaml").write_text(f"{STUDY}budget: {budget}\n{simulator}\n", "utf-8")
    timed_calls.estimating()
    return aris("run", "study.yaml", "--workers", "2")


def telling(budget: int) -> Callable:
    Path("study.yaml").write_text(f"{STUDY}budget: {budget}\n", "utf-8")

    def one_batch() -> None:
        Path("asked.csv").write_bytes(aris("ask", "study.yaml")().stdout)
        table = pd.read_csv("asked.csv")
        table.assign(robustness=table.strength - 0.072 * table.load).to_csv("told.csv", index=False)
        aris("tell", "study.yaml", "told.csv")()

    return one_batch


def showing(*options: str, budget: int) -> Callable:
    timed_calls.answering("report", 15, budget)()
    return aris("show", "run.npz", *options)


def querying(nodes: int) -> Callable:
    """Each node has the three before it as parents, and every tenth is observed."""
    rng, scopes = np.random.default_rng(0), [range(max(0, i - 3), i + 1) for i in range(nodes)]
    lines = ["BAYES", nodes, "3 " * nodes, nodes]
    lines += [" ".join(map(str, [len(scope), *scope])) for scope in scopes]
    for scope in scopes:
        table = rng.dirichlet(np.ones(3), 3 ** (len(scope) - 1))
        lines.append(" ".join(map(str, [table.size, *table.ravel()])))
    Path("chain.uai").write_text("\n".join(map(str, lines)), "utf-8")
    call = aris("bayesnet", "chain.uai", "--evidence", *(f"{i}=0" for i in range(9, nodes, 10)))
    call()
    return call


def reproducing(*targets: str, seeds: int = 2, is_built: bool = False) -> Callable:
    options = ("--configfile", "config/smoke.yaml", "--cores", "2", "--config", f"seeds={seeds}")
    call = aris("reproduce", ".", *targets, *options)
    if is_built:
        call()
    return call
