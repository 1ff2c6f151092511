"""Looking for cut sets from the likeliest down, by trying many faults at once.

More faults seldom mend a system. So a safe state rules out every set of faults within it, and a
failing one is reduced to a cut set. What is left bounds the cut set that may have been missed.
"""

import math

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.components import containing
from aris.methods.search import cut_sets, fault_sets
from aris.methods.search.fault_sets import holding_any, times_within
from aris.methods.search.findings import ENOUGH, Findings
from aris.methods.search.searcher import Allowance
from aris.methods.search.trials import Trials

SETS_PER_TRIAL = 40  # are listed, up to the next number
MOST_SETS = 50_000
LEAST_STATES = 12  # in a round
ROUNDS = 25  # of the allowance, if that gives more states
FIRST_PART = 0.25  # of the inputs are faulty in the first round's states
ALONE = 0.25  # of the cut sets' probability: a likelier set is also tried by itself
ALONE_IF_SPARE = 0.02  # the same, if no other search needs the trials
REDUCED_SHARE = 0.34  # of a round's states, at most
LOOK_ALIKES = 10_000  # of the cut sets, are listed each time that the list runs out
LEAST_OPEN = 0.01  # of them; fewer are not worth a round
JUDGED_BY = 1000  # look-alikes, for the part of them that is still open
UNEVEN = 2.0  # the open sets may hold this many times their part of the cut sets
COUNTING = 1 / 3  # of the draws, at least, enter the estimate
ALL_FAIL = 4  # sets that fail as they stand, in one round: the strata serve such a system


def round_size(allowance: Allowance) -> int:
    """Half of a round's trials are its states, and half their reductions."""
    return max(LEAST_STATES, allowance.left // ROUNDS // 2)


def cover(found: Findings, allowance: Allowance, rng: np.random.Generator) -> Trials[None]:
    components, count = found.components, round_size(allowance)
    listed = min(MOST_SETS, SETS_PER_TRIAL * (allowance.left + 1))
    every_set, every_log_chance, log_unlisted = fault_sets.likeliest_sets(components, listed)
    every_set, every_log_chance = every_set[1:], every_log_chance[1:]  # less the empty set
    size, too_many = max(2, int(FIRST_PART * len(components.inputs))), len(components.inputs) + 1
    is_open = ~holding_any(every_set, found.cut_table)
    sets, log_chances = every_set[is_open], every_log_chance[is_open]
    while len(sets) and log_chances[0] > found.log_mass + np.log(ENOUGH):
        known = found.cut_table
        states = fault_sets.covering_states(
            sets, log_chances, known, components, (count, size), rng
        )
        z = components.states(states, found.dimension)
        fails = (yield z) <= 0
        found.safe += list(states[~fails])
        is_open = times_within(sets, states[~fails]) == 0
        sets, log_chances = sets[is_open], log_chances[is_open]
        found.leave_open(log_chances, log_unlisted)

        yield from cut_sets.reduce_all(found, z[fails][: int(REDUCED_SHARE * count)])
        fresh = found.cut_table[len(known) :]
        is_open = ~holding_any(sets, fresh)
        sets, log_chances = sets[is_open], log_chances[is_open]
        found.leave_open(log_chances, log_unlisted)
        if np.sum(fresh.sum(axis=1) > size) >= ALL_FAIL:
            break
        size, too_many = fault_sets.resized(size, too_many, fails)
        if len(sets) == 0:
            sets, log_chances = _beyond_the_list(found, log_unlisted, rng)
    yield from _try_alone(found, every_set, every_log_chance, allowance)


def _beyond_the_list(
    found: Findings, log_unlisted: float, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """Open sets like those cut sets that the list could as well have left out, likeliest first."""
    log_chances, cuts = found.components.log_chances, found.cut_table
    cuts = cuts[cuts @ log_chances <= log_unlisted + fault_sets.ALIKE]
    sets = np.zeros((0, 1), int)
    if len(cuts):
        sets = fault_sets.look_alikes(cuts, found.components, LOOK_ALIKES, rng)
        is_open = _are_open(found, sets)
        sets = sets[is_open & (is_open.sum() > LEAST_OPEN * len(sets))]
    totals = np.append(log_chances, 0)[sets].sum(axis=1)
    order = np.argsort(-totals, kind="stable")
    return sets[order], totals[order]


def _are_open(found: Findings, sets: Indices) -> Mask:
    return (times_within(sets, found.table(found.safe)) == 0) & ~holding_any(sets, found.cut_table)


def likely_missed(found: Findings) -> float:
    """The probability of the cut sets that an unfinished search has left, judging by those found.

    It counts as far as the draws can have missed them too; what they meet is in their own interval.
    """
    if found.is_covered:
        return 0.0
    cuts, mean, missed = found.cut_table, np.exp(found.components.log_chances).sum(), 0.0
    sizes = cuts.sum(axis=1)
    for size in np.unique(sizes).tolist():
        left = _left_beside(found, cuts[sizes == size])
        stratum = math.exp(size * math.log(mean) - math.lgamma(size + 1))
        met = max(found.drawn[size] * left / stratum, found.unexplained[size])
        missed += UNEVEN * left * math.exp(-COUNTING * met)
    return missed


def _left_beside(found: Findings, cuts: Mask) -> float:
    """If a part s of some cut sets' look-alikes is settled, the rest holds (1 - s)/s as much."""
    rng, log_chances, left = np.random.default_rng(0), cuts @ found.components.log_chances, 0.0
    kinds = log_chances.round()
    for is_alike in kinds == np.unique(kinds)[:, None]:
        sets = fault_sets.look_alikes(cuts[is_alike], found.components, JUDGED_BY, rng)
        is_open = _are_open(found, sets)
        left += np.exp(log_chances[is_alike]).sum() * is_open.sum() / (np.sum(~is_open) + 1)
    return float(left)


def _try_alone(
    found: Findings, sets: Indices, log_chances: Array, allowance: Allowance
) -> Trials[None]:
    """In case more faults do mend the system, try the likeliest sets as they stand.

    If they do, a safe state has ruled out nothing, and the sets that were not tried are open again.
    """
    least = ALONE_IF_SPARE if found.is_stressed else ALONE
    is_new = ~holding_any(sets, found.cut_table)
    sets, log_chances = sets[is_new], log_chances[is_new]
    count = min(allowance.left, int(np.sum(log_chances > found.log_mass + np.log(least))))
    if count == 0:
        return
    faults = fault_sets.as_states(sets[:count], found.components)
    fails = (yield found.components.states(faults, found.dimension)) <= 0
    for cut in faults[fails]:
        if not containing(cut[None], found.cut_table).any():
            found.add_cut(cut)
    if containing(found.table(found.safe), faults[fails]).any():
        found.safe = list(faults[~fails])
        found.log_unseen = log_chances[count:].max(initial=found.log_unseen)
