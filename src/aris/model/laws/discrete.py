"""The map of a discrete law: the scores at which its value steps up.

A narrow law lists every value. A wide one lists values whose scores lie close together, and
interpolates between them, so that a tail of 10³⁰ values takes no more room than one of 10⁵.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from aris.core.arrays import Array
from aris.model.laws.agreement import PROBES, RELATIVE, ROUNDING, compare
from aris.model.laws.integral import running_sums
from aris.model.laws.law import FARTHEST_SCORE, NEGLIGIBLE, TABLE_REACH, Law, Unusable, normal_score

NARROW_REACHES = (64, 256, 1024, 4096, 16_384)  # about the median, tried in turn
SCORE_GAP = 5e-4  # between listed values; interpolation then errs by under 1e-6 in z
MOST_PARTS = 16  # that a gap is cut into at once
MOST_CUTS = 40
MOST_VALUES = 500_000
WHOLE = 1e-6  # the masses add up to 1 within this; sums over gaps err by some 1e-7
LONGEST_SUM = 20_000  # terms, where SciPy's cdf lists every value up to its argument
# Steps of 2% find any peak as wide as 0.1% of its place; beyond, only a power law has mass.
DISTANCES = np.unique(np.round(2.0 ** np.r_[np.arange(0, 53, 1 / 32), np.arange(53, 1000)]))


@dataclass(frozen=True)
class Steps:
    """Rising ``values``, and the score Φ⁻¹(F) of each.

    Attributes:
        complete: no value between those listed has any mass.
    """

    values: Array
    scores: Array
    complete: bool

    def __call__(self, z: Array) -> Array:
        listed = self.values.take(np.searchsorted(self.scores, z), mode="clip")
        if self.complete:
            return listed
        return np.minimum(np.ceil(np.interp(z, self.scores, self.values)), listed)

    def cell(self, values: Array) -> tuple[Array, Array]:
        """The range of scores that gives each of these values."""
        if self.complete:
            edges, index = np.r_[-FARTHEST_SCORE, self.scores], np.searchsorted(self.values, values)
            return edges[index], edges.take(index + 1, mode="clip")
        low, high = np.interp([values - 1, values], self.values, self.scores, -FARTHEST_SCORE)
        return low, high


def discrete_map(law: Law) -> Steps:
    """z ↦ F⁻¹(Φ(z)), without the law's ``shift``."""
    if law.listed is not None:
        return _listing(*law.listed)
    centre = _centre(law)
    with suppress(Unusable):
        return _narrow(law, centre)
    first = _first_values(law, centre)
    values, scores = _refined(first, partial(_summed_scores, law))
    total = _masses(law, values).sum()
    try:
        if abs(total - 1) >= WHOLE:
            raise Unusable(f"its masses add up to {total:.9g}, not 1")
        return _checked(law, Steps(values, scores, complete=False), total)
    except Unusable:
        # A user's cdf defines the law. Where SciPy's contradicts whole masses, it is at fault.
        if not law.has_cdf or (law.catalogued and abs(total - 1) < RELATIVE):
            raise
    return _checked(law, Steps(*_refined(first, law.scores), complete=False), total=1.0)


def _centre(law: Law) -> float:
    """The median, if it is cheap; else the least value."""
    if law.has_cdf and np.isfinite(median := law.ppf(np.array([0.5]))[0]):
        return float(np.round(median))
    return law.support[0] if np.isfinite(law.support[0]) else min(0.0, law.support[1])


def _listing(values: Array, mass: Array) -> Steps:
    values, mass = values[mass > 0], mass[mass > 0]
    return Steps(values, _scores_of(mass), complete=True)


def _scores_of(mass: Array) -> Array:
    return np.maximum.accumulate(normal_score(*running_sums(mass))[1:])


def _narrow(law: Law, centre: float) -> Steps:
    low, high = law.support
    for reach in NARROW_REACHES:
        values = np.arange(max(low, centre - reach), min(high, centre + reach) + 1)
        mass = law.density(values)
        closed_below = values[0] == low or mass[:2].max() < NEGLIGIBLE
        closed_above = values[-1] == high or mass[-2:].max() < NEGLIGIBLE
        if closed_below and closed_above and abs(mass.sum() - 1) < WHOLE:
            return _checked(law, _listing(values, mass), mass.sum())
    raise Unusable("it is not narrow")


def _first_values(law: Law, centre: float) -> Array:
    """Every value near the centre and the ends, and ever fewer away from them."""
    low, high = law.support
    nearby = np.arange(NARROW_REACHES[-1], dtype=float)
    offsets = np.r_[nearby, DISTANCES]
    values = np.r_[centre - offsets, centre + offsets, low - 1 + nearby, high - nearby]
    return np.unique(values[np.isfinite(values) & (low - 1 <= values) & (values <= high)])


def _masses(law: Law, values: Array) -> Array:
    """The mass after each listed value a, up to the next one b, by the trapezoid rule.

    Σ p(k) over a < k ≤ b is (b - a)(p(a) + p(b))/2 + (p(b) - p(a))/2, exactly so if b = a + 1.
    """
    p = np.nan_to_num(law.density(values), posinf=0.0)
    gap = np.diff(values)
    return np.r_[p[0], (gap - 1) / 2 * p[:-1] + (gap + 1) / 2 * p[1:]]


def _summed_scores(law: Law, values: Array) -> Array:
    return _scores_of(_masses(law, values))


def _refined(values: Array, scores_at: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Cut the gaps between values until their scores lie close."""
    for _ in range(MOST_CUTS):
        z = np.fmax.accumulate(scores_at(values))
        gap = np.diff(values)
        parts = np.ceil(np.diff(z) / SCORE_GAP).clip(1, MOST_PARTS)
        can_be_cut = gap > np.maximum(1, MOST_PARTS * np.spacing(np.abs(values[1:])))
        cut = (parts > 1) & can_be_cut & (z[1:] > -TABLE_REACH) & (z[:-1] < TABLE_REACH)
        if not cut.any():
            return values, z
        if len(values) + parts[cut].sum() > MOST_VALUES:
            break
        shares = np.arange(1, MOST_PARTS) / parts[cut, None]
        between = values[:-1][cut, None] + gap[cut, None] * shares
        values = np.union1d(values, np.round(between[shares < 1]))
    raise Unusable("its masses are too rough to tabulate")


def _checked(law: Law, steps: Steps, total: float) -> Steps:
    z, x, noise = PROBES, steps(PROBES), ROUNDING
    if not law.has_cdf:
        affordable = x - law.support[0] < LONGEST_SUM
        z, x = z[affordable], x[affordable]
        noise += 2 * min(abs(total - 1), 1e-10)  # its sf is 1 - Σ p, and so ends at 1 - total
    compare(law, z, x).require(noise, "its masses")
    return steps
