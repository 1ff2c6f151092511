"""A Gaussian process of one robustness."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aris.core.arrays import CACHE_DOUBLES, Array
from aris.methods.modelled import warp as warps
from aris.methods.modelled.kernel import Kernel, Points, squared_distances, tuned
from aris.methods.modelled.warp import Warp

FIRST_STEPS = 22  # of tuning, from the usual kernel
LATER_STEPS = 8  # from the last round's
RETRY_BELOW = 40  # points; with fewer, the last kernel is a poor judge of a warp
STEP = 0.05  # of a difference quotient
LEAST_VARIANCE = 1e-12  # of the prior's; the rest is rounding
CHUNK = 2 * CACHE_DOUBLES


@dataclass(frozen=True)
class Process:
    """Its posterior given ``values``, the warped robustness at ``points``."""

    points: Points
    values: Array
    kernel: Kernel
    warp: Warp

    @cached_property
    def _whitening(self) -> Array:
        return self.kernel.whitening(self.points)

    @cached_property
    def _alpha(self) -> Array:
        """K⁻¹ t"""
        return self._whitening.T @ (self._whitening @ self.values)

    @cached_property
    def _variance(self) -> float:
        return float(np.mean((self._whitening @ self.values) ** 2))

    @cached_property
    def _own(self) -> tuple[Array, Array]:
        return self.kernel.scaled(self.points.z), self.kernel.features(self.points)

    def _chunks(self, count: int) -> list[slice]:
        size = max(64, CHUNK // len(self.points))
        return [slice(start, start + size) for start in range(0, max(1, count), size)]

    def mean(self, at: Points) -> Array:
        (scaled, features), there = self._own, self.kernel.scaled(at.z)
        local = [
            self.kernel.local(squared_distances(there[rows], scaled)) @ self._alpha
            for rows in self._chunks(len(at))
        ]
        return np.concatenate(local) + self.kernel.features(at) @ (features.T @ self._alpha)

    def mean_and_deviation(self, at: Points) -> tuple[Array, Array]:
        scaled, features = self._own
        there, trends = self.kernel.scaled(at.z), self.kernel.features(at)
        mean, explained = np.empty((2, len(at)))
        for rows in self._chunks(len(at)):
            covariance = self.kernel.local(squared_distances(there[rows], scaled))
            covariance += trends[rows] @ features.T
            white = covariance @ self._whitening.T
            mean[rows] = covariance @ self._alpha
            explained[rows] = np.einsum("ij,ij->i", white, white)
        prior = 1 + np.einsum("ij,ij->i", trends, trends) + self.kernel.nugget
        return mean, np.sqrt(self._variance * np.maximum(prior - explained, LEAST_VARIANCE * prior))

    def covariance(self, at: Points) -> Array:
        white = self.kernel.between(at, self.points) @ self._whitening.T
        return self._variance * (self.kernel.between(at, at) - white @ white.T)

    def normals(self, z: Array) -> Array:
        """The unit gradients of the mean."""
        moved = (z[:, None] + STEP * np.eye(z.shape[1])).reshape(-1, z.shape[1])
        slopes = self.mean(self.points.of(moved)).reshape(z.shape)
        slopes -= self.mean(self.points.of(z))[:, None]
        return slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300)

    def left_out(self) -> tuple[Array, Array]:
        """The mean and the deviation at each of its own points, as the others predict them."""
        precision = np.einsum("ij,ij->j", self._whitening, self._whitening)
        return self.values - self._alpha / precision, np.sqrt(self._variance / precision)


def fitted(
    points: Points, robustness: Array, threshold: float, last: Process | None, is_new: bool = False
) -> Process:
    """The warp that suits the last kernel best, and the kernel tuned to that.

    A poor kernel can favour a poor warp, so with few points no warp at all is tried as well.
    A last kernel that ``is_new`` takes more steps.
    """
    kernel = last.kernel if last else Kernel.usual(points)
    options = warps.candidates(robustness, threshold)
    options += [replace(last.warp, threshold=threshold)] if last else []
    values = np.array([each.forward(robustness) for each in options])
    stretches = np.array([each.log_stretch(robustness).sum() for each in options])
    best = int(np.argmin(_misfits(kernel, points, values) - stretches))
    starts = {best: kernel}
    steps = FIRST_STEPS if is_new or last is None else LATER_STEPS
    if last is None or len(points) < RETRY_BELOW:
        kernels = [kernel, *(Kernel.flat(points, k) for k in range(0, len(points.trends), 2))]
        starts[0] = min(kernels, key=lambda each: _misfits(each, points, values[:1]).item())
    tried = []
    for choice, start in starts.items():
        trial, cost = tuned(start, points, values[choice], steps)
        tried.append((cost - stretches[choice], choice, trial))
    _, choice, kernel = min(tried, key=lambda each: each[0])
    return Process(points, values[choice], kernel, options[choice])


def _misfits(kernel: Kernel, points: Points, values: Array) -> Array:
    """Minus the log-likelihood of each row of values, at its best overall variance."""
    whitening = kernel.whitening(points)
    variances = np.mean((values @ whitening.T) ** 2, axis=1)
    return 0.5 * len(points) * np.log(variances) - np.log(whitening.diagonal()).sum()
