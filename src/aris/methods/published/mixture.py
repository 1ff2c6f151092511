"""What the published method and cross-entropy share: equal batches, capped weights, a mixture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from aris.core import checks
from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.core.task import Task
from aris.core.weights import in_single_precision
from aris.estimation.sample import WeightedSample
from aris.estimation.weightings import ESTIMATORS
from aris.methods.batches import equal_batches
from aris.methods.protocol import Weighed
from aris.methods.refitting import Refitting
from aris.proposals.factor_fit import LowRank
from aris.proposals.full_fit import FullCovariance

BATCHES = 25
LEAST_BATCH = 50
FULL_COVARIANCE_UP_TO = 30
MODELS = {"full": FullCovariance, "low_rank": LowRank}


@dataclass(frozen=True, kw_only=True)
class MixtureMethod(Refitting):
    """Settings common to both.

    Attributes:
        model: the mixture to fit; by default full covariances up to 30 inputs, else low rank.
            A mapping such as ``{"kind": "low_rank", "rank": 5}`` stands for the object.
        batch_size: by default a 25th of the budget, and at least 50.
        weight_cap: the largest weight in a fit, or None. Estimates never use capped weights.
        estimator: ``"origin"`` or ``"pooled"``.
        single_precision: round the fit's weights to 32 bits, as the authors' code does.
        refit_last: fit once more after the last batch, although nothing is drawn from it.
    """

    model: FullCovariance | LowRank | None = None
    batch_size: int | None = None
    weight_cap: float | None = 10.0
    estimator: str = "origin"
    single_precision: bool = False
    refit_last: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.model, Mapping):
            settings = dict(self.model)
            checks.one_of("kind of model", settings.get("kind"), MODELS)
            object.__setattr__(self, "model", MODELS[settings.pop("kind")](**settings))
        if not isinstance(self.model, FullCovariance | LowRank | None):
            raise TypeError(f"model must be a FullCovariance or a LowRank, not {self.model!r}")
        if self.batch_size is not None:
            checks.whole_number("batch_size", self.batch_size, 2)
        if self.weight_cap is not None:
            checks.between("weight_cap", self.weight_cap, 0, np.inf)
        checks.one_of("estimator", self.estimator, ESTIMATORS)
        checks.switches(self)

    def batches(self, budget: int) -> list[int]:
        return equal_batches(budget, int(self.batch_size or max(LEAST_BATCH, budget // BATCHES)))

    def interim(self, state: None, task: Task, draws: Draws) -> WeightedSample:
        return ESTIMATORS[self.estimator](draws)

    def weigh(self, state: None, task: Task, draws: Draws, rng: np.random.Generator) -> Weighed:
        if self.refit_last:
            draws = replace(draws, stages=(*draws.stages, self.fit(task, draws, rng)))
        return super().weigh(state, task, draws, rng)

    def model_for(self, dimension: int) -> FullCovariance | LowRank:
        return self.model or (FullCovariance() if dimension <= FULL_COVARIANCE_UP_TO else LowRank())

    def capped(self, draws: Draws) -> Array:
        """log min(w, cap), for origin weights w."""
        stored = draws.log_weight
        if self.single_precision:
            stored = np.maximum(in_single_precision(stored), -np.finfo(float).max)
        return np.minimum(stored, np.log(self.weight_cap or np.inf))
