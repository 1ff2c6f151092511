"""Exact answers, from pyAgrum's junction tree on our double-precision tables."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyagrum

from aris.bayesnet.network import Network
from aris.core.arrays import Array


def to_pyagrum(network: Network, names: Iterable[str] | None = None) -> Any:
    """The network, or only these nodes and their ancestors. States are named by number."""
    wanted = network.ancestors(network if names is None else names)
    model = pyagrum.BayesNet()
    for node in network.values():
        if node.name in wanted:
            model.add(pyagrum.LabelizedVariable(node.name, "", len(node.states)))
            for parent in reversed(node.parents):
                model.addArc(parent, node.name)
            model.cpt(node.name).fillWith(node.table.ravel().tolist())
    return model


def numbered(network: Network, evidence: Mapping[str, str]) -> dict[str, int]:
    return {name: network[name].states.index(state) for name, state in evidence.items()}


def solve(
    network: Network, evidence: Mapping[str, str], names: list[str] | None = None
) -> tuple[Array, float]:
    """The marginals of these nodes, or of all the unobserved ones, end to end; and log₁₀ P(e)."""
    names = names or [name for name in network if name not in evidence]
    model = to_pyagrum(network, [*evidence, *names])  # the engine does not keep it alive
    engine = pyagrum.LazyPropagation(model)
    engine.setNumberOfThreads(1)
    engine.setEvidence(numbered(network, evidence))
    engine.setTargets(set(names))
    marginals = np.concatenate([engine.posterior(name).toarray() for name in names])
    return marginals, math.log10(engine.evidenceProbability())
