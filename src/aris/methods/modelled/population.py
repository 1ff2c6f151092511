"""Weighted points that cover every region in which the model thinks failure plausible.

They cost no evaluation. Once the regions are found, the library's own mixture is fitted to them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from aris.core.arrays import Array
from aris.core.proposal import Proposal, nominal_logpdf
from aris.core.weights import log_sum, normalised
from aris.methods.modelled import regions
from aris.methods.modelled.kernel import squared_distances
from aris.methods.modelled.model import Model, Prediction
from aris.methods.working_curve import flattened
from aris.proposals import guards
from aris.proposals.blend import Blend, Probes
from aris.proposals.subspace_fit import fit_shrunk, thinned, with_leftover_mean

FIRST_DRAWS = 1000
DRAWS = 2000
LEAST_FIT_ESS = 40
ROWS = 1024
FIT_POINTS = 2000
CHAINS_SHARES = (0.12, 0.3, 0.55, 0.8)  # of the draws may stay around the chains
BULK_SHARE = 0.06  # lie between the origin and failure, for the rest of the curve
MOST_REMEMBERED = 40  # nearest points, from which the next round walks again
GRADIENTS = 24  # that give a subspace among more inputs
LEAST_DIRECTION = 0.08  # of the gradients' second moment
LIGHT_POWER = 0.25  # a limit's importance is its share of the system's probability to this power
LIMIT_IMPORTANCE = 0.4  # times that
RAREST = 1e-60


@dataclass(frozen=True)
class Population:
    """Draws of ``proposal``, with weights that sum to about 1 and each target's prediction.

    Attributes:
        nearest: to the origin, in each mode of the model.
    """

    model: Model
    proposal: Blend
    z: Array
    weights: Array
    predictions: list[Prediction]
    nearest: Array

    @property
    def around(self) -> Probes:
        """The part of the proposal that the chains gave."""
        return cast(Probes, self.proposal.parts[1])

    @cached_property
    def masses(self) -> list[Array]:
        """For each target, the probability at each rung. Doubtful points count by their chance."""
        masses = []
        for target, each in zip(self.model.layout.targets, self.predictions, strict=True):
            doubt = each.doubt(target.rungs, 1.0)
            chance = np.where(each.mean <= target.rungs[:, None], 1 - doubt, doubt)
            masses.append(np.maximum(chance @ self.weights, RAREST))
        return masses

    @cached_property
    def importances(self) -> list[Array]:
        """For each target and rung, what an error of probability there counts for."""
        own, *limits = self.masses
        shares = [np.minimum(1, each / own[0]) ** LIGHT_POWER for each in limits]
        return [1 / own, *(LIMIT_IMPORTANCE * s / m for s, m in zip(shares, limits, strict=True))]

    def _over_rungs(self, squares: list[Array]) -> Array:
        """√(Σ importance² × square), which is what the best proposal adds to the nominal law."""
        return np.sqrt(sum(i**2 @ s for i, s in zip(self.importances, squares, strict=True)))

    @cached_property
    def plausible(self) -> Array:
        """The weights, aimed at all the failures that the model thinks plausible."""
        pairs = zip(self.model.layout.targets, self.predictions, strict=True)
        return self.weights * self._over_rungs([p.low <= t.rungs[:, None] for t, p in pairs])

    @cached_property
    def failing(self) -> Array:
        """The weights, aimed at the failures that it expects."""
        pairs = zip(self.model.layout.targets, self.predictions, strict=True)
        return self.weights * self._over_rungs([p.mean <= t.rungs[:, None] for t, p in pairs])

    def doubts(self, widening: float) -> list[Array]:
        pairs = zip(self.model.layout.targets, self.predictions, strict=True)
        return [each.doubt(target.rungs, widening) for target, each in pairs]

    def doubtful(self, widening: float) -> Array:
        """The weights, aimed at the points that may lie on the wrong side of a threshold."""
        return self.weights * self._over_rungs(self.doubts(widening))


def drawn(model: Model, proposal: Blend, size: int, rng: np.random.Generator) -> Population:
    z, _ = proposal.draw(size, rng)
    return Population(model, proposal, z, weights_of(z, proposal), model.predictions(z), z[:0])


def weights_of(z: Array, proposal: Proposal) -> Array:
    """p(z) / (n q(z)), a few rows at a time so that a mixture of many parts stays in the cache."""
    log_q = [proposal.logpdf(z[start : start + ROWS]) for start in range(0, len(z), ROWS)]
    return np.exp(nominal_logpdf(z) - np.concatenate(log_q)) / len(z)


def populated(
    model: Model, last: Population | None, rng: np.random.Generator, effort: int = 1
) -> Population:
    """For a new model. The ``last`` population gives half of the chains their starts."""
    inside = walked = np.zeros((0, model.layout.task.dimension))
    if last is not None and last.plausible.any():
        odds = np.sqrt(last.plausible)
        inside = last.z[rng.choice(len(odds), regions.CHAINS, p=odds / odds.sum())]
        walked = last.nearest[:MOST_REMEMBERED]
    around, nearest = regions.centres(model, inside, walked, effort, rng)
    rough = Blend(np.array([0.5, 0.5]), (around, around if last is None else last.proposal))
    first = drawn(model, rough, effort * FIRST_DRAWS, rng)
    proposal = refitted(first, first.plausible, around, rng)
    return replace(drawn(model, proposal, effort * DRAWS, rng), nearest=nearest)


def refitted(
    population: Population, aimed: Array, around: Probes, rng: np.random.Generator
) -> Blend:
    """A mixture for these ``aimed`` weights. Its parts are the fit, the chains', and the bulk."""
    rows, dimension = np.flatnonzero(aimed > 0), population.z.shape[1]
    if len(rows) == 0:
        return Blend(np.array([0.5, 0.5]), (around, around))
    log_weight = flattened(np.log(aimed[rows]), min(LEAST_FIT_ESS, len(rows) / 3))
    kept, weights = thinned(normalised(log_weight), rng, FIT_POINTS)
    z = population.z[rows[kept]]
    fitted = fit_shrunk(z, weights, _basis(population.model, z, weights, rng), None, rng)
    guarded = guards.guarded(fitted, np.log(population.masses[0][0]), guards.EXPLORE_SETTLED)
    around = _moved(around, z, weights)
    means = np.vstack([np.zeros(dimension), 0.5 * fitted.means @ fitted.basis.T])
    bulk = Probes(np.r_[0.5, 0.5 * fitted.shares], means, np.ones(len(means)))
    share = _best_share(guarded, around, z, weights)
    return Blend(np.array([1 - share - BULK_SHARE, share, BULK_SHARE]), (guarded, around, bulk))


def _moved(around: Probes, z: Array, weights: Array) -> Probes:
    """Each centre toward the points that are nearest to it, with a share to match.

    Their mean is noisy in every coordinate, so the centre counts as one draw for each.
    """
    nearest = squared_distances(z, around.means).argmin(axis=1)
    effective = weights * (weights.sum() / (weights @ weights))
    members = (nearest == np.arange(len(around.means))[:, None]) * effective
    counts, inertia = members.sum(axis=1), z.shape[1]
    means = (members @ z + inertia * around.means) / (counts + inertia)[:, None]
    return Probes((around.shares + counts / counts.sum()) / 2, means, around.variances)


def _best_share(fitted: Proposal, around: Proposal, z: Array, weights: Array) -> float:
    """That of ``around`` with which the weights p/q have the least second moment."""
    ratios = np.array([part.logpdf(z) - nominal_logpdf(z) for part in (fitted, around)])
    shares = np.array(CHAINS_SHARES)[:, None]
    mixed = np.logaddexp(np.log1p(-shares) + ratios[0], np.log(shares) + ratios[1])
    return CHAINS_SHARES[np.argmin(log_sum(np.log(weights) - mixed, axis=1))]


def _basis(model: Model, z: Array, weights: Array, rng: np.random.Generator) -> Array:
    """Among many inputs, the directions in which the model changes."""
    dimension = z.shape[1]
    if dimension <= regions.ALL_COORDINATES_UP_TO:
        return np.eye(dimension)
    at = z[rng.choice(len(z), GRADIENTS, p=weights / weights.sum())]
    pieces = [piece for surface in model.surfaces for piece in surface.pieces]
    slopes = np.vstack([piece.normals(model.layout.points(at).z) for piece in pieces])[
        :, :dimension
    ]
    _, singular, axes = np.linalg.svd(slopes, full_matrices=False)
    count = max(1, np.sum(singular**2 > LEAST_DIRECTION * GRADIENTS))
    return with_leftover_mean(axes[:count].T, z, weights)
