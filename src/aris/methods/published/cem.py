"""The cross-entropy method (Rubinstein): refit a mixture to the last batch's lowest draws."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from aris.core import checks
from aris.core.draws import Draws, Stage
from aris.core.task import Task
from aris.methods.published.mixture import MixtureMethod


@dataclass(frozen=True, kw_only=True)
class CrossEntropy(MixtureMethod):
    """Unconditional cross-entropy. See `MixtureMethod` for the settings that it shares.

    Attributes:
        elite_fraction: the elites are this fraction of a batch, lowest robustness first, or
            all its draws at or below the lowest threshold if those are more.
    """

    name: ClassVar[str] = "cem"
    least_budget: ClassVar[int] = 10
    elite_fraction: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.between("elite_fraction", self.elite_fraction, 0, 1)

    def _level(self, draws: Draws, target: float) -> float:
        values = np.sort(draws.robustness[draws.latest])
        return float(max(target, values[max(1, round(self.elite_fraction * len(values))) - 1]))

    def fit(self, task: Task, draws: Draws, rng: np.random.Generator) -> Stage:
        level = self._level(draws, task.lowest)
        log_weight = self.capped(draws)
        elite = (draws.batch == draws.batch[-1]) & (draws.robustness <= level)
        model = self.model_for(draws.z.shape[1])
        mixture, counts = model.fit(draws.z[elite], np.exp(log_weight[elite]), rng)
        return Stage(mixture or draws.stages[-1].proposal, level, counts)
