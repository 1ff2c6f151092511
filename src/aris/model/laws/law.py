"""One input's distribution under one set of names, whichever library it comes from."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from aris.core.arrays import Array

type Map = Callable[[Array], Array]
FARTHEST_SCORE = 38.0  # Φ(-38) is about the least double
TABLE_REACH = 13.0  # tables resolve scores up to here, a tail of 6e-39
NEGLIGIBLE = 1e-45  # a mass that changes no score within that reach


@dataclass(frozen=True, kw_only=True)
class Law:
    """A distribution's functions, and what is known about how they are computed.

    Attributes:
        density: the density, or the mass if the law is discrete.
        loc: what the functions first subtract from x.
        centre, scale: hints at where the mass lies.
        shift: a discrete law's functions take whole numbers; this is added to give the values.
        listed: the values and their masses, if the law was given as a list.
        has_quantiles: ``ppf`` is a formula, not an equation solved in Python for every value.
        has_cdf: ``cdf`` is exact, and not just SciPy's integral or sum of the density.
        has_density: ``density`` is not just SciPy's difference quotient of ``cdf``.
        catalogued: one of SciPy's families, so that a continuous one is known to have no atom.
        noise: the absolute error of functions that integrate numerically for every value.
    """

    cdf: Map
    sf: Map
    ppf: Map
    isf: Map
    density: Map
    support: tuple[float, float]
    discrete: bool = False
    loc: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    shift: float = 0.0
    listed: tuple[Array, Array] | None = None
    has_quantiles: bool = True
    has_cdf: bool = True
    has_density: bool = True
    catalogued: bool = False
    noise: float = 0.0

    def scores(self, x: Array) -> Array:
        """Φ⁻¹(F(x))."""
        below = np.asarray(self.cdf(x), float)
        above, upper = 1 - below, below > 0.5
        if upper.any():
            above[upper] = self.sf(x[upper])
        return normal_score(below, above)

    def grain(self, x: Array) -> Array:
        """The least change in x that the law's functions can see, since they subtract ``loc``."""
        return np.spacing(np.maximum(np.abs(x), abs(self.loc)))


class Unusable(Exception):
    """One way of mapping a law has failed. The message completes "input 'x' is refused: "."""


def normal_score(below: Array, above: Array) -> Array:
    """The z that has these two tail masses, from the smaller and so more accurate one."""
    depth = np.maximum(ndtri(np.maximum(np.minimum(below, above), 0)), -FARTHEST_SCORE)
    return np.where(below < above, depth, -depth)


def is_openturns(value: Any) -> bool:
    """Whether this is an OpenTURNS distribution, found without importing OpenTURNS."""
    modules = (kind.__module__ for kind in type(value).__mro__)
    return any(name.startswith("openturns") for name in modules) and hasattr(value, "computeCDF")


@contextmanager
def quietly() -> Iterator[None]:
    """For probing the far ends of a law's functions, whose answers are checked anyway."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
