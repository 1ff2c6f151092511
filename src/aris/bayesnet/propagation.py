"""Pearl's belief propagation, run in spite of loops, over the evidence and its ancestors."""

import numpy as np

from aris.bayesnet.logtables import divided, log, summed_onto
from aris.bayesnet.query import Query, along
from aris.core.arrays import Array


def log_likelihoods(query: Query, rounds: int) -> dict[int, Array]:
    """log λ(x) for each node: the product of the messages from its children, at most 1.

    A round sends π down, parents first, and then λ up, children first.
    """
    sizes = query.sizes
    log_tables = {node: log(query.tables[node]) for node in query.relevant}
    parents = {node: query.families[node][:-1] for node in query.relevant}
    children: dict[int, list[int]] = {node: [] for node in query.relevant}
    for node in query.relevant:
        for parent in parents[node]:
            children[parent].append(node)
    seen: dict[int, Array] = {node: np.zeros(sizes[node]) for node in query.relevant}
    for node, state in query.evidence.items():
        seen[node] = log(np.equal(np.arange(sizes[node]), state).astype(float))
    # Both kinds of message are functions of the parent's state, keyed by (parent, child).
    down: dict[tuple[int, int], Array] = {
        (p, node): np.zeros(sizes[p]) for node in query.relevant for p in parents[node]
    }
    up = dict(down)

    def from_children(node: int) -> Array:
        return _scaled(sum((up[node, child] for child in children[node]), seen[node]))

    def with_parents(node: int, log_table: Array, but: int = -1) -> Array:
        for axis, parent in enumerate(parents[node]):
            if parent != but:
                log_table = log_table + along(down[parent, node], axis, log_table.ndim)
        return log_table

    for _ in range(rounds):
        for node in filter(children.get, query.relevant):
            # π(x) = Σ_u P(x | u) Π π(u_i); a child gets π(x) times the other children's λ.
            prior = summed_onto(with_parents(node, log_tables[node]), [len(parents[node])])
            others = _sums_without_each(np.array([up[node, child] for child in children[node]]))
            for child, message in zip(children[node], prior + seen[node] + others, strict=True):
                down[node, child] = _scaled(message)
        for node in reversed(query.relevant):
            # λ(u_i) = Σ_x λ(x) Σ P(x | u) Π_{k≠i} π(u_k)
            weighted = log_tables[node] + from_children(node)
            for axis, parent in enumerate(parents[node]):
                up[parent, node] = _scaled(
                    summed_onto(with_parents(node, weighted, parent), [axis])
                )
    return {node: from_children(node) for node in query.relevant}


def _scaled(log_message: Array) -> Array:
    return divided(log_message, log_message.max())


def _sums_without_each(rows: Array) -> Array:
    """Row i is the sum of all the other rows, found without subtracting infinities."""
    sums = np.zeros_like(rows)
    sums[1:] += np.cumsum(rows[:-1], axis=0)
    sums[:-1] += np.cumsum(rows[:0:-1], axis=0)[::-1]
    return sums
