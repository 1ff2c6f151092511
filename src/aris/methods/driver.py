"""Taking a method through a ledger's batches, whether they are new or were stored."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from aris.core import streams
from aris.core.arrays import Indices
from aris.core.ledger import Batch, Ledger
from aris.core.task import Outputs, Task, Tried
from aris.estimation.curve import Curve
from aris.methods.protocol import Method, Weighed

CONFIRMATIONS = 3  # batches in a row that must meet a precision target, so luck cannot stop a run
STOPPING_ESS = 30  # effective failures; with fewer, the interval's own width is in doubt


class Follower(ABC):
    """Takes in a ledger's batches in order. Only whole ones count, since the answers that come
    first may be the easy ones.

    Attributes:
        task: with the budget that the trials have left for draws.
        draws: the batches that the method has seen.
        is_outdated: its state does not follow from the ledger, so a new one must take over.
        answer: to the batch last proposed, if the method simulated it as it drew.
    """

    def __init__(self, task: Task, ledger: Ledger) -> None:
        self.task, self.ledger = task, ledger
        self.draws = ledger.draws(0, np.zeros(0))
        self.is_outdated = False
        self.answer: Any = None
        self._taken = 0

    @abstractmethod
    def _take(self, batch: int) -> None: ...

    @abstractmethod
    def propose(self) -> tuple[Batch, streams.Position] | None:
        """Once caught up: the next batch and the stream's position, or None if the run is over."""

    @property
    def spent(self) -> int:
        """The draws and trials that the method has seen, repeats included."""
        return self.ledger.edges[self._taken]

    def catch_up(self) -> bool:
        """Pass on each batch that is wholly answered, and say whether that was all of them."""
        for batch in range(self._taken, self.ledger.batches):
            if not self.ledger.is_whole(batch, self.task.goal.event):
                return False
            self.is_outdated = True  # if this is interrupted, a learner may be half trained
            self._take(batch)
            self._taken += 1
            self.is_outdated = False
        return True

    def waiting(self) -> Indices:
        """The evaluations that it cannot go on without. A repeat's first stands for it."""
        rows = slice(self.spent, len(self.ledger))
        lacking = self.ledger.lacking(rows, self.task.goal.event)
        return self.ledger.firsts(rows.start + lacking.nonzero()[0])

    def notice(self, ids: Indices) -> None:
        """Hear that these evaluations, in increasing order, have new answers."""
        if ids[0] < self.spent:
            self.is_outdated = True


class Driver(Follower):
    """A method's state and its random stream. Both can be rebuilt from the ledger."""

    def __init__(
        self, method: Method, task: Task, ledger: Ledger, rng: np.random.Generator
    ) -> None:
        super().__init__(task, ledger)
        self._method, self._rng = method, rng
        self._state = method.start(task, rng)
        self._robustness = np.empty(len(ledger.answered))
        self._precise_batches = 0
        self._nominal: Outputs = {}
        self._own_batch: int | None = None

    def _take(self, batch: int) -> None:
        if batch != self._own_batch:
            self._rng = streams.at(self.ledger.positions[batch])
        if self.ledger.is_trial[batch]:
            self._take_trials(self.ledger.tried(batch))
        else:
            self._take_draws(self.ledger.rows(batch))

    def _take_trials(self, trials: Tried) -> None:
        self.task = self.task.after_trials(len(trials.z))
        method: Any = self._method  # only one that proposes trials is told of any
        self._state = method.learn(self._state, self.task, self.draws, trials)

    def _take_draws(self, ids: slice) -> None:
        outputs, before = self.ledger.outputs(ids), self.draws
        self._nominal = self._nominal or outputs
        robustness = self.task.goal.event.robustness(outputs, self._nominal)
        self._robustness[len(before) : len(before) + len(robustness)] = robustness
        self.draws = self.ledger.draws(len(before.stages) + 1, self._robustness)
        self._state = self._method.update(self._state, self.task, self.draws, self._rng)
        self._precise_batches = self._precise_batches + 1 if self._is_precise() else 0

    def _is_precise(self) -> bool:
        precision, thresholds = self.task.precision, self.task.goal.thresholds
        if precision is None:
            return False
        sample = self._method.interim(self._state, self.task, self.draws)
        if sample is None:
            return False
        if self.task.probabilities is not None:
            thresholds = self.draws.stages[-1].aims[self.task.goal.event.label].thresholds
        readings = Curve(self.draws, sample, thresholds).read(thresholds)
        return readings.within(precision) and readings.ess.min() >= STOPPING_ESS

    def propose(self) -> tuple[Batch, streams.Position] | None:
        if self._precise_batches >= CONFIRMATIONS or len(self.draws) >= self.task.budget:
            return None
        batch = self._method.propose(self._state, self.task, self.draws, self._rng)
        if batch is None:
            return None
        self._own_batch = self._taken
        self.answer = batch.answer
        return batch, streams.position(self._rng)

    def weigh(self) -> Weighed:
        """The estimate so far. It draws on a copy of the stream, and so changes nothing."""
        if self._taken == 0:
            return Weighed.of_nothing(self.task.dimension)
        rng = streams.at(streams.position(self._rng))
        return self._method.weigh(self._state, self.task, self.draws, rng)
