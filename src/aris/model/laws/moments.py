"""Expectations over one input, as sums over its normal score."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from aris.core.arrays import Array
from aris.model.laws.law import TABLE_REACH

if TYPE_CHECKING:
    from aris.model.laws.marginals import Marginal

STEP = 1e-3  # the midpoint rule is all but exact on smooth maps; a jump costs up to STEP/5
EDGES = np.linspace(-TABLE_REACH, TABLE_REACH, round(2 * TABLE_REACH / STEP) + 1)
MIDDLES = (EDGES[:-1] + EDGES[1:]) / 2
DENSITY = np.exp(-(MIDDLES**2) / 2) / np.sqrt(2 * np.pi)
ROUNDED_REACH = 7.0  # an sf that is 1 - cdf resolves scores up to here
TABLE_ERROR = 1e-7  # of the mean distance from the median; a smaller mean is 0
UNSETTLED = 1e-3  # the share of a moment, in the last unit of scores, that casts doubt on it


def cells(each: Marginal) -> tuple[Array, Array, Array]:
    """A score within each cell, its mass, and the cells' edges. No step falls inside a cell."""
    if each.edges is None:
        return MIDDLES, DENSITY * STEP, EDGES
    edges = np.union1d(EDGES, each.edges.clip(-TABLE_REACH, TABLE_REACH))
    return (edges[:-1] + edges[1:]) / 2, masses_between(edges), edges


def masses_between(edges: Array) -> Array:
    """Of a standard normal, each from its nearer tail."""
    return np.where(edges[1:] < 0, np.diff(ndtr(edges)), -np.diff(ndtr(-edges)))


def mean_and_deviation(each: Marginal) -> tuple[float, float]:
    """NaN and inf where the sums do not settle: the moment is infinite, or all but so."""
    y, mass, _ = cells(each)
    x = each.values(y)
    median = x[np.searchsorted(y, 0)]
    unit = np.abs(x - median).max() or 1.0  # keeps the squares finite
    offset, last = (x - median) / unit, _last_scores(each, y, x)
    if _unsettled(np.abs(offset) * mass, last):
        return np.nan, np.inf
    shift = offset @ mass
    squares = (offset - shift) ** 2 * mass
    deviation = np.inf if _unsettled(squares, last) else unit * np.sqrt(squares.sum())
    mean = median + unit * shift
    if abs(mean) < TABLE_ERROR * unit * (np.abs(offset) @ mass):
        mean = 0.0
    return float(mean), float(deviation)


def _last_scores(each: Marginal, y: Array, x: Array) -> Array:
    """The last unit of scores in each open tail, or all beyond where the map stands still."""
    last = np.zeros(len(y), bool)
    for sign, end, outermost in zip((-1, 1), each.law.support, (x[0], x[-1]), strict=True):
        far, farthest = sign * y > ROUNDED_REACH, sign * y > TABLE_REACH - 1
        if np.isfinite(end) or (x[far] == outermost).all():  # bounded, declared or not
            continue
        last |= far if (x[farthest] == outermost).all() else farthest
    return last


def _unsettled(terms: Array, last: Array) -> bool:
    return bool(terms[last].sum() > UNSETTLED * terms.sum())
