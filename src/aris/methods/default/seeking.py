"""The sampler in a run that was given probabilities.

It first descends with no threshold, and then starts again on the same draws, aimed at the quantiles
that they show. It does so again if a mode that it finds later moves those.
"""

import math
from dataclasses import replace

import numpy as np

from aris.core.draws import Draws
from aris.core.task import Task
from aris.estimation.weightings import pooled
from aris.methods import aiming
from aris.methods.default.sampler import Sampler, Tracks
from aris.methods.default.track import Track

PILOT_SHARE = 0.35  # of the budget, at most
LATEST_CHANGE = 0.6  # of the budget
MOST_AIMS = 4  # the pilot's included


def as_aimed(task: Task, state: Tracks) -> Task:
    return task if task.probabilities is None else replace(task, goal=state[0].goal)


def reaimed(
    sampler: Sampler, state: Tracks, task: Task, draws: Draws, rng: np.random.Generator
) -> Tracks:
    if task.probabilities is None or not _is_due(state[0], task, draws):
        return state
    weights = np.exp(pooled(draws).log_weight)
    thresholds = aiming.thresholds_for(task.probabilities, draws.robustness, weights)
    if np.array_equal(thresholds, task.goal.thresholds):
        return state
    task = replace(task, goal=replace(task.goal, thresholds=thresholds), known=state[-1].known)
    state = sampler.start(task)
    for end in np.cumsum(draws.batch_sizes):
        state = sampler.update(state, task, draws.head(int(end)), rng)
    return state


def _is_due(track: Track, task: Task, draws: Draws) -> bool:
    assert task.probabilities is not None
    curve, thresholds = track.approach.curve, track.goal.thresholds
    rarest, spent = math.log(task.probabilities.min()), len(draws) / task.budget
    if not track.goal.is_aimed:
        return track.log_mass <= rarest or spent >= PILOT_SHARE
    aims = {stage.aims[track.key].thresholds.tobytes() for stage in draws.stages}
    if len(aims) >= MOST_AIMS or spent > LATEST_CHANGE or not track.approach.is_ready:
        return False
    lowest, highest = curve.log_mass(thresholds[[0, -1]])
    is_too_high = lowest > rarest and curve.robustness[0] < thresholds[0]
    return bool(is_too_high or highest < math.log(task.probabilities.max() / aiming.SHALLOWER))
