"""The further answers of a run: design points, what-ifs, sensitivities, shortfall and sweeps.

A design point is judged by a constrained minimisation of the true function. What-ifs and
sensitivities are judged by large runs of the sampler under the other laws.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, stats
from scipy.special import ndtr

import aris
from aris.core.arrays import Array
from aris.model.arguments import as_inputs
from benchmarks.expensive import KINKED, SMOOTH, problem_of
from benchmarks.scoring import Row
from problems.base import Problem

SEEDS = range(3001, 3006)
BUDGET, REFERENCE_BUDGET, RISK_BUDGET = 300, 100_000, 2500
SHIFT, NUDGE = 0.5, 0.1  # in deviations: of a what-if, and of a central difference
RISK = 1e-4
VALUES = np.linspace(1, 5, 9)


def law_of(problem: Problem, column: int, shift: float = 0, stretch: float = 0) -> Any:
    """That input's family, with its mean and its deviation moved by so many deviations."""
    law = stats.norm() if isinstance(problem.inputs, int) else problem.inputs[column]
    mean, std = law.mean() + shift * law.std(), (1 + stretch) * law.std()
    return aris.distribution(law.dist.name, mean=mean, std=std)


def reference(problem: Problem, column: int, **moves: float) -> float:
    count = len(as_inputs(problem.inputs).names)
    laws = [law_of(problem, k, **moves if k == column else {}) for k in range(count)]
    result = aris.estimate(problem.robustness, laws, budget=REFERENCE_BUDGET, rng=0)
    return result.probability[0]


def form_point(problem: Problem, near: Array) -> Array:
    """The nearest point of the boundary, from a start in that mode."""
    space = as_inputs(problem.inputs)
    unit = abs(problem.robustness(space.from_normal(np.zeros((1, space.dimension)))).item())
    boundary = {
        "type": "eq",
        "fun": lambda z: problem.robustness(space.from_normal(z[None])) / unit,
    }
    start = space.to_normal(near)[0]
    found = optimize.minimize(lambda z: z @ z, start, constraints=boundary, tol=1e-12)
    return space.from_normal(found.x[None])[0]


def judged(title: str, triples: list[tuple[float, float, float, float]]) -> Row:
    """Of an estimate, its two ends, and the truth."""
    estimate, lower, upper, truth = np.transpose(triples)
    errors = np.abs(estimate / truth - 1)
    held = np.mean((lower <= truth) & (truth <= upper))
    return {title: f"{np.median(errors):.2%} / {errors.max():.2%} / {held:.0%}"}


def small_rows(name: str) -> list[Row]:
    """For the leading driver, and for the design point's value that is farthest off."""
    problem = problem_of(name)
    runs = [aris.estimate(problem.robustness, problem.inputs, budget=BUDGET, rng=s) for s in SEEDS]
    driver = next(iter(runs[0].drivers()))
    column, row = runs[0].inputs.names.index(driver), {"Problem": name}
    row |= judged("Design point", [_worst_value(problem, run) for run in runs])
    for shift in (SHIFT, -SHIFT):
        truth = reference(problem, column, shift=shift)
        others = [run.what_if({driver: law_of(problem, column, shift)}) for run in runs]
        triples = [(r.probability[0], r.lower[0], r.upper[0], truth) for r in others]
        row |= judged(f"Mean {shift:+g}σ", triples)
    tables, std = [run.sensitivities().loc[driver] for run in runs], law_of(problem, column).std()
    for by, move in [("mean", "shift"), ("std", "stretch")]:
        up, down = (reference(problem, column, **{move: side * NUDGE / 2}) for side in (1, -1))
        truth = np.log(up / down) / (NUDGE * std)
        if abs(truth * std) > 0.5:  # otherwise two modes cancel, and a relative error says nothing
            triples = [(t[by], t[f"{by}_lower"], t[f"{by}_upper"], truth) for t in tables]
            row |= judged(f"∂ ln P / ∂ {by}", triples)
    return [row]


def _worst_value(problem: Problem, run: aris.Result) -> tuple[float, float, float, float]:
    """A value near 0 is judged against its input's deviation."""
    values = list(run.design_point().values())
    truth = form_point(problem, np.array(values))
    units = np.maximum(np.abs(truth), [law_of(problem, k).std() for k in range(len(truth))])
    k = np.argmax(np.abs(values - truth) / units)
    ends = np.array([values[k], values[k].lower, values[k].upper])
    return (*(1 + (ends - truth[k]) / units[k]), 1.0)


RISKS: dict[str, tuple[Callable[[Array], Array], Any, Any]] = {
    "sum of 3 normals": (lambda x: x.sum(axis=1), 3, stats.norm(0, 3**0.5)),
    "sum of 30 normals": (lambda x: x.sum(axis=1), 30, stats.norm(0, 30**0.5)),
    "sum of 5 exponentials": (lambda x: x.sum(axis=1), [stats.expon()] * 5, stats.gamma(5)),
    "product of 4 lognormals": (
        lambda x: x.prod(axis=1),
        [stats.lognorm(0.3)] * 4,
        stats.lognorm(0.6),
    ),
    "largest of 4 Gumbels": (
        lambda x: x.max(axis=1),
        [stats.gumbel_r()] * 4,
        stats.gumbel_r(np.log(4)),
    ),
}


def risk_rows(name: str) -> list[Row]:
    function, inputs, law = RISKS[name]
    options: Any = {"probabilities": RISK, "tail": "upper", "budget": RISK_BUDGET}
    runs = [aris.estimate(function, inputs, rng=seed, **options) for seed in SEEDS]
    limit = law.isf(RISK)
    beyond = law.expect(lb=limit, conditional=True, epsabs=0)
    quantiles: Any = [run.quantile(RISK) for run in runs]
    means: Any = [run.shortfall(RISK) for run in runs]
    row = judged("Value at risk", [(q, q.lower, q.upper, limit) for q in quantiles])
    return [
        {"Output": name} | row | judged("Shortfall", [(m, m.lower, m.upper, beyond) for m in means])
    ]


def _bowl(x: Array) -> Array:
    return x[:, 0] + 0.1 * (x[:, 1] - x[:, 2]) ** 2 / 2 - (x[:, 1] + x[:, 2]) / 2**0.5


SWEEPS: dict[str, tuple[Callable[[Array], Array], list[Any], Callable[[float], float]]] = {
    "fragility": (
        lambda x: x[:, 1] - x[:, 0] ** 1.2 * x[:, 2],
        [stats.lognorm(0.2, scale=7), stats.lognorm(0.35)],
        lambda v: ndtr(np.log(v**1.2 / 7) / np.hypot(0.2, 0.35)),
    ),
    "bowl": (
        _bowl,
        [stats.norm()] * 4,
        lambda v: stats.norm.expect(lambda t: ndtr(-v - 0.1 * t**2), epsabs=0),
    ),
    "two-sided": (lambda x: x[:, 0] - np.abs(x[:, 1]), [stats.norm()] * 3, lambda v: 2 * ndtr(-v)),
    "pass or fail": (lambda x: 1.0 * (x[:, 0] > x[:, 1]), [stats.norm()] * 2, lambda v: ndtr(-v)),
}


def sweep_rows(name: str, budget: int) -> list[Row]:
    """Nine values at three times the budget, beside a run for the middle value alone."""
    function, laws, truth_at = SWEEPS[name]
    truth, middle, alone, swept = np.array([truth_at(v) for v in VALUES]), len(VALUES) // 2, [], []
    for seed in SEEDS[:3]:
        one = aris.estimate(function, [VALUES[middle], *laws], budget=budget, rng=seed)
        alone.append((one.probability[0], one.lower[0], one.upper[0], truth[middle]))
        nine = aris.estimate(function, [aris.Sweep(VALUES), *laws], budget=3 * budget, rng=seed)
        swept += list(np.c_[nine.sweep().to_numpy()[:, 1:], truth])
    title = {"Problem": name, "Budget for one": budget}
    return [title | judged("One value", alone) | judged("Nine, at three times that", swept)]


TABLES = {
    "answers": [partial(small_rows, name) for name in SMOOTH + KINKED],
    "risks": [partial(risk_rows, name) for name in RISKS],
    "sweeps": [partial(sweep_rows, name, 100) for name in SWEEPS if name != "pass or fail"]
    + [partial(sweep_rows, name, 2500) for name in ("bowl", "pass or fail")],
}
