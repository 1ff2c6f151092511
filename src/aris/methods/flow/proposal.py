"""A spline flow conditioned on the threshold, stored as plain arrays and mixed with two guards."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from aris.core.arrays import Array, Indices, Mask
from aris.core.proposal import Proposal, nominal_logpdf
from aris.core.sobol import scrambled_sobol
from aris.core.weights import log_sum
from aris.methods.neural import isolated, require
from aris.proposals.gaussian import choose, choose_evenly


@dataclass(frozen=True)
class SplineFlow(Proposal):
    """q(z) = Σ_j shares[j] f(z | levels[j]) + Σ_k shares[J + k] N(z; 0, spreads[k]² I).

    Attributes:
        parameters: the weights of the flow f of `aris.methods.flow.splines`, as one vector.
        levels: J increasing thresholds.
        log_mass: the working estimate of log P at each. This is how f is told its threshold,
            so the scale of the robustness does not matter.
        spreads: of the defensive parts.
    """

    dimension: int
    parameters: Array
    levels: Array
    log_mass: Array
    spreads: Array
    shares: Array

    @cached_property
    def _flow(self) -> Any:
        require("flow")
        from aris.methods.flow.splines import Splines

        return Splines(self.dimension, self.parameters)

    def _transformed(self, parts: Indices, noise: Array) -> Array:
        rungs, flow = len(self.levels), self._flow
        z = noise * np.r_[np.ones(rungs), self.spreads][parts, None]
        if (aimed := parts < rungs).any():
            with isolated():
                z[aimed] = flow.transform(noise[aimed], self.log_mass[parts[aimed]])
        return z

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        parts = choose(self.shares, rng.random(n))
        return self._transformed(parts, rng.standard_normal((n, self.dimension)))

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        parts = choose_evenly(self.shares, n, rng)
        noise = ndtri(scrambled_sobol(n, self.dimension, rng))
        return self._transformed(parts, noise), parts >= len(self.levels)

    def logpdf(self, z: Array) -> Array:
        rungs, flow = len(self.levels), self._flow
        terms = np.empty((len(self.shares), len(z)))
        used = np.flatnonzero(self.shares)
        with isolated():
            for part in used[used < rungs]:
                terms[part] = flow.logpdf(z, self.log_mass[part])
        for part, spread in enumerate(self.spreads, rungs):
            terms[part] = nominal_logpdf(z / spread) - self.dimension * np.log(spread)
        return log_sum(terms[used] + np.log(self.shares[used, None]), axis=0)

    def aimed_at(self, threshold: float) -> Proposal | None:
        """The flow at any threshold in the range it was trained on, with the same guards."""
        finite = np.isfinite(self.levels)
        levels, log_mass = self.levels[finite], self.log_mass[finite]
        if not (finite.any() and levels[0] <= threshold <= levels[-1]):
            return None
        guards = self.shares[len(self.levels) :]
        return replace(
            self,
            levels=np.array([threshold]),
            log_mass=np.interp([threshold], levels, log_mass),
            shares=np.r_[1 - guards.sum(), guards],
        )
