"""A weighted fit of `Curved` components, kept only if they describe the draws much better."""

import numpy as np

from aris.core.arrays import Array
from aris.core.proposal import Proposal
from aris.proposals.blend import Blend
from aris.proposals.curved import Curved, quadratic_terms
from aris.proposals.points import WeightedPoints, moments
from aris.proposals.subspace import SubspaceMixture

MOST_DIRECTIONS = 12
DRAWS_PER_TERM = 2
LEAST_GAIN = 0.3  # in mean log-density
WIDENING = 1.2
KMEANS_ROUNDS = 8


def fit_curved(
    z: Array, weights: Array, rival: SubspaceMixture, rng: np.random.Generator
) -> Proposal | None:
    """The best of 1, 2 and 4 curved components in the subspace of ``rival``, if it beats that."""
    k, weights = rival.basis.shape[1], weights / weights.sum()
    if not 1 < k <= MOST_DIRECTIONS:
        return None
    best, to_beat = None, weights @ rival.logpdf(z) + LEAST_GAIN
    data = WeightedPoints(z @ rival.basis, weights)
    for count in (1, 2, 4):
        labels = data.kmeans(count, rng, rounds=KMEANS_ROUNDS)[1]
        if np.bincount(labels, minlength=count).min() < DRAWS_PER_TERM * k * (k + 1) / 2:
            break
        groups = labels == np.arange(count)[:, None]
        parts = tuple(_component(data.points[rows], weights[rows], rival) for rows in groups)
        candidate = Blend(groups @ weights, parts)
        if (score := weights @ candidate.logpdf(z)) > to_beat:
            best, to_beat = candidate, score + LEAST_GAIN
    return best


def _component(u: Array, weights: Array, rival: SubspaceMixture) -> Curved:
    """The axis is the direction of the mean; σ comes from leave-one-out residuals."""
    k = u.shape[1]
    axes = np.linalg.qr(np.column_stack([weights @ u, np.eye(k)]))[0]
    height, across = u @ axes[:, 0], u @ axes[:, 1:]
    terms = quadratic_terms(across)
    inverse = np.linalg.pinv(terms)
    coefficients, leverage = inverse @ height, np.einsum("ij,ji->i", terms, inverse)
    residuals = (height - terms @ coefficients) / np.maximum(1 - leverage, 1e-3)
    mean, covariance = moments(np.column_stack([residuals, across]), weights)
    prior = k / (weights.sum() ** 2 / (weights @ weights) + k)
    covariance[1:, 1:] += prior * (np.eye(k - 1) - covariance[1:, 1:])
    covariance[0, 1:] = covariance[1:, 0] = 0
    covariance[0, 0] = max(covariance[0, 0], np.var(residuals), 1e-10)
    root = np.linalg.cholesky(WIDENING * covariance)
    outside = np.array([rival.shares @ rival.outside])
    flat = SubspaceMixture(
        rival.basis @ axes, np.ones(1), mean[None], root[None], outside, np.zeros(1, bool)
    )
    return Curved(flat, coefficients)
