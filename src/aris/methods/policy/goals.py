"""What the policy's outputs aim at: each rung of a ladder, and each route to the lowest rung.

A route is a cluster of failing rollouts that pass through similar states. A single policy would
give a light failure mode few draws, and so never learn it. With outputs and a share of the batch
for each route, such a mode is practised.
"""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.draws import Draws
from aris.core.weights import normalised
from aris.methods.ladder import Ladder
from aris.proposals.points import WeightedPoints

ROUTES = 4
SNAPSHOTS = 6
MOST_PATHS = 300  # of the searching draws, and as many of the aimed ones
TEMPERING = 0.1  # a power on the weights: an unlikely route counts, and an absurd one does not
RESTARTS = 3
BETTER = 0.85  # new routes must lower the cost by this factor, as the policy has to relearn them
ROUTED = 0.9  # of the lowest rung's share
PRACTICE = 0.7  # of that goes to the routes with few failures so far, and the rest by probability
FEW_FAILURES = 30
LEAST_MASS = 0.1  # of the lowest rung's probability is assumed for each route in training


@dataclass(frozen=True)
class Goals:
    """The rungs and then the routes.

    Attributes:
        levels: each goal's threshold.
        log_mass: about its log-probability.
        shares: how the aimed draws are divided among the goals.
        met: ``(n, goals)``, for every draw so far.
        centres: the middle of each route.
    """

    levels: Array
    log_mass: Array
    shares: Array
    met: Mask
    centres: Array

    def sources_in(self, old: Goals) -> Indices:
        """For each goal, the one of ``old`` that is most like it."""
        rungs = len(self.levels) - ROUTES
        by_mass = _distances(self.log_mass[:rungs, None], old.log_mass[:rungs, None])
        by_path = _distances(self.centres, old.centres)
        return np.r_[by_mass.argmin(axis=1), rungs + by_path.argmin(axis=1)]


def goals(
    draws: Draws, features: Array, rungs: Ladder, old: Goals | None, rng: np.random.Generator
) -> Goals:
    """The goals for the next batch."""
    failing = rungs.failing
    by_kind = (failing[draws.defensive[failing] == kind] for kind in (False, True))
    some = np.concatenate([np.sort(rows)[-MOST_PATHS:] for rows in by_kind])
    centres = _routes(_paths(features, some), draws.log_weight[some], old, rng)
    route = _distances(_paths(features, failing), centres).argmin(axis=1)
    on_route = np.zeros((len(draws), ROUTES), bool)
    on_route[failing, route] = True
    mass = np.bincount(route, normalised(rungs.log_weight[: len(failing)]), ROUTES)
    need = 1 / (on_route.sum(axis=0) + FEW_FAILURES)
    routed = ROUTED * rungs.shares[0]
    shares = np.r_[rungs.shares, routed * (PRACTICE * need / need.sum() + (1 - PRACTICE) * mass)]
    shares[0] -= routed
    return Goals(
        levels=np.r_[rungs.levels, np.full(ROUTES, rungs.levels[0])],
        log_mass=np.r_[rungs.log_mass, rungs.log_mass[0] + np.log(np.maximum(mass, LEAST_MASS))],
        shares=shares,
        met=np.column_stack([draws.robustness[:, None] <= rungs.levels, on_route]),
        centres=centres,
    )


def _paths(features: Array, rows: Indices) -> Array:
    """A few evenly spaced states of each of these rollouts, the last included, in one row."""
    times = np.linspace(features.shape[1] - 1, 0, SNAPSHOTS, endpoint=False).round().astype(int)
    return features[rows[:, None], times].reshape(len(rows), -1).astype(float)


def _distances(points: Array, centres: Array) -> Array:
    """Squared, as ``(points, centres)``."""
    return np.column_stack([((points - centre) ** 2).sum(axis=1) for centre in centres])


def _routes(paths: Array, log_weight: Array, old: Goals | None, rng: np.random.Generator) -> Array:
    """The centres of k-means clusters. The old ones stay unless others fit clearly better."""
    weights = normalised(TEMPERING * log_weight)

    def cost(centres: Array) -> float:
        return float(weights @ _distances(paths, centres).min(axis=1))

    weighted = WeightedPoints(paths, weights)
    best = min((weighted.kmeans(ROUTES, rng, rounds=10)[0] for _ in range(RESTARTS)), key=cost)
    return best if old is None or cost(best) < BETTER * cost(old.centres) else old.centres
