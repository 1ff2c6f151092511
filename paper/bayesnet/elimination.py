"""Exact answers by plain variable elimination, for networks that take pyAgrum minutes.

Of the library's samplers this shares only the elimination order, which cannot change an answer.
"""

import math
from collections.abc import Mapping

import numpy as np

from aris.bayesnet.network import Network
from aris.bayesnet.ordering import elimination_order
from aris.bayesnet.query import Scope, pose
from aris.core.arrays import Array


def solve(network: Network, evidence: Mapping[str, str]) -> tuple[Array, float]:
    """The marginals of the unobserved nodes, end to end, and log₁₀ P(e)."""
    query, log10_evidence = pose(network, evidence), 0.0
    factors = [
        (
            tuple(node for node in family if node not in query.evidence),
            table[tuple(query.evidence.get(node, slice(None)) for node in family)],
        )
        for family, table in zip(query.families, query.tables, strict=True)
    ]
    order = elimination_order([scope for scope, _ in factors], query.sizes)
    conditionals: dict[int, tuple[Scope, Array]] = {}
    for node in order:
        bucket = [factor for factor in factors if node in factor[0]]
        factors = [factor for factor in factors if node not in factor[0]]
        scope = tuple(sorted({each for own, _ in bucket for each in own}, key=order.index))
        product = np.ones(())
        for own, table in sorted(bucket, key=lambda factor: factor[1].size):
            product = np.multiply(product, _aligned(own, table, scope), order="C")
        message = product.sum(axis=0)
        conditionals[node] = scope, np.divide(product, message, out=product, where=message > 0)
        factors.append((scope[1:], message / message.max()))
        log10_evidence += math.log10(message.max())
    log10_evidence += sum(math.log10(table) for _, table in factors)

    # Last first, P(node, context | e) = P(node | context, e) · P(context | e), in place.
    for node in reversed(order):
        scope, joint = conditionals[node]
        if len(scope) > 1:
            wider, known = conditionals[scope[1]]
            joint *= known.sum(axis=tuple(i for i, each in enumerate(wider) if each not in scope))
    joints = [conditionals[node][1] for node in sorted(order)]
    marginals = [joint.reshape(len(joint), -1).sum(axis=1) for joint in joints]
    return np.concatenate(marginals), log10_evidence


def _aligned(own: Scope, table: Array, scope: Scope) -> Array:
    """A table with the axes of ``scope``, those that it lacks of length 1."""
    ordered = table.transpose([own.index(node) for node in scope if node in own])
    return np.expand_dims(ordered, tuple(i for i, node in enumerate(scope) if node not in own))
