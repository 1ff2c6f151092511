"""Where the model thinks failure plausible, however light each region is. It costs no evaluation.

Markov chains from scattered starts fill regions of any shape. Walking from their ends to the
nearest point of each mode finds what chains are slow to reach, such as one heavy tail among many.
"""

import numpy as np

from aris.core.arrays import Array, evenly
from aris.methods.modelled.kernel import squared_distances
from aris.methods.modelled.model import Model
from aris.methods.modelled.process import STEP
from aris.proposals.blend import Probes
from aris.proposals.points import WeightedPoints

STARTS = 700
START_SCALES = (0.4, 5.0)  # of the normals that they are drawn from
CHAINS = 160
LEAST_CHAINS = 24  # for each threshold that has some
CHAIN_RUNGS = 3  # thresholds of one target
LEAST_INSIDE = 3  # starts; if fewer are plausible, those nearest to it serve
STEPS = 7
STEPS_PER_EFFORT = 3
STEP_SIZES = (0.1, 0.9)
CENTRES = 16
CENTRES_PER_EFFORT = 4
KMEANS_ROUNDS = 5  # rough centres do
ALL_COORDINATES_UP_TO = 12  # inputs; among more, a centre of chains is mostly noise
LEAST_VARIANCE = 0.1  # around such a centre
WALKS = (8, 24)  # the least and the most, times the effort
WALK_COST = 500  # over the number of inputs, between those two
WALK_STEPS = 2
DISTANCES = np.arange(0.4, 9.0, 0.35)  # along a gradient, where a walk looks for failure
SAME_POINT = 1.0
FARTHER = 2.0  # than the nearest, past which a mode is too light to need a centre


def centres(
    model: Model, inside: Array, walked: Array, effort: int, rng: np.random.Generator
) -> tuple[Probes, Array]:
    """Gaussians around the regions, and the nearest points of the modes.

    ``inside`` and ``walked`` are an earlier model's plausible points and nearest points.
    """
    ends, owners, rungs = _chains(model, inside, effort, rng)
    count = effort * int(np.clip(WALK_COST // ends.shape[1], *WALKS))
    rows = rng.choice(len(ends), min(count, len(ends)), replace=False)
    nearest = _nearest_points(
        model,
        np.vstack([walked, ends[rows]]),
        np.r_[np.zeros(len(walked), int), owners[rows]],
        np.r_[np.full(len(walked), model.layout.task.lowest), rungs[rows]],
    )
    means, variance = _clusters(ends, effort, rng)
    variances = np.r_[np.full(len(means), variance), np.ones(len(nearest))]
    shares = np.full(len(variances), 1 / len(variances))
    return Probes(shares, np.vstack([means, nearest]), variances), nearest


def _chains(
    model: Model, inside: Array, effort: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The ends of short chains, and the target and the threshold that each keeps plausible."""
    dimension, targets = model.layout.task.dimension, model.layout.targets
    scales = _log_uniform(START_SCALES, effort * STARTS, rng)
    evaluated = [piece.points.z[:, :dimension] for piece in model.surfaces[0].pieces]
    starts = np.vstack([scales * rng.standard_normal((len(scales), dimension)), *evaluated, inside])
    lows = [each.low for each in model.predictions(starts)]
    aimed = [evenly(target.rungs, CHAIN_RUNGS) for target in targets]
    aims = [(k, rung) for k, own in enumerate(aimed) for rung in own]
    count, chosen = effort * max(LEAST_CHAINS, CHAINS // len(aims)), []
    bounds = [max(rung, np.sort(lows[k])[LEAST_INSIDE - 1]) for k, rung in aims]
    for (k, _), bound in zip(aims, bounds, strict=True):
        rows = np.flatnonzero(lows[k] <= bound)
        is_fresh = rows < len(starts) - len(inside)
        odds = 1 / np.where(is_fresh, is_fresh.sum(), np.sum(~is_fresh))
        chosen.append(rng.choice(rows, count, p=odds / odds.sum()))
    owners, rungs = (np.repeat(each, count) for each in zip(*aims, strict=True))
    z, chain = starts[np.concatenate(chosen)], np.arange(len(owners))
    for _ in range(STEPS + STEPS_PER_EFFORT * effort):  # Crank and Nicolson's keep the nominal law
        size = _log_uniform(STEP_SIZES, len(z), rng)
        moved = np.sqrt(1 - size**2) * z + size * rng.standard_normal(z.shape)
        low = np.array([each.low for each in model.predictions(moved)])[owners, chain]
        z = np.where((low <= np.repeat(bounds, count))[:, None], moved, z)
    return z, owners, rungs


def _log_uniform(ends: tuple[float, float], count: int, rng: np.random.Generator) -> Array:
    """As a column."""
    return ends[0] * (ends[1] / ends[0]) ** rng.random((count, 1))


def _nearest_points(model: Model, z: Array, owners: Array, rungs: Array) -> Array:
    """Each walk moves to the first failure along its gradient from the origin, if there is one."""
    walk, dimension = np.arange(len(z)), z.shape[1]

    def margins(points: Array) -> Array:
        """``(walks, n)``, of ``(walks, n, d)``."""
        means = np.array(model.means(points.reshape(-1, dimension)))
        return means.reshape(len(means), len(z), -1)[owners, walk] - rungs[:, None]

    has_arrived = np.zeros(len(z), bool)
    for _ in range(WALK_STEPS):
        around = margins(z[:, None] + STEP * np.eye(dimension + 1, dimension, k=-1))
        descent = around[:, :1] - around[:, 1:]
        descent /= np.abs(descent).max(axis=1, keepdims=True) + 1e-300  # they can be huge
        descent /= np.linalg.norm(descent, axis=1, keepdims=True) + 1e-300
        fails = margins(DISTANCES[:, None] * descent[:, None]) <= 0
        moves = fails.sum(axis=1) > 0
        z = np.where(moves[:, None], DISTANCES[fails.argmax(axis=1), None] * descent, z)
        has_arrived |= moves
    return _distinct(z[has_arrived], np.c_[owners, rungs][has_arrived])


def _distinct(z: Array, aims: Array) -> Array:
    """Those that matter among the walks with the same aim, once each."""
    lengths, is_kept = np.linalg.norm(z, axis=1), np.zeros(len(z), bool)
    is_apart = squared_distances(z, z) > SAME_POINT**2
    for row in np.argsort(lengths, kind="stable"):
        nearest = lengths[(aims == aims[row]).all(axis=1)].min()
        is_kept[row] = lengths[row] < nearest + FARTHER and is_apart[row, is_kept].all()
    return z[is_kept]


def _clusters(ends: Array, effort: int, rng: np.random.Generator) -> tuple[Array, float]:
    """The centres of the chains' ends, and a variance around them."""
    is_few = ends.shape[1] <= ALL_COORDINATES_UP_TO
    count = CENTRES + CENTRES_PER_EFFORT * effort if is_few else 2
    count = min(count, len(np.unique(ends, axis=0)))
    points = WeightedPoints(ends, np.ones(len(ends)))
    means, labels = points.kmeans(count, rng, rounds=KMEANS_ROUNDS)
    spread = np.mean((ends - means[labels]) ** 2)
    return means, 1.0 if is_few else float(np.clip(spread, LEAST_VARIANCE, 1.0))
