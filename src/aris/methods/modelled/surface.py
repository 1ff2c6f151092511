"""A robustness as the least, or the largest, of a few smooth pieces.

Most kinks come from taking the worst of several margins. One process can follow a kink only by
crowding points along it, while a process for each side needs few.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from aris.core.arrays import Array
from aris.methods.modelled.kernel import Points
from aris.methods.modelled.plateaus import Plateaus, bounded
from aris.methods.modelled.process import Process


@dataclass(frozen=True)
class Surface:
    """``sign`` × the least of ``sign`` × each piece.

    Attributes:
        pieces: the one with the most points first.
        score: the mean log-density of the points, each as predicted by the others, less a charge
            for the pieces.
    """

    pieces: tuple[Process, ...]
    sign: float = 1.0
    score: float = 0.0
    plateaus: Plateaus = field(default_factory=Plateaus)

    def _joined(self, by_piece: Sequence[Array] | Array) -> Array:
        return self.sign * np.min(self.sign * np.array(by_piece), axis=0)

    def _means(self, at: Points) -> list[Array]:
        return [piece.warp.back(piece.mean(at)) for piece in self.pieces]

    def mean(self, at: Points) -> Array:
        return np.minimum(self._joined(self._means(at)), self.plateaus.cap)

    def band(self, at: Points, reach: float) -> Array:
        """``(3, n)``: the mean, and the ends that lie ``reach`` deviations below and above it."""
        bands = []
        for piece in self.pieces:
            mean, deviation = piece.mean_and_deviation(at)
            bands.append(piece.warp.back(mean + np.outer([0, -reach, reach], deviation)))
        return np.minimum(self._joined(bands), self.plateaus.cap)

    def errors(self, at: Points, robustness: Array) -> Array:
        """``(pieces, n)``: how many of its deviations each piece lies below these values."""
        predictions = [piece.mean_and_deviation(at) for piece in self.pieces]
        pairs = zip(self.pieces, predictions, strict=True)
        return np.array([(p.warp.forward(robustness) - mean) / s for p, (mean, s) in pairs])

    def error(self, at: Points, robustness: Array) -> Array:
        """How many deviations it lies below these values; 1 where it keeps within a plateau."""
        errors = -self._joined(-self.errors(at, self._bounds(robustness)))
        return np.where(self.plateaus.sides(robustness) * errors < 0, 1.0, errors)

    def _bounds(self, robustness: Array) -> Array:
        """A floor says only that it failed, and a cap that it is as safe as the safest answer."""
        first, sides = self.pieces[0], self.plateaus.sides(robustness)
        safest = max(first.warp.back(first.values).max(), first.warp.threshold)
        return np.select([sides < 0, sides > 0], [first.warp.threshold, safest], robustness)

    def within(self, plateaus: Plateaus, at: Points, robustness: Array) -> Surface:
        """Given these answers, which lie on the ``plateaus``.

        A bound on one side of a least holds for every piece, and on the other for the least one.
        """
        surface = replace(self, plateaus=plateaus)
        if len(at) == 0:
            return surface
        sides, bounds = plateaus.sides(robustness), surface._bounds(robustness)
        taken, pieces = np.argmin(self.sign * np.array(self._means(at)), axis=0), []
        for number, piece in enumerate(self.pieces):
            rows = (sides == self.sign) | (taken == number)
            pieces.append(bounded(piece, at[rows], bounds[rows], sides[rows]))
        return replace(surface, pieces=tuple(pieces))
