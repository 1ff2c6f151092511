"""Adaptive multilevel splitting (Cérou and Guyader), also called subset simulation (Au and Beck).

A population keeps its lowest particles, copies them back to full size and moves the copies
by Metropolis steps that stay below the level. P(level) is the product of the kept fractions.
Each batch after the nominal one is one proposed move of every particle.
"""

import math
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from aris.core import checks
from aris.core.arrays import Array, Indices
from aris.core.draws import Draws, Stage
from aris.core.ledger import Batch, drawn
from aris.core.proposal import nominal_logpdf
from aris.core.task import Task
from aris.estimation.weightings import REPLICATES, one_band
from aris.methods.protocol import Weighed
from aris.proposals.base import Nominal

PLANNED_DEPTH = 1e-9
LEAST_PARTICLES = 20
LEAST_SURVIVORS = 3
LONGEST_STEP = 0.5
OPTIMAL_SCALING = 2.38  # of a random-walk step, times √d (Roberts, Gelman and Gilks)


@dataclass(frozen=True)
class Population:
    """Particles at or below ``level``, a region of probability exp(``log_mass``).

    Attributes:
        rows: the evaluation at which each particle stands.
        family: the replicate that its nominal ancestor belongs to.
        log_density: log p(z) where it stands.
        moves: how many moves the particles have made at this level.
    """

    rows: Indices
    family: Indices
    log_density: Array
    level: float = np.inf
    log_mass: float = 0.0
    moves: int = 0

    @cached_property
    def checksum(self) -> int:
        return zlib.crc32(self.rows.astype("<i8", copy=False).tobytes())


type State = tuple[Population, ...]
"""The finished populations, and last the one that is being moved."""


@dataclass(frozen=True, kw_only=True)
class Splitting:
    """Multilevel splitting. It stops at the lowest threshold, or when the budget is out.

    Attributes:
        fraction: the share of particles kept at each level.
        moves: Metropolis moves per particle and level, one evaluation each.
        particles: by default as many as let the budget reach a probability of 1e-9.
        step: the standard deviation of a move; by default min(0.5, 2.38/√d).
        max_levels: the most populations, the nominal one included.
        cut_ties: copy from exactly the lowest ``fraction`` even when more particles tie with
            the level, as the authors' code does. That is biased if ties are common.
    """

    name: ClassVar[str] = "ams"
    least_budget: ClassVar[int] = LEAST_PARTICLES
    fraction: float = 0.2
    moves: int = 5
    particles: int | None = None
    step: float | None = None
    max_levels: int = 1000
    cut_ties: bool = False

    def __post_init__(self) -> None:
        checks.between("fraction", self.fraction, 0, 1)
        checks.whole_number("moves", self.moves)
        checks.whole_number("max_levels", self.max_levels)
        checks.switches(self)
        if self.particles is not None:
            checks.whole_number("particles", self.particles, 4)
        if self.step is not None:
            checks.between("step", self.step, 0, np.inf)

    def _size(self, budget: int) -> int:
        levels = math.ceil(math.log(PLANNED_DEPTH, self.fraction))
        return int(self.particles or max(LEAST_PARTICLES, budget // (1 + levels * self.moves)))

    def start(self, task: Task, rng: np.random.Generator) -> State:
        size = self._size(task.budget)
        checks.whole_number(f"the budget for {size} particles", task.budget, size)
        return ()

    def propose(
        self, state: State, task: Task, draws: Draws, rng: np.random.Generator
    ) -> Batch | None:
        if not state:
            return drawn(Stage(Nominal(task.dimension)), self._size(task.budget), rng)
        moving = state[-1]
        size = len(moving.rows)
        if task.budget - len(draws) < size * (self.moves - moving.moves):
            return None
        if moving.moves == 0 and (len(state) > self.max_levels or moving.level <= task.lowest):
            return None
        step = self.step or min(LONGEST_STEP, OPTIMAL_SCALING / math.sqrt(task.dimension))
        z = draws.z.take(moving.rows, axis=0)
        z += step * rng.standard_normal(z.shape)
        stage = Stage(None, moving.level, {"particles": moving.checksum})
        return Batch(z, np.full(size, np.nan), np.zeros(size, bool), stage)

    def update(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> State:
        if not state:
            rows = np.arange(len(draws))
            nominal = Population(rows, rows % REPLICATES, nominal_logpdf(draws.z))
            return nominal, self._split(nominal, draws, rng)
        moved = _moved(state[-1], draws, rng)
        if moved.moves < self.moves:
            return (*state[:-1], moved)
        return (*state[:-1], moved, self._split(moved, draws, rng))

    def _split(self, parents: Population, draws: Draws, rng: np.random.Generator) -> Population:
        robustness = draws.robustness[parents.rows]
        level, survivors = self._survivors(robustness)
        copies = rng.choice(survivors, len(robustness))
        log_mass = parents.log_mass + math.log(np.mean(robustness <= level))
        rows, family = parents.rows[copies], parents.family[copies]
        return Population(rows, family, parents.log_density[copies], level, log_mass)

    def _survivors(self, robustness: Array) -> tuple[float, Indices]:
        count = max(LEAST_SURVIVORS, round(self.fraction * len(robustness)))
        level = np.partition(robustness, count - 1)[count - 1]
        if self.cut_ties:
            return float(level), np.argsort(robustness, kind="stable")[:count]
        if level == robustness.max() > robustness.min():  # step off a plateau
            level = robustness[robustness < level].max()
        return float(level), np.flatnonzero(robustness <= level)

    def interim(self, state: State, task: Task, draws: Draws) -> None:
        return None

    def weigh(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> Weighed:
        """The result's draws are the particles of each finished population."""
        populations, size = state[:-1], len(state[0].rows)
        rows = np.concatenate([each.rows for each in populations])
        family = np.concatenate([each.family for each in populations])
        batch = np.repeat(np.arange(len(populations)), size)
        particles = Draws(
            z=draws.z.take(rows, axis=0),
            robustness=draws.robustness[rows],
            log_weight=np.repeat([each.log_mass for each in populations], size),
            batch=batch,
            defensive=np.zeros(len(rows), bool),
            stages=tuple(Stage(None, each.level) for each in populations),
            outputs={name: values[rows] for name, values in draws.outputs.items()},
        )
        # Each population speaks for the robustness between its own level and the next.
        next_level = np.repeat([each.level for each in state[1:]], size)
        speaks = (particles.robustness > next_level) | (batch == batch[-1])
        log_terms = np.where(speaks, particles.log_weight - math.log(size), -np.inf)
        return Weighed(particles, one_band(log_terms, family, np.bincount(family[:size])))


def _moved(population: Population, draws: Draws, rng: np.random.Generator) -> Population:
    """Accept z' = z + sε with probability min(1, p(z')/p(z)) if ρ(z') ≤ level."""
    if draws.stages[-1].counts["particles"] != population.checksum:
        raise ValueError(
            "the stored moves of method 'ams' were made for other answers or another failure "
            "event, and do not carry over; start a new run, or use another method"
        )
    first = len(draws) - len(population.rows)
    proposed = nominal_logpdf(draws.z[first:])
    likely = -rng.standard_exponential(len(proposed)) < proposed - population.log_density
    accepted = likely & (draws.robustness[first:] <= population.level)
    rows = np.where(accepted, np.arange(first, len(draws)), population.rows)
    log_density = np.where(accepted, proposed, population.log_density)
    return replace(population, rows=rows, log_density=log_density, moves=population.moves + 1)
