"""First knots for a continuous law's tables: geometric steps to where its mass ends."""

import numpy as np

from aris.core.arrays import Array
from aris.model.laws.law import NEGLIGIBLE, Law, Map

# Distances double at first, and then grow faster, so that 200 steps span the doubles.
DISTANCES = 2.0 ** np.r_[np.arange(-3, 24), np.arange(24, 128, 2), np.arange(128, 1001, 8)]
STRIDE = 12  # knots tried at once; a law is not asked about absurd values unless it has to be
# With no cdf to show where the mass is, steps of 2% find a peak whose width is 0.1% of its place.
SCAN = 2.0 ** np.arange(-30, 40, 1 / 32)


def first_knots(law: Law) -> Array:
    low, high = law.support
    anchor = _anchor(law)
    knots = [
        np.array([anchor]),
        _walk(law, anchor, low, law.cdf),
        _walk(law, anchor, high, law.sf),
    ]
    if not law.has_cdf:
        knots += [law.centre - law.scale * SCAN, law.centre + law.scale * SCAN]
    x = np.concatenate(knots)
    if x.min() < 0 < x.max():  # halving would take 1,000 steps to close in on an atom at 0
        x = np.r_[x, np.nextafter(0, -1), 0, np.nextafter(0, 1)]
    return np.unique(x[(low <= x) & (x <= high) & np.isfinite(x)])


def _anchor(law: Law) -> float:
    """A point inside the support."""
    low, high = law.support
    if np.isfinite(low) and np.isfinite(high):
        return low / 2 + high / 2
    if np.isfinite(low):
        return low + max(law.scale, abs(low - law.centre))
    if np.isfinite(high):
        return high - max(law.scale, abs(high - law.centre))
    return law.centre


def _walk(law: Law, anchor: float, end: float, tail: Map) -> Array:
    """Knots from the anchor towards this end of the support, while any mass lies beyond them."""
    if np.isinf(end):
        origin, last = anchor, []
        path = anchor + np.sign(end) * law.scale * DISTANCES
    else:
        origin, last = end, [np.nextafter(end, anchor), end]
        path = end + (anchor - end) / DISTANCES[DISTANCES > 1]
        path = path[np.abs(path - end) > law.grain(path)]
    for start in range(0, len(path), STRIDE):
        x = path[start : start + STRIDE]
        mass_left = np.zeros(len(x), bool)
        if law.has_density and not law.noise:
            mass_left |= law.density(x) * np.abs(x - origin) > NEGLIGIBLE
        if law.has_cdf and not mass_left.all():
            mass_left[~mass_left] = tail(x[~mass_left]) > NEGLIGIBLE + law.noise
        if not mass_left[-1]:
            stop = np.flatnonzero(mass_left).max(initial=-1) + 2
            return np.r_[path[: start + stop], last]
    return np.r_[path, last]
