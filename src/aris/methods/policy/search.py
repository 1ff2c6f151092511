"""The parts of a policy's proposal that ignore the state, so it cannot be confidently wrong.

- The *nominal* law bounds every weight.
- The *wide* law finds failures that a few large disturbances cause.
- The *drifting* law finds those that need a push kept up over many steps.
- *Followers* sample around the failures of this search that the policy explains worst.
"""

from dataclasses import replace

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.draws import Draws
from aris.methods.policy.proposal import Steered

SEARCHING_SHARES = (0.03, 0.05, 0.25, 0.3)  # in the order above
SETTLED_SHARES = (0.02, 0.01, 0.02, 0.1)
WIDE = 1.6
DRIFT_LASTS, PUSH_LASTS = 1 / 3, 0.15  # as parts of a rollout
FOLLOWERS = 12
MOST_CANDIDATES = 1000
LIKELIHOOD_POWER = 0.2  # so that followers move toward the likely part of a mode


def _smooth_covariance(steps: int, lasts: float) -> Array:
    lags = np.subtract.outer(np.arange(steps), np.arange(steps)) / (lasts * steps)
    return np.exp(-0.5 * lags**2)


def guard_roots(steps: int) -> Array:
    """The Cholesky factors over time of the nominal, wide and drifting laws."""
    white = np.eye(steps)
    drifting = white + _smooth_covariance(steps, DRIFT_LASTS)
    return np.linalg.cholesky([white, WIDE**2 * white, drifting])


def guarded(
    policy: Steered, draws: Draws, failing: Indices, searching: bool, rng: np.random.Generator
) -> Steered:
    """Add all four. An exact policy has the same q/p at every failure, so a low one marks a gap.

    A follower is centred on the slow part of its failure, K (K + I)⁻¹ z.
    """
    found = failing[draws.defensive[failing]]
    rows = np.sort(found if len(found) else failing)[-MOST_CANDIDATES:]
    ratios = policy.step_log_ratios(draws.z[rows])
    missed = LIKELIHOOD_POWER * draws.log_weight[rows] - ratios[..., 0].sum(axis=1)
    parents = rows[np.argsort(-missed - rng.gumbel(size=len(rows)))[:FOLLOWERS]]
    steps = ratios.shape[1]
    slow = _smooth_covariance(steps, PUSH_LASTS)
    smoother = np.linalg.solve(slow + np.eye(steps), slow)
    *fixed, following = shares = SEARCHING_SHARES if searching else SETTLED_SHARES
    each = np.full(len(parents), following / len(parents))
    return replace(
        policy,
        roots=guard_roots(steps),
        shifts=smoother @ draws.z[parents].reshape(len(parents), steps, -1),
        shares=np.r_[(1 - sum(shares)) * policy.shares, fixed, each],
    )
