"""The published samplers. Each draws parents first, from tables Q shaped as the network's own:

w = Π_observed P(e | parents) · Π_unobserved P(x | parents) / Q(x | parents).
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from aris.bayesnet.logtables import divided, log
from aris.bayesnet.program import Program, Step, pack
from aris.bayesnet.propagation import log_likelihoods
from aris.bayesnet.query import Query
from aris.bayesnet.tally import Estimate, Tally, rescaled
from aris.core import checks
from aris.core.arrays import Array

type Tables = dict[int, Array]
INTERVAL = 2500
INTERVALS = 40  # in a budget, at least
CUTOFFS = {4: 0.006, 8: 0.001, math.inf: 0.0005}  # Yuan and Druzdzel's, up to so many states


@dataclass(frozen=True)
class Logic:
    """Logic sampling (Henrion 1988): draw every node, and keep the samples that match."""

    name: ClassVar[str] = "logic"

    def run(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        steps = _prior_steps(query)
        for node in query.evidence:
            steps[node] = replace(steps[node], log_gain=log(_certain(query, node)))
        return _estimate(query, pack(steps), _own_tables(query), samples, rng)


@dataclass(frozen=True)
class LikelihoodWeighting:
    """Fix the observed nodes and draw the rest from their own tables (Fung and Chang 1989)."""

    name: ClassVar[str] = "lw"

    def run(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        program = _program(query, _clamped_steps(query), {})
        return _estimate(query, program, _own_tables(query), samples, rng)


@dataclass(frozen=True, kw_only=True)
class SelfImportance:
    """Self-importance sampling (Shachter and Peot 1989). Every sample enters the estimate.

    Revision k sets Q = (P + k·F) / (1 + k), with F the weighted frequencies of all samples so far.
    """

    name: ClassVar[str] = "sis"
    interval: int | None = None
    """Samples between revisions: by default 2,500, or a fortieth of a smaller budget."""

    def run(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        interval, steps = _interval(self.interval, samples), _clamped_steps(query)
        tally, tables = Tally(query, samples, query.ancestors), _own_tables(query)
        for k, done in enumerate(range(0, samples, interval)):
            if k:
                unreached = {node: np.full(table.shape, np.nan) for node, table in tables.items()}
                for node, seen in tally.conditionals(unreached).items():
                    revised = (query.tables[node] + k * seen) / (1 + k)
                    tables[node] = np.where(np.isnan(seen), tables[node], revised)
            program = _program(query, steps, tables)
            tally.add(program, min(interval, samples - done), rng)
        return tally.estimate(tables, program)


@dataclass(frozen=True, kw_only=True)
class AisBn:
    """AIS-BN (Cheng and Druzdzel 2000): learn Q in stages, then estimate from fresh samples.

    Stage k moves Q by η(k)·(F - Q), with F its own weighted frequencies and η = a·(b/a)^(k/stages).
    """

    name: ClassVar[str] = "ais-bn"
    stages: int = 10
    interval: int | None = None
    """Samples in a stage: by default 2,500, or a fortieth of a smaller budget."""
    first_rate: float = 0.4
    last_rate: float = 0.14
    uniform_parents: bool = True
    """Start the parents of unlikely evidence from uniform tables."""
    raise_small: bool = True
    """Start with no probability under ``threshold``, zeros aside."""
    threshold: float = 0.04

    def __post_init__(self) -> None:
        checks.whole_number("stages", self.stages, least=0)
        for name in ("first_rate", "last_rate", "threshold"):
            checks.between(name, getattr(self, name), 0, 1)

    def run(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        interval, steps = _interval(self.interval, samples), _clamped_steps(query)
        learning = interval * int(self.stages + self.uniform_parents)
        if samples < learning + 2:
            raise ValueError(
                f"AIS-BN spends {learning:,} samples on learning, which leaves too few of "
                f"{samples:,}; raise samples, or lower interval or stages"
            )
        tables = _own_tables(query)
        if self.uniform_parents:
            for node in _parents_of_unlikely_evidence(query, interval, rng):
                tables[node] = rescaled(np.sign(tables[node]), tables[node])
        if self.raise_small:
            tables = {node: raised(table, self.threshold) for node, table in tables.items()}
        history = [tables]
        for k in range(int(self.stages)):
            stage = Tally(query, interval, query.ancestors, groups=1)
            seen = stage.add(_program(query, steps, tables), interval, rng).conditionals(tables)
            rate = self.first_rate * (self.last_rate / self.first_rate) ** (k / self.stages)
            tables = {node: table + rate * (seen[node] - table) for node, table in tables.items()}
            history.append(tables)
        final = _estimate(query, _program(query, steps, tables), tables, samples - learning, rng)
        return replace(final, history=history)


@dataclass(frozen=True, kw_only=True)
class EpisBn:
    """EPIS-BN (Yuan and Druzdzel 2003): Q(x | parents) ∝ P(x | parents)·λ(x), with no learning."""

    name: ClassVar[str] = "epis-bn"
    rounds: int = 5
    """Of the belief propagation that gives λ."""
    cutoff: bool = True
    """Raise small probabilities, to a level that falls with the number of states."""

    def __post_init__(self) -> None:
        checks.whole_number("rounds", self.rounds, least=0)

    def run(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        log_likelihood, tables = log_likelihoods(query, int(self.rounds)), {}
        for node, own in _own_tables(query).items():
            product = log(own) + log_likelihood[node]
            table = rescaled(np.exp(divided(product, product.max(axis=-1, keepdims=True))), own)
            if self.cutoff:
                least = next(each for most, each in CUTOFFS.items() if own.shape[-1] <= most)
                table = raised(table, least, own)
            tables[node] = table
        program = _program(query, _clamped_steps(query), tables)
        return _estimate(query, program, tables, samples, rng)


def _estimate(
    query: Query, program: Program, tables: Tables, samples: int, rng: np.random.Generator
) -> Estimate:
    return Tally(query, samples).add(program, samples, rng).estimate(tables, program)


def raised(table: Array, threshold: float, own: Array | None = None) -> Array:
    """Lift entries to min(threshold, 0.5 / states) at the cost of their row's largest.

    A row whose largest entry cannot pay is rescaled. Zeros of ``own``, or of the table, stay.
    """
    floor = min(threshold, 0.5 / table.shape[-1])
    lifted = np.where((table if own is None else own) > 0, np.maximum(table, floor), 0.0)
    added = (lifted - table).sum(axis=-1, keepdims=True)
    largest = np.arange(table.shape[-1]) == table.argmax(axis=-1, keepdims=True)
    can_pay = table.max(axis=-1, keepdims=True) - added >= floor
    return np.where(can_pay, lifted - added * largest, lifted / (1 + added))


def _parents_of_unlikely_evidence(query: Query, samples: int, rng: np.random.Generator) -> set[int]:
    """The unobserved parents of each observation whose prior is under 1 / (2·states)."""
    states, _ = pack(_prior_steps(query)).draw(samples, rng)
    return {
        parent
        for node, state in query.evidence.items()
        if np.mean(states[node] == state) < 0.5 / query.tables[node].shape[-1]
        for parent in query.families[node][:-1]
    } - set(query.evidence)


def _interval(chosen: int | None, samples: int) -> int:
    if chosen is None:
        return min(INTERVAL, samples // INTERVALS)
    return checks.whole_number("interval", chosen)


def _own_tables(query: Query) -> Tables:
    return {node: query.tables[node] for node in query.ancestors}


def _certain(query: Query, node: int) -> Array:
    """The table that always gives an observed node's state."""
    table = np.zeros(query.tables[node].shape)
    table[..., query.evidence[node]] = 1
    return table


def _prior_steps(query: Query) -> list[Step]:
    return [Step(scope, own) for scope, own in zip(query.families, query.tables, strict=True)]


def _clamped_steps(query: Query) -> list[Step]:
    steps = _prior_steps(query)
    for node in query.evidence:
        steps[node] = Step(query.families[node], _certain(query, node), log(query.tables[node]))
    return steps


def _program(query: Query, steps: list[Step], tables: Tables) -> Program:
    """``steps``, with these nodes drawn from Q and weighted by P / Q."""
    changed = {
        node: Step(query.families[node], table, divided(log(query.tables[node]), log(table)))
        for node, table in tables.items()
    }
    return pack([changed.get(node, step) for node, step in enumerate(steps)])
