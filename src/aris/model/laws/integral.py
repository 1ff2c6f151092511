"""A density's integral inward from each end, which keeps the far tails that 1 - cdf loses."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import Legendre

from aris.core.arrays import Array
from aris.model.laws.agreement import GRAINS
from aris.model.laws.law import NEGLIGIBLE, Law, Unusable

TOLERANCE = 1e-9  # relative, between a piece and its halves, which are some 4,000 times better
MOST_PIECES = 20_000  # a density that needs more is noise
MOST_HALVINGS = 200

# Lobatto's rule of 7 points on [0, 1]. It includes the ends, so no jump can hide beside one.
_LEGENDRE = Legendre.basis(6)
_ROOTS = np.r_[-1, _LEGENDRE.deriv().roots().real, 1]
NODES, WEIGHTS = (1 + _ROOTS) / 2, 1 / (42 * _LEGENDRE(_ROOTS) ** 2)


@dataclass(frozen=True)
class Integral:
    """The masses ``below`` and ``above`` each knot, as they are: never scaled to a sum of 1."""

    law: Law
    knots: Array
    below: Array
    above: Array

    @property
    def total(self) -> float:
        return float(self.below[-1])

    def cdf(self, x: Array) -> Array:
        x = np.clip(x, self.knots[0], self.knots[-1])
        before = np.searchsorted(self.knots, x, side="right") - 1
        return self.below[before] + _mass(self.law, self.knots[before], x)

    def sf(self, x: Array) -> Array:
        x = np.clip(x, self.knots[0], self.knots[-1])
        after = np.searchsorted(self.knots, x).clip(max=len(self.knots) - 1)
        return self.above[after] + _mass(self.law, x, self.knots[after])


def integrate(law: Law, knots: Array) -> Integral:
    """Halve each piece until its mass is that of its halves."""
    # At a pole the density is infinite and is left out, but on the next double it is only huge.
    knots = knots[(knots == 0) | (np.abs(knots) > np.finfo(float).tiny)]
    left, right = knots[:-1], knots[1:]
    whole = _mass(law, left, right)
    starts, masses, pieces = [], [], 0
    for _ in range(MOST_HALVINGS):
        middle = left + (right - left) / 2
        rounding = GRAINS * law.grain(middle) / (right - left)
        left, right = np.concatenate([left, middle]), np.concatenate([middle, right])
        halves = _mass(law, left, right)
        both = halves.reshape(2, -1).sum(axis=0)
        allowed = (TOLERANCE + rounding) * np.maximum(both, whole) + NEGLIGIBLE
        split = np.tile(np.abs(both - whole) > allowed, 2)
        starts.append(left[~split])
        masses.append(halves[~split])
        left, right, whole = left[split], right[split], halves[split]
        pieces += len(left)
        if len(left) == 0 or pieces > MOST_PIECES:
            break
    start, mass = np.concatenate([*starts, left]), np.concatenate([*masses, whole])
    if mass.min() < -TOLERANCE:
        raise Unusable("its density is negative in places")
    order = np.argsort(start, kind="stable")
    below, above = running_sums(mass[order].clip(min=0))
    return Integral(law, np.r_[start[order], knots[-1]], below, above)


def running_sums(mass: Array) -> tuple[Array, Array]:
    """The mass before and after each of the n + 1 edges, each summed from its own end."""
    return np.cumsum(np.append(0, mass)), np.cumsum(np.append(mass, 0)[::-1])[::-1]


def _mass(law: Law, left: Array, right: Array) -> Array:
    width = right - left
    x = left[..., None] + width[..., None] * NODES
    density = law.density(x.ravel()).reshape(x.shape)
    return np.where(np.isfinite(density), density, 0) @ WEIGHTS * width
