"""The quickest map, x = F⁻¹(Φ(z)) interpolated between the law's own quantiles."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from aris.core.arrays import Array, Mask
from aris.model.laws.agreement import PROBES, ROUNDING, compare
from aris.model.laws.law import Law, Unusable, quietly

REACH = 9.0
PIECES = 576  # enough for the tolerance on smooth laws
STEP = 2 * REACH / PIECES
TOLERANCE = 1e-8  # of the interpolation, in units of z
FAR = np.array([10.0, 11, 12, 13, 15, 20, 28, 37])  # where quantiles beyond the table are checked
SCORES = np.r_[-FAR[::-1], np.linspace(-REACH, REACH, 2 * PIECES + 1), FAR]
TAILS = ndtr(-np.abs(SCORES))
INNER = slice(len(FAR), -len(FAR))
CHECKED = np.flatnonzero(np.abs(SCORES) >= REACH)
CHECKED = np.union1d(CHECKED, np.searchsorted(SCORES, PROBES))


@dataclass(frozen=True)
class QuantileTable:
    """Cubic pieces. The law itself answers for any that is not trusted, and beyond the table.

    Attributes:
        trusted: for each piece, and for what lies beyond each end.
        scores, quantiles: the range over which the law's quantiles passed the check.
    """

    law: Law
    cubic: Array
    trusted: Mask
    scores: Array
    quantiles: Array

    def __call__(self, z: Array) -> Array:
        position = (z + REACH) * (1 / STEP)
        piece = np.clip(np.floor(position), -1, PIECES).astype(int)
        t, (a, b, c, d) = position - piece, self.cubic.take(piece, axis=1, mode="clip")
        with np.errstate(invalid="ignore", over="ignore"):  # only in pieces that are replaced
            x = a + t * (b + t * (c + t * d))
        if (doubtful := ~self.trusted[piece + 1]).any():
            x[doubtful] = self._exact(z[doubtful])
        return x

    def _exact(self, z: Array) -> Array:
        """Held between the neighbouring knots, and so finite whatever the law answers."""
        z = np.clip(z, self.scores[0], self.scores[-1])
        after = np.searchsorted(self.scores, z).clip(min=1)
        with quietly():
            x = _quantiles(self.law, z, ndtr(-np.abs(z)))
        return np.fmin(np.fmax(x, self.quantiles[after - 1]), self.quantiles[after])


def quantile_table(law: Law) -> QuantileTable:
    """Raises `Unusable` if the quantiles give way in a tail, as those of 1 - q do."""
    x = _quantiles(law, SCORES, TAILS)
    if not np.isfinite(x[INNER]).all():
        raise Unusable("its quantiles are not finite")
    z = SCORES[CHECKED]
    # Towards a bounded end, rounding moves x too little to matter; an open tail must be exact.
    bounded = np.where(z < 0, np.isfinite(law.support[0]), np.isfinite(law.support[1]))
    wrong = z[~compare(law, z, x[CHECKED]).agrees(np.where(bounded, ROUNDING, 0.0))]
    if (np.abs(wrong) <= REACH).any():
        raise Unusable("its quantiles disagree with its cdf")
    first_wrong_below = wrong[wrong < 0].max(initial=-np.inf)
    first_wrong_above = wrong[wrong > 0].min(initial=np.inf)
    sound = (first_wrong_below < SCORES) & (first_wrong_above > SCORES)
    cubic, trusted = _pieces(law, SCORES[INNER], x[INNER])
    trusted = np.concatenate([[False], trusted, [False]])
    return QuantileTable(law, cubic, trusted, SCORES[sound], x[sound])


def _quantiles(law: Law, z: Array, tail: Array) -> Array:
    """Each is taken from its nearer tail."""
    x, upper = np.empty_like(z), z > 0
    if upper.any():
        x[upper] = law.isf(tail[upper])
    if not upper.all():
        x[~upper] = law.ppf(tail[~upper])
    return np.clip(x, *law.support)


def _pieces(law: Law, z: Array, x: Array) -> tuple[Array, Mask]:
    """Hermite cubics through the even knots, with dx/dz = φ(z)/f(x), tested at the odd ones."""
    slope = STEP * np.exp(-(z[::2] ** 2) / 2) / np.sqrt(2 * np.pi) / law.density(x[::2])
    start, rise, before, after = x[:-1:2], np.diff(x[::2]), slope[:-1], slope[1:]
    cubic = np.array([start, before, 3 * rise - 2 * before - after, before + after - 2 * rise])
    miss = np.abs(start + rise / 2 + (before - after) / 8 - x[1::2])
    error = (miss - 4 * np.spacing(np.abs(start))) * STEP / rise
    monotone = np.maximum(before, after) <= 3 * rise  # not so on an atom, where x stands still
    return cubic, (error < TOLERANCE) & monotone
