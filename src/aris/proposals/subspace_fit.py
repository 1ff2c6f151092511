"""A weighted fit of `SubspaceMixture` that departs from N(0, I) only as far as the data show."""

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.weights import log_sum
from aris.proposals.points import Parameters, WeightedPoints
from aris.proposals.subspace import SubspaceMixture, split

MOST_POINTS = 3000
DRAWS_PER_COMPONENT = 8
EM_STEPS = 8
RADIAL_MARGIN = 1.5
LEAST_GAIN = 0.05  # in mean log-density, of a mixture over one Gaussian
SIGNIFICANT = 4.0  # standard errors
LEFTOVER_DEVIATIONS = 3  # of a χ² law, by which a leftover mean must exceed noise
LEAST_DRAWS = 8  # effective, to judge the variance outside the subspace
FEW_DRAWS_POWER = 0.5  # on the shares, to keep light modes that few draws may have underrated
MANY_DRAWS_POWER = 0.9
MANY_DRAWS = 200  # effective; the power is then halfway
USUAL_COMPONENTS = 8  # at most, or the next number for each direction if that is more
COMPONENTS_PER_DIRECTION = 1.5
KMEANS_ROUNDS = 8
NORMAL_WEIGHT = 3  # of a gradient against a position, in clustering
WIDE_FROM = 13  # directions; EM then learns noise, and takes only the next number of steps
WIDE_EM_STEPS = 2
NORMAL_RIDGE = 0.05  # of the gradients' second moment is spread over all directions
LEAST_SQUARED_MEAN = 4  # of a component, as the prior has it
COVARIANCE_STRICTNESS = 10  # times the noise of the mean


def thinned(
    weights: Array, rng: np.random.Generator, size: int = MOST_POINTS
) -> tuple[Indices, Array]:
    """About ``size`` rows with new weights: heavy rows stay, light ones are resampled."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    cut = weights.sum() / size
    for _ in range(3):
        light = weights < cut
        cut = max(weights[light].sum() / max(1, size - (~light).sum()), 1e-6 * cut)
    picks = np.floor(np.cumsum(np.minimum(1, weights / cut)) + rng.random())
    rows = np.flatnonzero(np.diff(picks, prepend=0))
    return rows, np.maximum(weights[rows], cut)


def with_leftover_mean(basis: Array, z: Array, weights: Array) -> Array:
    """Add the direction of what the subspace misses of the weighted mean, if it exceeds noise."""
    free, weights = basis.shape[0] - basis.shape[1], weights / weights.sum()
    leftover = weights @ z
    leftover -= basis @ (basis.T @ leftover)
    noise = (weights @ weights) * (free + LEFTOVER_DEVIATIONS * np.sqrt(2 * free))
    if free and leftover @ leftover > noise:
        return np.column_stack([basis, leftover / np.linalg.norm(leftover)])
    return basis


def fit_shrunk(
    z: Array, weights: Array, basis: Array, normals: Array | None, rng: np.random.Generator
) -> SubspaceMixture:
    """Fit a mixture with as many components as the effective number of draws supports.

    ``normals``, if known, are the unit gradients of the robustness at ``z``, along the first
    columns of ``basis``. Any further column is taken to matter everywhere.
    """
    d, k = basis.shape
    u, beyond = split(z, basis)
    weights = weights * (weights.sum() / (weights @ weights))  # they now sum to the ESS
    members = _memberships(u, weights, normals, rng)
    mass = members.sum(axis=1)
    members /= mass[:, None]
    sizes = 1 / np.einsum("cn,cn->c", members, members)
    means = members @ u
    covariances = (u.T * members[:, None]) @ u - means[:, :, None] * means[:, None]
    active = np.full(len(mass), float(k))
    if normals is not None:
        outer = np.tile(np.eye(k) / 2, (len(mass), 1, 1))
        known = slice(normals.shape[1])
        outer[:, known, known] = (normals.T * members[:, None]) @ normals
        means, covariances, active = _along_normals(means, covariances, outer, sizes)
    values, vectors = np.linalg.eigh(covariances)
    prior = ((active + 1) / (sizes + active + 1))[:, None]
    values = np.maximum((1 - prior) * values + prior, 1e-6)
    order = np.argsort(-np.abs(np.log(values)), axis=1)[:, None]  # most unlike N(0, I) first
    roots = np.take_along_axis(vectors * np.sqrt(values)[:, None], order, axis=2)
    outside = sharpness = np.ones(len(mass))
    if d > k:
        variances = members @ beyond / (d - k)
        common = if_significant(mass @ variances / mass.sum(), 1.0, weights.sum(), d - k)
        outside = if_significant(variances, common, sizes, d - k)
        # Wider than was seen, since the true tail is longer, and wider still for few draws.
        usual = 2 * (d - k) * outside**2
        seen = np.einsum("cn,cn->c", members, (beyond - (d - k) * outside[:, None]) ** 2)
        sharpness = np.maximum(1, usual / (RADIAL_MARGIN * seen + usual * LEAST_DRAWS / sizes))
    power = np.average((FEW_DRAWS_POWER, MANY_DRAWS_POWER), weights=(MANY_DRAWS, weights.sum()))
    shares = mass**power
    guards = np.zeros(len(mass), bool)
    return SubspaceMixture(basis, shares / shares.sum(), means, roots, outside, guards, sharpness)


def _memberships(
    u: Array, weights: Array, normals: Array | None, rng: np.random.Generator
) -> Array:
    """``(C, n)`` weights times responsibilities, after k-means and a few steps of EM."""
    k, data = u.shape[1], WeightedPoints(u, weights)
    needed = DRAWS_PER_COMPONENT + (k if normals is None else 0)
    most = max(USUAL_COMPONENTS, COMPONENTS_PER_DIRECTION * k)
    count = int(np.clip(weights.sum() / needed, 1, most))
    # Normals tell failure modes apart more cleanly than positions do.
    guide = data
    if normals is not None:
        guide = WeightedPoints(np.column_stack([u, NORMAL_WEIGHT * normals]), weights)
    centres, labels = guide.kmeans(count, rng, rounds=KMEANS_ROUNDS)
    mass = np.bincount(labels, weights, count) + 1e-9
    start = Parameters(mass / mass.sum(), centres[:, :k], np.tile(np.eye(k), (count, 1, 1)))
    steps = EM_STEPS if k < WIDE_FROM else WIDE_EM_STEPS
    fitted, likelihood = data.em(start, 0.0, steps, prior=k + 1.0)
    fitted = fitted if np.isfinite(likelihood) else start
    # One component is better than several that fit no better: its Sobol points lie closer.
    single = Parameters(np.ones(1), start.means[:1], start.covariances[:1])
    if likelihood - data.em(single, 0.0, 1, prior=k + 1.0)[1] < LEAST_GAIN * weights.sum():
        return weights[None]
    inverse = np.linalg.inv(np.linalg.cholesky(fitted.covariances))
    white = inverse @ u.T - inverse @ fitted.means[:, :, None]
    heights = np.log(fitted.shares) + np.log(np.einsum("cii->ci", inverse)).sum(axis=1)
    terms = heights[:, None] - 0.5 * np.einsum("cin,cin->cn", white, white)
    members = np.exp(terms - log_sum(terms, axis=0)) * weights
    return members[members.sum(axis=1) > 1e-6 * weights.sum()]


def _along_normals(
    means: Array, covariances: Array, outer: Array, sizes: Array
) -> tuple[Array, Array, Array]:
    """Keep of each component's moments what lies along the directions in which ρ changes there.

    Conditioning on failure moves the law only along those. With G = E[g gᵀ] the prior of the
    mean is N(0, ‖μ‖² G) and its noise I/n, so the posterior mean is a Wiener filter. The
    covariance, which is harder to estimate, gets a stricter one, and its trace counts the
    directions that stay active.
    """
    identity = np.eye(means.shape[1])
    values, vectors = np.linalg.eigh(outer + NORMAL_RIDGE * identity / len(identity))
    signal = values * (np.maximum((means**2).sum(axis=1), LEAST_SQUARED_MEAN) * sizes)[:, None]
    loose, strict = (
        (vectors * (signal / (signal + c))[:, None]) @ vectors.mT
        for c in (1, COVARIANCE_STRICTNESS)
    )
    return (
        np.einsum("cij,cj->ci", loose, means),
        identity + strict @ (covariances - identity) @ strict,
        np.maximum(np.einsum("cii->c", strict), 1),
    )


def if_significant(variance: Array, usual: Array | float, size: Array, free: int) -> Array:
    """``variance`` where it differs clearly from ``usual``, and ``usual`` elsewhere."""
    differs = np.abs(variance / usual - 1) > SIGNIFICANT * np.sqrt(2 / (free * size))
    return np.where(differs & (size >= LEAST_DRAWS), variance, usual)
