"""An input that takes each of a list of values in turn."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aris.core import checks
from aris.core.arrays import Array
from aris.model.inputs import SAME_CONSTANT, Inputs

MOST_VALUES = 50


@dataclass(frozen=True, init=False)
class Sweep:
    """A design or intensity parameter. A run gives the probability of failure at each value."""

    values: tuple[float, ...]

    def __init__(self, values: ArrayLike) -> None:
        numbers = checks.numbers_in("the values of a sweep", values)
        if numbers.ndim != 1:
            raise ValueError("a sweep takes a flat sequence of values, as in Sweep([1, 2, 3])")
        checks.whole_number("the number of a sweep's values", len(numbers), 2, MOST_VALUES)
        if len(np.unique(numbers)) < len(numbers):
            raise ValueError("a sweep must not hold a value twice")
        object.__setattr__(self, "values", tuple(numbers.tolist()))


@dataclass(frozen=True, eq=False)
class SweptInputs(Inputs):
    """Inputs whose constant in ``column`` takes each of the ``swept`` values.

    The last column of z holds the value's position.
    """

    column: int = 0
    swept: Array = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, inputs: Inputs, column: int, sweep: Sweep) -> SweptInputs:
        swept = cls(**_fields_of(inputs), column=column, swept=np.array(sweep.values))
        swept._known.update(inputs._known)
        return swept

    def at(self, position: int) -> Inputs:
        """With that value as a constant."""
        marginals = list(self.marginals)
        marginals[self.column] = float(self.swept[position])
        inputs = replace(Inputs(**_fields_of(self)), marginals=tuple(marginals))
        inputs._known.update(self._known)
        return inputs

    @cached_property
    def _first(self) -> Inputs:
        return self.at(0)

    @property
    def dimension(self) -> int:
        return self._first.dimension + 1

    def from_normal(self, z: Array) -> Array:
        x = self._first.from_normal(z[:, :-1])
        x[:, self.column] = self.swept[z[:, -1].astype(int)]
        return x

    def normal_part(self, z: Array) -> Array:
        return z[:, :-1]

    def to_normal(self, x: ArrayLike) -> Array:
        x = self.rows(x).copy()
        matches = np.isclose(x[:, [self.column]], self.swept, rtol=SAME_CONSTANT, atol=0)
        x[:, self.column] = self.swept[0]
        positions = np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)
        return np.c_[self._first.to_normal(x), positions]


def _fields_of(inputs: Inputs) -> dict[str, Any]:
    return {each.name: getattr(inputs, each.name) for each in fields(Inputs)}
