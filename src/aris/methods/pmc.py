"""Population Monte Carlo (Cappé, Guillin, Marin and Robert, 2004), as a baseline.

Each round draws from Gaussian kernels, and resamples their centres from its failures by weight.
A draw's weight is p over the mean of all the kernels (Elvira et al., 2017). Nothing lowers a
level step by step, so the population must first stumble on a failure.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from aris.core import checks
from aris.core.arrays import Array
from aris.core.draws import Draws, Stage
from aris.core.task import Task
from aris.core.weights import normalised
from aris.methods.batches import equal_batches
from aris.methods.refitting import Refitting
from aris.proposals.base import Independent
from aris.proposals.blend import Probes
from aris.proposals.gaussian import choose_evenly


@dataclass(frozen=True, kw_only=True)
class PopulationMonteCarlo(Refitting):
    """Population Monte Carlo aimed at the lowest threshold.

    Attributes:
        kernels: the size of the population.
        scale: each kernel's standard deviation, in standard normal space.
        rounds: batches, the nominal one included.
    """

    name: ClassVar[str] = "pmc"
    least_budget: ClassVar[int] = 10
    kernels: int = 50
    scale: float = 1.0
    rounds: int = 10

    def __post_init__(self) -> None:
        for name in ("kernels", "rounds"):
            object.__setattr__(self, name, checks.whole_number(name, getattr(self, name)))
        checks.between("scale", self.scale, 0, np.inf)

    def batches(self, budget: int) -> list[int]:
        return equal_batches(budget, max(2, budget // self.rounds))

    def fit(self, task: Task, draws: Draws, rng: np.random.Generator) -> Stage:
        level = task.lowest
        log_weight = _resampling_weights(draws, level)
        rows = np.flatnonzero(log_weight > -np.inf)
        centres = draws.z[rows[choose_evenly(normalised(log_weight[rows]), self.kernels, rng)]]
        ones = np.ones(self.kernels)
        return Stage(Independent(Probes(ones / self.kernels, centres, self.scale**2 * ones)), level)


def _resampling_weights(draws: Draws, level: float) -> Array:
    """The last round's failures by weight; without any, all its draws alike, so that it wanders.

    Those equal weights only move the kernels, and never enter the estimate.
    """
    latest = draws.batch == draws.batch[-1]
    failed = latest & (draws.robustness <= level)
    if failed.any():
        return np.where(failed, draws.log_weight, -np.inf)
    return np.where(latest, 0.0, -np.inf)
