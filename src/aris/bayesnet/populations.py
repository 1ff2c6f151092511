"""Sampling a query whose elimination is not exact for every node: independent runs of particles."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from aris.bayesnet.elimination import Elimination
from aris.bayesnet.particles import Particles
from aris.bayesnet.program import Program, Step, pack
from aris.bayesnet.query import Query
from aris.bayesnet.tally import GROUPS, UNSEEN, Estimate, Tally
from aris.core.arrays import Array, Indices
from aris.core.weights import log_sum

LEAST_RUNS = 16
MOST_PER_RUN = 8192  # complete samples; more samples make more runs
PILOT_RUNS = 3  # for each elimination
PILOT_WIDTH = 8000
PILOT_SHARE = 0.25  # of the widest population, at most
WANTED_SPREAD = 0.04  # of one run's ln P(e)
WORK_PER_SAMPLE = 4000  # particles times steps, for each sample asked; each takes about 80 ns
WIDTH_PER_SAMPLE = 2  # at most
LEAST_WIDTH = 100
MOST_CHILDREN = 2**25  # of one step, if every state were possible
LOOSE_BOUND = 1e3  # times the estimate; a pilot that agrees with itself may then still be low
LOOSE_SHARE = 0.4  # of the widest population is then the least
MOST_THREADS = 2  # each holds a run's trail, of up to 0.6 GB


@dataclass(frozen=True)
class Population:
    """Particles for the evidence's ancestors, and then a program that draws the other nodes."""

    particles: Particles
    rest: Program
    width: int

    @classmethod
    def exact(cls, elimination: Elimination, query: Query) -> Population:
        """A node that the elimination holds but that is no ancestor is drawn again, to no harm."""
        return cls(Particles(elimination, len(query.tables)), _rest(query), 1)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
        """``(nodes, count)`` states, each with the run's estimate as its weight."""
        states, log_total = self.particles.draw(count, self.width, rng)
        return self.rest.completed(np.ascontiguousarray(states.T), np.full(count, log_total), rng)


def sampled(
    query: Query, eliminations: list[Elimination], samples: int, rng: np.random.Generator
) -> Estimate:
    """The eliminations take turns. A region that one all but misses shows as their difference."""
    runs = max(LEAST_RUNS, 2 * math.ceil(samples / MOST_PER_RUN / 2))
    counts = np.diff(np.linspace(0, samples, runs + 1).round().astype(int)).tolist()
    rest = _rest(query)
    all_particles = [Particles(each, len(query.tables)) for each in eliminations]
    log_bound = min(each.log_bound for each in eliminations)
    width = _width(all_particles, log_bound, min(samples, LEAST_RUNS * MOST_PER_RUN), rng)
    populations = [Population(particles, rest, width) for particles in all_particles]
    tally, log_totals = Tally(query, samples, query.ancestors, min(runs, GROUPS)), []
    for states, log_weight in _drawn(populations, counts, rng):
        tally.add_batch(rest, states, log_weight)
        log_totals.append(log_weight[0])
    by_turn = [
        log_sum(np.array(log_totals[k :: len(populations)])) for k in range(len(populations))
    ]
    with np.errstate(invalid="ignore"):
        least_error = max(UNSEEN / samples, min(1.0, np.ptp(by_turn) / 2))
    tables = tally.conditionals(dict(enumerate(query.tables)))
    return replace(tally.estimate(tables, populations[0], least_error), log_bound=log_bound)


def _rest(query: Query) -> Program:
    sizes, relevant = query.sizes, set(query.relevant)
    given = [Step((node,), np.full(sizes[node], 1 / sizes[node])) for node in query.relevant]
    rest = [
        Step(query.families[node], table, exact=True)
        for node, table in enumerate(query.tables)
        if node not in relevant
    ]
    return pack(given + rest, stratified=True, given=len(given))


def _width(
    all_particles: list[Particles], log_bound: float, samples: int, rng: np.random.Generator
) -> int:
    """From pilot runs, which do not count. A run's variance falls as one over its width."""
    steps = max(particles.steps for particles in all_particles)
    if steps == 0:
        return 1
    affordable = WORK_PER_SAMPLE * samples / (LEAST_RUNS * steps)
    fitting = MOST_CHILDREN / max(particles.most_states for particles in all_particles)
    widest = max(LEAST_WIDTH, min(affordable, fitting, WIDTH_PER_SAMPLE * samples))
    pilot = int(min(PILOT_WIDTH, PILOT_SHARE * widest))
    logs = np.array([each.sweep(pilot, rng)[0] for each in all_particles * PILOT_RUNS])
    if not np.isfinite(logs).all():
        return int(widest)
    is_loose = log_bound - logs.mean() > math.log(LOOSE_BOUND)
    needed = pilot * (logs.std(ddof=1) / WANTED_SPREAD) ** 2
    return int(np.clip(needed, LOOSE_SHARE * widest if is_loose else pilot, widest))


def _drawn(
    populations: list[Population], counts: list[int], rng: np.random.Generator
) -> Iterator[tuple[Indices, Array]]:
    """In order. Each run has a stream of its own, so the threads change nothing."""
    threads = min(MOST_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(counts), threads):
            runs = range(start, min(start + threads, len(counts)))
            chosen = [populations[run % len(populations)] for run in runs]
            streams = [np.random.default_rng(rng.integers(2**63)) for _ in runs]
            yield from pool.map(Population.draw, chosen, counts[start : runs.stop], streams)
