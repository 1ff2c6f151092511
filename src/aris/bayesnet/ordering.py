"""An order in which to sum nodes out so that the tables on the way stay small."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from aris.bayesnet import order_search
from aris.bayesnet.query import Scope
from aris.core.arrays import Array

CROWDED = 48
"""Nodes with more neighbours wait their turn uncounted, which keeps hubs cheap."""
EASY_ENTRIES = 2**8  # nodes with buckets this small keep their place in every order
LARGEST_CORE = 5000  # nodes
WEIGHTINGS = (0.0, 0.5, 1.0)  # a pair of nodes counts as the product of their sizes to this power
NOISE = 0.3  # the largest deviation of the log of a node's odds


def elimination_order(scopes: Iterable[Scope], sizes: Sequence[int]) -> list[int]:
    """Greedy weighted min-fill: next comes the node that joins the fewest pairs of states."""
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for node in scope:
            neighbours.setdefault(node, set()).update(other for other in scope if other != node)

    size_of = sizes.__getitem__

    def cost(node: int) -> tuple[float, int, int]:
        around = neighbours[node]
        if len(around) > CROWDED:
            return math.inf, len(around), node
        fill = 0
        for a in around:  # the difference still holds a itself
            fill += sizes[a] * (sum(map(size_of, around - neighbours[a])) - sizes[a])
        return fill, sizes[node] * math.prod(map(size_of, around)), node

    costs = {node: cost(node) for node in neighbours}
    heap, order = sorted(costs.values()), []
    while heap:
        entry = heapq.heappop(heap)
        if costs.get(node := entry[-1]) != entry:
            continue
        order.append(node)
        del costs[node]
        around = neighbours.pop(node)
        changed = set(around)
        if len(around) <= CROWDED:
            for a, b in itertools.combinations(around, 2):
                if b not in neighbours[a]:
                    changed |= neighbours[a] & neighbours[b]
        for other in around:
            neighbours[other] |= around
            neighbours[other] -= {node, other}
        for other in changed - {node}:
            costs[other] = cost(other)
            heapq.heappush(heap, costs[other])
    return order


def _joined(scopes: Iterable[Scope], order: Sequence[int]) -> Iterator[tuple[int, set[int]]]:
    """Each node in turn, with those that its message would hold."""
    position = {node: index for index, node in enumerate(order)}
    inbox: dict[int, set[int]] = {node: set() for node in order}
    for scope in scopes:
        inbox[min(scope, key=position.__getitem__)].update(scope)
    for node in order:
        others = inbox.pop(node) - {node}
        if others:
            inbox[min(others, key=position.__getitem__)] |= others
        yield node, others


def log_entries(scopes: Iterable[Scope], order: Sequence[int], sizes: Sequence[int]) -> Array:
    """Of each node's bucket, in an exact elimination."""
    logs = np.log(sizes).tolist()
    return np.array(
        [logs[n] + sum(logs[o] for o in others) for n, others in _joined(scopes, order)]
    )


def improved(
    scopes: Sequence[Scope],
    order: list[int],
    sizes: Sequence[int],
    placed: float,
    rng: np.random.Generator,
) -> list[int]:
    """The best of ``order`` and of randomised ones that share its easy start.

    Its tries together place about ``placed`` nodes.
    """
    logs = log_entries(scopes, order, sizes)
    easy = int(np.argmax(logs > math.log(EASY_ENTRIES)))
    core = {node: index for index, node in enumerate(order[easy:])}
    if len(core) > LARGEST_CORE:
        return order
    joined = np.zeros((len(core), -(-len(core) // 64) * 64), bool)
    messages = (others for _, others in itertools.islice(_joined(scopes, order), easy))
    for scope in itertools.chain(scopes, messages):
        members = [core[node] for node in scope if node in core]
        joined[np.ix_(members, members)] = True
    np.fill_diagonal(joined, False)
    graph = np.packbits(joined, axis=1, bitorder="little").view("<u8")
    log_sizes = np.log(np.take(sizes, order[easy:]))
    best, least = np.arange(len(core)), np.exp(np.minimum(logs[easy:], 700)).sum()
    for attempt in range(math.ceil(placed / len(core))):
        weights = np.exp(log_sizes * WEIGHTINGS[attempt % len(WEIGHTINGS)])
        odds = np.exp(NOISE * rng.random() * rng.standard_normal(len(core)))
        found, total = order_search.greedy(graph.copy(), log_sizes, weights, odds, least)
        if total < least:
            best, least = found, total
    return order[:easy] + [order[easy + index] for index in best]


def depth_first(scopes: Iterable[Scope], order: Sequence[int]) -> list[int]:
    """The same elimination, with each subtree's nodes together. Few then wait at any time."""
    position = {node: index for index, node in enumerate(order)}
    children: dict[int, list[int]] = {node: [] for node in (-1, *order)}
    for node, others in _joined(scopes, order):
        children[min(others, key=position.__getitem__, default=-1)].append(node)
    waiting, backward = children[-1], []
    while waiting:
        backward.append(waiting.pop())
        waiting += children[backward[-1]]
    return backward[::-1]
