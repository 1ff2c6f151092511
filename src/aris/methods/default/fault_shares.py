"""How the draws of a system of components are divided among its strata and its cut sets."""

import numpy as np
from scipy.special import gammaln, log_ndtr

from aris.core.arrays import Array
from aris.core.components import Components, containing
from aris.core.draws import Draws
from aris.core.weights import normalised
from aris.methods.search.findings import Findings
from aris.proposals.faults import Faults

USEFUL_RATE = 0.25  # of failure; in higher strata most failures have large, unlikely cut sets
PRIOR_SAFE = 2  # draws, in each stratum's rate
EVEN_SHARE = 0.2  # of the search goes to all strata alike
PROMISING = 1.5  # in log-probability, above that of failure
PROMISING_WIDTH = 2.5
NOMINAL_SHARE = 0.02  # bounds every weight
MOST_LOG_RATIO = 150.0  # keeps its square within the doubles
SHARE_STEPS = 30


def search_shares(found: Findings, draws: Draws, most: int) -> Array:
    """A state of k faults tries about k³ small cut sets at once, while few fail in new ways."""
    faults = found.components.faults(draws.z)
    count = faults.sum(axis=1)
    fails = draws.robustness <= found.threshold
    fails[fails] = ~containing(faults[fails], found.near_cut_table).any(axis=1)
    failed = np.bincount(count[fails], minlength=most + 1)[: most + 1]
    rate = failed / (np.bincount(count, minlength=most + 1)[: most + 1] + PRIOR_SAFE)
    highest = max(1, int(np.argmax(np.r_[rate[:-1] > USEFUL_RATE, True])))
    k = np.arange(most + 1)
    useful = np.where(k <= highest, k**3.0, 0.0)
    return (1 - EVEN_SHARE) * useful / useful.sum() + EVEN_SHARE * (k > 0) / most


def promising(components: Components, strata: int, shifts: Array, log_mass: float) -> Array:
    """``(shifts, strata)`` shares, for those that hold a few times the probability found.

    A far likelier stratum fails too seldom for draws to tell, and a far rarer one cannot matter.
    """
    k, mean = np.arange(strata), np.exp(components.log_chances).sum()
    log_held = log_ndtr(-shifts)[:, None] + k * np.log(mean) - mean - gammaln(k + 1)
    return normalised(-0.5 * ((log_held - log_mass - PROMISING) / PROMISING_WIDTH) ** 2)


def best_shares(law: Faults, z: Array, weights: Array) -> tuple[float, Array]:
    """Those of the cut sets and the strata that lower Σ w h²/r, the second moment of the estimate.

    Here r = q/p, and h weighs the thresholds as in `aris.methods.working_curve`.
    """
    if len(z) == 0:
        return 0.0, law.strata
    k, *log_ratios = law.log_ratios(z)
    in_strata, in_cuts = (np.exp(np.minimum(each, MOST_LOG_RATIO)) for each in log_ratios)
    forced, strata = 0.5, np.full_like(law.strata, 0.5 / law.strata.size)
    for _ in range(SHARE_STEPS):
        ratio = forced * in_cuts + (strata[:, k] * in_strata).sum(axis=0) + NOMINAL_SHARE
        pull = weights / ratio**2
        strata *= np.sqrt([np.bincount(k, pull * each, strata.shape[1]) for each in in_strata])
        forced *= float(np.sqrt(pull @ in_cuts))
        total = forced + strata.sum()
        if not total > 0:
            return 0.0, law.strata
        forced, strata = forced / total, strata / total
    return float(forced), strata
