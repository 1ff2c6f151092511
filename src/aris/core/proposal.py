"""What every proposal offers, and the density of the nominal law."""

import math
from abc import ABC, abstractmethod

import numpy as np

from aris.core.arrays import Array, Mask

LOG_TWO_PI = math.log(2 * math.pi)


class Proposal(ABC):
    """A law on ℝ^d from which a batch is drawn."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """``(n, d)`` draws."""

    @abstractmethod
    def logpdf(self, z: Array) -> Array:
        """The log-density at each row of ``z``."""

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        """A batch, spread evenly if the law can do that, and which draws are defensive."""
        return self.scatter(n, rng)

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        """``n`` independent draws, and which of them came from a defensive part."""
        return self.sample(n, rng), np.zeros(n, bool)

    @property
    def subspace(self) -> Array | None:
        """Orthonormal columns that span the directions it has learned to matter, if it has."""
        return None

    def aimed_at(self, threshold: float) -> Proposal | None:
        """The same model aimed at another threshold, if it is conditioned on one."""
        return None


def nominal_logpdf(z: Array) -> Array:
    """log p(z) for p = N(0, I)."""
    return -0.5 * (np.einsum("ij,ij->i", z, z) + z.shape[1] * LOG_TWO_PI)
