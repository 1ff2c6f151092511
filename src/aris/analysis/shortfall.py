"""The value at risk, and the mean output beyond it.

With q the p quantile of the robustness ρ, that mean is q - E(q - ρ)₊/p. An error in q changes it
only to the second order (Rockafellar and Uryasev, 2000), so the interval is that of the excess.
"""

import math

import numpy as np

from aris.analysis.record import RunRecord
from aris.estimation.sample import Bounded
from aris.estimation.table import Table

GRID = 4000  # points on which a table is integrated


def quantile(run: RunRecord, p: float) -> Bounded:
    """In the output's own sign."""
    if run.swept is not None:
        return _worst(run, [quantile(each, p) for each in run.swept.records])
    return _signed(run, (run.table or run.curve).quantile(p))


def shortfall(run: RunRecord, p: float) -> Bounded:
    """In the output's own sign. An infinite failure makes it infinite."""
    if run.swept is not None:
        return _worst(run, [shortfall(each, p) for each in run.swept.records])
    level = (run.table or run.curve).quantile(p)
    if np.isneginf(run.draws.robustness).any():
        return _signed(run, Bounded(-math.inf, -math.inf, level.upper))
    if run.table is None:
        excess = run.sample.mean(np.maximum(level - run.draws.robustness, 0))
    else:
        excess = _excess(run.table, level)
    if excess == 0:  # the quantile is the worst output that was seen
        return _signed(run, level)
    worst = min(level - excess.upper / p, level.lower - excess / p)
    best = max(level - excess.lower / p, level.upper - excess / p)
    return _signed(run, Bounded(level - excess / p, worst, min(best, level.upper)))


def _excess(table: Table, level: float) -> Bounded:
    """E(q - ρ)₊ = ∫ P(ρ ≤ γ) dγ up to q. Below the table's end its draws give the rest."""
    grid = np.union1d(np.linspace(table.levels[0], level, GRID), table.levels[table.levels < level])
    readings = table.read(grid, np.zeros(0))
    rest = table.weights @ np.maximum(table.levels[0] - table.robustness, 0)
    columns = readings.probability, readings.lower, readings.upper
    return Bounded(*(rest + np.trapezoid(column, grid) for column in columns))


def _worst(run: RunRecord, by_value: list[Bounded]) -> Bounded:
    worst = min if run.event.sign > 0 else max
    return Bounded(
        *(worst(ends) for ends in zip(*((v, v.lower, v.upper) for v in by_value), strict=True))
    )


def _signed(run: RunRecord, value: Bounded) -> Bounded:
    sign = run.event.sign
    return Bounded(sign * value, *sorted([sign * value.lower, sign * value.upper]))
