"""SplitMix64 (Steele, Lea and Flood, 2014), for NumPy's arrays and numba's numbers alike."""

from typing import Any

import numpy as np

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # its increment, 2⁶⁴ over the golden ratio


def mixed(bits: Any) -> Any:
    """Its finaliser, on unsigned 64-bit integers: each bit changes half of all bits."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
