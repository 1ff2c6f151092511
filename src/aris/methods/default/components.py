"""The default estimator's proposal for systems of components that work or fail.

As steps in normal space such inputs give a fit nothing to hold, so their faults are drawn directly.
The first batches draw states with many faults, whose unexplained failures are reduced to cut
sets. Only the later ones count, with shares that lower the variance.
"""

from dataclasses import replace

import numpy as np

from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.weights import normalised
from aris.methods.approach import Approach
from aris.methods.default.conditionals import shifts_of, with_conditionals
from aris.methods.default.fault_shares import NOMINAL_SHARE, best_shares, promising, search_shares
from aris.methods.schedule import Schedule
from aris.methods.search.findings import Findings
from aris.proposals.faults import Faults

MORE_FAULTS = 14  # than the mean, in the highest stratum
MORE_FAULTS_SHARE = 0.3  # of the components, if that is more, up to the next number
MOST_STRATA = 64
TEMPERING = 0.3  # a power on the odds, so that rare faults are tried with the common ones
SEARCH_SHARE = 0.85  # of a batch looks for cut sets, until the batches count
SETTLED_SHARE = 0.25
LEARNED_SEARCHING = 0.4  # of the search goes to states like the failures so far
LEARNED_SETTLED = 0.8  # then only draws in the failures' own strata can mend the estimate
ALIKE_DIGITS = 1  # of the log-chances of faults that count as equally likely
LEAST_ODDS = 0.05  # of a fault that no failure has had, beside the mean


def proposal_of(
    found: Findings, below: float, approach: Approach, draws: Draws, plan: Schedule
) -> Faults:
    """For the robustness from the next lower findings' threshold, ``below``, up to this one's."""
    z, weights = _weighted_failures(found, approach, draws, below)
    log_mass = max(found.log_mass, approach.curve.log_mass(found.threshold).item())
    law = _searching_law(found, draws)
    if len(z):
        share = LEARNED_SETTLED if plan.next_must_count else LEARNED_SEARCHING
        law = _with_likely_strata(law, z, weights, log_mass, share)
    if found.conditionals:
        law = with_conditionals(law, found, log_mass)
    forced, strata = best_shares(law, z, weights)
    search = SETTLED_SHARE if plan.next_must_count else SEARCH_SHARE
    rest = 1 - NOMINAL_SHARE
    return replace(
        law,
        nominal=NOMINAL_SHARE,
        forced=rest * (1 - search) * forced,
        strata=rest * (search * law.strata + (1 - search) * strata),
    )


def _searching_law(found: Findings, draws: Draws) -> Faults:
    """With shares only for the strata, as a search would have them."""
    components = found.components
    more = np.clip(MORE_FAULTS_SHARE * len(components.inputs), MORE_FAULTS, MOST_STRATA)
    most = min(len(components.inputs), int(np.exp(components.log_chances).sum() + more))
    log_odds = np.outer([1.0, TEMPERING], components.log_odds)
    strata = np.tile(search_shares(found, draws, most) / 2, (2, 1))
    return Faults(found.dimension, components, log_odds, found.cut_table, 0.0, 0.0, strata)


def _with_likely_strata(
    law: Faults, z: Array, weights: Array, log_mass: float, share: float
) -> Faults:
    """Give this share to where the cut sets that are still unknown can matter most.

    That is half to the `promising` strata, and half to a family like the failures ``z``. There a
    fault's odds are its own part in them, plus that of an average fault that is as likely.
    """
    components, strata = law.components, law.strata.shape[1]
    faults = components.faults(z)
    own = weights @ faults
    _, kind = np.unique(components.log_chances.round(ALIKE_DIGITS), return_inverse=True)
    alike = (np.bincount(kind, own) / np.bincount(kind))[kind]
    odds = own + alike + LEAST_ODDS * (own.mean() or 1.0)
    sizes = np.sqrt(np.bincount(np.minimum(faults.sum(axis=1), strata - 1), weights, strata))
    likely = promising(components, strata, np.zeros(len(law.strata)), log_mass)
    usual = (1 - share) * law.strata + share / 2 * likely
    return replace(
        law,
        log_odds=np.vstack([law.log_odds, np.log(odds)]),
        strata=np.vstack([usual, share / 2 * sizes / sizes.sum()]),
    )


def _weighted_failures(
    found: Findings, approach: Approach, draws: Draws, below: float
) -> tuple[Array, Array]:
    """The draws in its band of robustness, with w h²; and its cut sets, seldom drawn bare."""
    curve, thresholds, components = approach.curve, approach.goal.thresholds, found.components
    start, stop = np.searchsorted(curve.robustness, [below, found.threshold], side="right")
    rows = slice(0 if below == -np.inf else start, stop)
    log_sets = np.r_[found.cut_table @ components.log_chances, found.log_conditional_masses]
    log_mass = curve.log_mass(thresholds[np.searchsorted(thresholds, curve.robustness[rows])])
    log_band = np.logaddexp(curve.log_mass(found.threshold), found.log_mass)
    log_mass[log_mass == curve.log_mass(found.threshold)] = log_band.item()
    log_weight = np.r_[curve.log_weight[rows] - 2 * log_mass, log_sets - 2 * log_band]
    conditional = components.states(
        found.table([c.faults for c in found.conditionals]), found.dimension
    )
    z = [
        draws.z[curve.rows[rows]],
        components.states(found.cut_table, found.dimension),
        conditional + shifts_of(found),
    ]
    return np.vstack(z), normalised(log_weight)
