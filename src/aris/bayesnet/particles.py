"""Drawing the nodes in the reverse order of an elimination, for many particles at once.

A particle's weight is the product of the tables that it has settled and of the messages that stand
in for the rest, so it starts at the bound U and ends at the joint probability. At each node every
particle has all its possible children. Those that agree on all that later tables depend on are
merged, and the rest are thinned at random. Each step keeps the expected weight, so the sum is
unbiased for P(e). It is a form of abstraction sampling (Broka, Dechter, Ihler and Kask 2018).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aris.bayesnet import particle_kernels as kernels
from aris.bayesnet.buckets import Bucket
from aris.bayesnet.elimination import Elimination
from aris.core.arrays import Array, Indices


@dataclass(frozen=True)
class _Step:
    """One node that is not exact.

    Attributes:
        tables: the arguments of the kernels that describe its bucket.
        column: where a particle holds its state; None if nothing later depends on it.
        dropped: the nodes, with their columns, that nothing later depends on.
    """

    node: int
    tables: tuple[Indices, Indices, int, int]
    column: int | None
    dropped: Indices


@dataclass(frozen=True)
class _Origins:
    """The parents and states that one step's particles came from.

    Attributes:
        merged: where each particle's start among them, and their running shares; None if each has
            one. A path back takes one at random, so the paths do not all run together.
    """

    parents: Indices
    states: Indices
    merged: tuple[Indices, Array] | None = None

    def back(self, chosen: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
        if self.merged is not None:
            chosen = kernels.pick(*self.merged, chosen.astype(np.int64), rng.random(len(chosen)))
        return self.parents[chosen], self.states[chosen]


class Particles:
    def __init__(self, elimination: Elimination, nodes: int) -> None:
        self._pool, self._log_bound, self._nodes = elimination.pool, elimination.log_bound, nodes
        backward = elimination.plan.buckets[::-1]
        self._steps, self._columns = _steps([bucket for bucket in backward if not bucket.exact])
        self._exact = [(bucket.node, _tables(bucket)) for bucket in backward if bucket.exact]
        self.most_states = max((bucket.size for bucket in backward if not bucket.exact), default=1)

    @property
    def steps(self) -> int:
        return len(self._steps)

    def draw(self, count: int, width: int, rng: np.random.Generator) -> tuple[Indices, float]:
        """``(count, nodes)`` states from so wide a population, and the log of its estimate."""
        states = np.zeros((count, self._nodes), np.int16)
        log_total, weights, trail = self.sweep(width, rng)
        if log_total == -np.inf:
            return states, log_total
        places = (rng.permutation(count) + rng.random()) / count
        chosen: Indices = np.searchsorted(np.cumsum(weights)[:-1], places, side="right")
        for step, origins in zip(self._steps[::-1], trail[::-1], strict=True):
            chosen, states[:, step.node] = origins.back(chosen, rng)
        for node, tables in self._exact:
            kernels.choose(self._pool, *tables, states, rng.random(count), node)
        return states, log_total

    def sweep(self, width: int, rng: np.random.Generator) -> tuple[float, Array, list[_Origins]]:
        """The log of the estimate, the last weights, and each step's origins."""
        held, weights = np.zeros((1, self._columns), np.int16), np.ones(1)
        hashes, log_total = np.zeros(1, np.uint64), self._log_bound
        trail: list[_Origins] = []
        for step in self._steps:
            parents, states, weights = kernels.expand(self._pool, *step.tables, held, weights)
            if len(weights) == 0:
                return -math.inf, weights, trail
            node = -1 if step.column is None else step.node
            hashes = kernels.rehash(hashes, held, step.dropped, node, parents, states)
            if len(step.dropped) or step.column is None:
                firsts, merged = kernels.merge(hashes, weights)
                kept = kernels.thin(merged, width, rng.random())
                starts, children, shares = kernels.origins(firsts, weights, kept)
                trail.append(_Origins(parents[children], states[children], (starts, shares)))
                weights = merged
            else:
                kept = kernels.thin(weights, width, rng.random())
                trail.append(_Origins(parents[kept], states[kept]))
            held, hashes, weights = held.take(parents[kept], axis=0), hashes[kept], weights[kept]
            if step.column is not None:
                held[:, step.column] = states[kept]
            log_total += math.log(total := weights.sum())
            weights /= total
        return log_total, weights, trail


def _steps(buckets: list[Bucket]) -> tuple[list[_Step], int]:
    """With the number of columns. A node gives its column up once no later bucket needs it."""
    last_use = {n: b.node for b in buckets for c in b.clusters for n in c.message.scope}
    columns: dict[int, int] = {}
    steps, free, count = [], [], 0
    for bucket in buckets:
        tables = _tables(bucket, columns)
        dropped = [(n, columns.pop(n)) for n in list(columns) if last_use[n] == bucket.node]
        free += [column for _, column in dropped]
        if bucket.node in last_use:
            if not free:
                free, count = [count], count + 1
            columns[bucket.node] = free.pop()
        pairs = np.array(dropped, np.int64).reshape(-1, 2)
        steps.append(_Step(bucket.node, tables, columns.get(bucket.node), pairs))
    return steps, count


def _tables(
    bucket: Bucket, columns: Mapping[int, int] | None = None
) -> tuple[Indices, Indices, int, int]:
    """Without ``columns``, each node is held in the column of its own number."""
    inputs = [slot for cluster in bucket.clusters for slot in cluster.inputs]
    tables: list[tuple[int, int, int]] = []
    links: list[tuple[int, int]] = []
    for slot in (*inputs, *(cluster.message for cluster in bucket.clusters)):
        axes = [
            pair for pair in zip(slot.scope, slot.strides, strict=True) if pair[0] != bucket.node
        ]
        tables.append((slot.offset, len(links), len(links) + len(axes)))
        links += [(node if columns is None else columns[node], stride) for node, stride in axes]
    return np.array(tables), np.array(links, np.int64).reshape(-1, 2), len(inputs), bucket.size
