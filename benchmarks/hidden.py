"""Masked modes, components, mixed and random systems: is the default ever confidently low?

OpenTURNS' subset simulation runs beside it as in `benchmarks.peers`, in the same standard normal
space.
"""

from functools import partial

import problems
from benchmarks.scoring import Outcome, Row, in_normal_space, outcome, scores
from problems import components, masked, mixed
from problems.base import Problem

SEEDS = range(1001, 1041)
SYSTEMS = range(3001, 3101)
PRECISE = "precision=0.1"
MASKED_BUDGETS = (500, 1000, 2500, 25_000, PRECISE)
COMPONENT_BUDGETS = (1000, 5000)
MODEL_BUDGETS = {"outages": (2000,), "cartpole": (5000, 25_000)}
SYSTEM_BUDGETS = (1000, 2500)
BESIDE_PEER = (2000, 2500, 5000)
FEW_INPUTS = 20


def subset_error(problem: Problem, truth: float, budget: int) -> float:
    from benchmarks.peers import peer

    return peer("Subset simulation", in_normal_space(problem), budget, truth)["Log error"]


def case_rows(
    family: str, case: str | None, budgets: tuple[int | str, ...], seeds: range = SEEDS
) -> list[Row]:
    """The ``case`` is None for a module that has one problem."""
    problem = problems.build(family, case=case) if case else problems.build(family)
    truth, rows = problem.truth(problem.thresholds)[0], []
    for budget in budgets:
        options = {"precision": 0.1} if budget == PRECISE else {"budget": budget}
        row = scores([outcome(problem, seed, **options) for seed in seeds])
        beside = subset_error(problem, truth, budget) if budget in BESIDE_PEER else None
        title = {"Problem": case or family, "Budget": str(budget)}
        rows.append(title | row | {"Subset simulation": beside})
    return rows


def system_rows(budget: int) -> list[Row]:
    groups: dict[str, list[Outcome]] = {f"2 to {FEW_INPUTS}": [], "more, up to 200": []}
    few, many = groups.values()
    for seed in SYSTEMS:
        problem = problems.build("random_systems", seed=seed)
        group = few if len(problem.inputs) <= FEW_INPUTS else many
        group.append(outcome(problem, seed, budget=budget))
    return [{"Inputs": k, "Budget": str(budget)} | scores(each) for k, each in groups.items()]


TABLES = {
    "masked": [partial(case_rows, "masked", case, MASKED_BUDGETS) for case in masked.CASES],
    "components": [
        partial(case_rows, "components", case, COMPONENT_BUDGETS) for case in components.CASES
    ],
    "mixed": [
        partial(case_rows, "mixed", case, COMPONENT_BUDGETS, SEEDS[:10]) for case in mixed.CASES
    ],
    "models": [partial(case_rows, name, None, each) for name, each in MODEL_BUDGETS.items()],
    "random_systems": [partial(system_rows, budget) for budget in SYSTEM_BUDGETS],
}
