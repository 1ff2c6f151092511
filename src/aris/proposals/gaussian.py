"""Gaussians with full or low-rank-plus-diagonal covariance, and mixtures of them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from aris.core.arrays import Array, Indices, in_chunks
from aris.core.proposal import LOG_TWO_PI, Proposal
from aris.core.weights import log_sum


@dataclass(frozen=True)
class Regression:
    """A Gaussian over (z, r), split as r ~ N(b, v) and z | r ~ ``residual`` + slope (r - b)."""

    mean: float
    variance: float
    slope: Array
    residual: Gaussian


@dataclass(frozen=True)
class FullGaussian:
    """N(mean, L Lᵀ), with L the lower Cholesky factor ``root``."""

    mean: Array
    root: Array

    @cached_property
    def _inverse_root(self) -> Array:
        return np.linalg.inv(self.root)

    @cached_property
    def log_root_determinant(self) -> float:
        return float(np.log(np.diag(self.root)).sum())

    def whiten(self, offsets: Array) -> Array:
        """Map offsets from the mean to standard normals."""
        return offsets @ self._inverse_root.T

    def squared_distances(self, z: Array) -> Array:
        """|whiten(z - mean)|² for each row."""
        white = self.whiten(z - self.mean)
        return np.einsum("ij,ij->i", white, white)

    def colour(self, noise: Array) -> Array:
        """Map standard normals to offsets from the mean."""
        return noise @ self.root.T

    def given_last(self) -> Regression:
        """Condition on the last coordinate: slope h/v and covariance A - h hᵀ/v.

        Both are read off the Cholesky factor with r ordered first. That factor comes from a
        QR decomposition of this one, which cannot fail however thin the Gaussian is.
        """
        root = np.transpose(np.linalg.qr(np.roll(self.root, 1, axis=0).T, mode="r"))
        root = root * np.sign(np.diag(root))
        residual = FullGaussian(self.mean[:-1], root[1:, 1:])
        return Regression(self.mean[-1], root[0, 0] ** 2, root[1:, 0] / root[0, 0], residual)


@dataclass(frozen=True)
class FactorGaussian:
    """N(mean, F Fᵀ + diag(D)), at a cost linear in the dimension.

    With D^(-1/2) F = U diag(s) Vᵀ, a root of the covariance is
    D^(1/2) (I + U diag(√(1 + s²) - 1) Uᵀ).
    """

    mean: Array
    loadings: Array
    diagonal: Array

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        scaled = self.loadings / np.sqrt(self.diagonal)[:, None]
        axes, singular, _ = np.linalg.svd(scaled, full_matrices=False)
        return axes, np.sqrt(1 + singular**2)

    @cached_property
    def log_root_determinant(self) -> float:
        return float(0.5 * np.log(self.diagonal).sum() + np.log(self._axes[1]).sum())

    def whiten(self, offsets: Array) -> Array:
        axes, stretch = self._axes
        scaled = offsets / np.sqrt(self.diagonal)
        return scaled + (scaled @ axes * (1 / stretch - 1)) @ axes.T

    def squared_distances(self, z: Array) -> Array:
        """|x|² - Σ (x·U)² s²/(1 + s²) for x = D^(-1/2) (z - mean): no whitened copy is made."""
        axes, stretch = self._axes
        scaled = z - self.mean
        scaled *= self.diagonal**-0.5
        return np.einsum("ij,ij->i", scaled, scaled) - (scaled @ axes) ** 2 @ (1 - stretch**-2)

    def colour(self, noise: Array) -> Array:
        axes, stretch = self._axes
        return (noise + (noise @ axes * (stretch - 1)) @ axes.T) * np.sqrt(self.diagonal)

    def given_last(self) -> Regression:
        """Condition on the last coordinate, whose row of F is f.

        The covariance is F_x (I + f fᵀ/D_r)⁻¹ F_xᵀ + diag(D_x), again of this form.
        """
        upper, f, noise = self.loadings[:-1], self.loadings[-1], self.diagonal[-1]
        variance = f @ f + noise
        slope = upper @ f / variance
        loadings = upper - np.outer(slope, f) / (1 + np.sqrt(noise / variance))
        residual = FactorGaussian(self.mean[:-1], loadings, self.diagonal[:-1])
        return Regression(self.mean[-1], variance, slope, residual)


Gaussian = FullGaussian | FactorGaussian


def _logpdf(gaussian: Gaussian, z: Array) -> Array:
    constant = gaussian.log_root_determinant + z.shape[1] * LOG_TWO_PI / 2
    return -0.5 * gaussian.squared_distances(z) - constant


def choose(shares: Array, uniform: Array) -> Indices:
    """The component that each uniform number picks; ``shares`` is ``(C,)`` or ``(n, C)``."""
    return (np.cumsum(shares, axis=-1)[..., :-1] <= uniform[:, None]).sum(axis=1)


def choose_evenly(shares: Array, n: int, rng: np.random.Generator) -> Indices:
    """Systematic sampling: sorted picks, each component's count within 1 of its mean n π_c."""
    return np.searchsorted(np.cumsum(shares)[:-1], (np.arange(n) + rng.random()) / n, side="right")


@dataclass(frozen=True)
class GaussianMixture(Proposal):
    """q(z) = Σ_c π_c N(z; μ_c, Σ_c)."""

    shares: Array
    components: tuple[Gaussian, ...]

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        chosen = choose(self.shares, rng.random(n))
        z = rng.standard_normal((n, len(self.components[0].mean)))
        for c, gaussian in enumerate(self.components):
            z[chosen == c] = gaussian.mean + gaussian.colour(z[chosen == c])
        return z

    def log_terms(self, z: Array) -> Array:
        """log π_c N(z; μ_c, Σ_c), as ``(C, n)``."""
        terms = [in_chunks(partial(_logpdf, gaussian), z) for gaussian in self.components]
        return np.log(self.shares)[:, None] + terms

    def logpdf(self, z: Array) -> Array:
        return log_sum(self.log_terms(z), axis=0)
