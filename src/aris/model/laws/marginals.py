"""One input's checked map from a standard normal score, x = F⁻¹(Φ(y)), and its inverse."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import stats
from scipy.special import ndtr

from aris.core.arrays import Array, Mask
from aris.model.choice import Choice
from aris.model.laws.agreement import GRAINS
from aris.model.laws.continuous import continuous_map
from aris.model.laws.discrete import Steps, discrete_map
from aris.model.laws.law import Law, Map, Unusable, is_openturns, normal_score, quietly
from aris.model.laws.moments import mean_and_deviation
from aris.model.laws.scipy_laws import scipy_law

PATIENCE = 2.0  # seconds of set-up before it is announced
# Where atoms are looked for, and the density is compared with the map: to tails of 1e-9.
SURVEY = np.linspace(-6, 6, 2401)
DENSITY_TOLERANCE = 0.01  # of the total mass; each jump in a density costs the survey up to 0.002
LEAST_ATOM = 1e-7  # within rounding of a bounded end x stands still too, but over less mass


class _Moments:
    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the deviation; NaN and inf if there are none."""
        return mean_and_deviation(cast(Marginal, self))


@dataclass(frozen=True)
class Continuous(_Moments):
    """A law with a density, or with a density and atoms."""

    law: Law
    values: Map
    edges = None
    is_ordered = True

    def contains(self, x: Array) -> Mask:
        low, high = self.law.support
        return np.isfinite(x) & (low <= x) & (x <= high)

    def cell(self, x: Array) -> tuple[Array, Array]:
        """The range of scores that gives each value: a point, except at an atom."""
        with quietly():
            if not self.has_atoms:
                scores = self.law.scores(x)
                return scores, scores
            reach = GRAINS * self.law.grain(x)
            return self.law.scores(x - reach), self.law.scores(x + reach)

    def density(self, x: Array) -> Array:
        with quietly():
            return np.where(self.contains(x), self.law.density(x), 0.0)

    @cached_property
    def has_atoms(self) -> bool:
        if self.law.catalogued:
            return False
        x = self.values(SURVEY)
        stands_still = np.diff(x) == 0
        return bool(np.diff(ndtr(SURVEY))[stands_still].sum() > LEAST_ATOM)

    @cached_property
    def has_density(self) -> bool:
        """Whether f(x)·dx/dy = φ(y), so that ``density`` is that of the values."""
        if self.law.catalogued:
            return True
        if self.has_atoms:
            return False
        step = (SURVEY[1] - SURVEY[0]) / 100
        slope = (self.values(SURVEY + step) - self.values(SURVEY - step)) / (2 * step)
        expected = np.exp(-(SURVEY**2) / 2) / np.sqrt(2 * np.pi)
        miss = np.abs(self.density(self.values(SURVEY)) * slope - expected)
        # A point on a gap or a pole counts for no more than its own mass.
        missed_mass = np.fmin(miss, expected).sum() / expected.sum()
        return bool(missed_mass < DENSITY_TOLERANCE)


@dataclass(frozen=True)
class Discrete(_Moments):
    """A law on whole numbers plus a shift, or on a list of values."""

    law: Law
    steps: Steps
    has_atoms = True
    has_density = True  # its masses serve
    is_ordered = True

    @property
    def edges(self) -> Array | None:
        """The rising scores at which the value changes, if all its values are listed.

        A value whose range of scores rounds to nothing is never drawn, and adds no edge.
        """
        return np.unique(self.steps.scores[:-1]) if self.steps.complete else None

    def values(self, y: Array) -> Array:
        return self.steps(y).clip(*self.law.support) + self.law.shift

    def contains(self, x: Array) -> Mask:
        return self.density(x) > 0

    def cell(self, x: Array) -> tuple[Array, Array]:
        """The range of scores that gives each value."""
        return self.steps.cell(self._nearest(x))

    def density(self, x: Array) -> Array:
        """The mass of each value."""
        nearest = self._nearest(x)
        with quietly():
            on_a_value = np.abs(nearest + self.law.shift - x) <= GRAINS * np.spacing(np.abs(x))
            return np.where(on_a_value, self.law.density(nearest), 0.0)

    def _nearest(self, x: Array) -> Array:
        unshifted = np.where(np.isfinite(x), x - self.law.shift, 0.0)
        if self.law.listed is None:
            return np.round(unshifted)
        listed = self.steps.values
        return listed[np.searchsorted((listed[:-1] + listed[1:]) / 2, unshifted)]


@dataclass(frozen=True)
class Categorical(Discrete):
    """A `Choice`. Its ``law`` and ``steps`` are those of the rank, 0 for the likeliest category.

    So the rarest is the far right tail, whose small masses are summed from their own end.

    Attributes:
        positions: that of the category of each rank.
    """

    positions: Array
    is_ordered = False

    def values(self, y: Array) -> Array:
        return self.positions[self.steps(y).astype(int)]

    def cell(self, x: Array) -> tuple[Array, Array]:
        return super().cell(self._ranks(x))

    def density(self, x: Array) -> Array:
        return super().density(self._ranks(x))

    def _ranks(self, x: Array) -> Array:
        """NaN for what is no position."""
        is_position = np.isin(x, self.positions)
        ranks = np.argsort(self.positions)[np.where(is_position, x, 0).astype(int)]
        return np.where(is_position, ranks, np.nan)


def _categorical(name: str, choice: Choice) -> Categorical:
    chances = np.array(choice.chances) / sum(choice.chances)
    positions = np.argsort(-chances, kind="stable")
    falling = chances[positions]
    law = scipy_law(name, stats.rv_discrete(values=(np.arange(len(falling)), falling)))
    # SciPy's own masses take an array for each category.
    law = replace(law, density=lambda ranks: falling[ranks.astype(int)])
    return Categorical(law, discrete_map(law), positions.astype(float))


Marginal = Continuous | Discrete


def marginal(name: str, distribution: Any) -> Marginal:
    """The map of the input ``name``; a `ValueError` if no map agrees with the law's cdf and sf."""
    if isinstance(distribution, Choice):
        return _categorical(name, distribution)
    if is_openturns(distribution):
        from aris.model.laws.openturns_laws import openturns_law

        law = openturns_law(name, distribution)
    else:
        law = scipy_law(name, distribution)
    try:
        with quietly():
            if law.discrete:
                return Discrete(law, discrete_map(law))
            return Continuous(*continuous_map(law))
    except Unusable as error:
        raise ValueError(f"the distribution of input {name!r} cannot be used: {error}") from None
    except Exception as error:  # the law's own code, which may raise anything
        raise ValueError(f"the distribution of input {name!r} raised {error!r}") from error


def middle_scores(each: Marginal, x: Array) -> Array:
    """The score that halves each value's mass; NaN outside the support."""
    y, inside = np.full(x.shape, np.nan), each.contains(x)
    if inside.any():
        low, high = each.cell(x[inside])
        middle = normal_score((ndtr(low) + ndtr(high)) / 2, (ndtr(-low) + ndtr(-high)) / 2)
        y[inside] = np.where(low == high, low, middle)
    return y


@contextmanager
def announced_if_slow(started: list[str]) -> Iterator[None]:
    """After `PATIENCE`, tell standard error which input was last added to ``started``."""

    def announce() -> None:
        if started:
            print(f"aris: tabulating the inputs' laws, now {started[-1]!r} ...", file=sys.stderr)

    timer = threading.Timer(PATIENCE, announce)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
