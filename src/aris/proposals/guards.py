"""Components added to a fitted mixture so that it cannot be confidently wrong.

- A *twin* of each component is at least as wide as the nominal law, which bounds the weights.
- The *explorer* is centred at 0 and wide in the subspace. It finds modes the descent misses.
"""

import numpy as np

from aris.proposals.subspace import SubspaceMixture

TWIN_SHARE = 0.15
TWIN_WIDENING = 1.25  # in volume, at most
LEAST_REACH = 12.0  # β², so that the explorer looks past a level that is still common
EXPLORE_SEARCHING = 0.25  # the explorer's share until the lowest threshold is being counted
EXPLORE_SETTLED = 0.05


def explorer_spread(log_mass: float, directions: int) -> float:
    """√(1 + β²/k), which puts draws as far out as a region of probability exp(``log_mass``) lies.

    There β² ≈ -2 ``log_mass``.
    """
    return float(np.sqrt(1 + max(LEAST_REACH, -2 * log_mass) / directions))


def guarded(fitted: SubspaceMixture, log_mass: float, explore: float) -> SubspaceMixture:
    """Add the twins, and the explorer with the share ``explore``."""
    k = fitted.basis.shape[1]
    lengths = np.linalg.norm(fitted.roots, axis=1, keepdims=True)  # the columns are orthogonal
    twins = fitted.roots / np.minimum(lengths, 1) * TWIN_WIDENING ** min(0.5, 1 / k)
    explorer = explorer_spread(log_mass, k) * np.eye(k)
    shares = (1 - explore) * fitted.shares
    return SubspaceMixture(
        basis=fitted.basis,
        shares=np.concatenate([(1 - TWIN_SHARE) * shares, TWIN_SHARE * shares, [explore]]),
        means=np.vstack([fitted.means, fitted.means, np.zeros(k)]),
        roots=np.concatenate([fitted.roots, twins, [explorer]]),
        outside=np.concatenate([fitted.outside, fitted.outside, [1.0]]),
        guards=np.concatenate([fitted.guards, fitted.guards, [True]]),
        sharpness=np.append(fitted.sharpness * np.ones(len(shares)), np.ones(len(shares) + 1)),
    )
