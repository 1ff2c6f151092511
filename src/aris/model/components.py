"""Which inputs are components, and where in normal space their faults lie."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from aris.core.arrays import Array
from aris.core.components import Components

if TYPE_CHECKING:
    from aris.model.laws.marginals import Marginal

LEAST_EDGE = 0.5  # a value that comes up more than 31% of the time is no fault
LEAST_EDGE_BESIDE = 0.1  # or 46%, beside the next number of components
A_SYSTEM = 3
MOST_VALUES = 16  # of an ordered law; more are as good as continuous
HIDDEN_EDGE = 2.0  # a value past this score is seldom drawn


def components(laws: Mapping[int, Marginal]) -> Components:
    """Among these independent columns of z.

    A search of components would meet several common faults at once only by luck, so it takes
    them in.
    """
    rare = _components(laws, LEAST_EDGE)
    return _components(laws, LEAST_EDGE_BESIDE) if len(rare.inputs) >= A_SYSTEM else rare


def _components(laws: Mapping[int, Marginal], least_edge: float) -> Components:
    rows, are_unordered = [], False
    for column, law in sorted(laws.items()):
        edges = law.edges
        if edges is None or len(edges) == 0 or (len(edges) >= MOST_VALUES and law.is_ordered):
            continue
        faults = np.vstack([_side(edges[edges >= 0], 1.0), _side(-edges[edges < 0][::-1], -1.0)])
        _, near, far = faults.T
        hides_one = _hides_a_value(law, near[np.isfinite(far)], len(edges) + 1)
        mostly_works = (ndtr(-near) - ndtr(-far)).sum() <= 0.5 and near.max() >= least_edge
        if hides_one or mostly_works:
            rows += [(column, *fault) for fault in faults]
            are_unordered |= hides_one
    columns, signs, near, far = np.reshape(rows, (-1, 4)).T
    return Components(columns.astype(int), signs, near, far, are_unordered)


def _hides_a_value(law: Marginal, inner_edges: Array, values: int) -> bool:
    """Whether a value between the two extremes may be the worst. Listed numbers may be codes."""
    if not law.is_ordered:
        return values > 2
    return law.law.listed is not None and bool(np.any(inner_edges > HIDDEN_EDGE))


def _side(edges: Array, sign: float) -> Array:
    """The sign, the edge and the end of each value on one side of the median."""
    return np.column_stack([np.full(len(edges), sign), edges, np.append(edges, np.inf)[1:]])
