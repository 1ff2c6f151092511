"""Failure events: limits on the simulator's outputs, joined in series and in parallel."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from aris.core.arrays import Array, Mask
from aris.core.task import Goal, Outputs

UNNAMED = "robustness"
"""The name of the output of a simulator that returns one number."""
INVALID_MEANS = {"raise": np.nan, "failure": -np.inf, "safe": np.inf}


@dataclass(frozen=True)
class Limit:
    """One comparison: ``output - other <= bound``, or with ``>=`` for the upper tail.

    Attributes:
        other: an output that is subtracted, if any.
        strict: equality does not fail.
    """

    output: str = UNNAMED
    tail: str = "lower"
    bound: float = 0.0
    other: str | None = None
    strict: bool = False

    @property
    def sign(self) -> float:
        """The factor that makes failure the lower tail."""
        return -1.0 if self.tail == "upper" else 1.0

    @property
    def operator(self) -> str:
        direction = ">" if self.tail == "upper" else "<"
        return direction if self.strict else f"{direction}="

    @property
    def quantity(self) -> str:
        return self.output if self.other is None else f"{self.output} - {self.other}"

    def __str__(self) -> str:
        return f"{self.output} {self.operator} {self.other or format(self.bound, '.15g')}"

    def value(self, outputs: Outputs) -> Array:
        """The quantity that is compared, in the user's units."""
        if self.other is None:
            return outputs[self.output]
        first, second = outputs[self.output], outputs[self.other]
        return np.subtract(first, second, out=np.zeros(len(first)), where=first != second)


@dataclass(frozen=True)
class Event:
    """Failure is any one of the ``cuts``, and a cut is all of its limits together.

    With one limit the robustness is that limit's quantity, negated for the upper tail. With
    several it is min over cuts of max over limits of the margins, and fails at or below 0.
    """

    cuts: tuple[tuple[Limit, ...], ...] = ((Limit(),),)
    on_invalid: str = "raise"

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        return tuple(dict.fromkeys(limit for cut in self.cuts for limit in cut))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The outputs that it needs."""
        pairs = ((limit.output, limit.other) for limit in self.limits)
        return tuple(dict.fromkeys(name for pair in pairs for name in pair if name is not None))

    @property
    def is_system(self) -> bool:
        return len(self.limits) > 1

    @property
    def sign(self) -> float:
        """Thresholds in the user's units, times this, are thresholds of the robustness."""
        return 1.0 if self.is_system else self.limits[0].sign

    @cached_property
    def label(self) -> str:
        if self.is_system:
            return " or ".join(" and ".join(map(str, cut)) for cut in self.cuts)
        return f"{self.limits[0].quantity} {self.limits[0].operator}"

    def of(self, *limits: Limit) -> Event:
        """The event that all these limits fail."""
        return replace(self, cuts=(limits,))

    def invalid(self, outputs: Outputs) -> Mask:
        """The evaluations with a NaN among the outputs that it needs."""
        return reduce(np.logical_or, (np.isnan(outputs[name]) for name in self.names))

    def undecided(self, outputs: Outputs) -> Mask:
        if self.on_invalid == "raise":
            return self.invalid(outputs)
        return np.zeros(len(outputs[self.names[0]]), bool)

    def robustness(self, outputs: Outputs, nominal: Outputs) -> Array:
        if not self.is_system:
            return self._lower_tail(self.limits[0], outputs)
        margins = {limit: self._margin(limit, outputs, nominal) for limit in self.limits}
        by_cut = (reduce(np.maximum, (margins[limit] for limit in cut)) for cut in self.cuts)
        return reduce(np.minimum, by_cut)

    def _lower_tail(self, limit: Limit, outputs: Outputs) -> Array:
        """For a strict limit each value moves up to the next double, which turns ≤ into <."""
        values = limit.sign * limit.value(outputs)
        if limit.strict:
            values = next_double(values, np.inf)
        values[np.isnan(values)] = INVALID_MEANS[self.on_invalid]
        return values

    def _margin(self, limit: Limit, outputs: Outputs, nominal: Outputs) -> Array:
        """The distance to the bound in nominal spreads, so that the units drop out."""
        gap = self._lower_tail(limit, outputs) - limit.sign * limit.bound
        with np.errstate(over="ignore", under="ignore"):
            margin = gap / _spread(limit.value(nominal))
        return np.where(gap > 0, np.maximum(margin, np.finfo(float).tiny), margin)

    def goal(self, thresholds: Array) -> Goal:
        """For thresholds in the user's units."""
        return Goal(self, np.unique(self.sign * thresholds) + 0.0)  # adding 0 turns -0 into 0

    @property
    def own_threshold(self) -> float:
        """Where the event as written fails, in the user's units."""
        return 0.0 if self.is_system else self.limits[0].bound

    def parts(self) -> tuple[Goal, ...]:
        """What a search for a system must pursue apart: each limit, and each cut of several."""
        if not self.is_system:
            return ()
        alike: dict[str, list[Event]] = {}
        for cut in (*((limit,) for limit in self.limits), *self.cuts):
            part = self.of(*cut)
            alike.setdefault(part.label, []).append(part)
        return tuple(
            events[0].goal(np.array([event.own_threshold for event in events]))
            for events in alike.values()
        )

    def cut_goals(self) -> tuple[tuple[str, float], ...]:
        """Each cut, as the label of its part and a threshold of that part's robustness."""
        events = (self.of(*cut) for cut in self.cuts)
        return tuple((event.label, event.sign * event.own_threshold) for event in events)


def next_double(values: Array, toward: float) -> Array:
    """An infinite value stays infinite."""
    with np.errstate(over="ignore", under="ignore"):
        return np.where(np.isinf(values), values, np.nextafter(values, toward))


def _spread(values: Array) -> float:
    """The interquartile range, or for an output that hardly moves its range or its size."""
    finite = values[np.isfinite(values)]
    if len(finite) == 0:
        return 1.0
    low, high = np.quantile(finite, [0.25, 0.75])
    return float(high - low or np.ptp(finite) or abs(finite[0]) or 1.0)
