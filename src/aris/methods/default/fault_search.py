"""When a system of components is searched, and with how many trials."""

import math

import numpy as np

from aris.core import streams
from aris.core.arrays import Array, evenly
from aris.core.components import Components
from aris.core.draws import Draws
from aris.methods.schedule import Schedule
from aris.methods.search import covering, cut_sets, stress
from aris.methods.search.findings import Findings
from aris.methods.search.searcher import Allowance, Searcher, within
from aris.methods.search.survey import rare
from aris.methods.search.trials import Trials, raised

LEAST_COMPONENTS = 3  # and the next share of the inputs; fewer are switches for the survey to find
LEAST_PART = 1 / 3
MOST_THRESHOLDS = 4  # that get a search of their own
SHARE = 0.55  # of the budget, at most; with the cut sets known, few draws are needed
SHARE_IF_FEW = 0.25  # the survey then needs trials too
UNSTRESSED_PART = 0.3  # of the trials, if there are other inputs to stress
TRIALS_SHARE = 0.7  # of a batch's size, for the reductions after it
REDUCE_EVERY = 3  # batches; reductions take several rounds
UNSEEN_CUTS = 0.02  # of those found: the many cut sets that are each too unlikely to look for


def are_many(components: Components, dimension: int) -> bool:
    """Whether a survey's corners would break so many that they all fail."""
    return len(components.inputs) >= max(LEAST_COMPONENTS, LEAST_PART * dimension)


def started(components: Components, dimension: int, thresholds: Array) -> tuple[Findings, ...]:
    """For a few thresholds from the lowest to the highest; none if the survey will do."""
    if not (components.are_unordered or are_many(components, dimension)):
        return ()
    chosen = evenly(thresholds, MOST_THRESHOLDS).tolist()
    return tuple(Findings(components, dimension, threshold) for threshold in chosen)


def next_search(
    findings: tuple[Findings, ...], draws: Draws, plan: Schedule, budget: int
) -> Searcher | None:
    """The searches, given a fresh ``budget``; else now and then, what the draws have turned up."""
    nominal, lowest = draws.head(draws.batch_sizes[0]), findings[0]
    for found in findings:
        found.count_draws(draws.z, draws.robustness)
        if len(rare(nominal, np.array([found.threshold]))) == 0:
            found.log_unseen = found.log_unstressed = -np.inf
    if budget and not all(found.is_complete for found in findings):
        share = SHARE if are_many(lowest.components, lowest.dimension) else SHARE_IF_FEW
        allowance = Allowance(int(share * budget))
        return Searcher(_search_each(findings, draws, allowance), lowest.threshold, allowance)
    if plan.is_over or plan.next_must_count or (plan.done - plan.first) % REDUCE_EVERY:
        return None
    trials = int(TRIALS_SHARE * plan.next_size) // len(findings)
    allowance = Allowance(2 * trials * len(findings))
    return Searcher(_gather_each(findings, draws, trials, allowance), lowest.threshold, allowance)


def _search_each(
    findings: tuple[Findings, ...], draws: Draws, allowance: Allowance
) -> Trials[None]:
    """Each gets an equal part of what the earlier ones left."""
    rng = streams.opened(0, apart_from=draws.z)
    unfinished = [found for found in findings if not found.is_complete]
    for done, found in enumerate(unfinished):
        part = Allowance(allowance.left // (len(unfinished) - done))
        search = within(_search(found, part, rng), part)
        yield from raised(search, found.threshold - findings[0].threshold)


def _search(found: Findings, allowance: Allowance, rng: np.random.Generator) -> Trials[None]:
    if not found.is_covered:
        part = Allowance(int(allowance.left * (1.0 if found.is_stressed else UNSTRESSED_PART)))
        yield from within(covering.cover(found, part, rng), part)
    if not found.is_stressed:
        yield from stress.stress(found, allowance, rng)
        if not found.is_covered:
            yield from covering.cover(found, allowance, rng)


def _gather_each(
    findings: tuple[Findings, ...], draws: Draws, trials: int, allowance: Allowance
) -> Trials[None]:
    rng = streams.opened(0, apart_from=draws.z[draws.latest])
    for found in findings:
        if max(found.log_unseen, found.log_unstressed) == -np.inf:
            continue
        failures = cut_sets.suspects(found, draws.z[draws.robustness <= found.threshold], trials)
        if len(found.others):
            search = stress.reduce_all(found, failures, allowance, rng)
        else:
            bare = found.components.states(found.components.faults(failures), found.dimension)
            search = cut_sets.reduce_all(found, bare)
        yield from raised(search, found.threshold - findings[0].threshold)


def allowance_of(findings: tuple[Findings, ...]) -> float:
    """The probability of the ways to fail that may have been missed."""
    unseen = max(max(found.unseen, covering.likely_missed(found)) for found in findings)
    return unseen + UNSEEN_CUTS * math.exp(findings[0].log_mass)
