"""The causes that the survey found, as a part of each batch."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from aris.core.arrays import Array, Mask
from aris.core.draws import Draws
from aris.core.proposal import Proposal, nominal_logpdf
from aris.core.weights import effective_size, log_sum, normalised
from aris.estimation.intervals import TINY
from aris.methods.approach import Approach
from aris.methods.search.reduction import Cause
from aris.proposals.half_spaces import MOST_EXPONENT, HalfSpaces

FLATTENING = 0.7  # a power on the causes' probabilities, which curvature can make wrong
NEGLIGIBLE = 1e-4  # of a probability
LEAST_SHARE = 0.02  # of each kind of cause, so that a mode that the fit drops is still drawn
CUT_MARGIN = 0.08  # before a cause's plane, since a boundary is seldom quite flat
SHIFTED_PER_CUT = 0.25  # at least, for the failures that lie before even that
LEAST_FITTED = 0.3  # the fitted mixture holds the guards, and all that is not flat
LEAST_GAIN = 0.35  # in mean log-density; the fitted mixture's even spread is worth that much
EM_STEPS = 8
INERTIA = 15  # effective draws that the last shares are worth
HEADING_SLACK = 0.6  # in z
HEADING_SHARE = 0.85


@dataclass(frozen=True)
class Split:
    """How a track's draws are divided between its fitted mixture and the two laws of its causes."""

    fitted: float = 0.8
    cut: float = 0.1
    shifted: float = 0.1


def _log_masses(causes: list[Cause]) -> tuple[Array, Array]:
    """Each one's log-probability, and that of all those at its threshold."""
    log_mass = log_ndtr([-cause.distance for cause in causes])
    rises = np.array([cause.rise for cause in causes])
    return log_mass, log_sum(np.where(rises <= rises[:, None], log_mass, -np.inf), axis=1)


def mattering(causes: list[Cause], approach: Approach) -> list[Cause]:
    """Without those that are negligible beside the others, or beside the failures drawn so far."""
    if not causes:
        return causes
    log_mass, log_total = _log_masses(causes)
    thresholds = approach.goal.thresholds[0] + np.array([cause.rise for cause in causes])
    matters = log_mass > np.maximum(log_total, approach.curve.log_mass(thresholds)) + np.log(
        NEGLIGIBLE
    )
    return list(compress(causes, matters))


def proposal_of(causes: list[Cause], split: Split) -> HalfSpaces:
    log_mass, log_total = _log_masses(causes)
    shares = np.outer([split.cut, split.shifted], normalised(FLATTENING * (log_mass - log_total)))
    normals = np.array([cause.normal for cause in causes])
    distances = np.array([cause.distance for cause in causes])
    return HalfSpaces(normals, distances, distances - CUT_MARGIN, shares / shares.sum())


def resplit(
    split: Split, fitted: Proposal, causes: list[Cause], z: Array, log_weight: Array
) -> Split:
    """The shares that best describe these weighted draws, which ``fitted`` must not have seen."""
    if len(z) == 0:
        return split
    planes = proposal_of(causes, Split(0.0, 0.5, 0.5))
    log_fitted = fitted.logpdf(z) - nominal_logpdf(z)
    cut, shifted = planes.ratios(z)
    ratios = np.array([np.exp(np.minimum(log_fitted, MOST_EXPONENT)), 2 * cut, 2 * shifted])
    weights = normalised(log_weight)
    before = shares = np.array([split.fitted, split.cut, split.shifted])
    for _ in range(EM_STEPS):
        shares = shares * (ratios @ (weights / (shares @ ratios)))
    gain = weights @ (np.log(shares @ ratios) - np.log(np.maximum(ratios[0], TINY)))
    if gain < LEAST_GAIN:
        shares = np.array([1.0, 0.0, 0.0])
    shares = np.average([before, shares], axis=0, weights=[INERTIA, effective_size(log_weight)])
    shares = np.maximum(shares, [LEAST_FITTED, LEAST_SHARE, LEAST_SHARE])
    shares[2] = max(shares[2], SHIFTED_PER_CUT * shares[1])
    return Split(*(shares / shares.sum()).tolist())


def is_heading_for(causes: list[Cause], approach: Approach, draws: Draws, own: Mask) -> bool:
    """Whether the descent's lowest draws lie toward known causes, so it would find no other."""
    curve = approach.curve.among(own)
    below = curve.robustness <= approach.level
    if not below.any():
        return False
    log_mass = min(approach.curve.log_mass(approach.level).item(), np.log(0.5))
    distance = -ndtri_exp(log_mass - np.log(len(causes)))
    along = draws.z[curve.rows[below]] @ np.transpose([cause.normal for cause in causes])
    toward = along.max(axis=1) > distance - HEADING_SLACK
    return bool(normalised(curve.log_weight[below]) @ toward >= HEADING_SHARE)
