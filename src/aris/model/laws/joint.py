"""An OpenTURNS joint law: its marginals, and its copula as a map between normal scores.

OpenTURNS's own isoprobabilistic transformation is not used, since for an elliptical copula its
standard space is not normal. This is Rosenblatt's: the conditional quantiles at Φ(z), in turn.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from aris.core.arrays import Array
from aris.core.sobol import scrambled_sobol
from aris.model.laws.marginals import Marginal, marginal
from aris.model.laws.openturns_laws import class_name

# Φ(z) rounds to 1 soon after the first limit. Where several scores are extreme at once,
# OpenTURNS's solvers may fail, and the point is drawn in to the next.
LIMITS = (7.5, 6.0, 5.0)
NUDGE = 1e-6  # in z, at each new attempt: some formulas are 0/0 at the very median
CHECKED = np.array([-6.0, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6])  # along each axis
RELATIVE = 1e-3  # of a tail probability
ABSOLUTE = 1e-11  # OpenTURNS's solvers stop at about 1e-12
SAMPLE = 1024  # points for the marginals' check and the linear approximation
FALSE_ALARM = 1e-6  # of that check


def split(joint: Any) -> tuple[tuple[str, ...], tuple[Any, ...], Array | None, Any]:
    """Names, marginals, and either a Gaussian copula's matrix or the law that joins them."""
    count = joint.getDimension()
    names = tuple(joint.getDescription())
    if count == 1:
        return names, (joint,), None, None
    marginals = tuple(joint.getMarginal(i) for i in range(count))
    if joint.hasIndependentCopula():
        return names, marginals, None, None
    copula = joint.getCopula()
    kind = class_name(copula)
    if kind == "NormalCopula":
        return names, marginals, np.array(copula.getShapeMatrix()), None
    if kind == "MinCopula":
        return names, marginals, np.ones((count, count)), None
    if kind == "StudentCopula":  # Student's law has the same copula, and sounder tails
        import openturns

        freedom, shape = copula.getParameter()[0], copula.getShapeMatrix()
        return names, marginals, None, openturns.Student(freedom, [0] * count, [1] * count, shape)
    # A Sklar copula only wraps the joint law, which is quicker to ask directly.
    return names, marginals, None, joint if kind == "SklarCopula" else copula


@dataclass(frozen=True)
class Copula:
    """The dependence of a continuous OpenTURNS ``law``, whose own values are called w here."""

    law: Any

    @cached_property
    def _parts(self) -> list[Marginal]:
        names = self.law.getDescription()
        return [marginal(name, self.law.getMarginal(i)) for i, name in enumerate(names)]

    def scores(self, z: Array) -> Array:
        """The dependent normal scores y."""
        w = np.array([self._point(row) for row in z]).reshape(z.shape)
        with np.errstate(all="ignore"):
            y = [part.law.scores(column) for part, column in zip(self._parts, w.T, strict=True)]
        # A w that has rounded to the end of its range has no score of its own.
        at_an_end = np.abs(np.column_stack(y)) > stats.norm.isf(np.finfo(float).tiny)
        return np.where(at_an_end, np.sign(y).T * LIMITS[0], np.column_stack(y))

    def independent(self, y: Array) -> Array:
        """The inverse of `scores`."""
        levels = [self.law.computeSequentialConditionalCDF(row) for row in self._values(y)]
        return ndtri(np.array(levels).reshape(y.shape).clip(0, 1)).clip(-LIMITS[0], LIMITS[0])

    def log_density(self, y: Array) -> Array:
        """Of the copula, at Φ(y)."""
        w = self._values(y)
        alone = [part.density(column) for part, column in zip(self._parts, w.T, strict=True)]
        return np.array(self.law.computeLogPDF(w)).ravel() - np.log(alone).sum(axis=0)

    @cached_property
    def loadings(self) -> Array:
        """The regression of y on z, with rows of unit length as a Gaussian copula's have."""
        slopes = np.linalg.lstsq(*self._sample)[0].T
        return slopes / np.linalg.norm(slopes, axis=1, keepdims=True)

    def check(self) -> None:
        """Against the conditional cdfs far along each axis, and against the marginals."""
        if not self.law.isContinuous():
            raise self._refusal("its dependence has no density")
        count = self.law.getDimension()
        z = (np.eye(count)[:, None] * CHECKED[:, None]).reshape(-1, count)
        try:
            back = self.independent(self.scores(z))
        except (RuntimeError, TypeError) as error:
            raise self._refusal(str(error)) from error
        miss = np.abs(ndtr(back) - ndtr(z)) - RELATIVE * ndtr(-np.abs(z))
        if not (miss < ABSOLUTE).all():
            row, column = np.unravel_index(np.argmax(miss), miss.shape)
            raise self._refusal(
                f"the conditional quantile of component {column} at a score of {z[row, column]:g} "
                f"has a score of {back[row, column]:.4g} by its conditional cdf"
            )
        if stats.ks_1samp(self._sample[1], ndtr).pvalue.min() < FALSE_ALARM:
            raise self._refusal("its conditional quantiles do not give its marginals")

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        z = ndtri(scrambled_sobol(SAMPLE, self.law.getDimension(), np.random.default_rng(0)))
        return z, self.scores(z)

    def _values(self, y: Array) -> Array:
        held = y.clip(-LIMITS[0], LIMITS[0]).T
        return np.column_stack([p.values(c) for p, c in zip(self._parts, held, strict=True)])

    def _point(self, z: Array) -> Array:
        reason = "its conditional quantiles are not finite"
        for attempt, limit in enumerate(LIMITS):
            levels = ndtr(z.clip(-limit, limit) + attempt * NUDGE)
            try:
                w = np.array(self.law.computeSequentialConditionalQuantile(levels))
            except (RuntimeError, TypeError) as error:
                reason = str(error)
                continue
            if np.isfinite(w).all():
                return w
        raise self._refusal(reason)

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"the joint law ({class_name(self.law)}) cannot be used: {reason}")
