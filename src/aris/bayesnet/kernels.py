"""The compiled loops: one that draws for every sampler, and two that add up the draws.

They take a batch one node at a time, so each inner loop reads one table and a few rows of
``states``, which is ``(nodes, samples)``. `aris.bayesnet.program.Program` describes the arrays.
"""

from typing import Any

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.compiling import compiled
from aris.core.splitmix import GOLDEN, mixed

_compiled = compiled(nogil=True, error_model="numpy")
_mixed = _compiled(mixed)
STRATA = 1024
FEW_STATES = 8
"""Up to here a vectorised pass for each state beats one pass that branches or scatters."""


@_compiled
def _uniform(seed: Any, counter: int) -> float:
    """Number ``counter`` of the SplitMix64 stream, in [0, 1)."""
    bits = _mixed(np.uint64(seed) + np.uint64(counter) * GOLDEN)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@_compiled
def _locate(tables: Indices, links: Indices, table: int, states: Indices, rows: Indices) -> None:
    """Where each sample's row of a table starts: offset + Σ stride · state."""
    offset = tables[table, 0]
    for s in range(len(rows)):
        rows[s] = offset
    for link in range(tables[table, 1], tables[table, 2]):
        given, stride = states[links[link, 0]], np.uint32(links[link, 1])
        for s in range(len(rows)):
            rows[s] += stride * np.uint32(given[s])


@_compiled
def _stratify(seed: Any, rows: Indices, size: int, order: Indices, uniforms: Array) -> None:
    """Give the m samples that share a row the points (k + shift) / m, in random order.

    Each point is uniform whatever was drawn before, so no bias arises. Rows that are a multiple
    of `STRATA` apart share their points.
    """
    count, point, spacing = len(rows), np.empty(STRATA), np.empty(STRATA)
    for stratum in range(STRATA):
        spacing[stratum] = 0.0
    for s in range(count):
        other = np.uint32(uniforms[s] * (s + 1))  # Fisher and Yates's shuffle, inside out
        order[s] = order[other]
        order[other] = s
        spacing[rows[s] // np.uint32(size) % np.uint32(STRATA)] += 1.0
    for stratum in range(STRATA):
        spacing[stratum] = 1.0 / spacing[stratum]
        point[stratum] = _uniform(seed, count + stratum) * spacing[stratum]
    for s in order:
        shared = rows[s] // np.uint32(size) % np.uint32(STRATA)
        uniforms[s] = point[shared]
        point[shared] += spacing[shared]


@_compiled
def draw(
    steps: Indices,
    tables: Indices,
    links: Indices,
    bounds: Array,
    gains: Array,
    stratified: bool,
    seeds: Indices,
    states: Indices,
    log_weight: Array,
) -> None:
    """Fill ``states`` step by step, and add each step's share to ``log_weight``."""
    count = len(log_weight)
    uniforms, order = np.empty(count), np.empty(count, np.uint32)
    rows = np.empty(count, np.uint32)
    for step in range(len(steps)):
        size, drawn, seed = steps[step, 1], states[steps[step, 0]], seeds[step]
        _locate(tables, links, steps[step, 2], states, rows)
        for s in range(count):
            uniforms[s] = _uniform(seed, s)
        if stratified and size > 1:
            _stratify(seed, rows, size, order, uniforms)
        if size <= FEW_STATES:
            for s in range(count):
                drawn[s] = 0
            for state in range(size - 1):
                column = bounds[state:]
                for s in range(count):
                    drawn[s] += column[rows[s]] <= uniforms[s]
        else:
            for s in range(count):
                cell = np.uint64(rows[s])
                while bounds[cell] <= uniforms[s]:
                    cell += np.uint64(1)
                drawn[s] = cell - rows[s]
        if steps[step, 3]:
            for s in range(count):
                log_weight[s] += gains[rows[s] + np.uint32(drawn[s])]


@compiled(nogil=True, fastmath={"reassoc"})  # sums may be reordered, so they vectorise
def add_marginals(
    steps: Indices,
    tables: Indices,
    links: Indices,
    values: Array,
    exact: Mask,
    starts: Indices,
    states: Indices,
    weight: Array,
    totals: Array,
) -> None:
    """Add Σ w·[x = j] for each node and state or, at an exact step, Σ w·Q(j | row)."""
    rows = np.empty(len(weight), np.uint32)
    for step in range(len(steps)):
        node = steps[step, 0]
        own, drawn = totals[starts[node] :], states[node]
        if exact[step]:
            _locate(tables, links, steps[step, 2], states, rows)
            for state in range(steps[step, 1]):
                column, total = values[state:], 0.0
                for s in range(len(weight)):
                    total += weight[s] * column[rows[s]]
                own[state] += total
        elif steps[step, 1] <= FEW_STATES:
            for state in range(steps[step, 1]):
                total = 0.0
                for s in range(len(weight)):
                    total += weight[s] * (drawn[s] == state)
                own[state] += total
        else:
            for s in range(len(weight)):
                own[np.uint16(drawn[s])] += weight[s]


@_compiled
def add_families(
    tables: Indices, links: Indices, states: Indices, weight: Array, totals: Array
) -> None:
    """Add each sample's weight to its cell of each table."""
    cells = np.empty(len(weight), np.uint32)
    for table in range(len(tables)):
        _locate(tables, links, table, states, cells)
        for s in range(len(weight)):
            totals[cells[s]] += weight[s]
