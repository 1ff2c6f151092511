"""Laws that put a failure mode's draws beyond its tangent plane.

With a unit normal α and a distance β, only t = α·z differs from the nominal law. It is either
N(β, 1), or N(0, 1) cut off below β. For a flat mode the second has no variance at all, and a
mixture of them serves any number of modes (Owen, Maximov and Chertkov, 2019).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import orth
from scipy.special import ndtr, ndtri

from aris.core.arrays import Array, Indices, Mask
from aris.core.proposal import Proposal, nominal_logpdf
from aris.proposals.gaussian import choose, choose_evenly

MOST_EXPONENT = 500.0  # within the doubles; no draw lies far enough out to reach it
LEAST_UNIFORM = 2.0**-53


@dataclass(frozen=True)
class HalfSpaces(Proposal):
    """A mixture of the laws above. Its draws all count as defensive.

    Attributes:
        normals: ``(C, d)``.
        distances: the means of the shifted laws.
        cuts: where the others are cut off.
        shares: ``(2, C)``, of the cut laws and of the shifted ones.
    """

    normals: Array
    distances: Array
    cuts: Array
    shares: Array

    @property
    def subspace(self) -> Array:
        return orth(self.normals.T)

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        """The parts of π_c q_c(z)/p(z) that do not depend on z."""
        return self.shares[0] / ndtr(-self.cuts), self.shares[1] * np.exp(-(self.distances**2) / 2)

    def ratios(self, z: Array) -> tuple[Array, Array]:
        """Σ π_c q_c(z)/p(z), over the cut laws and over the shifted ones."""
        of_cut, of_shifted = self._factors
        t = self.normals.dot(z.T)  # several times quicker than @ for one input or one normal
        cut = of_cut.dot(t >= self.cuts[:, None])
        t *= self.distances[:, None]
        np.exp(t.clip(-MOST_EXPONENT, MOST_EXPONENT, out=t), out=t)
        return cut, of_shifted.dot(t)

    def logpdf(self, z: Array) -> Array:
        return nominal_logpdf(z) + np.log(np.add(*self.ratios(z)))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._place(choose(self.shares.ravel(), rng.random(n)), rng.random(n), rng)

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        return self.sample(n, rng), np.ones(n, bool)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        """Each component's values of t are stratified."""
        chosen = choose_evenly(self.shares.ravel(), n, rng)
        place = np.arange(n) - np.searchsorted(chosen, chosen)
        uniform = (place + rng.random(n)) / np.bincount(chosen)[chosen]
        return self._place(chosen, uniform, rng), np.ones(n, bool)

    def _place(self, chosen: Indices, uniform: Array, rng: np.random.Generator) -> Array:
        is_shifted, mode = np.divmod(chosen, len(self.normals))
        uniform = np.clip(uniform, LEAST_UNIFORM, 1 - LEAST_UNIFORM)
        beyond = -ndtri(uniform * ndtr(-self.cuts[mode]))
        t = np.where(is_shifted, self.distances[mode] + ndtri(uniform), beyond)
        normals = self.normals[mode]
        z = rng.standard_normal(normals.shape)
        return z + (t - np.einsum("ij,ij->i", z, normals))[:, None] * normals
