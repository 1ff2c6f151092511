"""The paper's low-rank-plus-diagonal mixture: factor analysers, fitted by weighted EM."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from aris.core import checks
from aris.core.arrays import Array
from aris.core.weights import log_sum
from aris.proposals.gaussian import FactorGaussian, GaussianMixture
from aris.proposals.points import WeightedPoints, moments

START_LOADING = 0.1
START_ATTEMPTS = 20
DIVISOR_FLOOR = 1e-8


@dataclass(frozen=True)
class LowRank:
    """Settings of the fit. Each covariance is F Fᵀ + diag(D), with ``rank`` columns in F.

    Attributes:
        floor: the least entry of D.
        partly_unweighted: ignore the weights in the k-means start, as the authors' code does.
    """

    components: int = 2
    rank: int = 10
    outer_rounds: int = 10
    inner_rounds: int = 10
    floor: float = 1e-4
    partly_unweighted: bool = False

    def __post_init__(self) -> None:
        checks.switches(self)
        for name in ("components", "rank", "outer_rounds", "inner_rounds"):
            checks.whole_number(name, getattr(self, name))
        checks.between("floor", self.floor, 0, np.inf)

    def fit(
        self, points: Array, weights: Array, rng: np.random.Generator
    ) -> tuple[GaussianMixture | None, Counter[str]]:
        """The mixture, or None if it broke, and counts of ``floored`` entries and ``fallback``."""
        if not weights.sum() > 0:
            return None, Counter(fallback=1)
        weights = weights / weights.sum()
        start = np.ones(len(points)) if self.partly_unweighted else weights * len(points)
        mixture = self._start(WeightedPoints(points, start), rng)
        if mixture is None:
            return None, Counter(fallback=1)
        first: Array = START_LOADING * np.eye(points.shape[1], self.rank)
        loadings = [first] * self.components
        for _ in range(self.outer_rounds):
            terms = mixture.log_terms(points)
            masses = np.exp(terms - log_sum(terms, axis=0)) * weights
            if not masses.sum(axis=1).min() > 0:
                return None, Counter(fallback=1)
            fitted = [self._analyse(points, *each) for each in zip(masses, loadings, strict=True)]
            loadings = [gaussian.loadings for gaussian in fitted]
            mixture = GaussianMixture(masses.sum(axis=1), tuple(fitted))
        return mixture, Counter(floored=sum(int((g.diagonal <= self.floor).sum()) for g in fitted))

    def _start(self, data: WeightedPoints, rng: np.random.Generator) -> GaussianMixture | None:
        """Diagonal Gaussians on k-means clusters, seeded again while one has a single row."""
        for _ in range(START_ATTEMPTS):
            centres, labels = data.kmeans(self.components, rng)
            sizes = np.bincount(labels[data.weights > 0], minlength=self.components)
            if sizes.min() > 1:
                break
        else:
            return None
        members = (labels == np.arange(self.components)[:, None]) * data.weights
        masses = members.sum(axis=1)
        squares = members @ (data.points - centres[labels]) ** 2
        variances = np.maximum(squares * (sizes / (sizes - 1) / masses)[:, None], DIVISOR_FLOOR)
        none = np.zeros((data.points.shape[1], 1))
        gaussians = (FactorGaussian(m, none, v) for m, v in zip(centres, variances, strict=True))
        return GaussianMixture(masses / masses.sum(), tuple(gaussians))

    def _analyse(self, points: Array, weights: Array, loadings: Array) -> FactorGaussian:
        """EM for one factor analyser on the weighted covariance S, from D = diag(S).

        M = (I + FᵀD⁻¹F)⁻¹, T = M FᵀD⁻¹, E = T S Tᵀ + M; F ← S Tᵀ E⁻¹;
        D ← diag(S + F E Fᵀ - 2 S Tᵀ Fᵀ), which equals diag(S - S Tᵀ Fᵀ).
        """
        rows = np.flatnonzero(weights > 1e-18 * weights.max())  # the rest are lost to rounding
        mean, covariance = moments(points.take(rows, axis=0), weights[rows])
        diagonal = variances = np.diag(covariance)
        for _ in range(self.inner_rounds):
            divided = loadings / np.maximum(diagonal, DIVISOR_FLOOR)[:, None]
            posterior = np.linalg.inv(np.eye(self.rank) + loadings.T @ divided)
            transfer = posterior @ divided.T
            cross = covariance @ transfer.T
            loadings = np.linalg.solve(transfer @ cross + posterior, cross.T).T
            diagonal = np.maximum(self.floor, variances - (cross * loadings).sum(axis=1))
        return FactorGaussian(mean, loadings, diagonal)
