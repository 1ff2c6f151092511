"""The covariance of the Gaussian process, and the likelihood that tunes it.

    k(a, b) = 1 + Matérn_5/2(√(‖(a - b)/ℓ‖² + ‖Wᵀ(a - b)‖²)) + Σ_j v_j φ_j(a)·φ_j(b) + nugget

The trends φ are linear in z, quadratic in z, and linear in the user's own inputs. It is not
scikit-learn's process, whose gradient takes an n × n × d array at every step and which has no
trend in other coordinates: a round's tuning here takes a few milliseconds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from aris.core.arrays import Array

ROOT_FIVE = math.sqrt(5)
USUAL_LENGTH = 3.0  # times √d: the prior's median
LENGTH_WIDTH = 1.5  # of the prior on log ℓ
TREND_WIDTH = 6.0  # of the prior on log v
LOG_LENGTHS = (-2.0, 7.0)
FLAT_LOG_LENGTH = 4.0
LOG_TRENDS = (-12.0, 12.0)
LOG_NUGGETS = (-24.0, 0.0)
USUAL_LOG_NUGGET = -18.0
NOISY_LOG_NUGGET = -6.0
LONGEST_RIDGE = 6.0
RIDGE_WIDTH = 1.0  # of the prior on each entry of W
RIDGE_UNIT = 0.05  # a change in W that counts about as one in a logarithm does
NUGGET_COST = 0.15  # for each unit of its log, since most simulators have no noise
JITTER = 1e-12  # of the diagonal


@dataclass(frozen=True)
class Points:
    """Points in normal space with their trends' features, one array for each trend.

    Attributes:
        of: makes others like them.
    """

    z: Array
    trends: tuple[Array, ...]
    of: Callable[[Array], Points]

    def __len__(self) -> int:
        return len(self.z)

    def __getitem__(self, rows: Array | slice) -> Points:
        return Points(self.z[rows], tuple(each[rows] for each in self.trends), self.of)

    def followed_by(self, other: Points) -> Points:
        trends = tuple(map(np.vstack, zip(self.trends, other.trends, strict=True)))
        return Points(np.vstack([self.z, other.z]), trends, self.of)


@dataclass(frozen=True)
class Kernel:
    """Its parameters are log ℓ for each input, log v for each trend, and the log of the nugget.

    Attributes:
        ridges: W, whose columns are mixtures of inputs along which the function bends more.
        is_smooth: a Gaussian takes the Matérn's place, which learns an analytic function sooner.
    """

    parameters: Array
    ridges: Array
    is_smooth: bool = False

    @classmethod
    def usual(cls, points: Points) -> Kernel:
        dimension = points.z.shape[1]
        lengths = np.full(dimension, math.log(USUAL_LENGTH * math.sqrt(dimension)))
        return cls(
            np.r_[lengths, np.zeros(len(points.trends)), USUAL_LOG_NUGGET], _no_ridges(points)
        )

    @classmethod
    def flat(cls, points: Points, trend: int) -> Kernel:
        """All but a plane in these features. Tuning would take many steps to get there."""
        dimension, trends = points.z.shape[1], np.full(len(points.trends), LOG_TRENDS[0] / 2)
        trends[trend] = LOG_TRENDS[1] / 2
        lengths = np.full(dimension, FLAT_LOG_LENGTH)
        return cls(np.r_[lengths, trends, LOG_NUGGETS[0]], _no_ridges(points))

    def along(self, directions: Array) -> Kernel:
        """As a start: it bends along these unit directions as it did along the inputs."""
        parameters = self.parameters.copy()
        length = min(math.exp(parameters[: self.dimension].mean()), LONGEST_RIDGE)
        parameters[: self.dimension] = FLAT_LOG_LENGTH
        return Kernel(parameters, directions * ROOT_FIVE / length)

    def with_noise(self) -> Kernel:
        """As a start, since the likelihood is level in a tiny nugget."""
        parameters = np.append(self.parameters[:-1], NOISY_LOG_NUGGET)
        parameters[: self.dimension] = parameters[: self.dimension].clip(FLAT_LOG_LENGTH / 2)
        return replace(self, parameters=parameters)

    def with_other_smoothness(self) -> Kernel:
        """As a start. A Gaussian reaches as far as a Matérn does with half its lengths."""
        parameters, factor = self.parameters.copy(), 2 if self.is_smooth else 0.5
        parameters[: self.dimension] += math.log(factor)
        return Kernel(parameters, self.ridges / factor, not self.is_smooth)

    @property
    def dimension(self) -> int:
        return len(self.ridges)

    @property
    def trend_variances(self) -> Array:
        return np.exp(self.parameters[self.dimension : -1])

    @property
    def nugget(self) -> float:
        return math.exp(self.parameters[-1])

    def scaled(self, z: Array) -> Array:
        stretched = z * (ROOT_FIVE * np.exp(-self.parameters[: self.dimension]))
        return np.hstack([stretched, z @ self.ridges]) if self.ridges.size else stretched

    def features(self, points: Points) -> Array:
        """Rows whose dot products are the constant and the trends."""
        weighted = map(np.multiply, points.trends, np.sqrt(self.trend_variances), strict=False)
        return np.hstack([np.ones((len(points), 1)), *weighted])

    def local(self, squares: Array) -> Array:
        """e^(-r²/6), or (1 + r + r²/3) e^(-r), of these r². It overwrites them."""
        if self.is_smooth:
            squares *= -1 / 6
            return np.exp(squares, out=squares)
        r = np.sqrt(squares)
        squares *= 1 / 3
        squares += r
        squares += 1
        squares *= np.exp(np.negative(r, out=r), out=r)
        return squares

    def steepness(self, squares: Array) -> Array:
        """-2 ∂k/∂r²"""
        if self.is_smooth:
            return np.exp(squares / -6) / 3
        r = np.sqrt(squares)
        return (1 + r) * np.exp(-r) / 3

    def between(self, a: Points, b: Points) -> Array:
        """Without the nugget."""
        local = self.local(squared_distances(self.scaled(a.z), self.scaled(b.z)))
        return local + self.features(a) @ self.features(b).T

    def whitening(self, points: Points) -> Array:
        """L⁻¹, where L Lᵀ is the covariance of these points."""
        return _inverse_root(self.between(points, points), self.nugget)


def _no_ridges(points: Points) -> Array:
    return np.zeros((points.z.shape[1], 0))


def squared_distances(a: Array, b: Array) -> Array:
    squares = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.abs(squares, out=squares)


def _inverse_root(covariance: Array, nugget: float) -> Array:
    """Rounding can leave the matrix short of positive, which more jitter mends."""
    diagonal, jitter = covariance.diagonal().copy(), JITTER
    while True:
        np.fill_diagonal(covariance, diagonal * (1 + jitter) + nugget)
        root, fault = lapack.dpotrf(covariance, lower=True)
        if not fault:
            return lapack.dtrtri(root, lower=True)[0]
        jitter *= 100


def tuned(kernel: Kernel, points: Points, values: Array, steps: int) -> tuple[Kernel, float]:
    """A few steps toward the mode of the posterior, and minus its log there."""
    dimension, count = kernel.dimension, len(points)
    grams = np.array([(each @ each.T).ravel() for each in points.trends])
    centre = Kernel.usual(points).parameters[:-1]
    widths = np.r_[np.full(dimension, LENGTH_WIDTH), np.full(len(grams), TREND_WIDTH)]

    def unpacked(packed: Array) -> Kernel:
        parameters, ridges = packed[: len(kernel.parameters)], packed[len(kernel.parameters) :]
        return Kernel(parameters, RIDGE_UNIT * ridges.reshape(dimension, -1), kernel.is_smooth)

    def cost(packed: Array) -> tuple[float, Array]:
        """With the overall variance profiled out, ∂cost/∂θ = ½ tr((K⁻¹ - ααᵀ/σ²) ∂K/∂θ)."""
        trial = unpacked(packed)
        parameters, ridges = trial.parameters, trial.ridges
        scaled = trial.scaled(points.z)
        squares = squared_distances(scaled, scaled)
        steepness = trial.steepness(squares)
        trends = (trial.trend_variances @ grams).reshape(count, count)
        whitening = _inverse_root(1 + trial.local(squares) + trends, trial.nugget)
        inverse = whitening.T @ whitening
        alpha = inverse @ values
        variance = np.sum((whitening @ values) ** 2) / count
        outer = inverse - np.outer(alpha, alpha / variance)
        slope = outer * steepness
        of_scaled = slope @ scaled - slope.sum(axis=1)[:, None] * scaled
        of_lengths = -np.einsum("ij,ij->j", scaled, of_scaled)[:dimension]
        of_ridges = points.z.T @ of_scaled[:, dimension:] + ridges / RIDGE_WIDTH**2
        of_trends = 0.5 * trial.trend_variances * (grams @ outer.ravel())
        of_nugget = 0.5 * trial.nugget * np.trace(outer) + NUGGET_COST
        prior = (parameters[:-1] - centre) / widths
        total = 0.5 * count * math.log(variance) - np.log(whitening.diagonal()).sum()
        total += 0.5 * prior @ prior + NUGGET_COST * parameters[-1]
        total += 0.5 * np.sum(ridges**2) / RIDGE_WIDTH**2
        of_logs = np.append(of_lengths, of_trends) + prior / widths
        return total, np.concatenate([of_logs, [of_nugget], RIDGE_UNIT * of_ridges.ravel()])

    bounds = [LOG_LENGTHS] * dimension + [LOG_TRENDS] * len(grams) + [LOG_NUGGETS]
    bounds += [(-np.inf, np.inf)] * kernel.ridges.size
    start = np.append(kernel.parameters, kernel.ridges / RIDGE_UNIT)
    options = {"maxfun": steps, "maxls": 5, "ftol": 1e-4}
    found = optimize.minimize(
        cost, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    return unpacked(found.x), float(found.fun)
