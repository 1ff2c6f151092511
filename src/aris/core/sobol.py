"""Randomised quasi-Monte Carlo points.

They are Sobol's, with a random linear scramble and a digital shift (Matoušek, 1998). SciPy's
`Sobol` gives the same ones, but takes longer to set up than a small batch takes to draw.
"""

from functools import lru_cache

import numpy as np
from scipy.stats import qmc

from aris.core.arrays import Array, Indices

BITS = 30
PLACES = 2 ** np.arange(BITS, dtype=np.uint32)[::-1]  # the leading digit first
BELOW_DIAGONAL = np.tri(BITS, k=-1, dtype=np.uint32)


def scrambled_sobol(n: int, dimension: int, rng: np.random.Generator) -> Array:
    """``(n, dimension)`` evenly spread points, each one uniform on the open unit cube."""
    grid = _scrambled_grid(n, dimension, rng.spawn(1)[0]) * 2.0**-BITS
    return np.clip(grid + rng.random(grid.shape) * 2.0**-BITS, 2.0**-54, 1 - 2.0**-53)


def _scrambled_grid(n: int, dimension: int, rng: np.random.Generator) -> Indices:
    """In Gray-code order, point i differs from the last by the direction of i's lowest bit."""
    shift = rng.integers(2, size=(dimension, BITS), dtype=np.uint32) @ PLACES[::-1]
    lower = rng.integers(2, size=(dimension, BITS, BITS), dtype=np.uint32) & BELOW_DIAGONAL
    matrix_rows = lower @ PLACES | PLACES
    directions = _directions(dimension, (n - 1).bit_length())
    scrambled = (np.bitwise_count(directions[:, :, None] & matrix_rows) & 1) @ PLACES
    index = np.arange(1, n)
    lowest_bit = np.bitwise_count(index ^ (index - 1)) - 1
    return np.bitwise_xor.accumulate(np.vstack([shift, scrambled[lowest_bit]])[:n])


@lru_cache
def _directions(dimension: int, count: int) -> Indices:
    """``(count, dimension)`` direction numbers. Number j is the plain point 2^(j + 1) - 1."""
    points = qmc.Sobol(dimension, scramble=False, bits=BITS).random_base2(count)
    return (points[2 ** np.arange(1, count + 1) - 1] * 2**BITS).astype(np.uint32)
