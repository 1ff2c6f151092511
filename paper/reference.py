"""The Monte Carlo reference for a problem with no closed form, in independently seeded chunks.

    python -m paper.reference JOB CHUNK FILE

A chunk stores how many rollouts fell at or below each multiple of 1/RESOLUTION in [-1, 1],
so a new grid of thresholds needs no new rollouts.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import problems
from aris.core.arrays import Array, Indices
from aris.core.compiling import compiled
from aris.store import records

RESOLUTION = 10_000
BLOCK = 512


@dataclass(frozen=True)
class Reference:
    """Each chunk's number of rollouts, and its counts at every stored threshold."""

    problem: str
    rollouts: Indices
    cumulative: Indices

    def counts(self, thresholds: Array) -> Indices:
        """``(chunks, thresholds)`` counts of ρ ≤ γ."""
        position = np.round(thresholds * RESOLUTION)
        if (abs(position) > RESOLUTION).any() or not np.allclose(position, thresholds * RESOLUTION):
            raise ValueError(f"the reference holds only multiples of {1 / RESOLUTION} in [-1, 1]")
        return self.cumulative[:, position.astype(int) + RESOLUTION]

    def probability(self, thresholds: Array) -> Array:
        counts = self.counts(thresholds).sum(axis=0)
        if not counts.all():
            raise ValueError(f"no reference rollout reached {thresholds[counts == 0]}; add more")
        return counts / self.rollouts.sum()


def read(paths: Sequence[str]) -> Reference:
    chunks = [records.read(path, "reference") for path in paths]
    rollouts = np.array([chunk["job"]["rollouts_per_chunk"] for chunk in chunks])
    cumulative = np.array([chunk["cumulative"] for chunk in chunks])
    return Reference(chunks[0]["job"]["problem"], rollouts, cumulative)


@compiled()
def _fill_with_normals(values: Array, rng: np.random.Generator) -> None:
    """The generator's own stream, three times as fast as from NumPy."""
    for i in range(len(values)):
        values[i] = rng.standard_normal()


def main(description: str, chunk: str, path: str) -> None:
    job = json.loads(description)
    problem, total = problems.build(job["problem"]), job["rollouts_per_chunk"]
    rng = np.random.Generator(np.random.SFC64([job["seed"], int(chunk)]))
    block, values = np.empty((BLOCK, problem.inputs)), np.empty(total)
    for start in range(0, total, BLOCK):
        _fill_with_normals(block.ravel(), rng)
        values[start : start + BLOCK] = problem.robustness(block[: total - start])
    values.sort()
    edges = np.arange(-RESOLUTION, RESOLUTION + 1) / RESOLUTION
    cumulative = np.searchsorted(values, edges, side="right")
    records.write(path, "reference", {"job": job, "chunk": int(chunk), "cumulative": cumulative})


if __name__ == "__main__":
    main(*sys.argv[1:])
