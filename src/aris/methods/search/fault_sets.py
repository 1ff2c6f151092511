"""Sets of faults, listed from the likeliest down, and states that try many of them at once.

A set is a row of faults' numbers, filled up with the number after the last.
"""

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.components import Components

BITS_SET = np.array([byte.bit_count() for byte in range(256)])
LARGEST_SET = 12
IN_VIEW = 1500  # of the likeliest open sets shape a state
IN_ROUND = 6000  # and this many a round
TIE = 0.1  # in log-probability; sets this alike are taken in a random order
ALIKE = 0.5  # in log-probability; such faults can stand for each other
NEARLY = 0.2  # what a set is worth to a state, for each fault that it still lacks
FEW_FAIL = 0.1  # of a round's states; the next then has more faults in each
MANY_FAIL = 0.3  # the next then has fewer


def likeliest_sets(components: Components, most: int) -> tuple[Indices, Array, float]:
    """The ``most`` likeliest from the empty one on, their log-probabilities, and the next's."""
    log_chances, owners = components.log_chances, np.r_[components.owners, -1]
    sets = np.full((1, LARGEST_SET), len(components), np.int32)
    sizes, totals, log_unlisted = np.zeros(1, int), np.zeros(1), -np.inf
    for fault in np.argsort(-log_chances, kind="stable"):
        larger = totals + log_chances[fault]
        log_unlisted = larger[sizes == LARGEST_SET].max(initial=log_unlisted)
        parents = np.flatnonzero((sizes < LARGEST_SET) & (larger > log_unlisted))
        parents = parents[(owners[sets[parents]] != owners[fault]).all(axis=1)]
        grown = sets[parents]
        grown[np.arange(len(parents)), sizes[parents]] = fault
        sets = np.vstack([sets, grown])
        sizes, totals = np.r_[sizes, sizes[parents] + 1], np.r_[totals, larger[parents]]
        if len(totals) > most:
            order = np.argpartition(-totals, most)
            log_unlisted = max(log_unlisted, totals[order[most]])
            sets, sizes, totals = sets[order[:most]], sizes[order[:most]], totals[order[:most]]
    order = np.argsort(-totals, kind="stable")
    return sets[order, : max(1, sizes.max())], totals[order], float(log_unlisted)


def look_alikes(
    cuts: Mask, components: Components, count: int, rng: np.random.Generator
) -> Indices:
    """At most so many sets: each is one of ``cuts``, with its faults swapped for as likely ones."""
    log_chances, none = components.log_chances, len(components)
    order = np.argsort(log_chances, kind="stable")
    first, last = np.searchsorted(log_chances[order], log_chances + np.array([[-ALIKE], [ALIKE]]))
    chosen = cuts[rng.integers(len(cuts), size=count)]
    row, fault = np.nonzero(chosen)
    place = np.arange(len(row)) - np.searchsorted(row, row)
    sets = np.full((count, place.max() + 1), none, np.int32)
    sets[row, place] = order[rng.integers(first[fault], last[fault])]
    inputs = (components.by_input(as_states(sets, components)) > 0).sum(axis=1)
    return sets[inputs == chosen.sum(axis=1)]


def as_states(sets: Indices, components: Components) -> Mask:
    faults = np.zeros((len(sets), len(components) + 1), bool)
    faults[np.arange(len(sets))[:, None], sets] = True
    return faults[:, :-1]


def times_within(sets: Indices, states: Mask) -> Indices:
    """How many of the states hold each set. Eight states are a byte, and are asked at once."""
    times, places = np.zeros(len(sets), int), np.ascontiguousarray(sets.T, np.intp)
    for eight in np.packbits(np.c_[states, np.ones(len(states), bool)], axis=0):
        times += BITS_SET.take(np.bitwise_and.reduce(eight.take(places)))
    return times


def holding_any(sets: Indices, cuts: Mask) -> Mask:
    holding, places = np.zeros(len(sets), bool), np.ascontiguousarray(sets.T)
    for cut in cuts:
        holding |= np.append(cut, False).take(places).sum(axis=0) == cut.sum()
    return holding


def resized(size: int, too_many: int, fails: Mask) -> tuple[int, int]:
    """The faults in each state of the next round, and the number that has proved too many."""
    step = max(1, size // 4)
    if fails.mean() > MANY_FAIL:
        return max(1, size - step), size
    if fails.mean() < FEW_FAIL:
        return max(size, min(size + step, too_many - 1)), too_many
    return size, too_many


def covering_states(
    sets: Indices,
    log_worth: Array,
    cuts: Mask,
    components: Components,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Mask:
    """At most so many states, of so many faults, as ``shape`` says. None holds one of ``cuts``.

    Each starts from the worthiest set that is left, and takes the faults that would hold the most.
    """
    count, size = shape
    order = np.argsort(-log_worth - rng.uniform(0, TIE, len(sets)))[:IN_ROUND]
    places, log_worth = np.ascontiguousarray(sets[order].T, np.intp), log_worth[order]
    states: list[Mask] = []
    while len(log_worth) and len(states) < count:
        worth = np.exp(log_worth[:IN_VIEW] - log_worth[0])
        states.append(_filled(places[:, :IN_VIEW].T, worth, cuts, components, size, rng))
        is_left = ~np.append(states[-1], True).take(places).all(axis=0)
        places, log_worth = places.compress(is_left, axis=1), log_worth[is_left]
    return np.array(states)


def _filled(
    sets: Indices,
    worth: Array,
    cuts: Mask,
    components: Components,
    size: int,
    rng: np.random.Generator,
) -> Mask:
    none, places = len(components), np.ascontiguousarray(sets.T)
    state = np.zeros(none + 1, bool)
    state[sets[0]] = state[none] = True
    faults = state[:none]
    discounts = NEARLY ** np.arange(len(places) + 1)
    for _ in range(size - int(faults.sum())):
        credit = worth * discounts.take((~state).take(places).sum(axis=0))
        score = np.sum([np.bincount(place, credit, none + 1)[:none] for place in places], axis=0)
        missing = cuts & ~faults
        completes_a_cut = missing[missing.sum(axis=1) == 1].any(axis=0)
        barred = completes_a_cut | (components.by_input(faults) > 0)[components.owners]
        if barred.all() or not score.any():
            break
        state[np.argmax(np.where(barred, -1, score + 1e-12 * rng.random(none)))] = True
    return faults
