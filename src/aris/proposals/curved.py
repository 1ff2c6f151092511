"""A Gaussian bent along a quadratic surface, for failure regions that are thin and curved.

In the subspace, with a height t along one axis and the other coordinates s,

    s ~ N(m, R Rᵀ),    t | s ~ N(a + b·s + sᵀ C s, σ²).

Subtracting the surface from t preserves volume, so the density is that of the flat Gaussian.
"""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array
from aris.core.proposal import Proposal
from aris.proposals.subspace import SubspaceMixture


def quadratic_terms(s: Array) -> Array:
    """1, every s_i and every s_i s_j with i ≤ j, as columns."""
    rows, columns = np.triu_indices(s.shape[1] + 1)
    padded = np.column_stack([np.ones(len(s)), s])
    return padded[:, rows] * padded[:, columns]


@dataclass(frozen=True)
class Curved(Proposal):
    """``flat``, whose first basis vector is the axis, lifted by the surface's ``coefficients``."""

    flat: SubspaceMixture
    coefficients: Array

    def _lift(self, z: Array) -> Array:
        heights = quadratic_terms(z @ self.flat.basis[:, 1:]) @ self.coefficients
        return np.outer(heights, self.flat.basis[:, 0])

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        z = self.flat.sample(n, rng)
        return z + self._lift(z)

    def logpdf(self, z: Array) -> Array:
        return self.flat.logpdf(z - self._lift(z))
