"""The flow method: one spline flow, given a threshold γ, is trained toward p(z | ρ ≤ γ).

The levels, batches and unbiased weights are the default estimator's; only the family differs.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from aris.core import checks
from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.ledger import Batch, drawn
from aris.core.proposal import Proposal
from aris.core.task import Task
from aris.core.weights import effective_size, normalised
from aris.estimation.sample import WeightedSample
from aris.methods import approach
from aris.methods.approach import Approach
from aris.methods.flow.proposal import SplineFlow
from aris.methods.ladder import Ladder, ladder
from aris.methods.neural import require
from aris.methods.protocol import Weighed
from aris.proposals import guards
from aris.proposals.base import Nominal

if TYPE_CHECKING:
    from aris.methods.flow.splines import Splines

RUNGS = 5
MINIBATCH = 256
NOMINAL_SHARE = 0.03  # bounds every weight by its inverse
EVEN_TRAINING = 0.4  # of the examples go to all rungs alike, and the rest to the sampled ones
BANDWIDTH = 0.5


@dataclass(frozen=True)
class State:
    """One flow goes on training after each batch, and gives the next ``proposal``."""

    approach: Approach
    splines: Splines
    proposal: Proposal


@dataclass(frozen=True, kw_only=True)
class Flow:
    """A conditional normalizing flow as the proposal.

    Attributes:
        updates: gradient steps after each batch.
    """

    name: ClassVar[str] = "flow"
    least_budget: ClassVar[int] = approach.LEAST_BUDGET
    updates: int = 25

    def __post_init__(self) -> None:
        object.__setattr__(self, "updates", checks.whole_number("updates", self.updates))

    def start(self, task: Task, rng: np.random.Generator) -> State:
        require("flow")
        from aris.methods.flow.splines import Splines

        return State(Approach(task.goal), Splines(task.dimension, rng), Nominal(task.dimension))

    def propose(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> Batch:
        size = approach.schedule_of(task, draws).next_size
        return drawn(approach.sole_stage(state.proposal, state.approach, draws, size), size, rng)

    def update(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> State:
        """A pooled weight takes a pass through every batch's flow, so few draws keep one."""
        nearer = approach.advanced(state.approach, draws, top=state.approach.level)
        if len(draws) >= task.budget:
            return replace(state, approach=nearer)
        rungs = ladder(draws, nearer, RUNGS)
        z, log_mass = examples(draws, rungs, self.updates * MINIBATCH, rng)
        minibatches = z.reshape(-1, MINIBATCH, task.dimension)
        state.splines.train(minibatches, log_mass.reshape(-1, MINIBATCH))
        explore = guards.EXPLORE_SEARCHING if nearer.is_searching else guards.EXPLORE_SETTLED
        defensive = np.array([NOMINAL_SHARE, explore])
        proposal = SplineFlow(
            dimension=task.dimension,
            parameters=state.splines.parameters,
            levels=rungs.levels,
            log_mass=rungs.log_mass,
            spreads=np.array([1.0, guards.explorer_spread(rungs.log_mass[0], task.dimension)]),
            shares=np.r_[(1 - defensive.sum()) * rungs.shares, defensive],
        )
        return State(nearer, state.splines, proposal)

    def interim(self, state: State, task: Task, draws: Draws) -> WeightedSample | None:
        return approach.interim(state.approach, task, draws)

    def weigh(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> Weighed:
        plan = approach.schedule_of(task, draws)
        return Weighed(draws, approach.weighed(state.approach, draws, plan))


def examples(
    draws: Draws, rungs: Ladder, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Pairs of a rung's log-probability and a draw resampled from p(z | ρ ≤ that rung).

    Weights are cut off at √n times their mean. Each draw is blurred with a kernel's bandwidth,
    ∝ ESS^(-1/(d + 4)), so that the flow cannot collapse onto a few of them.
    """
    chosen = rng.choice(RUNGS, count, p=EVEN_TRAINING / RUNGS + (1 - EVEN_TRAINING) * rungs.shares)
    z = rng.standard_normal((count, draws.z.shape[1]))
    for rung, below in enumerate(rungs.counts):
        weights = np.minimum(normalised(rungs.log_weight[:below]), below**-0.5)
        picks = rng.choice(below, np.sum(chosen == rung), p=weights / weights.sum())
        blur = BANDWIDTH * effective_size(rungs.log_weight[:below]) ** (-1 / (z.shape[1] + 4))
        z[chosen == rung] = draws.z[rungs.rows[picks]] + blur * z[chosen == rung]
    return z, rungs.log_mass[chosen]
