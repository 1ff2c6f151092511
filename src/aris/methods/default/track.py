"""One goal's part of the default estimator: from the draws so far to its next proposal."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from aris.core.arrays import Array, Mask
from aris.core.draws import Draws
from aris.core.proposal import Proposal
from aris.core.task import Goal, Known, Task
from aris.core.weights import normalised
from aris.methods.approach import Approach, hastened, relevelled
from aris.methods.default import causes, components, fault_search, probes, rival, teaching
from aris.methods.default.causes import Split
from aris.methods.default.rival import Rival
from aris.methods.default.settings import Switches
from aris.methods.default.surrogate import Surrogate
from aris.methods.schedule import Schedule
from aris.methods.search import survey
from aris.methods.search.findings import Findings
from aris.methods.search.reduction import Cause
from aris.methods.search.searcher import Searcher
from aris.methods.search.survey import Survey
from aris.proposals import guards
from aris.proposals.blend import Blend
from aris.proposals.curved_fit import fit_curved
from aris.proposals.subspace_fit import fit_shrunk, thinned, with_leftover_mean

ALL_COORDINATES_UP_TO = 10  # inputs; among more, a mixture in all of them learns noise
SUPPORT_SHARE = 0.016  # of the budget: the effective draws that keep light modes in the fit
MOST_SUPPORT = 400
SUPPORT_FROM_BATCH = 4  # before it, a supporting level would hold the descent back
LOW_YIELD = 0.2  # of a batch at or below the level; curved components are tried under this
CURVED_SHARE = 0.5  # they are narrow, so the guarded mixture keeps the rest
LATE = 0.3  # of the batches; a descent that is still on its way may then skip to a known cause
LEAST_BESIDE_FAULTS = 0.2  # of a system of components, for its other inputs and its hints
MOST_BESIDE_FAULTS = 0.7
BUDGET_BESIDE_FAULTS = 2  # the survey of such a system gets this many times less
MOST_FOUND = 500  # of the search's latest failures shape the subspace


@dataclass(frozen=True)
class Track:
    """The state of one goal. The surrogate is a learner, which trains in place.

    Attributes:
        key: names its aim in each batch.
        known: earlier runs that this track learns from as well.
        support: a level above the lowest, with more draws below it.
        proposal: for its share of the next batch.
        curved: whether that has curved components.
        split: of its draws, between that proposal and the causes that the ``survey`` found.
        faults: for a system of components, the cut sets that the ``reducer`` found.
        rival: a simpler fit within the proposal, while the surrogate is lost.
        is_unsearched: it needed a survey, and could not afford one.
    """

    key: str
    approach: Approach
    surrogate: Surrogate | None
    known: Known | None = None
    support: float = np.inf
    proposal: Proposal | None = None
    curved: bool = False
    survey: Survey | None = None
    surveyor: Searcher | None = None
    faults: tuple[Findings, ...] = ()
    reducer: Searcher | None = None
    split: Split = field(default_factory=Split)
    rival: Rival | None = None
    is_unsearched: bool = False

    @property
    def goal(self) -> Goal:
        return self.approach.goal

    @property
    def has_causes(self) -> bool:
        """Whether the survey found any, even if they no longer matter."""
        return bool(self.survey and (self.survey.causes or self.survey.higher))

    @property
    def has_findings(self) -> bool:
        """Whether any trial has led to a way of failing."""
        return self.has_causes or any(found.log_mass > -np.inf for found in self.faults)

    @property
    def causes(self) -> list[Cause]:
        if self.survey is None:
            return []
        return causes.mattering([*self.survey.causes, *self.survey.higher], self.approach)

    @property
    def is_rough(self) -> bool:
        """Whether the simpler fit has beaten the surrogate's."""
        return self.rival is not None and self.rival.is_leading

    @property
    def searchers(self) -> list[Searcher]:
        return [each for each in (self.surveyor, self.reducer) if each is not None]

    @property
    def log_mass(self) -> float:
        """The working estimate of log P at the level."""
        return self.approach.curve.log_mass(self.approach.level).item()


def started(switches: Switches, task: Task, goal: Goal, known: Known | None = None) -> Track:
    surrogate = None
    if switches.regression and task.dimension > ALL_COORDINATES_UP_TO:
        total = task.budget + (len(known.z) if known else 0)
        surrogate = Surrogate(task.dimension, total, switches.time_series)
    key = f"{goal.event.label} (from known runs)" if known else goal.event.label
    faults: tuple[Findings, ...] = ()
    if switches.survey and known is None and goal.is_aimed:
        faults = fault_search.started(task.inputs.components, task.dimension, goal.thresholds)
    return Track(key, Approach(goal), surrogate, known, faults=faults)


def searching(track: Track, draws: Draws, plan: Schedule, budget: int) -> Track:
    """With the searches that follow the latest batch. A fresh ``budget`` starts unfinished ones."""
    if track.faults and not (track.reducer and track.reducer.wanted):
        reducer = fault_search.next_search(track.faults, draws, plan, budget)
        track = replace(track, reducer=reducer)
    if track.faults:
        budget = 0 if _has_many_components(track) else budget // BUDGET_BESIDE_FAULTS
    is_done = track.survey is not None and not track.survey.is_open
    if budget == 0 or is_done or track.known or _has_only_components(track):
        return track
    causes_so_far = track.survey.causes if track.survey else []
    nominal = draws.head(draws.batch_sizes[0])
    begun = survey.begun(nominal, track.goal.thresholds, int(survey.SHARE * budget), causes_so_far)
    if begun is None:
        is_needed = track.survey is None and len(survey.rare(nominal, track.goal.thresholds)) > 0
        return replace(track, is_unsearched=is_needed)
    return replace(track, survey=begun[0], surveyor=begun[1], is_unsearched=False)


def laws_of(track: Track, draws: Draws, plan: Schedule) -> list[tuple[float, Proposal]]:
    """Its part of the next batch, by share; the fitted mixture comes first if there is one."""
    laws: list[tuple[float, Proposal]] = []
    if track.proposal is not None:
        found = track.causes
        laws.append((track.split.fitted if found else 1.0, track.proposal))
        if found:
            laws.append((1 - track.split.fitted, causes.proposal_of(found, track.split)))
    if not track.faults:
        return laws
    rest = _share_beside_faults(track.faults[0], track.approach) if laws else 0.0
    laws = [(rest * share, law) for share, law in laws]
    below = -np.inf
    for each in track.faults:
        law = components.proposal_of(each, below, track.approach, draws, plan)
        below = each.threshold
        laws.append(((1 - rest) / len(track.faults), law))
    return laws


def _share_beside_faults(found: Findings, approach: Approach) -> float:
    """It grows with the part of the probability that the cut sets do not account for."""
    log_drawn = approach.curve.log_mass(approach.goal.thresholds[0]).item()
    explained = math.exp(min(0.0, found.log_mass - log_drawn)) if found.log_mass > -np.inf else 0.0
    return MOST_BESIDE_FAULTS - (MOST_BESIDE_FAULTS - LEAST_BESIDE_FAULTS) * explained


def _has_only_components(track: Track) -> bool:
    return any(len(found.others) == 0 for found in track.faults)


def _has_many_components(track: Track) -> bool:
    return any(fault_search.are_many(found.components, found.dimension) for found in track.faults)


def lowered(
    track: Track, draws: Draws, own: Mask | None, plan: Schedule, pooled: Array | None
) -> Track:
    """Take in the latest batch, whose ``pooled`` log-weights may be known, and lower the level."""
    top = max(track.approach.level, track.goal.thresholds[-1], track.support)
    least_ess = 0
    if track.surrogate and not track.is_rough:
        least_ess = track.surrogate.draws_needed(len(track.causes))
    curve = track.approach.curve.extended(draws, top, pooled)
    nearer = relevelled(track.approach, curve, draws, own, least_ess)
    is_late = plan.done >= LATE * len(plan.sizes) and nearer.level > track.goal.thresholds[0]
    if (
        is_late
        and track.causes
        and own is not None
        and causes.is_heading_for(track.causes, nearer, draws, own)
    ):
        nearer = relevelled(track.approach, curve, draws, None, least_ess)
    return replace(track, approach=hastened(nearer, draws) if track.is_rough else nearer)


def refitted(
    track: Track, switches: Switches, draws: Draws, plan: Schedule, rng: np.random.Generator
) -> Track:
    """With the proposal for the next batch."""
    if _has_only_components(track) and len(np.unique(draws.robustness)) <= 2:
        return replace(track, proposal=None)  # pass or fail leads a fit nowhere
    track = replace(track, support=_support(track, draws, plan))
    log_weight = track.approach.curve.tilted(_served_levels(track, plan), len(draws))
    low_yield = np.mean(log_weight[draws.latest] > -np.inf) < LOW_YIELD
    fresh = draws.latest.start + np.flatnonzero(log_weight[draws.latest] > -np.inf)
    seen = draws.z[fresh], log_weight[fresh]
    if track.causes and track.proposal and track.approach.level <= track.goal.thresholds[0]:
        track = replace(
            track, split=causes.resplit(track.split, track.proposal, track.causes, *seen)
        )
    if track.known:
        draws, log_weight = teaching.with_known(draws, log_weight, track.known, track.goal)
    rows = np.flatnonzero(log_weight > -np.inf)
    kept, weights = thinned(normalised(log_weight[rows]), rng)
    z = draws.z.take(rows[kept], axis=0)
    found = draws.z[rows[draws.defensive[rows]][-MOST_FOUND:]]

    if track.surrogate:
        top = max(track.approach.level, track.goal.thresholds[-1])
        track.surrogate.update(
            draws, top, rng, searching=track.approach.is_searching, beaten=track.is_rough
        )
    basis, normals = _directions(track.surrogate, z, weights, found)
    fitted = fit_shrunk(z, weights, basis, normals, rng)

    shares = probes.shares(track.approach, track.surrogate, track.log_mass, plan)
    proposal: Proposal = fitted
    if switches.guards:
        proposal = guards.guarded(fitted, track.log_mass, shares.explorer)
    curved = None
    if switches.curved and (low_yield or track.curved):
        curved = fit_curved(z, weights, fitted, rng)
    if curved:
        proposal = Blend(np.array([1 - CURVED_SHARE, CURVED_SHARE]), (proposal, curved))
    if track.surrogate and switches.probes:
        proposal = probes.probing(proposal, track.surrogate, found, shares, rng)
    simpler = None
    if track.surrogate and track.surrogate.is_lost and not track.known:
        simpler = rival.refitted(
            rival.next_share(track.rival, *seen), fitted, track.approach, draws
        )
    if simpler:
        proposal = simpler.beside(proposal, track.log_mass)
    return replace(track, proposal=proposal, curved=curved is not None, rival=simpler)


def _support(track: Track, draws: Draws, plan: Schedule) -> float:
    wanted = min(SUPPORT_SHARE * sum(plan.sizes), MOST_SUPPORT) if track.surrogate else 1
    return min(track.support, track.approach.curve.lowest_with(wanted, draws))


def _served_levels(track: Track, plan: Schedule) -> Array:
    """The thresholds, none below the level. While few draws lie there, the support joins them.

    Among many inputs, a mode that none of those few belongs to would otherwise be lost.
    """
    levels = np.maximum(track.goal.thresholds, track.approach.level)
    on_plateau = track.approach.curve.log_mass(track.support).item() >= math.log(probes.PLATEAU)
    if track.support > levels[-1] and plan.done >= SUPPORT_FROM_BATCH and not on_plateau:
        return np.r_[levels, track.support]
    return levels


def _directions(
    surrogate: Surrogate | None, z: Array, weights: Array, found: Array
) -> tuple[Array, Array | None]:
    """The basis to fit in, and the robustness's unit gradients along it if they are known."""
    dimension = z.shape[1]
    if surrogate is None:
        basis = np.eye(dimension, dimension if dimension <= ALL_COORDINATES_UP_TO else 1)
        return with_leftover_mean(basis, z, weights), None
    normals = surrogate.normals(z)
    basis = surrogate.subspace(normals, weights, found)
    return with_leftover_mean(basis, z, weights), normals @ basis
