"""A network and its evidence in numbers, and the states that the evidence rules out."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from aris.bayesnet.network import Network
from aris.bayesnet.posterior import ImpossibleEvidence
from aris.core import checks
from aris.core.arrays import Array, Indices

type Scope = tuple[int, ...]


@dataclass(frozen=True)
class Query:
    """Nodes are numbered parents first."""

    names: list[str]
    families: list[Scope]
    """The nodes along the axes of each table: the parents and then the node itself."""
    tables: list[Array]
    evidence: dict[int, int]
    relevant: list[int]
    """The observed nodes and their ancestors. The other tables cannot change a weight."""

    @property
    def sizes(self) -> list[int]:
        return [table.shape[-1] for table in self.tables]

    @property
    def ancestors(self) -> list[int]:
        """The unobserved ancestors of the evidence: the only nodes whose tables are learned."""
        return [node for node in self.relevant if node not in self.evidence]


def pose(network: Network, evidence: Mapping[str, str]) -> Query:
    for name, state in evidence.items():
        if not isinstance(state, str):
            raise TypeError(
                f"the state of {name!r} must be a string or a likelihood, not {state!r}; "
                + checks.suggest(str(state), list(network[name].states))
            )
        checks.one_of(f"state of {name!r}:", state, network[name].states)
    number = {name: index for index, name in enumerate(network)}
    return Query(
        list(network),
        [tuple(number[each] for each in (*node.parents, node.name)) for node in network.values()],
        [node.table for node in network.values()],
        {number[name]: network[name].states.index(state) for name, state in evidence.items()},
        sorted(number[name] for name in network.ancestors(evidence)),
    )


def possible_states(query: Query) -> list[Indices]:
    """Each node's states, less those that the zeros of single tables rule out (arc consistency)."""
    kept: list[Indices] = [np.arange(size) for size in query.sizes]
    for node, state in query.evidence.items():
        kept[node] = np.array([state])
    with_zeros = [node for node in query.relevant if not query.tables[node].all()]
    watchers: list[list[int]] = [[] for _ in kept]
    for node in with_zeros:
        for member in query.families[node]:
            watchers[member].append(node)
    waiting, queued = deque(with_zeros), set(with_zeros)
    while waiting:
        node = waiting.popleft()
        family = query.families[node]
        support = np.nonzero(query.tables[node][block(family, kept)])
        if not len(support[0]):
            raise ImpossibleEvidence(
                f"the evidence is impossible: given the rest of it, the table of "
                f"{query.names[node]!r} allows no combination of states"
            )
        for member, used in zip(family, map(np.unique, support), strict=True):
            if len(used) < len(kept[member]):
                kept[member] = kept[member][used]
                waiting.extend(other for other in watchers[member] if other not in queued)
                queued.update(watchers[member])
        queued.remove(node)
    return kept


def restricted(query: Query, kept: list[Indices]) -> Query:
    """With only these states, numbered anew."""
    pairs = zip(query.tables, query.families, strict=True)
    tables = [table[block(family, kept)] for table, family in pairs]
    return replace(query, tables=tables, evidence=dict.fromkeys(query.evidence, 0))


def block(family: Scope, kept: list[Indices]) -> tuple[Indices, ...]:
    """The index of the part of a table that the kept states span."""
    return np.ix_(*(kept[member] for member in family))


def along(values: Array, axis: int, dimensions: int) -> Array:
    """A vector shaped to broadcast along one axis of a table."""
    return values.reshape([-1 if each == axis else 1 for each in range(dimensions)])
