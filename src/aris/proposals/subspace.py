"""A Gaussian mixture that is shaped in a subspace and isotropic outside it.

With u = Bᵀz the coordinates in the subspace and z⊥ the rest,

    q(z) = Σ_c π_c N(u; μ_c, Σ_c) N(z⊥; 0, v_c I).

Where the length of z⊥ decides failure, its square can have a narrower gamma law of the same mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv, gammaln, ndtri

from aris.core.arrays import Array, Indices, Mask
from aris.core.proposal import Proposal
from aris.core.sobol import scrambled_sobol
from aris.proposals.gaussian import choose, choose_evenly
from aris.proposals.kernels.em import log_density, whiten


@dataclass(frozen=True)
class SubspaceMixture(Proposal):
    """The mixture above.

    Attributes:
        basis: B, ``(d, k)`` with orthonormal columns.
        roots: ``(C, k, k)`` with R Rᵀ = Σ_c, the columns that matter most first.
        outside: v_c.
        guards: which components search, rather than follow the fit.
        sharpness: how many times smaller the variance of ‖z⊥‖² is than under N(0, v_c I).
    """

    basis: Array
    shares: Array
    means: Array
    roots: Array
    outside: Array
    guards: Mask
    sharpness: Array | float = 1.0

    @property
    def _free(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    @cached_property
    def _is_in_plain_coordinates(self) -> bool:
        return not self._free and np.array_equal(self.basis, np.eye(len(self.basis)))

    @cached_property
    def _radial(self) -> tuple[Array, Array]:
        """The shape a and scale θ of the gamma law of s = ‖z⊥‖²."""
        sharpness = self.sharpness * np.ones(len(self.shares))
        return sharpness * self._free / 2, 2 * self.outside / sharpness

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        """The kernel's maps, and the slopes in s and log s of the log-density of z⊥.

        In f dimensions that density is s^(a - f/2) e^(-s/θ) Γ(f/2) / (π^(f/2) θ^a Γ(a)).
        """
        (count, k), (shape, scale), half = self.means.shape, self._radial, self._free / 2
        maps, covariances = np.zeros((count, k + 1, k + 1)), self.roots @ self.roots.mT
        whiten(self.shares, self.means, covariances, maps, np.empty((k, k)))
        if self._free:
            maps[:, k, k] += gammaln(half) - gammaln(shape) - half * np.log(np.pi)
            maps[:, k, k] -= shape * np.log(scale)
        return maps, np.column_stack([-1 / scale, shape - half])

    @property
    def subspace(self) -> Array:
        return self.basis

    def logpdf(self, z: Array) -> Array:
        maps, slopes = self._terms
        if self._is_in_plain_coordinates:
            return log_density(np.ascontiguousarray(z, float), maps, np.empty((len(z), 0)), slopes)
        u, beyond = split(z, self.basis)
        extra = np.column_stack([beyond, np.log(beyond)]) if self._free else np.empty((len(z), 0))
        return log_density(u, maps, extra, slopes)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.scatter(n, rng)[0]

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        uniform = rng.uniform(2.0**-54, 1, (n, self.basis.shape[1] + 1))
        chosen = choose(self.shares, rng.random(n))
        return self._place(chosen, uniform, rng), self.guards[chosen]

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        """Evenly spread draws: any sum over them has the same mean as over independent ones.

        Components get their numbers by systematic sampling, and consecutive points of a
        scrambled Sobol sequence for their subspace coordinates and their radius outside.
        """
        chosen = choose_evenly(self.shares, n, rng)
        uniform = scrambled_sobol(n, self.basis.shape[1] + (self._free > 0), rng)
        return self._place(chosen, uniform, rng), self.guards[chosen]

    def _place(self, chosen: Indices, uniform: Array, rng: np.random.Generator) -> Array:
        d, k = self.basis.shape
        if self._free and self.outside[0] != 1:  # the radius matters: give it the best coordinate
            uniform = np.roll(uniform, -1, axis=1)
        u = ndtri(uniform[:, :k])
        for c in np.flatnonzero(np.bincount(chosen)):
            rows = np.flatnonzero(chosen == c)
            u[rows] = self.means[c] + u.take(rows, axis=0) @ self.roots[c].T
        if not self._free:
            return u @ self.basis.T
        z = rng.standard_normal((len(u), d))
        inside, beyond = split(z, self.basis)
        shape, scale = self._radial
        squared_radius = gammaincinv(shape[chosen], uniform[:, k]) * scale[chosen]
        stretch = np.sqrt(squared_radius / beyond)[:, None]
        z *= stretch
        z += (u - inside * stretch) @ self.basis.T
        return z


def split(z: Array, basis: Array) -> tuple[Array, Array]:
    """The coordinates Bᵀz, and the squared length of what lies outside the subspace."""
    u = z @ basis
    if basis.shape[0] == basis.shape[1]:
        return u, np.zeros(len(z))
    return u, np.maximum(np.einsum("ij,ij->i", z, z) - np.einsum("ij,ij->i", u, u), 1e-300)
