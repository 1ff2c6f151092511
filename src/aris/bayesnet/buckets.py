"""The plan of an elimination: which tables meet when each node is summed out.

The tables that mention a node form its bucket, and their sum over it is a message to a later one.
Where their product would be too large, the bucket is split into clusters with a message each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aris.bayesnet.query import Scope
from aris.core.arrays import Indices


@dataclass(frozen=True)
class Slot:
    """A table's place in the pool. The node that is summed out first is its last axis."""

    scope: Scope
    shape: tuple[int, ...]
    offset: int

    @property
    def cells(self) -> slice:
        return slice(self.offset, self.offset + math.prod(self.shape))

    @property
    def strides(self) -> list[int]:
        return [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]


@dataclass(frozen=True)
class Cluster:
    inputs: list[Slot]
    message: Slot

    @cached_property
    def layout(self) -> tuple[Indices, Indices, Indices]:
        """The offsets, the shape and the strides of `aris.bayesnet.bucket_kernels`."""
        axes = {node: axis for axis, node in enumerate(self.message.scope)}
        strides = np.zeros((len(axes), len(self.inputs)), np.int64)
        for column, slot in enumerate(self.inputs):
            strides[[axes[node] for node in slot.scope[:-1]], column] = slot.strides[:-1]
        offsets = np.array([slot.offset for slot in self.inputs], np.int64)
        return offsets, np.array(self.message.shape, np.int64), strides


@dataclass(frozen=True)
class Bucket:
    """Attributes: exact: neither it nor any bucket that feeds it is split."""

    node: int
    size: int
    clusters: list[Cluster]
    exact: bool


@dataclass
class Plan:
    """Attributes: factors: the slot of each given table. stored: the size of the pool."""

    factors: list[Slot] = field(default_factory=list)
    buckets: list[Bucket] = field(default_factory=list)
    stored: int = 0

    @property
    def is_exact(self) -> bool:
        return all(bucket.exact for bucket in self.buckets)

    @property
    def entries(self) -> int:
        """Of all clusters' products, which is the work of one pass."""
        sizes = ((b.size, c.message.shape) for b in self.buckets for c in b.clusters)
        return sum(size * math.prod(shape) for size, shape in sizes)


def partition(
    scopes: Sequence[Scope], order: Sequence[int], sizes: Sequence[int], limit: float
) -> Plan:
    """Only a given table larger than ``limit`` makes a cluster that large."""
    position, plan = {node: index for index, node in enumerate(order)}, Plan()
    inbox: dict[int, list[Slot]] = {node: [] for node in order}
    inexact: set[int] = set()

    def placed(nodes: Scope | set[int]) -> Slot:
        scope = tuple(sorted(nodes, key=position.__getitem__, reverse=True))
        slot = Slot(scope, tuple(sizes[node] for node in scope), plan.stored)
        plan.stored = slot.cells.stop
        if scope:
            inbox[scope[-1]].append(slot)
        return slot

    plan.factors = [placed(scope) for scope in scopes]
    for node in order:
        groups = _grouped(inbox.pop(node), sizes, limit)
        clusters = [Cluster(members, placed(nodes - {node})) for nodes, members in groups]
        is_exact = len(clusters) == 1 and node not in inexact
        if not is_exact:
            inexact.update(each for cluster in clusters for each in cluster.message.scope[-1:])
        plan.buckets.append(Bucket(node, sizes[node], clusters, is_exact))
    return plan


def _grouped(
    slots: list[Slot], sizes: Sequence[int], limit: float
) -> list[tuple[set[int], list[Slot]]]:
    """Largest first, each table joins the group that it enlarges least, or else starts one."""

    def entries(nodes: set[int]) -> int:
        return math.prod(sizes[node] for node in nodes)

    groups: list[tuple[set[int], list[Slot]]] = []
    for slot in sorted(slots, key=lambda each: -math.prod(each.shape)):
        scope = set(slot.scope)
        fitting = [g for g in groups if scope <= g[0] or entries(g[0] | scope) <= limit]
        if fitting:
            nodes, members = min(fitting, key=lambda group: entries(scope - group[0]))
            nodes |= scope
            members.append(slot)
        else:
            groups.append((scope, [slot]))
    return groups
