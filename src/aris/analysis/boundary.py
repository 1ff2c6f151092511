"""The point of a failure boundary that is nearest to the origin, from draws around it.

A polynomial is fitted to the nearest draws, Newton's method finds that point on it, and the fit is
repeated there. The errors of the fit give the point's.
"""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array

ALL_PRODUCTS_UP_TO = 12  # coordinates; among more, only those along a few directions
POINTS_PER_TERM = 8
LEAST_POINTS = 200
LEAST_POINTS_PER_TERM = 3
LEAST_VALUES = 4  # of a margin; a pass or fail has no slope to follow
RIDGE = 1e-9
FITS = 4
NEWTON_STEPS = 8
LONGEST_MOVE = 1.0  # from the centre of a fit
SETTLED = 0.1  # a move after which no further fit is needed
LEAST_CURVATURE = 0.1  # of the distance along the boundary, where a sphere has 0 and a plane 1
WORST_MISFIT = 0.3  # in deviations of z; a pass or fail, or a jump, has more
MISFIT_ERROR = 3.0  # of the value and each slope, for a unit of misfit; a corner lies off the fit


@dataclass(frozen=True)
class Nearest:
    """A point, a matrix that turns standard normals into its errors, and its fit's misfit."""

    z: Array
    errors: Array
    misfit: float = 0.0


@dataclass(frozen=True)
class _Fit:
    """g(z) = value + gradient·u + u·hessian·u/2 for u = z - centre, with a gradient of length 1.

    Attributes:
        covariance: of the gradient and the value.
        misfit: the root mean square of the residuals.
    """

    centre: Array
    value: float
    gradient: Array
    hessian: Array
    covariance: Array
    misfit: float

    def system(self, z: Array) -> tuple[Array, Array, float]:
        """Newton's matrix and residual for z + λ∇g = 0 and g = 0, and λ."""
        u = z - self.centre
        gradient = self.gradient + self.hessian @ u
        value = self.value + (self.gradient + gradient) @ u / 2
        multiplier = -(z @ gradient) / (gradient @ gradient)
        curvatures, axes = np.linalg.eigh(np.eye(len(z)) + multiplier * self._along(gradient))
        bending = (axes * np.maximum(curvatures, LEAST_CURVATURE)) @ axes.T
        matrix = np.block([[bending, gradient[:, None]], [gradient, 0]])
        return matrix, np.r_[z + multiplier * gradient, value], multiplier

    def _along(self, gradient: Array) -> Array:
        """The Hessian within the boundary."""
        tangent = np.eye(len(gradient)) - np.outer(gradient, gradient) / (gradient @ gradient)
        return tangent @ self.hessian @ tangent


def nearest(
    z: Array, margins: list[Array], start: Array, basis: Array, doubt: float
) -> Nearest | None:
    """Where the ``margins`` at the draws ``z`` are 0; None if none of them is smooth there.

    The margins are the same boundary on several scales. Nearness is measured along ``basis``.
    ``doubt`` is how far off the margins themselves may be, in deviations of z.
    """
    point, along = start, z @ basis
    for _ in range(FITS):
        fit = _fitted(z, margins, point, np.linalg.norm(along - point @ basis, axis=1), basis)
        if fit is None:
            return None
        point = _solved(fit)
        if np.linalg.norm(point - fit.centre) < SETTLED:
            break
    assert fit is not None
    if fit.misfit > WORST_MISFIT:
        return None
    matrix, _, multiplier = fit.system(point)
    covariance = fit.covariance + np.hypot(doubt, MISFIT_ERROR * fit.misfit) ** 2 * np.eye(
        len(matrix)
    )
    response = np.linalg.inv(matrix)[:-1] * np.r_[np.full(len(point), multiplier), 1]
    unsettled = (point - fit.centre) * (np.linalg.norm(point - fit.centre) >= SETTLED)
    return Nearest(point, np.c_[response @ np.linalg.cholesky(covariance), unsettled], fit.misfit)


def _solved(fit: _Fit) -> Array:
    point = fit.centre
    for _ in range(NEWTON_STEPS):
        matrix, residual, _ = fit.system(point)
        step = np.linalg.solve(matrix, residual)[:-1]
        move = point - step - fit.centre
        point = fit.centre + move / max(1.0, float(np.linalg.norm(move)) / LONGEST_MOVE)
        if np.linalg.norm(step) < SETTLED**3:
            break
    return point


def _fitted(
    z: Array, margins: list[Array], centre: Array, distances: Array, basis: Array
) -> _Fit | None:
    """To the margin that it suits best. With few draws, a plane."""
    dimension = len(centre)
    directions = np.eye(dimension) if dimension <= ALL_PRODUCTS_UP_TO else basis
    directions = directions[:, :ALL_PRODUCTS_UP_TO]
    first, second = np.triu_indices(directions.shape[1], dimension <= ALL_PRODUCTS_UP_TO)
    count = 1 + 3 * dimension + len(first)
    rows = np.argsort(distances)[: max(LEAST_POINTS, POINTS_PER_TERM * count)]
    if len(rows) < LEAST_POINTS_PER_TERM * (1 + dimension):
        return None
    u = z[rows] - centre
    v = u @ directions
    terms = np.column_stack([u, np.ones(len(u)), u * u / 2, v[:, first] * v[:, second], u * u * u])
    if len(rows) < LEAST_POINTS_PER_TERM * count:
        terms[:, dimension + 1 :] = 0
    inverse = np.linalg.inv(terms.T @ terms + RIDGE * len(u) * np.eye(count))
    values = np.column_stack([margin[rows] for margin in margins])
    values /= np.abs(values).max(axis=0).clip(1e-300)
    coefficients = inverse @ (terms.T @ values)
    slopes = np.linalg.norm(coefficients[:dimension], axis=0).clip(1e-100)
    misfits = np.sqrt(np.mean((values - terms @ coefficients) ** 2, axis=0)) / slopes
    best = np.argmin(np.where(np.ptp(values, axis=0) > 0, misfits, np.inf))
    if len(np.unique(values[:, best])) < LEAST_VALUES:
        return None
    edges = np.cumsum([dimension, 1, dimension, len(first)])
    gradient, value, squares, products, _ = np.split(coefficients[:, best] / slopes[best], edges)
    mixed = (directions[:, first] * products) @ directions[:, second].T
    covariance = misfits[best] ** 2 * inverse[: dimension + 1, : dimension + 1]
    hessian = np.diag(squares) + mixed + mixed.T
    return _Fit(centre, value.item(), gradient, hessian, covariance, misfits[best])
