"""Many randomised orders for the dense core of a graph, compiled. Rows are sets of bits."""

from typing import Any

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.compiling import compiled

_compiled = compiled(nogil=True, error_model="numpy")
LEAST_FILL = 0.01  # so that the odds also break ties at 0
ONE = np.uint64(1)


@_compiled
def _count(word: Any) -> Any:
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@_compiled
def _members(row: Array, found: Indices) -> Indices:
    count = 0
    for index in range(len(row)):
        word = row[index]
        while word:
            found[count] = 64 * index + _count(~word & (word - ONE))
            count += 1
            word &= word - ONE
    return found[:count]


@_compiled
def _fill(graph: Array, node: int, weights: Array, scratch: Indices) -> float:
    """The weight of the pairs of its neighbours that are not joined."""
    around, fill = _members(graph[node], scratch), 0.0
    for i in range(len(around)):
        row, unjoined = graph[around[i]], 0.0
        for other in around[:i]:
            unjoined += weights[other] * (~row[other >> 6] >> np.uint64(other & 63) & ONE)
        fill += unjoined * weights[around[i]]
    return fill


@_compiled
def greedy(
    graph: Array, log_sizes: Array, weights: Array, odds: Array, most: float
) -> tuple[Indices, float]:
    """Least fill first, with each node's fill times its ``odds``. It uses the ``graph`` up.

    It gives the order and the entries of all its tables, or stops once those pass ``most``.
    """
    count, total = len(graph), 0.0
    order, fills = np.empty(count, np.int64), np.empty(count)
    own, scratch = np.empty(count, np.int64), np.empty(count, np.int64)
    for node in range(count):
        fills[node] = _fill(graph, node, weights, scratch)
    for step in range(count):
        node, least = 0, np.inf
        for other in range(count):
            cost = (fills[other] + LEAST_FILL) * odds[other]
            if cost < least:
                node, least = other, cost
        order[step], fills[node], around = node, np.inf, _members(graph[node], own)
        total += np.exp(log_sizes[node] + log_sizes[around].sum())
        if total > most:
            break
        for i in range(len(around)):
            a = around[i]
            for b in around[:i]:
                if not graph[a, b >> 6] >> np.uint64(b & 63) & ONE:
                    for shared in _members(graph[a] & graph[b], scratch):
                        fills[shared] -= weights[a] * weights[b]
        for a in around:
            graph[a] |= graph[node]
            graph[a, a >> 6] &= ~(ONE << np.uint64(a & 63))
            graph[a, node >> 6] &= ~(ONE << np.uint64(node & 63))
        for a in around:
            fills[a] = _fill(graph, a, weights, scratch)
    return order, total
