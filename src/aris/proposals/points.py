"""Weighted points laid out for the kernels, with k-means and EM on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aris.core.arrays import Array, Indices
from aris.proposals.kernels.em import expectation_maximisation, lloyd
from aris.proposals.kernels.lanes import to_blocks

KMEANS_TOLERANCE = 1e-6
KMEANS_ROUNDS = 100
COVARIANCE_FLOOR = 1e-10


@dataclass(frozen=True)
class Parameters:
    """A full-covariance mixture as arrays: ``(C,)``, ``(C, d)`` and ``(C, d, d)``."""

    shares: Array
    means: Array
    covariances: Array


def moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance, with the total weight as divisor."""
    weights = weights / weights.sum()
    mean = weights @ points
    scaled = points - mean
    scaled *= np.sqrt(weights)[:, None]
    return mean, scaled.T @ scaled


@dataclass(frozen=True)
class WeightedPoints:
    """``(n, d)`` points z and their ``(n,)`` weights u, which need not sum to 1."""

    points: Array
    weights: Array

    @cached_property
    def _centre(self) -> Array:
        return self.weights @ self.points / self.weights.sum()

    @cached_property
    def _blocks(self) -> tuple[Array, Array]:
        return to_blocks(self.points - self._centre), to_blocks(self.weights)

    @cached_property
    def _totals(self) -> Array:
        rows = np.ones((len(self.points), self.points.shape[1] + 1))
        np.subtract(self.points, self._centre, out=rows[:, :-1])
        rows *= np.sqrt(self.weights)[:, None]
        return rows.T @ rows

    def _squared_distances(self, centre: Array) -> Array:
        gap = self._blocks[0] - centre[:, None]
        return np.einsum("bil,bil->bl", gap, gap).ravel()[: len(self.points)]

    def _picked(self, odds: Array, rng: np.random.Generator) -> Array:
        cumulative = np.cumsum(odds)
        row = np.searchsorted(cumulative[:-1], rng.random() * cumulative[-1], side="right")
        return self.points[row] - self._centre

    def _seeded(self, placed: Array, count: int, odds: Array, rng: np.random.Generator) -> Array:
        """k-means++: ``count`` more centres, each picked by ``odds`` times its squared distance."""
        centres, nearest = list(placed), np.full(len(odds), np.inf)
        unmeasured = list(placed)
        for _ in range(count):
            for centre in unmeasured:
                np.minimum(nearest, self._squared_distances(centre), out=nearest)
            unmeasured = [self._picked(odds * nearest if centres else odds, rng)]
            centres += unmeasured
        return np.array(centres[len(placed) :])

    def kmeans(
        self,
        count: int,
        rng: np.random.Generator,
        *,
        weighted_seeding: bool = True,
        rounds: int = KMEANS_ROUNDS,
    ) -> tuple[Array, Indices]:
        """Weighted k-means from a k-means++ start: the ``(C, d)`` centres and ``(n,)`` labels."""
        n, d = self.points.shape
        odds = self.weights if weighted_seeding else np.ones(n)
        centres = self._seeded(np.empty((0, d)), count, odds, rng)
        labels = np.empty_like(self._blocks[1])
        while rounds:
            rounds, masses = lloyd(*self._blocks, centres, labels, rounds, KMEANS_TOLERANCE)
            placed = masses > 0
            if placed.all():
                break
            centres[~placed] = self._seeded(centres[placed], np.sum(~placed), odds, rng)
        return centres + self._centre, labels.ravel()[:n].astype(int)

    def em(
        self,
        start: Parameters,
        tolerance: float,
        max_steps: int,
        floor: float = COVARIANCE_FLOOR,
        prior: float = 0.0,
    ) -> tuple[Parameters, float]:
        """Run EM until Σ u log q(z) moves by less than ``tolerance``.

        Returns the mixture and that sum, which is NaN if a component lost all its weight or
        its covariance stopped being positive definite.
        """
        fitted = start.shares.copy(), start.means - self._centre, start.covariances.copy()
        likelihood, _ = expectation_maximisation(
            *self._blocks, self._totals, *fitted, floor, prior, tolerance, max_steps
        )
        return Parameters(fitted[0], fitted[1] + self._centre, fitted[2]), likelihood

    def log_likelihood(self, mixture: Parameters) -> float:
        """Σ u log q(z); NaN unless every covariance is positive definite."""
        return self.em(mixture, 0.0, 0)[1]
