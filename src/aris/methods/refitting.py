"""The methods that keep no state: each batch's proposal is fitted afresh from the draws."""

from abc import ABC, abstractmethod

import numpy as np

from aris.core.draws import Draws, Stage
from aris.core.ledger import Batch, drawn
from aris.core.task import Task
from aris.estimation.sample import WeightedSample
from aris.estimation.weightings import origin
from aris.methods.batches import rest_of
from aris.methods.protocol import Weighed
from aris.proposals.base import Nominal


class Refitting(ABC):
    """`aris.methods.protocol.Method`, from a plan of batches and a fit."""

    @abstractmethod
    def batches(self, budget: int) -> list[int]:
        """The size of each batch."""

    @abstractmethod
    def fit(self, task: Task, draws: Draws, rng: np.random.Generator) -> Stage:
        """The stage after the batches of ``draws``, of which there is at least one."""

    def start(self, task: Task, rng: np.random.Generator) -> None:
        return None

    def propose(self, state: None, task: Task, draws: Draws, rng: np.random.Generator) -> Batch:
        stage = self.fit(task, draws, rng) if len(draws) else Stage(Nominal(task.dimension))
        return drawn(stage, rest_of(self.batches(task.budget), len(draws))[0], rng)

    def update(self, state: None, task: Task, draws: Draws, rng: np.random.Generator) -> None:
        return None

    def interim(self, state: None, task: Task, draws: Draws) -> WeightedSample:
        return origin(draws)

    def weigh(self, state: None, task: Task, draws: Draws, rng: np.random.Generator) -> Weighed:
        return Weighed(draws, self.interim(state, task, draws))
