"""The compiled loops that draw one node for many particles, from the tables of an elimination.

A particle is a row of ``held`` states. Each of ``tables`` is an offset in the ``pool`` and a range
of ``links``, which are a column of that row and its stride. The first ``inputs`` tables have the
node as their last axis, and the rest are the messages that stood in for them.
"""

from typing import Any

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.compiling import compiled
from aris.core.splitmix import GOLDEN, mixed

_compiled = compiled(nogil=True, error_model="numpy")
_inlined = compiled(nogil=True, error_model="numpy", inline="always")
_mixed = _compiled(mixed)
SETTLED_WITHIN = 100  # the search for the bar ends once it lets in under one more child in so many


@_inlined
def _log_odds(
    pool: Array, tables: Indices, links: Indices, inputs: int, held: Indices, row: Array
) -> None:
    """Fill ``row`` with log Π inputs / Π messages, whose exponentials sum to at most 1."""
    for state in range(len(row)):
        row[state] = 0.0
    for table in range(len(tables)):
        place = tables[table, 0]
        for link in range(tables[table, 1], tables[table, 2]):
            place += links[np.uint64(link), 1] * held[np.uint64(links[np.uint64(link), 0])]
        if table < inputs:
            for state in range(len(row)):
                row[state] += pool[np.uint64(place + state)]
        else:
            for state in range(len(row)):
                row[state] -= pool[np.uint64(place)]


@_inlined
def _key(node: int, state: int) -> Any:
    """A particle's hash is the exclusive or of these, for the states that it holds."""
    return _mixed((np.uint64(node) << np.uint64(16)) + np.uint64(state) + GOLDEN)


@_compiled
def expand(
    pool: Array,
    tables: Indices,
    links: Indices,
    inputs: int,
    size: int,
    held: Indices,
    weights: Array,
) -> tuple[Indices, Indices, Array]:
    """Every possible child of every particle: its parent, its state and its weight."""
    most, count, row = len(weights) * size, 0, np.empty(size)
    parents, states, grown = np.empty(most, np.int32), np.empty(most, np.int16), np.empty(most)
    for particle in range(len(weights)):
        _log_odds(pool, tables, links, inputs, held[particle], row)
        for state in range(size):
            weight = weights[particle] * np.exp(row[state]) if row[state] > -np.inf else 0.0
            if weight > 0:
                parents[count], states[count], grown[count] = particle, state, weight
                count += 1
    return parents[:count], states[:count], grown[:count]


@_compiled
def rehash(
    hashes: Array, held: Indices, dropped: Indices, node: int, parents: Indices, states: Indices
) -> Array:
    """The children's, without the ``dropped`` nodes and columns. A ``node`` of -1 is not held."""
    kept, children = hashes.copy(), np.empty(len(parents), np.uint64)
    for particle in range(len(kept)):
        for each in range(len(dropped)):
            kept[particle] ^= _key(dropped[each, 0], held[particle, dropped[each, 1]])
    for child in range(len(parents)):
        children[child] = kept[parents[child]]
        if node >= 0:
            children[child] ^= _key(node, states[child])
    return children


@_compiled
def merge(hashes: Array, weights: Array) -> tuple[Indices, Array]:
    """For each child the first that holds the same states, and the weights summed onto those."""
    mask = np.uint64(2 ** int(np.ceil(np.log2(2 * len(hashes)))) - 1)
    table = np.full(int(mask) + 1, -1, np.int32)
    firsts, merged = np.empty(len(hashes), np.int32), np.zeros(len(hashes))
    for child in range(len(hashes)):
        place = hashes[child] & mask
        while table[place] >= 0 and hashes[table[place]] != hashes[child]:
            place = (place + np.uint64(1)) & mask
        if table[place] < 0:
            table[place] = child
        firsts[child] = table[place]
        merged[table[place]] += weights[child]
    return firsts, merged


@_compiled
def origins(firsts: Indices, weights: Array, kept: Indices) -> tuple[Indices, Indices, Array]:
    """The children that were merged into each ``kept`` one.

    It gives where each one's start, the children in that order, and their running shares.
    """
    rank, starts = np.full(len(firsts), -1, np.int32), np.zeros(len(kept) + 1, np.int32)
    for number in range(len(kept)):
        rank[kept[number]] = number
    for first in firsts:
        starts[rank[first] + 1] += rank[first] >= 0
    starts = np.cumsum(starts).astype(np.int32)
    children, filled = np.empty(starts[-1], np.int32), starts.copy()
    for child in range(len(firsts)):
        number = rank[firsts[child]]
        if number >= 0:
            children[filled[number]] = child
            filled[number] += 1
    shares = np.empty(len(children), np.float32)
    for number in range(len(kept)):
        total = running = 0.0
        for edge in range(starts[number], starts[number + 1]):
            total += weights[children[edge]]
        for edge in range(starts[number], starts[number + 1]):
            running += weights[children[edge]]
            shares[edge] = running / total
    return starts, children, shares


@_compiled
def pick(starts: Indices, shares: Array, chosen: Indices, uniforms: Array) -> Indices:
    """For each ``chosen`` particle, one of its `origins` by its share."""
    edges = np.empty(len(chosen), np.int64)
    for path in range(len(chosen)):
        edge = starts[chosen[path]]
        while edge < starts[chosen[path] + 1] - 1 and shares[edge] <= uniforms[path]:
            edge += 1
        edges[path] = edge
    return edges


@_compiled
def thin(weights: Array, most: int, uniform: float) -> Indices:
    """Keep at most so many, none twice, and raise their weights for those that go.

    Those whose odds pass a bar stay as they are, and the others stay with a chance of their odds
    over it (Fearnhead and Clifford 2003). The odds are the roots of the weights: a weight is only a
    bound, looser for some than for others, and by the weights themselves the best are often lost.
    """
    alive = np.flatnonzero(weights)
    if len(alive) <= most:
        return alive
    odds = np.sqrt(weights)
    bar, above = odds.sum() / most, -1
    while True:
        count, rest = 0, 0.0
        for each in odds:
            count += each >= bar
            rest += each * (each < bar)
        if count >= most or count <= above + most // SETTLED_WITHIN:
            break
        bar, above = rest / (most - count), count
    kept, count, running = np.empty(len(alive), np.int64), 0, uniform * bar
    for child in alive:
        if odds[child] < bar:
            running += odds[child]
            if running < bar:
                continue
            running -= bar
            weights[child] *= bar / odds[child]
        kept[count] = child
        count += 1
    return kept[:count]


@_compiled
def choose(
    pool: Array,
    tables: Indices,
    links: Indices,
    inputs: int,
    size: int,
    held: Indices,
    uniforms: Array,
    node: int,
) -> None:
    """For an exact bucket, whose odds sum to 1. ``held`` has a column for every node."""
    row = np.empty(size)
    for particle in range(len(held)):
        _log_odds(pool, tables, links, inputs, held[particle], row)
        left = uniforms[particle]
        for state in range(size):
            if row[state] > -np.inf:
                held[particle, node] = state
                left -= np.exp(row[state])
                if left < 0:
                    break
