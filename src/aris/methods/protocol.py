"""What a method is: steps that turn a task and the draws so far into the next batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.ledger import Batch, Ledger
from aris.core.task import Task
from aris.estimation.sample import WeightedSample
from aris.estimation.table import Table
from aris.estimation.weightings import origin


@dataclass(frozen=True)
class Weighed:
    """The draws that a result is read from, with their weights.

    Attributes:
        parts: weights of their own for the parts of a system, by label. ``sample`` serves any
            part that has none.
        tables: the curves of a model of the simulator, by label, which replace the draws' own.
        thresholds: those that the method found for the task's probabilities.
    """

    draws: Draws
    sample: WeightedSample
    parts: Mapping[str, WeightedSample] = field(default_factory=dict)
    tables: Mapping[str, Table] = field(default_factory=dict)
    thresholds: Array | None = None

    @classmethod
    def of_nothing(cls, dimension: int) -> Weighed:
        """Before the first batch is whole."""
        draws = Ledger(dimension, 0).draws(0, np.zeros(0))
        return cls(draws, origin(draws))


class Method(Protocol):
    """A frozen record of settings. It never calls the simulator, and stores nothing.

    A resumed run passes each stored batch to `update` and never to `propose`, perhaps under another
    task or another version. So all that an estimate rests on belongs in the batch, and the state
    holds only what steers.

    A method that proposes trials also has ``learn(state, task, draws, trials) -> state``.
    """

    name: ClassVar[str]
    least_budget: ClassVar[int]

    def start(self, task: Task, rng: np.random.Generator) -> Any:
        """The state before any batch."""

    def propose(
        self, state: Any, task: Task, draws: Draws, rng: np.random.Generator
    ) -> Batch | None:
        """The next batch, or None to end the run. The first draws are nominal."""

    def update(self, state: Any, task: Task, draws: Draws, rng: np.random.Generator) -> Any:
        """The state once the latest batch of ``draws`` has been answered."""

    def interim(self, state: Any, task: Task, draws: Draws) -> WeightedSample | None:
        """Weights to judge a precision target by, or None while it is too early to stop."""

    def weigh(self, state: Any, task: Task, draws: Draws, rng: np.random.Generator) -> Weighed:
        """The estimate from the batches so far, of which there is at least one."""
