"""Looking for sets of faults that fail only when the other inputs are unfavourable too.

States are tried at two opposite corners of those inputs, where each is ±r. If a set within the
state fails beyond a plane at the distance β, one of the two fails with the chance 2 Φ(-β/r). So
each set has a least β that it may still hide, and the sets that may hide most are tried next.
"""

from collections import defaultdict

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri_exp

from aris.core.arrays import Array, Mask
from aris.core.components import containing
from aris.methods.search import covering, cut_sets, fault_sets
from aris.methods.search.findings import ENOUGH_STRESSED, Conditional, Findings
from aris.methods.search.reduction import FARTHEST, FINE, SLACK, Cause, clear_of, reduced
from aris.methods.search.searcher import Allowance
from aris.methods.search.trials import (
    FEW_SECTIONS,
    Bracket,
    Means,
    Trials,
    placed,
    sectioned,
    together,
)

MOST_SETS = 6000
DISTANCES = np.arange(0, 7.1, 0.25)  # the values of β that are told apart
MISSED = 0.05  # a mode counts as ruled out once it would have been missed this seldom
LEAST_MISS = 0.2  # for a pair of corners, however near the plane, since a mode may curve
BEYOND = 0.3  # r - β, for the least mode that matters
ALIKE = 2.5  # in log-probability; such sets are tried together
NEAR_MISS = 10  # how much sooner a set is tried, for each cut set that it is part of
LEAST_REACH = 2.0
REDUCING_PER_CORNER = 1.5  # trials that the failures among them may take
MOST_REACH = 7.0
UNKNOWN = 1e-6  # the probability that the corners assume, until a failure is found
FIRST_PART = 0.15  # of the inputs are faulty in the first states at each reach
LARGEST_PART = 0.22  # more faults may mend a system, as by cutting off a grid's overloaded part
LEAST_LARGEST = 4
NEGLIGIBLE = 0.01  # of the probability found; the stress of a rarer set is not worth finding
REDUCTION_SHARE = 0.2  # of the allowance, for one
SHARED_BY = 3  # sets of one size that fail under the same stress: the strata serve all such


def stress(found: Findings, allowance: Allowance, rng: np.random.Generator) -> Trials[None]:
    components, pairs = found.components, covering.round_size(allowance)
    sets, log_chances, log_unlisted = fault_sets.likeliest_sets(components, MOST_SETS)
    log_miss = np.zeros((len(sets), len(DISTANCES)))
    first = max(1, int(FIRST_PART * len(components.inputs))), len(components.inputs) + 1
    largest = max(LEAST_LARGEST, int(LARGEST_PART * len(components.inputs)))
    sizes: dict[int, tuple[int, int]] = defaultdict(lambda: first)
    while True:
        log_hidden = log_chances + log_ndtr(-_least_hidden(log_miss))
        log_hidden[fault_sets.holding_any(sets, found.near_cut_table)] = -np.inf
        found.log_unstressed = log_hidden.max(initial=log_unlisted + np.log(0.5))
        if found.is_stressed or log_hidden.max() == -np.inf:
            return
        log_chance = log_chances[np.argmax(log_hidden)]
        reach = _reach(log_chance, found)
        alike = (np.abs(log_chances - log_chance) <= ALIKE) & (log_hidden > -np.inf)
        shape = pairs, min(sizes[round(reach)][0], largest)
        log_worth = log_hidden + np.log1p(
            NEAR_MISS * fault_sets.times_within(sets, found.cut_table)
        )
        states = fault_sets.covering_states(
            sets[alike], log_worth[alike], found.near_cut_table, components, shape, rng
        )
        states = np.resize(states, (pairs, len(components)))
        z = _at_corners(found, states, reach, rng)
        fails = (yield z) <= 0
        times = fault_sets.times_within(sets, states[~fails.reshape(2, -1).any(axis=0)])
        log_miss += np.outer(
            times, np.log(np.maximum(1 - 2 * ndtr(-DISTANCES / reach), LEAST_MISS))
        )
        suspects = cut_sets.suspects(found, z[fails], int(REDUCING_PER_CORNER * len(z)))
        yield from reduce_all(found, suspects, allowance, rng)
        sizes[round(reach)] = fault_sets.resized(*sizes[round(reach)], fails)


def _least_hidden(log_miss: Array) -> Array:
    """For each set, the least β that was not ruled out."""
    return np.append(DISTANCES, np.inf)[(log_miss < np.log(MISSED)).sum(axis=1)]


def _reach(log_chance: float, found: Findings) -> float:
    """A little past the β at which such a set would stop mattering."""
    log_mass = found.log_mass if found.log_mass > -np.inf else np.log(UNKNOWN)
    log_rate = np.minimum(log_mass + np.log(ENOUGH_STRESSED) - log_chance, np.log(0.5))
    return float(np.clip(BEYOND - ndtri_exp(log_rate), LEAST_REACH, MOST_REACH))


def _at_corners(found: Findings, states: Mask, reach: float, rng: np.random.Generator) -> Array:
    """Each state at a corner, and then each at the opposite one, moved back from known causes."""
    half = rng.choice([-reach, reach], (len(states), len(found.others)))
    corners, states = np.vstack([half, -half]), np.vstack([states, states])
    known = found.table([each.faults for each in found.conditionals])
    for held, each in zip(containing(states, known).T, found.conditionals, strict=True):
        if sum(_are_siblings(each, other) for other in found.conditionals) >= SHARED_BY:
            held = states.sum(axis=1) >= each.faults.sum()
        corners[held] = clear_of([each.cause], corners[held])
    z = found.components.states(states, found.dimension)
    z[:, found.others] = corners
    return z


def _are_siblings(one: Conditional, other: Conditional) -> bool:
    return one.shares_stress_with(other) and one.faults.sum() == other.faults.sum()


def reduce_all(
    found: Findings, failures: Array, allowance: Allowance, rng: np.random.Generator
) -> Trials[None]:
    """Repair what each failure does not need. Then find the stress that the rest needs, if any."""
    if len(failures) == 0:
        return
    components = found.components
    cuts = np.array((yield from together([cut_sets.minimal_cut(z, components) for z in failures])))
    bare = components.states(cuts, found.dimension)
    fails_bare = (yield bare) <= 0
    yield from cut_sets.reduce_all(found, bare[fails_bare])
    log_chances = cuts @ components.log_chances
    for i in np.argsort(-log_chances, kind="stable"):
        z = bare[i].copy()
        z[found.others] = failures[i, found.others]
        if fails_bare[i] or found.explains(z[None])[0]:
            continue
        log_worth = log_chances[i] + np.log(_multiplicity(found, cuts[i]))
        if log_worth < found.log_mass + np.log(NEGLIGIBLE):
            continue
        means = Means(int(REDUCTION_SHARE * allowance.left), FEW_SECTIONS, rng)
        cause = yield from placed(_cause(found, z[found.others], means), bare[i], found.others)
        if cause.distance <= FARTHEST:
            found.conditionals.append(Conditional(cuts[i], cause))


def _multiplicity(found: Findings, cut: Mask) -> float:
    """The first set of its size stands for as many as there are inputs."""
    is_first = all(each.faults.sum() != cut.sum() for each in found.conditionals)
    return len(found.components.inputs) if is_first else 1.0


def _cause(found: Findings, point: Array, means: Means) -> Trials[Cause]:
    """A known direction is tried first, which takes a few trials among any number of inputs."""
    normals = [each.cause.normal for each in found.conditionals]
    normal = max(normals, key=lambda each: each @ point, default=None)
    if normal is not None and len(point) > 1:
        along = float(normal @ point)
        if along > 0 and (yield along * normal[None])[0] <= 0:
            distance = (yield from sectioned(normal, Bracket(0.0, along), 2 * FINE, means)).safe
            if (yield (point - (along - distance + SLACK) * normal)[None])[0] > 0:
                return Cause(normal, distance)
    return (yield from reduced(point, 0.0, np.inf, means))
