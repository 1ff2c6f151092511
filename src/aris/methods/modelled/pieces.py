"""Parting the evaluations among the pieces of a surface.

Pieces are kept only if they predict left-out points better than one process does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.methods.modelled.kernel import Kernel, Points
from aris.methods.modelled.plateaus import bounded
from aris.methods.modelled.process import Process, fitted
from aris.methods.modelled.surface import Surface
from aris.proposals.points import WeightedPoints

MOST_PIECES = 5
SPARE_POINTS = 2  # of a piece, besides one for each input
REASSIGNMENTS = 4
LEAST_GAIN = 0.3  # in mean log-density, for each further piece
FREEDOM = 3  # of the Student's law that scores a prediction, so that one miss does not decide
STRAY = 8.0  # deviations from every piece
KMEANS_ROUNDS = 10
RIDGES = 2
RIDGE_CHARGE = 2.0  # in log-density, for each of their entries
POINTS_PER_RIDGE_ENTRY = 1.5  # at least


@dataclass(frozen=True)
class Data:
    """The evaluations of one limit, and its lowest threshold."""

    points: Points
    robustness: Array
    threshold: float

    @property
    def least_piece(self) -> int:
        return self.points.z.shape[1] + SPARE_POINTS

    def fitted(self, rows: Mask | slice, start: Process | None, is_new: bool = False) -> Process:
        return fitted(self.points[rows], self.robustness[rows], self.threshold, start, is_new)


def refitted(data: Data, last: Surface | None) -> Surface:
    """With the pieces of the last round, if they still have enough points."""
    if last is None:
        return _whole(data, None)
    found = None
    if len(last.pieces) > 1:
        found = _in_pieces(data, _owners(data, last), last.pieces, [last.sign])
    return found or _whole(data, last.pieces[0])


def with_strays(data: Data, earlier: Surface) -> Surface | None:
    """An ``earlier`` surface's pieces, and one more for the points that none of them foresaw."""
    is_stray = np.abs(earlier.errors(data.points, data.robustness)).min(axis=0) > STRAY
    owners = np.where(is_stray, len(earlier.pieces), _owners(data, earlier))
    return _in_pieces(data, owners, [*earlier.pieces, None], _signs(earlier))


def seeded(data: Data, seeds: list[Mask]) -> Surface | None:
    """A piece for each of the ``seeds`` that is large enough, and one for the other points."""
    seeds = [seed for seed in seeds if seed.sum() >= data.least_piece][: MOST_PIECES - 1]
    if not seeds:
        return None
    owners = np.argmax([~np.any(seeds, axis=0), *seeds], axis=0)
    return _in_pieces(data, owners, [None] * (len(seeds) + 1), [1.0])


def parted(data: Data, surface: Surface, rng: np.random.Generator) -> Surface | None:
    """With one piece parted at a kink."""
    owners, count = _owners(data, surface), len(surface.pieces)
    owners[_half(data, surface, owners, rng)] = count
    return _in_pieces(data, owners, [None] * (count + 1), _signs(surface))


def other_kernels(data: Data, surface: Surface, turn: int) -> list[Surface]:
    """Surfaces of one piece. The kernels take turns, to save time."""
    first = surface.pieces[0]
    kernel, dimension = first.kernel, first.kernel.dimension
    if turn % 2 == 0:
        kernels = [kernel.with_noise(), kernel.with_other_smoothness()]
    elif dimension > RIDGES and len(data.points) >= POINTS_PER_RIDGE_ENTRY * RIDGES * dimension:
        directions = np.linalg.svd(first.normals(data.points.z), full_matrices=False)[2]
        kernels = [kernel.along(directions[:RIDGES].T)]
    else:
        kernels = [Kernel.usual(data.points)]
    return [_whole(data, replace(first, kernel=each), is_new=True) for each in kernels]


def _signs(surface: Surface) -> list[float]:
    return [surface.sign] if len(surface.pieces) > 1 else [1.0, -1.0]


def _whole(data: Data, start: Process | None, is_new: bool = False) -> Surface:
    process = data.fitted(slice(None), start, is_new)
    predictions = np.array([process.left_out()])
    return Surface((process,), score=_score(data, [process], predictions, 1.0))


def _owners(data: Data, surface: Surface) -> Indices:
    if len(surface.pieces) == 1:
        return np.zeros(len(data.points), int)
    predictions = np.array([piece.mean_and_deviation(data.points) for piece in surface.pieces])
    return _log_densities(data, surface.pieces, predictions).argmax(axis=0)


def _half(data: Data, surface: Surface, owners: Indices, rng: np.random.Generator) -> Indices:
    """Half of the piece whose gradients vary the most, parted by their directions."""
    best, spread = np.zeros(0, int), 0.0
    for number, piece in enumerate(surface.pieces):
        rows = np.flatnonzero(owners == number)
        if len(rows) < 2 * data.least_piece:
            continue
        normals = piece.normals(data.points.z[rows])
        if (own := normals.var(axis=0).sum()) > spread:
            directions = WeightedPoints(normals, np.ones(len(rows)))
            labels = directions.kmeans(2, rng, rounds=KMEANS_ROUNDS)[1]
            best, spread = rows[labels == 1], own
    return best


def _in_pieces(
    data: Data, owners: Indices, starts: Sequence[Process | None], signs: list[float]
) -> Surface | None:
    """In turn, fit each piece to its points and give each point to the piece that predicts it."""
    count = len(starts)
    if count > MOST_PIECES or not _are_enough(data, owners, count):
        return None
    for step in range(1, REASSIGNMENTS + 1):
        starts = pieces = [data.fitted(owners == k, start) for k, start in enumerate(starts)]
        predictions = _left_out(data, pieces, owners)
        likeliest = _log_densities(data, pieces, predictions).argmax(axis=0)
        is_settled = np.array_equal(likeliest, owners)
        if is_settled or step == REASSIGNMENTS or not _are_enough(data, likeliest, count):
            break
        owners = likeliest
    score, sign = max((_score(data, pieces, predictions, sign), sign) for sign in signs)
    order = np.argsort(-np.bincount(owners), kind="stable")
    found = Surface(tuple(_bounded(data, pieces[k], owners != k, sign) for k in order), sign, score)
    return None if _contradicts(data, found) else found


def _contradicts(data: Data, surface: Surface) -> bool:
    """Whether it is sure that a failure was safe, or the reverse. A good score can hide that."""
    _, low, high = surface.band(data.points, STRAY)
    fails = data.robustness <= data.threshold
    return bool(np.where(fails, low > data.threshold, high < data.threshold).any())


def _are_enough(data: Data, owners: Indices, count: int) -> bool:
    values = (data.robustness[owners == k] for k in range(count))
    return all(len(each) >= data.least_piece and np.ptp(each) > 0 for each in values)


def _left_out(data: Data, pieces: Sequence[Process], owners: Indices) -> Array:
    """``(pieces, 2, n)``: each one's warped mean and deviation, without the point itself."""
    predictions = np.empty((len(pieces), 2, len(owners)))
    for number, piece in enumerate(pieces):
        is_own = owners == number
        predictions[number][:, is_own] = piece.left_out()
        predictions[number][:, ~is_own] = piece.mean_and_deviation(data.points[~is_own])
    return predictions


def _log_densities(data: Data, pieces: Sequence[Process], predictions: Array) -> Array:
    """``(pieces, n)``: of each answer, by each piece, up to a constant."""
    densities = []
    for piece, (mean, deviation) in zip(pieces, predictions, strict=True):
        errors = (piece.warp.forward(data.robustness) - mean) / deviation
        height = piece.warp.log_stretch(data.robustness) - np.log(deviation)
        densities.append(height - (FREEDOM + 1) / 2 * np.log1p(errors**2 / FREEDOM))
    return np.array(densities)


def _score(data: Data, pieces: Sequence[Process], predictions: Array, sign: float) -> float:
    """Each point is scored by the piece that the surface would take there."""
    values = [piece.warp.back(mean) for piece, mean in zip(pieces, predictions[:, 0], strict=True)]
    taken = np.argmin(sign * np.array(values), axis=0)
    densities = _log_densities(data, pieces, predictions)[taken, np.arange(len(taken))]
    tuned = sum(piece.kernel.ridges.size for piece in pieces)  # on the left-out points too
    return float(densities.mean()) - LEAST_GAIN * len(pieces) - RIDGE_CHARGE * tuned / len(taken)


def _bounded(data: Data, piece: Process, is_other: Mask, sign: float) -> Process:
    """Where another piece was the least, this one is known to lie higher."""
    return bounded(piece, data.points[is_other], data.robustness[is_other], sign)
