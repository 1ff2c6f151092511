"""Plain Monte Carlo."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from aris.core.draws import Draws, Stage
from aris.core.task import Task
from aris.methods.batches import equal_batches
from aris.methods.refitting import Refitting

BATCHES = 25  # so that a precision target can stop the run
LEAST_BATCH = 100


@dataclass(frozen=True)
class MonteCarlo(Refitting):
    """Every draw comes from the inputs' own law."""

    name: ClassVar[str] = "mc"
    least_budget: ClassVar[int] = 4

    def batches(self, budget: int) -> list[int]:
        return equal_batches(budget, max(LEAST_BATCH, budget // BATCHES))

    def fit(self, task: Task, draws: Draws, rng: np.random.Generator) -> Stage:
        return draws.stages[0]
