"""A sampler as data: the nodes in the order drawn, each with the table that it is drawn from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aris.bayesnet import kernels
from aris.bayesnet.query import Scope
from aris.core import checks
from aris.core.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Step:
    """Draw one node, whose axis is the table's last; the other axes are drawn already."""

    scope: Scope
    table: Array
    log_gain: Array | None = None
    """Shaped as the table: the logarithm of what the drawn cell multiplies the weight by."""
    exact: bool = False
    """The table is the node's true posterior given all the nodes drawn before it."""

    @cached_property
    def bounds(self) -> Array:
        """Running sums along the table's rows, infinite from the last possible state on."""
        running = np.cumsum(self.table, axis=-1)
        return np.where(running < running[..., -1:], running, np.inf)


@dataclass(frozen=True)
class Program:
    """Steps packed into flat arrays."""

    steps: Indices
    """A row for each step: node, states, table, whether it has gains."""
    tables: Indices
    """A row for each table: offset in ``values``, first link, end of its links."""
    links: Indices
    """A row for each axis but the last of each table: node, stride."""
    values: Array
    bounds: Array
    gains: Array
    exact: Mask
    stratified: bool
    given: int
    """How many of the first steps stand for nodes that are drawn elsewhere."""

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
        """``(nodes, count)`` states and ``count`` log-weights."""
        states = np.empty((len(self.steps), count), np.int16)
        return self.completed(states, np.zeros(count), rng)

    def completed(
        self, states: Indices, log_weight: Array, rng: np.random.Generator
    ) -> tuple[Indices, Array]:
        """It fills in the nodes that are not given."""
        steps = self.steps[self.given :]
        seeds = rng.integers(2**64, size=len(steps), dtype=np.uint64)
        tables = self.tables, self.links, self.bounds, self.gains
        kernels.draw(steps, *tables, self.stratified, seeds, states, log_weight)
        return states, log_weight


def pack(steps: Sequence[Step], *, stratified: bool = False, given: int = 0) -> Program:
    """The program of one step for each node."""
    shapes = [step.table.shape for step in steps]
    tables, links = lay_out([step.scope for step in steps], shapes, axes=slice(-1))
    values = np.concatenate([step.table.ravel() for step in steps])
    bounds, gains = np.concatenate([step.bounds.ravel() for step in steps]), np.zeros(len(values))
    rows = []
    for number, (step, start) in enumerate(zip(steps, tables[:, 0], strict=True)):
        if step.log_gain is not None:
            gains[start : start + step.table.size] = step.log_gain.ravel()
        rows.append((step.scope[-1], step.table.shape[-1], number, step.log_gain is not None))
    exact = np.array([step.exact for step in steps])
    return Program(
        np.array(rows, np.int64), tables, links, values, bounds, gains, exact, stratified, given
    )


def lay_out(
    scopes: Iterable[Scope], shapes: Iterable[Sequence[int]], axes: slice = slice(None)
) -> tuple[Indices, Indices]:
    """`Program.tables` and `Program.links` for tables laid end to end, indexed on ``axes``."""
    tables: list[tuple[int, int, int]] = []
    links: list[tuple[int, int]] = []
    offset = 0
    for scope, shape in zip(scopes, shapes, strict=True):
        own = [(node, math.prod(shape[axis + 1 :])) for axis, node in enumerate(scope)][axes]
        tables.append((offset, len(links), len(links) + len(own)))
        links += own
        offset += math.prod(shape)
    checks.whole_number("the number of entries in all tables", offset, 0, 2**32 - 1)
    return np.array(tables, np.int64).reshape(-1, 3), np.array(links, np.int64).reshape(-1, 2)
