"""Masked modes: the likelier way to fail does not show in the robustness near the mean."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import integrate, stats
from scipy.special import ndtr

from aris.core.arrays import Array
from problems.base import Problem, only_zero

type Margins = tuple[Array, Array]


def _either(first: float, second: float) -> float:
    return first + second - first * second


def _total(x: Array) -> Array:
    """A standard normal, if the columns are."""
    return x.sum(axis=1) / np.sqrt(x.shape[1])


def _units(x: Array) -> Margins:
    return 100 * (4.2 - x[:, 0]), 5.2 - x[:, 1]


def _dense(scale: float, x: Array) -> Margins:
    return 5 - _total(x[:, :3]), scale * (4.5 - _total(x[:, 3:]))


def _gumbel_loads(x: Array) -> Margins:
    return (13 - x[:, 0]) / 26, (11 - x[:, 1]) / 13


def _least(case: str, x: Array) -> Array:
    return np.minimum(*MARGINS[case](x))


def _plus_last(margin: float, weight: float, x: Array) -> Array:
    return margin - _total(x[:, :-1]) - weight * x[:, -1]


def _switch(margin: float, drop: float, count: int, chance: float) -> tuple[Any, Any, Any]:
    return (
        partial(_plus_last, margin, drop),
        [stats.norm()] * count + [stats.bernoulli(chance)],
        lambda: chance * ndtr(drop - margin) + (1 - chance) * ndtr(-margin),
    )


def _heavy_term() -> float:
    def integrand(t: float) -> float:
        return stats.norm.pdf(t) * stats.t.sf((5.5 - t) / 0.05, 3)

    return integrate.quad(integrand, -9, 12, points=[0, 5, 5.5, 6], epsabs=0, limit=200)[0]


def _lognormal_sum() -> float:
    """P(Σ > s) = n E sf(max(M, s - S)), over the maximum M and sum S of n - 1 terms.

    That estimator (Asmussen and Kroese, 2006) has a relative error under 1e-4 here.
    """
    rest = np.random.default_rng(0).lognormal(size=(1_000_000, 9))
    return 10 * stats.lognorm(1).sf(np.maximum(rest.max(axis=1), 200 - rest.sum(axis=1))).mean()


MARGINS: dict[str, Callable[[Array], Margins]] = {
    "units": _units,
    "dense_1000": partial(_dense, 1000),
    "dense_2": partial(_dense, 2),
    "dense_1": partial(_dense, 1),
    "gumbel_loads": _gumbel_loads,
}
_DENSE = partial(_either, ndtr(-5), ndtr(-4.5))
CASES: dict[str, tuple[Callable[[Array], Array], Any, Callable[[], float]]] = {
    "units": (partial(_least, "units"), 10, partial(_either, ndtr(-4.2), ndtr(-5.2))),
    "dense_1000": (partial(_least, "dense_1000"), 8, _DENSE),
    "dense_2": (partial(_least, "dense_2"), 8, _DENSE),
    "dense_1": (partial(_least, "dense_1"), 8, _DENSE),
    "gumbel_loads": (
        partial(_least, "gumbel_loads"),
        [stats.gumbel_r()] * 6,
        lambda: _either(*stats.gumbel_r.sf([13, 11])),
    ),
    "rare_switch": _switch(5.5, 4, 5, 1e-4),
    "rarer_switch": _switch(6, 7, 9, 1e-7),
    "heavy_term": (partial(_plus_last, 5.5, 0.05), [stats.norm()] * 7 + [stats.t(3)], _heavy_term),
    "lognormal_sum": (lambda x: 200 - x.sum(axis=1), [stats.lognorm(1)] * 10, _lognormal_sum),
    "two_sided": (lambda x: 6 - np.abs(x[:, 0]), 6, lambda: 2 * ndtr(-6)),
}


def problem(case: str) -> Problem:
    """One of `CASES`. Its probability is known at the threshold 0 only."""
    robustness, inputs, probability = CASES[case]
    return Problem(
        robustness,
        inputs,
        only_zero(),
        lambda thresholds: np.where(thresholds == 0, probability(), np.nan),
    )
