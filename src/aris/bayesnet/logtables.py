"""Tables held as logarithms, in which -inf is a true zero and never an underflow."""

import numpy as np

from aris.core.arrays import Array
from aris.core.weights import log_sum


def log(table: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(table)


def divided(log_table: Array, log_divisor: Array) -> Array:
    """The quotient, with 0/0 = 0."""
    return log_table - np.where(log_divisor > -np.inf, log_divisor, 0.0)


def summed_onto(log_table: Array, axes: list[int]) -> Array:
    """The sum over all but these axes, which keep the order given."""
    moved = log_table.transpose(axes + [a for a in range(log_table.ndim) if a not in axes])
    kept = moved.shape[: len(axes)]
    return log_sum(moved.reshape(*kept, -1), axis=-1)
