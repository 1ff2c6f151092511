"""Names for the array types used throughout, and cache-sized work on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]  # of doubles, but for the network; NumPy's stubs mix the two up
type Indices = NDArray[np.integer]
type Mask = NDArray[np.bool_]

CACHE_DOUBLES = 32_768
ROUNDING = 1e-13  # relative; what another processor or a file of 15 digits can change


def in_chunks(function: Callable[[Array], Array], rows: Array) -> Array:
    """Apply ``function`` to a few rows at a time, so that its temporaries stay in the cache."""
    size = max(64, CACHE_DOUBLES // rows.shape[1])
    return np.concatenate([function(rows[i : i + size]) for i in range(0, len(rows) or 1, size)])


def evenly(rows: Array, most: int) -> Array:
    """All the rows, or ``most`` that are evenly spread from the first to the last."""
    if len(rows) <= most:
        return rows
    return rows[np.linspace(0, len(rows) - 1, most).round().astype(int)]


def differing(found: Array, expected: Array, usual: Array, tolerance: float) -> Mask:
    """Where ``found`` is off by more than ``tolerance``, whatever the units and their offset.

    The gap is measured against the spread of the ``usual`` values, plus the distance from their
    middle. NaN equals only NaN.
    """
    finite = usual[np.isfinite(usual)]
    middle = np.median(finite) if len(finite) else 0.0
    spread = np.median(np.abs(finite - middle)) if len(finite) else 0.0
    allowed = tolerance * spread + ROUNDING * abs(middle)
    return ~np.isclose(found - middle, expected - middle, tolerance, allowed, equal_nan=True)
