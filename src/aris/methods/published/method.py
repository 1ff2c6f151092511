"""The method of Hadzic, Delecki and Kochenderfer, *Amortized Rare-Event Importance Sampling*.

After each batch the level becomes a quantile of that batch's robustness, and the model of
`aris.proposals.conditioned` is refitted to every draw so far and cut off at the level.
The weights aim the fit at the nominal law, so the model is spent on the bulk: the level can
stall and failure modes can be lost.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from aris.core import checks
from aris.core.arrays import Array
from aris.core.draws import Draws, Stage
from aris.core.proposal import Proposal
from aris.core.task import Task
from aris.methods.published.mixture import MixtureMethod
from aris.proposals.conditioned import Conditioned
from aris.proposals.defensive import Defensive
from aris.proposals.points import moments

SMOOTHING_QUANTILE, SMOOTHING_FLOOR = 0.15, 0.02

LARGEST = 1e100  # a robustness past this would overflow the fit, and is left out of it


@dataclass(frozen=True, kw_only=True)
class Published(MixtureMethod):
    """The published method. See `MixtureMethod` for the settings that it shares.

    Attributes:
        quantile: α; the next level is max(lowest threshold, α-quantile of the last batch).
        defensive: η, the chance that a draw comes from the nominal law. Such draws count in
            the estimate, and are left out of the level and the fit.
        jitter: the standard deviation of noise added to the robustness in each fit.
        smoothing: σ. Above 0, each fit favours the low draws through a soft step of this width,
            and sees the robustness through noise of this size. Estimates are not smoothed.
    """

    name: ClassVar[str] = "published"
    least_budget: ClassVar[int] = 10
    estimator: str = "pooled"
    quantile: float = 0.2
    defensive: float = 0.0
    jitter: float = 1e-4
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.between("quantile", self.quantile, 0, 1)
        checks.between("defensive", self.defensive, 0, 1, or_low=True)
        checks.between("jitter", self.jitter, 0, np.inf)
        checks.between("smoothing", self.smoothing, 0, np.inf, or_low=True)

    def _level(self, draws: Draws, target: float) -> float:
        values = draws.robustness[draws.latest]
        values = values[~draws.defensive[draws.latest] & (np.abs(values) < LARGEST)]
        if len(values) == 0:
            return draws.stages[-1].level
        return float(np.maximum(target, np.quantile(values, self.quantile)))

    def _fitting_weights(self, draws: Draws) -> Array:
        usable = ~draws.defensive & (np.abs(draws.robustness) < LARGEST)
        log_weight = np.where(usable, self.capped(draws), -np.inf)
        if self.smoothing and usable.any():
            # The factor max(floor, Φ((γ_s - ρ)/σ)), with γ_s a quantile of all batches together.
            values = draws.robustness[usable]
            step = ndtr((np.quantile(values, SMOOTHING_QUANTILE) - values) / self.smoothing)
            log_weight[usable] += np.log(np.maximum(SMOOTHING_FLOOR, step))
        return log_weight

    def fit(self, task: Task, draws: Draws, rng: np.random.Generator) -> Stage:
        level = self._level(draws, task.lowest)
        log_weight = self._fitting_weights(draws)
        rows = np.flatnonzero(log_weight > -np.inf)
        robustness, weights = draws.robustness[rows], np.exp(log_weight[rows])
        noise = np.hypot(self.jitter, self.smoothing)
        jittered = robustness + noise * rng.standard_normal(len(rows))
        points = np.column_stack([draws.z.take(rows, axis=0), jittered])
        joint, counts = self.model_for(draws.z.shape[1]).fit(points, weights, rng)
        if joint is None:  # the previous model stays
            previous = draws.stages[-1].proposal
            assert previous is not None
            return Stage(previous.aimed_at(level) or previous, level, counts)
        mean, variance = moments(robustness[:, None], weights)
        spread = np.sqrt(variance.item()) if np.ptp(robustness) > 0 else self.jitter
        proposal: Proposal = Conditioned(joint, mean.item(), float(spread), level)
        if self.defensive:
            proposal = Defensive(proposal, self.defensive)
        return Stage(proposal, level, counts)
