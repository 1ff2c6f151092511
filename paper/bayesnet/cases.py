"""Unlikely evidence on a network's leaves, with its exact answers.

python -m paper.bayesnet.cases JOB BUNDLE
"""

import json
import math
import sys
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aris.bayesnet.files import read
from aris.bayesnet.network import Network
from aris.core.arrays import Array
from aris.store import records
from paper.bayesnet import exact
from paper.bayesnet.networks import shipped

type Case = dict[str, Any]
type Solver = Callable[[Network, dict[str, str]], tuple[Array, float]]
GREEDS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
TOLERANCE = 0.5


def leaves(network: Network) -> list[str]:
    parents = {parent for node in network.values() for parent in node.parents}
    return [name for name in network if name not in parents]


def _attempt(
    network: Network, target: float, greed: float, rng: np.random.Generator
) -> tuple[dict[str, str], float]:
    """Observe leaves in random order until log₁₀ P(e) is near the target or below it.

    A leaf takes any state that is still possible or, with probability ``greed``, the least likely.
    """
    evidence: dict[str, str] = {}
    log10 = 0.0
    for name in map(str, rng.permutation(leaves(network))):
        chances, _ = exact.solve(network, evidence, [name])
        possible = np.flatnonzero(chances > 0)
        least = possible[np.argmin(chances[possible].astype(np.float32))]  # ties go to the first
        state = least if rng.random() < greed else rng.choice(possible)
        evidence[name] = network[name].states[int(state)]
        log10 += math.log10(chances[state])
        if log10 <= target + TOLERANCE:
            break
    return evidence, log10


def unlikely_evidence(network: Network, target: float, rng: np.random.Generator) -> dict[str, str]:
    """The first attempt that lands near the target, or else the closest."""
    attempts = []
    for greed in GREEDS:
        attempts.append(_attempt(network, target, greed, rng))
        if abs(attempts[-1][1] - target) <= TOLERANCE:
            break
    return min(attempts, key=lambda attempt: abs(attempt[1] - target))[0]


def drawn_evidence(
    network: Network, share: float, flattening: float, rng: np.random.Generator
) -> dict[str, str]:
    """A share of the leaves of one draw, for networks too costly to solve after every leaf.

    The draw is from the tables raised to the power ``1 - flattening``. Zeros stay, so the evidence
    is possible, and it grows unlikelier as ``flattening`` goes from 0 toward 1.
    """
    drawn: dict[str, int] = {}
    for name, node in network.items():
        row = node.table[tuple(drawn[parent] for parent in node.parents)] ** (1 - flattening)
        drawn[name] = rng.choice(len(row), p=row / row.sum())
    names = [str(name) for name in rng.permutation(leaves(network))]
    return {name: network[name].states[drawn[name]] for name in names[: round(share * len(names))]}


def solved(network: Network, evidence: dict[str, str], solve: Solver = exact.solve) -> Case:
    marginals, log10_evidence = solve(network, evidence)
    return {
        "evidence": evidence,
        "sizes": np.array([len(n.states) for n in network.values() if n.name not in evidence]),
        "marginals": marginals,
        "log10_evidence": log10_evidence,
    }


def make(name: str, targets: Sequence[float], seed: int) -> list[Case]:
    """One case for each target of log₁₀ P(e)."""
    network = read(shipped()[name])
    streams = np.random.default_rng([seed, zlib.crc32(name.encode())]).spawn(len(targets))
    return [
        solved(network, unlikely_evidence(network, target, rng))
        for target, rng in zip(targets, streams, strict=True)
    ]


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    records.write(sys.argv[2], "set of cases", make(job["network"], job["targets"], job["seed"]))
