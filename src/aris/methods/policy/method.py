"""The policy method, for sequential systems: each disturbance is chosen from the current state.

The levels, batches and unbiased weights are the default estimator's; only the family differs.
It simulates as it draws, so its batches come with their answers.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from aris.core import checks
from aris.core.arrays import Array, Mask
from aris.core.draws import Draws, Stage
from aris.core.ledger import Batch, drawn
from aris.core.task import Task
from aris.estimation.sample import WeightedSample
from aris.methods import approach
from aris.methods.approach import Approach
from aris.methods.ladder import ladder
from aris.methods.neural import require
from aris.methods.policy.goals import Goals, goals
from aris.methods.policy.proposal import Scaling, Steered
from aris.methods.policy.search import guarded
from aris.methods.policy.stored import StoredRollouts
from aris.methods.protocol import Weighed
from aris.model.inputs import Inputs
from aris.model.sequential import System
from aris.proposals.base import Nominal

if TYPE_CHECKING:
    from aris.methods.policy.critic import Critic

RUNGS = 4
LEAST_UPDATES = 40
MOST_UPDATES = 1000
EVALUATIONS_PER_UPDATE = 70  # of the budget
SEARCHING = 0.4  # of the batches, and for as long as the level is above the lowest threshold
SETTLING = 3  # batches that do not count yet once a threshold is ready, as the policy still learns
FINAL_PACE = 0.2  # of the first learning rate


@dataclass(frozen=True)
class Memory:
    """What the network learns from, for every step of every rollout. It is filled in place."""

    scaling: Scaling
    features: Array
    running: Mask
    log_behaviour: Array


@dataclass(frozen=True)
class State:
    """One network goes on training after each batch. The optional fields need a first batch."""

    approach: Approach
    rollouts: StoredRollouts
    memory: Memory | None = None
    critic: Critic | None = None
    goals: Goals | None = None
    proposal: Steered | None = None


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A neural policy as the proposal. The simulator must be an `aris.System`.

    Attributes:
        updates: gradient steps after each batch; by default more for a larger budget.
        system: set by `aris.estimate`.
    """

    name: ClassVar[str] = "policy"
    least_budget: ClassVar[int] = approach.LEAST_BUDGET
    updates: int | None = None
    system: System | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.updates is not None:
            object.__setattr__(self, "updates", checks.whole_number("updates", self.updates))

    def driving(self, simulator: Any) -> Policy:
        """The method that steps this simulator itself."""
        if not isinstance(simulator, System):
            raise TypeError(
                "method 'policy' needs the simulator's steps: pass an aris.System, "
                f"not {simulator!r}"
            )
        return replace(self, system=simulator)

    def start(self, task: Task, rng: np.random.Generator) -> State:
        if self.system is None:
            raise TypeError("method 'policy' steps the simulator itself: use aris.estimate")
        require("policy")
        assert isinstance(task.inputs, Inputs)
        return State(Approach(task.goal), StoredRollouts(self.system, task.inputs, task.budget))

    def propose(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> Batch:
        size = approach.schedule_of(task, draws).next_size
        proposal = state.proposal or Nominal(task.dimension)
        stage = approach.sole_stage(proposal, state.approach, draws, size, SETTLING)
        batch = drawn(stage, size, rng)
        if state.proposal is None:
            state.rollouts.replay(batch.z)
        return replace(batch, answer=state.rollouts.answer())

    def update(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> State:
        nearer = approach.advanced(state.approach, draws, top=state.approach.level)
        state = replace(state, approach=nearer)
        if len(draws) >= task.budget:
            return state
        return self._trained(replace(state, memory=_remembered(state, draws)), task, draws, rng)

    def _trained(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> State:
        from aris.methods.policy.critic import Critic, Experience
        from aris.methods.policy.steering import initial_layers, restrained

        memory, critic, channels = state.memory, state.critic, state.rollouts.channels
        assert memory is not None
        features = memory.features[: len(draws)]
        _, steps, width = features.shape
        rungs = ladder(draws, state.approach, RUNGS)
        aims = goals(draws, features, rungs, state.goals, rng)
        if critic is None or state.goals is None:
            layers = initial_layers(width, steps, channels, len(aims.levels), rng)
            critic = Critic(layers, aims.log_mass)
        else:
            critic.inherit(aims.sources_in(state.goals))

        actions = draws.z.reshape(len(draws), steps, channels)
        data = Experience(features, memory.running, actions, memory.log_behaviour, aims.met)
        progress = len(draws.stages) / len(approach.schedule_of(task, draws).sizes)
        usual = int(np.clip(task.budget // EVALUATIONS_PER_UPDATE, LEAST_UPDATES, MOST_UPDATES))
        pace = 1 - (1 - FINAL_PACE) * progress
        critic.train(data, aims.log_mass, self.updates or usual, pace, rng)
        searching = progress < SEARCHING or state.approach.level > task.lowest
        policy = Steered(
            layers=tuple(critic.layers) if searching else restrained(critic.layers),
            scaling=memory.scaling,
            levels=aims.levels,
            roots=np.zeros((0, steps, steps)),
            shifts=np.zeros((0, steps, channels)),
            shares=aims.shares,
            rollouts=state.rollouts,
        )
        proposal = guarded(policy, draws, rungs.failing, searching, rng)
        return replace(state, critic=critic, goals=aims, proposal=proposal)

    def interim(self, state: State, task: Task, draws: Draws) -> WeightedSample | None:
        return approach.interim(state.approach, task, draws)

    def weigh(self, state: State, task: Task, draws: Draws, rng: np.random.Generator) -> Weighed:
        plan = approach.schedule_of(task, draws)
        sample = approach.weighed(state.approach, draws, plan)
        return Weighed(replace(draws, stages=tuple(map(_detached, draws.stages))), sample)


def _remembered(state: State, draws: Draws) -> Memory:
    """With the latest batch. The nominal one sets the scale of the states."""
    latest, memory = draws.latest, state.memory
    visited = state.rollouts.states[latest]
    if memory is None:
        budget, steps, width = state.rollouts.states.shape
        features = np.empty((budget, steps, 2 * width), np.float32)
        running = np.ones((budget, steps), bool)
        memory = Memory(Scaling.of(visited), features, running, np.zeros((budget, steps)))
    if state.proposal is not None:
        memory.log_behaviour[latest] = state.proposal.conditional_log_ratios(draws.z[latest])
    memory.features[latest] = memory.scaling(visited)
    memory.running[latest] = state.rollouts.system.running(visited)
    return memory


def _detached(stage: Stage) -> Stage:
    """A result holds no simulator."""
    if isinstance(stage.proposal, Steered):
        return replace(stage, proposal=replace(stage.proposal, rollouts=None))
    return stage
