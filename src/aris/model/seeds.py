"""An input for a simulator with noise of its own."""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array
from aris.core.splitmix import GOLDEN, mixed

SEED_BITS = 31  # every language's integers hold these


@dataclass(frozen=True)
class Seed:
    """A whole number in [0, 2³¹), new for each evaluation. It is stored, and never learned from."""


def seeds(z: Array, columns: list[int]) -> Array:
    """A hash of each row's bits and of the column, so the same on every processor."""
    bits = (np.asarray(z, np.float64) + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
    places = GOLDEN * np.arange(1, z.shape[1] + 1, dtype=np.uint64)
    rows = mixed(mixed(bits) + places).sum(axis=1, dtype=np.uint64)
    hashes = mixed(mixed(rows)[:, None] + GOLDEN * (np.array(columns, np.uint64) + np.uint64(1)))
    return (hashes >> np.uint64(64 - SEED_BITS)).astype(float)
