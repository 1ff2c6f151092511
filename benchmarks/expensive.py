"""The default estimator with 30 to 500 evaluations, and from there on up.

OpenTURNS' active learning and its FORM with importance sampling run beside it on the small set.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import problems
from benchmarks.scoring import Row, in_normal_space, outcome, scores
from problems import expensive, masked, rough
from problems.base import Problem, only_zero

SEEDS = range(2001, 2021)
FEW_SEEDS = SEEDS[:5]  # for rough problems and the sweep
LEARNING_SEEDS = SEEDS[:3]  # for OpenTURNS' active learning, which is slow
SMOOTH = ("oscillator", "oscillator_rare", "truss", "rp8", "rp14", "rp22", "rp28", "rp53", "rp107")
KINKED = ("toy", "rp25", "rp33", "rp110", "four_branches", "four_branches_rare", "two_sided")
SMALL_BUDGETS, PEER_BUDGET = (50, 100, 200), 100
LARGER = {
    "toy_curve": 200,
    "damped": 500,
    "rastrigin": 500,
    "sum_of_40": 100,
    "sum_of_100": 250,
    "rp54": 200,
    "rp63": 400,
}
MASKED_BUDGETS, NAMED_BUDGET = (100, 300), 150
ROUGH_BUDGETS = (100, 1000)
PRECISION = 0.05
SWEPT = ("toy_curve", "four_branches_rare", "oscillator_rare", "truss")
SWEEP = (30, 50, 100, 300, 1000, 3000, 20_000, 25_000, 100_000)


def problem_of(name: str) -> Problem:
    if name.startswith("toy"):
        curve = problems.build("toy")
        return curve if name == "toy_curve" else replace(curve, thresholds=only_zero())
    families = {"expensive": expensive.CASES, "masked": masked.CASES, "rough": rough.CASES}
    family = next((key for key, cases in families.items() if name in cases), "reliability")
    return problems.build(family, case=name)


def rows(name: str, budgets: tuple[int, ...], seeds: range = SEEDS) -> list[Row]:
    problem = problem_of(name)
    return [
        {"Problem": name, "Budget": str(budget)}
        | scores([outcome(problem, seed, budget=budget) for seed in seeds])
        for budget in budgets
    ]


def peer_scores(method: Callable[..., float], name: str, seeds: range) -> tuple[float, float]:
    """Its median log error, and its CPU seconds a run."""
    problem, start = in_normal_space(problem_of(name)), time.process_time()
    estimates = np.array([method(problem, PEER_BUDGET, seed) for seed in seeds])
    seconds = (time.process_time() - start) / len(seeds)
    ratios = np.where(estimates > 0, estimates, np.inf) / problem.truth(problem.thresholds)
    return np.median(np.abs(np.log(ratios))), seconds


def small_rows(name: str) -> list[Row]:
    from benchmarks import few_run_peers

    found = rows(name, SMALL_BUDGETS)
    beside = found[SMALL_BUDGETS.index(PEER_BUDGET)]
    learning = peer_scores(few_run_peers.active_learning, name, LEARNING_SEEDS)
    beside["Active learning"], beside["Its CPU s"] = learning
    beside["FORM and sampling"] = peer_scores(few_run_peers.form_sampling, name, SEEDS)[0]
    return found


def named_rows(name: str) -> list[Row]:
    def outputs(x: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip("ab", masked.MARGINS[name](x), strict=True))

    problem = replace(problem_of(name), robustness=outputs)
    options = {"failure": "a <= 0 or b <= 0", "budget": NAMED_BUDGET}
    title = {"Problem": f"{name}, named", "Budget": str(NAMED_BUDGET)}
    return [title | scores([outcome(problem, seed, **options) for seed in SEEDS])]


def precision_rows(name: str) -> list[Row]:
    outcomes = [outcome(problem_of(name), seed, precision=PRECISION) for seed in SEEDS[:10]]
    spent = [each.evaluations for each in outcomes]
    title = {"Problem": name, "Median evaluations": round(np.median(spent)), "Most": max(spent)}
    return [title | scores(outcomes)]


def draw(tables: dict[str, list[Row]], path: str) -> None:
    from paper.figures import style

    figure, (axes,) = style.panels(1, height=3.2)
    for name, marker in zip(SWEPT, "os^D", strict=True):
        errors = [row["Median log error"] for row in tables["budgets"] if row["Problem"] == name]
        axes.loglog(SWEEP, errors, marker=marker, label=name.replace("_", " "))
    axes.set(xlabel="Evaluations", ylabel="Median log error")
    style.save(figure, path)


TABLES = {
    "small_set": [partial(small_rows, name) for name in SMOOTH + KINKED],
    "larger": [partial(rows, name, (budget,)) for name, budget in LARGER.items()],
    "masked_small": [partial(named_rows, name) for name in masked.MARGINS]
    + [partial(rows, name, MASKED_BUDGETS) for name in masked.CASES],
    "precision": [partial(precision_rows, name) for name in SMOOTH],
    "rough": [partial(rows, name, ROUGH_BUDGETS, FEW_SEEDS) for name in rough.CASES],
    "budgets": [partial(rows, name, SWEEP, FEW_SEEDS) for name in SWEPT],
}
