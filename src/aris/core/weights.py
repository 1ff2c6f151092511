"""Arithmetic on weights held as logarithms."""

import numpy as np

from aris.core.arrays import Array

LOWEST = -np.finfo(float).max


def log_sum(log_terms: Array, axis: int | None = None) -> Array:
    """log Σ exp(terms), -inf for none; several times faster than SciPy's on small arrays."""
    peak = np.maximum.reduce(log_terms, axis, keepdims=True, initial=LOWEST)
    terms = log_terms - peak
    total = np.add.reduce(np.exp(terms, out=terms), axis)
    with np.errstate(divide="ignore"):
        return np.log(total) + peak.squeeze(axis)


def log_sum_of_two(first: Array, second: Array) -> Array:
    """`log_sum` over a pair, to the last bit. The larger term needs no exponential."""
    peak, rest = np.maximum(first, second), np.minimum(first, second)
    rest -= np.maximum(peak, LOWEST)
    return np.log(1 + np.exp(rest, out=rest)) + peak


def normalised(log_weight: Array) -> Array:
    """Weights that sum to 1."""
    return np.exp(log_weight - log_sum(log_weight))


def effective_size(log_weight: Array) -> float:
    """ESS = (Σw)² / Σw², the number of equal weights that would be as informative."""
    log_total = log_sum(log_weight)
    if log_total == -np.inf:
        return 0.0
    return float(np.exp(2 * log_total - log_sum(2 * log_weight)))


def running_effective_size(log_weight: Array) -> Array:
    """The ESS of the first 1, 2, ... weights."""
    log_total = np.logaddexp.accumulate(log_weight)
    return effective_size_of_sums(log_total, np.logaddexp.accumulate(2 * log_weight))


def effective_size_of_sums(log_total: Array, log_squares: Array) -> Array:
    """The ESS, from log Σw and log Σw²."""
    return np.exp(2 * log_total - np.where(log_total == -np.inf, 0.0, log_squares))


def in_single_precision(log_weight: Array) -> Array:
    """The weights after storage as 32-bit floats: those under about 1e-45 become 0."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(np.exp(log_weight).astype(np.float32).astype(float))
