"""A law that favours one side of a cut in single inputs.

A choice or a switch is a step in normal space. Given failure, such an input is still normal on each
side of the step, and only the chances of the two sides change.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from aris.core.arrays import Array, Indices, Mask
from aris.core.proposal import Proposal
from aris.proposals.subspace import SubspaceMixture

LEAST_UNIFORM = 2.0**-53


@dataclass(frozen=True)
class Stepped(Proposal):
    """``rest``, but input ``columns[j]`` lies above ``cuts[j]`` with the chance ``chances[j]``.

    Under ``rest`` those inputs must be standard normal, and independent of all others.
    """

    rest: SubspaceMixture
    columns: Indices
    cuts: Array
    chances: Array

    def logpdf(self, z: Array) -> Array:
        above = self.chances / ndtr(-self.cuts)
        below = (1 - self.chances) / ndtr(self.cuts)
        ratios = np.where(z[:, self.columns] > self.cuts, above, below)
        return self.rest.logpdf(z) + np.log(ratios).sum(axis=1)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.scatter(n, rng)[0]

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        z, defensive = self.rest.scatter(n, rng)
        return self._with_steps(z, rng), defensive

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        z, defensive = self.rest.draw(n, rng)
        return self._with_steps(z, rng), defensive

    def _with_steps(self, z: Array, rng: np.random.Generator) -> Array:
        side, place = rng.uniform(LEAST_UNIFORM, 1, (2, len(z), len(self.columns)))
        sign = np.where(side < self.chances, -1.0, 1.0)
        z[:, self.columns] = sign * ndtri(place * ndtr(sign * self.cuts))
        return z
