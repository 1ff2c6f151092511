"""The Python calls that `scaling` times. Each function sets one up, and returns it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

import aris


def bowl(x: np.ndarray) -> np.ndarray:
    """A curved limit state that nothing was tuned on."""
    weights = np.cos(np.arange(x.shape[1]) ** 2.0)
    return 4.2 - x @ (weights / np.linalg.norm(weights)) - 0.05 * x[:, -1] ** 2


def estimating(d: int = 10, budget: int = 25_000, points: int = 1, **options: object) -> Callable:
    for size, warm_up in [(min(d, 6), 60), (d, 2001 if d > 10 else 20_001)]:  # loads the kernels
        aris.estimate(bowl, size, budget=warm_up, method=options.get("method"), rng=0)
    grid = np.linspace(0, 1.5, points)
    return partial(aris.estimate, bowl, d, thresholds=grid, budget=budget, rng=1, **options)


def non_normal(inputs: int) -> Callable:
    """Every input has its own parameters, and two families in five have slow quantiles."""
    families = [
        stats.gamma,
        stats.lognorm,
        lambda s: stats.beta(s, 3),
        stats.exponnorm,
        stats.foldnorm,
    ]
    laws = [families[i % 5](1 + i / inputs) for i in range(inputs)]
    estimating(12)
    return partial(aris.estimate, lambda x: 30 - x[:, 0] - x[:, 3], laws, rng=1)


def correlated(inputs: int) -> Callable:
    """Every pair has a correlation of its own, and of the values rather than their scores."""
    laws = [aris.distribution("gumbel", mean=10, std=1 + i / inputs) for i in range(inputs)]
    matrix = 0.5 ** np.abs(np.subtract.outer(range(inputs), range(inputs)))
    estimating(12)
    options = {"correlation": matrix, "correlation_kind": "pearson", "rng": 1}
    return partial(aris.estimate, lambda x: 45 - x[:, 0] - x[:, 3], laws, **options)


def components(inputs: int, budget: int) -> Callable:
    """It fails if both of any of ten pairs do."""
    laws = [stats.bernoulli(1e-3 * (1 + i / inputs)) for i in range(inputs)]
    estimating(12)

    def works(x: np.ndarray) -> np.ndarray:
        return 1 - (x[:, :10] * x[:, -10:]).max(axis=1)

    return partial(aris.estimate, works, laws, budget=budget, rng=1)


def reading(action: str, budget: int) -> Callable:
    result, path = estimating(budget=budget, points=5)(), Path("run.npz")
    result.save(path)
    str(result)
    return {
        "at 1,000": lambda: result.at(np.linspace(0, 3, 1000)).probability,
        "quantile": lambda: result.quantile(1e-4),
        "modes": result.modes,
        "save": lambda: result.save(path),
        "load": lambda: aris.load(path).probability,
    }[action]


def answering(action: str, d: int, budget: int) -> Callable:
    """From a saved run whose inputs each have a law of their own."""
    families = ["normal", "lognormal", "gumbel", "weibull"]
    laws = [aris.distribution(families[i % 4], mean=10, std=1 + i / d) for i in range(d)]
    run = aris.estimate(lambda x: bowl((x - 10) / 1.7), laws, budget=budget, rng=1)
    run.save("run.npz")
    result = aris.load("run.npz")
    result.to_frame()
    return {
        "design_point": result.design_point,
        "what_if": lambda: result.what_if({"x0": stats.norm(9.5, 1)}).probability,
        "sensitivities": result.sensitivities,
        "shortfall": lambda: result.shortfall(result.probability[0]),
        "report": lambda: result.report("report.html"),
    }[action]


def sweeping(values: int) -> Callable:
    budget = 40 * values
    inputs = [aris.Sweep(np.linspace(-1, 1, values)), *[stats.norm()] * 5]
    estimating()
    return partial(aris.estimate, lambda x: x[:, 0] + bowl(x[:, 1:]), inputs, budget=budget, rng=1)


def continuing(action: str, budget: int) -> Callable:
    """On a checkpoint. Telling opens it for each batch, as `aris tell` does."""
    options = {"inputs": 10, "checkpoint": "c", "rng": 1}
    estimating()

    def ask_and_tell() -> None:
        run = aris.Run(budget=budget, **options)
        while not run.done:
            ids, x = run.ask()
            run.tell(ids, bowl(x))
        run.result()

    if action == "ask and tell":
        return ask_and_tell
    aris.estimate(bowl, budget=budget // 3 if action == "extend to" else budget, **options)
    if action == "reopen":
        return partial(aris.Run, budget=budget, **options)
    return partial(aris.estimate, bowl, budget=budget, progress=False, **options)


def system(limits: int) -> Callable:
    def outputs(x: np.ndarray) -> dict[str, np.ndarray]:
        return {f"g{k}": bowl(np.roll(x, k, axis=1)) for k in range(limits)}

    estimating()
    failure = " or ".join(f"g{k} <= 0" for k in range(limits))
    return partial(aris.estimate, outputs, 10, failure=failure, rng=1)


def waiting(workers: int) -> Callable:
    def slow(x: np.ndarray) -> float:
        time.sleep(0.01)
        return 3 - x[0]

    estimating(2)
    options = {"budget": 600, "vectorized": False, "executor": ThreadPoolExecutor(workers)}
    return partial(aris.estimate, slow, 2, rng=1, **options)
