"""The design point of each mode: its likeliest failing point, which is FORM's."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from aris.analysis import boundary
from aris.analysis.boundary import Nearest
from aris.analysis.limits import of_limit
from aris.analysis.modes import Group, failing_subspace, groups
from aris.analysis.record import RunRecord
from aris.core.arrays import Array, Indices
from aris.estimation.intervals import TAIL
from aris.estimation.sample import Bounded
from aris.model.inputs import Inputs

MOST_MODES = 8  # the largest
LEAST_DOUBT = 1e-4  # in z
LEAST_LOWER = 0.01  # of the estimate; a lower bound of 0 would make the doubt infinite
SIDES = 2  # an interval's width, over the distance from the estimate to its lower end
SMOOTH = 0.02  # a misfit; past it the boundary may have a corner, which a fit rounds off
DENSE_UP_TO = 2  # coordinates; among so few, the nearest failure drawn is then the better guess
ROUGH_ERROR = 0.5  # in each coordinate of z, where the boundary could not be fitted
LARGEST_PROBABILITY = 1 - 1e-9


class DesignPoint(dict[str, Any]):
    """Each input's value by name: a float with ``lower`` and ``upper``, or a choice's label.

    Attributes:
        relative: each value over its input's mean; NaN where that is 0 or there is none.
        scores: each input's normal score, which is its distance from the median in deviations.
        reliability_index: the point's distance from the origin of normal space, as FORM gives it.
        share: its mode's part of the probability.
    """

    relative: dict[str, float]
    scores: dict[str, float]
    reliability_index: float
    share: float


def design_points(run: RunRecord, threshold: float) -> list[DesignPoint]:
    """In the order of the modes."""
    run.inputs.require_laws()
    return [design_point_of(run, threshold, each) for each in groups(run, threshold)[:MOST_MODES]]


def design_point_of(run: RunRecord, threshold: float, group: Group) -> DesignPoint:
    return _in_units(run.inputs, _nearest(run, threshold, group), group)


def _nearest(run: RunRecord, threshold: float, group: Group) -> Nearest:
    """Discrete inputs stay in the mode's commonest state, and the others move."""
    z, readings = run.sampled.draws.z, run.read(np.array([threshold]))
    is_free, is_alike = _commonest_state(run.inputs, z, group)
    members = is_alike[group.rows]
    rows, weights = group.rows[members], group.weights[members] / group.weights[members].sum()
    point = weights @ z[rows]
    if not is_free.any():
        return Nearest(point, np.zeros((len(point), 1)))
    probability = readings.probability.item()
    if probability >= 0.5 and is_free.all():  # about the median itself fails
        return Nearest(0 * point, ROUGH_ERROR * np.eye(len(point)))

    basis = failing_subspace(run, z[rows], weights)[is_free]
    along, margins = z[np.ix_(rows, is_free)] @ basis, _margins(run, threshold, group)
    seen = basis @ along[np.linalg.norm(along, axis=1).argmin()]
    usable = is_alike & np.isfinite(margins).all(axis=0)
    own_margins, doubt = [margin[usable] for margin in margins], _doubt(run, threshold)
    found = boundary.nearest(z[np.ix_(usable, is_free)], own_margins, seen, basis, doubt)
    if found is None:
        if is_free.all() and len(seen) > DENSE_UP_TO:
            mean = basis @ (weights @ along)
            seen = _on_a_flat_boundary(mean, seen, probability * group.mode.share)
        found = Nearest(seen, ROUGH_ERROR * np.eye(len(seen)))
    elif found.misfit > SMOOTH:
        best = seen if len(seen) <= DENSE_UP_TO else found.z
        found = Nearest(best, np.c_[found.errors, seen - found.z, SMOOTH * np.eye(len(seen))])
    point[is_free] = found.z
    return Nearest(point, np.eye(len(point))[:, is_free] @ found.errors)


def _commonest_state(inputs: Inputs, z: Array, group: Group) -> tuple[Array, Array]:
    """The columns of z that no discrete input depends on, and the draws in that state."""
    stepped = [(law, columns) for law, columns in inputs.laws if law.law.discrete]
    if not stepped:
        return np.ones(z.shape[1], bool), np.ones(len(z), bool)
    y = inputs.scores(z)
    states = np.hstack([law.values(y[:, columns]) for law, columns in stepped])
    distinct, which = np.unique(states[group.rows], axis=0, return_inverse=True)
    commonest = distinct[np.bincount(which, group.weights).argmax()]
    loadings = np.eye(z.shape[1]) if inputs.loadings is None else inputs.loadings
    is_held = loadings[[column for _, columns in stepped for column in columns]].any(axis=0)
    return np.asarray(~is_held), (states == commonest).all(axis=1)


def _on_a_flat_boundary(mean: Array, seen: Array, probability: float) -> Array:
    """Toward the failures' ``mean``, as far out as a plane of this probability.

    If they lie all around the origin, the nearest that was ``seen`` must do.
    """
    distance, length = -ndtri(probability), np.linalg.norm(mean)
    return seen if length < distance / 2 else distance * mean / length


def _margins(run: RunRecord, threshold: float, group: Group) -> list[Array]:
    """At every draw: the robustness, and the reliability index that its curve gives it.

    In a system the limit that governs the mode stands for it, since that has no kink.
    """
    if run.event.is_system:
        alone = [of_limit(run, cut[0]) for cut in run.event.cuts if len(cut) == 1]
        shares = [group.weights @ _fails(each, group.rows) for each in alone]
        if max(shares, default=0) > 1 / (1 + len(run.event.cuts)):
            run = alone[np.argmax(shares)]
            threshold = run.rarest
    curve, level = run.sampled.curve, run.event.sign * threshold
    robustness = np.append(run.sampled.draws.robustness, level)
    masses = curve.cumulative[np.maximum(curve.hits(robustness), 1)]
    indices = ndtri(masses.clip(1e-300, LARGEST_PROBABILITY))
    return [robustness[:-1] - level, indices[:-1] - indices[-1]]


def _fails(run: RunRecord, rows: Indices) -> Array:
    return run.sampled.draws.robustness[rows] <= run.event.sign * run.rarest


def _doubt(run: RunRecord, threshold: float) -> float:
    """How far a model's boundary may be off, in z: the width of the index's interval."""
    if run.table is None:
        return LEAST_DOUBT
    readings = run.read(np.array([threshold]))
    estimate = readings.probability.item()
    lowest = max(readings.lower.item(), LEAST_LOWER * estimate)
    return max(LEAST_DOUBT, float(ndtri(estimate) - ndtri(lowest)) * SIDES)


def _in_units(inputs: Inputs, nearest: Nearest, group: Group) -> DesignPoint:
    scores = inputs.scores(nearest.z[None])[0]
    errors = nearest.errors if inputs.loadings is None else inputs.loadings @ nearest.errors
    reach = -ndtri(TAIL) * np.linalg.norm(errors, axis=1)
    values = inputs.from_scores(scores + np.outer([0, -1, 1], reach))
    point = DesignPoint()
    point.relative, point.scores = {}, {}
    for column, name in enumerate(inputs.names):
        if column in inputs.seeds:
            continue
        value, mean = Bounded(*values[:, column]), inputs.means[column]
        point[name] = inputs.labels[name][int(value)] if name in inputs.labels else value
        point.relative[name] = value / mean if mean else math.nan
        point.scores[name] = float(scores[column])
    point.reliability_index, point.share = float(np.linalg.norm(nearest.z)), group.mode.share
    return point
