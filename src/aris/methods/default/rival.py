"""A simple fit that competes with the network's mixture while the network predicts badly.

A chaotic or noisy robustness teaches the network noise, and a mixture along its gradients is then
worse than none. Each batch judges the two fits on draws that neither has seen.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.proposal import Proposal
from aris.core.weights import effective_size, normalised
from aris.methods.approach import Approach
from aris.proposals import guards
from aris.proposals.blend import Blend
from aris.proposals.sparse_fit import fit_sparse
from aris.proposals.stepped import Stepped

FIRST_SHARE = 0.4
LEAST_SHARE = 0.05
LEADING_SHARE = 0.8  # it takes two wins in a row to pass this
MOST_SHARE = 0.93  # the rest holds the scouts, and lets the network catch up
MOST_STEP = 1.5  # in log-odds, after one batch
MOST_SAY = 3.0  # in log-density, so that no one draw decides
EXPLORE = 0.02  # the explorer's share of it
LEAST_ESS = 30  # behind its shape, which a higher level lends where the lowest has too few
SHAPE_SHARE = 0.03  # of the draws so far, if that is more
MOST_ESS = 200


@dataclass(frozen=True)
class Rival:
    """The ``sparse`` fit, the ``mixture`` that it is up against, and its share of their draws."""

    sparse: Stepped
    mixture: Proposal
    share: float

    @property
    def is_leading(self) -> bool:
        return self.share >= LEADING_SHARE

    def beside(self, proposal: Proposal, log_mass: float) -> Blend:
        """With its guards, and the rest of the track's ``proposal``."""
        guarded = replace(self.sparse, rest=guards.guarded(self.sparse.rest, log_mass, EXPLORE))
        return Blend(np.array([1 - self.share, self.share]), (proposal, guarded))


def next_share(rival: Rival | None, z: Array, log_weight: Array) -> float:
    """By the likelihood ratio of these weighted draws, which neither fit may have seen."""
    if rival is None:
        return FIRST_SHARE
    if len(z) == 0:
        return rival.share
    lead = np.clip(rival.sparse.logpdf(z) - rival.mixture.logpdf(z), -MOST_SAY, MOST_SAY)
    evidence = effective_size(log_weight) * (normalised(log_weight) @ lead)
    share = expit(logit(rival.share) + np.clip(evidence, -MOST_STEP, MOST_STEP))
    return float(np.clip(share, LEAST_SHARE, MOST_SHARE))


def refitted(share: float, mixture: Proposal, approach: Approach, draws: Draws) -> Rival | None:
    """None where the draws show no simple departure from the nominal law."""
    curve, thresholds = approach.curve, approach.goal.thresholds
    ess = np.clip(SHAPE_SHARE * len(draws), LEAST_ESS, MOST_ESS)
    higher = max(approach.level, curve.lowest_with(ess, draws))
    broad = curve.tilted(np.maximum(thresholds, higher), len(draws))
    deep = curve.tilted(np.maximum(thresholds, approach.level), len(draws))
    rows = np.flatnonzero(broad > -np.inf)
    sparse = fit_sparse(draws.z[rows], normalised(broad[rows]), normalised(deep[rows]))
    return None if sparse is None else Rival(sparse, mixture, share)
