"""The default estimator on awkward shapes, alone and hidden among 100 rotated inputs."""

from functools import partial

import problems
from benchmarks.scoring import Row, outcome, scores
from problems import shapes
from problems.base import Problem

SEEDS = range(301, 309)


def cases() -> dict[str, Problem]:
    found = {
        f"{name}, d = {d}": shapes.problem(name, d)
        for name, (least, _, _) in shapes.CASES.items()
        for d in (least, 100)
    }
    for modes, d in ((12, 100), (50, 50)):
        options = {"dimension": d, "modes": modes, "beta": 5, "top": 0, "points": 1}
        found[f"{modes} modes, d = {d}"] = problems.build("series", **options)
    return found | {"hidden, d = 300": shapes.problem("hidden", 300)}


def rows(name: str) -> list[Row]:
    problem = cases()[name]
    outcomes = [outcome(problem, seed) for seed in SEEDS]
    title = {"Problem": name, "Probability": problem.truth(problem.thresholds)[0]}
    return [title | scores(outcomes) | {"Worst log error": max(each.error for each in outcomes)}]


TABLES = {"main": [partial(rows, name) for name in cases()]}
