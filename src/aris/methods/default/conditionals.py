"""The parts of a proposal for cut sets that hold only under stress of the other inputs."""

import math
from dataclasses import replace

import numpy as np

from aris.core.arrays import Array
from aris.core.weights import log_sum
from aris.methods.default.fault_shares import promising
from aris.methods.search.findings import Conditional, Findings
from aris.proposals.faults import Faults

STRESSED_SHARE = 0.5  # of the search tries other sets under the stress that some are known to need
MOST_STRESSES = 3
SHIFTS = np.array([1.0, 2.2, 3.4, 4.6])
SHIFTED_BOOST = 2.0  # half of the draws around a plane fail
UNSHIFTED_SHARE = 0.2  # of the forced draws, in case a stress was found only roughly


def with_conditionals(law: Faults, found: Findings, log_mass: float) -> Faults:
    """Each is forced with its stress and without. A common stress gets families of strata."""
    faults = found.table([each.faults for each in found.conditionals])
    log_chances = faults @ found.components.log_chances
    log_shifted = found.log_conditional_masses + math.log(SHIFTED_BOOST)
    # Without its stress, a set far likelier than failure would seldom fail.
    log_unshifted = -np.abs(log_chances - found.log_mass)
    log_total = max(0.0, float(log_sum(log_unshifted)))
    log_unshifted += found.log_mass + math.log(UNSHIFTED_SHARE) - log_total
    plain = np.zeros(len(law.cuts))
    kinds, stressed = _common_stresses(found, law.strata.shape[1], log_mass)

    def still(count: int) -> Array:
        return np.zeros((count, law.dimension))

    return replace(
        law,
        log_odds=np.vstack([law.log_odds, *[found.components.log_odds] * len(kinds)]),
        strata=np.vstack([(1 - stressed.sum()) * law.strata, stressed]),
        cuts=np.vstack([law.cuts, faults, faults]),
        log_boosts=np.r_[plain, log_shifted - log_chances, log_unshifted - log_chances],
        shifts=np.vstack(
            [
                still(len(law.strata)),
                kinds,
                still(len(law.cuts)),
                shifts_of(found),
                still(len(faults)),
            ]
        ),
    )


def _common_stresses(found: Findings, strata: int, log_mass: float) -> tuple[Array, Array]:
    """Shifts along each stress that several sets need, and the share of each stratum under them."""
    common: list[Conditional] = []
    for i in np.argsort(-found.log_conditional_masses, kind="stable"):
        each = found.conditionals[i]
        is_shared = sum(each.shares_stress_with(other) for other in found.conditionals) > 1
        if is_shared and not any(each.shares_stress_with(other) for other in common):
            common.append(each)
    normals = np.reshape([each.cause.normal for each in common], (-1, len(found.others)))
    shifts = np.zeros((len(normals[:MOST_STRESSES]) * len(SHIFTS), found.dimension))
    shifts[:, found.others] = np.kron(normals[:MOST_STRESSES], SHIFTS[:, None])
    shares = promising(found.components, strata, SHIFTS, log_mass)
    shares = np.tile(shares, (len(shifts) // len(SHIFTS), 1))
    return shifts, STRESSED_SHARE * shares / (shares.sum() or 1.0)


def shifts_of(found: Findings) -> Array:
    """For each conditional cut set, the nearest z at which it fails, less its faults."""
    shifts = np.zeros((len(found.conditionals), found.dimension))
    for shift, each in zip(shifts, found.conditionals, strict=True):
        shift[found.others] = each.cause.distance * each.cause.normal
    return shifts
