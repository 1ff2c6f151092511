"""The matrix of a Gaussian copula: its checks, and a factor that costs only its rank."""

import numpy as np
from numpy.typing import ArrayLike

from aris.core import checks
from aris.core.arrays import Array

KINDS = ("normal", "pearson", "spearman")
DEFINITE = 1e-12  # the least eigenvalue at which Cholesky's factor is sound
ROUNDING = 1e-5  # how far a factor may move an entry: room for a matrix printed to six decimals


def checked_matrix(
    correlation: ArrayLike, names: tuple[str, ...], varying: list[int], seeds: list[int]
) -> Array:
    """The matrix among the ``varying`` inputs, from one among those or among all."""
    matrix = checks.numbers_in("correlation", correlation)
    full, small = (len(names),) * 2, (len(varying),) * 2
    if matrix.shape not in (full, small):
        other = "" if full == small else f", or {small} without constants and seeds"
        raise ValueError(f"correlation must have shape {full}{other}, not {matrix.shape}")
    if not (np.allclose(matrix, matrix.T, atol=1e-8) and np.allclose(np.diag(matrix), 1)):
        raise ValueError("correlation must be symmetric, with ones on its diagonal")
    if matrix.shape == small:
        return matrix
    for column in seeds:
        if np.count_nonzero(matrix[column]) > 1:
            raise ValueError(f"input {names[column]!r} is a seed, and cannot be correlated")
    return matrix[np.ix_(varying, varying)]


def low_rank_factor(matrix: Array, subject: str = "correlation") -> Array | None:
    """A with A Aᵀ = ``matrix``, a column for each eigenvalue above rounding; None if definite."""
    if np.linalg.eigvalsh(matrix)[0] >= DEFINITE:
        return None
    eigenvalues, vectors = np.linalg.eigh(matrix)
    # Rounding moves eigenvalues up as far as down, so the lowest shows how large it is.
    noise = max(DEFINITE, 2 * abs(eigenvalues[0]), 4 * np.finfo(float).eps * eigenvalues[-1])
    kept = np.flatnonzero(eigenvalues > noise)[::-1]
    factor = vectors[:, kept] * np.sqrt(eigenvalues[kept])
    if np.abs(factor @ factor.T - matrix).max() > ROUNDING:
        raise ValueError(
            f"{subject} must be positive definite or semi-definite; "
            f"an eigenvalue is {eigenvalues[0]:.3g}"
        )
    largest = factor[np.abs(factor).argmax(axis=0), np.arange(len(kept))]
    # Rows of unit length keep every marginal exact.
    return factor * np.sign(largest) / np.linalg.norm(factor, axis=1, keepdims=True)
