"""Inputs that take one of a few values, such as components that work or fail."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr

from aris.core.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Components:
    """Independent columns of z. Each value but the one at z = 0 is a *fault*.

    A fault is where edge < sign × z ≤ end. Those of one column follow each other.

    Attributes:
        ends: None if all are infinite, as where every input has two values.
        are_unordered: some input has a rare value between others, which its extremes do not show.
    """

    columns: Indices
    signs: Array
    edges: Array
    ends: Array | None = None
    are_unordered: bool = False

    def __len__(self) -> int:
        """The number of faults."""
        return len(self.columns)

    @cached_property
    def inputs(self) -> Indices:
        """The distinct columns."""
        return np.unique(self.columns)

    @cached_property
    def owners(self) -> Indices:
        """Each fault's place among `inputs`."""
        return np.searchsorted(self.inputs, self.columns)

    @cached_property
    def firsts(self) -> Indices:
        """Each input's first fault."""
        return np.searchsorted(self.columns, self.inputs)

    @cached_property
    def far_edges(self) -> Array:
        return np.full(len(self), np.inf) if self.ends is None else self.ends

    def others(self, dimension: int) -> Indices:
        """The columns of the inputs that are not components."""
        return np.setdiff1d(np.arange(dimension), self.inputs)

    def faults(self, z: Array) -> Mask:
        along = self.signs * z[:, self.columns]
        return (self.edges < along) & (along <= self.far_edges)

    def by_input(self, values: Array) -> Array:
        """Sums over the faults of each input, along the last axis."""
        return np.add.reduceat(values, self.firsts, axis=-1, dtype=float)

    def states(self, faults: Mask, dimension: int) -> Array:
        """A z with each row's faults, and all else at its median."""
        inside = np.minimum(self.edges + 1, (self.edges + self.far_edges) / 2)
        z = np.zeros((len(faults), dimension))
        z[:, self.inputs] = self.by_input(faults * self.signs * inside)
        return z

    @cached_property
    def log_chances(self) -> Array:
        log_tail = log_ndtr(-self.edges)
        return log_tail + np.log1p(-np.exp(log_ndtr(-self.far_edges) - log_tail))

    @cached_property
    def log_working(self) -> Array:
        """For each input, the log-probability that it has no fault."""
        return np.log1p(-self.by_input(np.exp(self.log_chances)))

    @cached_property
    def log_odds(self) -> Array:
        return self.log_chances - self.log_working[self.owners]

    @cached_property
    def below_working(self) -> Array:
        """For each input, Φ at the lower end of the range in which it has no fault."""
        return np.maximum.reduceat(np.where(self.signs < 0, ndtr(-self.edges), 0.0), self.firsts)


def containing(faults: Mask, cuts: Mask) -> Mask:
    """``(n, cuts)``: whether each row has every fault of each cut set."""
    return ~faults @ cuts.T.astype(np.float32) == 0
