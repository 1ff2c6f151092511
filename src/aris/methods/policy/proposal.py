"""A policy as a law of the whole input vector: q_j(z) = Π_t q_j(z_t | s_t, t)."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.proposal import Proposal, nominal_logpdf
from aris.core.weights import log_sum
from aris.methods.neural import isolated, require
from aris.methods.policy.rollouts import Rollouts
from aris.model.inputs import Inputs
from aris.model.sequential import System
from aris.proposals.gaussian import choose, choose_evenly

if TYPE_CHECKING:
    from aris.methods.policy.steering import Outputs

STATES_PER_CHUNK = 2048
LEAST_SCALE = 0.05  # of a coordinate's spread over all times
MOST_SCORE = 1e4


@dataclass(frozen=True)
class Scaling:
    """From states to the network's inputs: standard scores over all times, and at that time.

    Both arrays are ``(steps, 2, s)``. Large scores are compressed, and infinite ones cut off.
    """

    centre: Array
    scale: Array

    @classmethod
    def of(cls, visited: Array) -> Scaling:
        finite: Any = np.ma.masked_invalid(visited).clip(-1e100, 1e100)
        overall = finite.std(axis=(0, 1)).filled(0.0)
        overall = np.where(overall > 0, overall, 1.0)
        centres = finite.mean(axis=(0, 1)).filled(0.0), finite.mean(axis=0).filled(0.0)
        scales = overall, np.maximum(finite.std(axis=0).filled(0.0), LEAST_SCALE * overall)
        return cls(*(np.stack(np.broadcast_arrays(*pair), axis=1) for pair in (centres, scales)))

    def __call__(self, visited: Array, times: slice = slice(None)) -> Array:
        with np.errstate(over="ignore"):
            scores = (visited[:, :, None] - self.centre[times]) / self.scale[times]
        scores = np.fmin(np.fmax(scores, -MOST_SCORE), MOST_SCORE).astype(np.float32)
        return 2 * np.arcsinh(0.5 * scores).reshape(*visited.shape[:2], 2 * visited.shape[2])


@dataclass(frozen=True)
class Steered(Proposal):
    """A mixture, over whole rollouts, of the policy at several thresholds and of fixed Gaussians.

    Sampling and the density both need the states, and so the system: see `on`.

    Attributes:
        layers: the weights of `aris.methods.policy.steering`.
        levels: the threshold of each of its goals.
        roots: for each defensive Gaussian, the ``(steps, steps)`` lower Cholesky factor of a
            channel's covariance over time. These parts ignore the state.
        shifts: the ``(followers, steps, channels)`` means of further defensive parts, N(m, I).
        shares: of the goals, the roots and the shifts, in that order.
    """

    layers: tuple[Array, ...]
    scaling: Scaling
    levels: Array
    roots: Array
    shifts: Array
    shares: Array
    rollouts: Rollouts | None = None

    def on(self, system: System, inputs: Inputs) -> Steered:
        """The policy driving ``system``. Each sample or density then costs one rollout."""
        require("policy")
        return replace(self, rollouts=Rollouts(system, inputs))

    @property
    def _system(self) -> Rollouts:
        if self.rollouts is None:
            raise ValueError("a policy needs its system: use .on(system, result.inputs)")
        return self.rollouts

    def _outputs(self, visited: Array, times: slice = slice(None)) -> Outputs:
        import torch

        from aris.methods.policy.steering import forward

        features = torch.from_numpy(self.scaling(visited, times))
        running = torch.from_numpy(self._system.system.running(visited))
        return forward([torch.from_numpy(layer) for layer in self.layers], features, running, times)

    def _drive(self, parts: Indices, rng: np.random.Generator) -> Array:
        steered = np.flatnonzero(parts < len(self.levels))
        noise = rng.standard_normal((len(parts), self.roots.shape[1], self._system.channels))
        for part, root in enumerate(self.roots, len(self.levels)):
            noise[parts == part] = root @ noise[parts == part]
        follower = parts - len(self.levels) - len(self.roots)
        noise[follower >= 0] += self.shifts[follower[follower >= 0]]

        def disturbances(states: Array, time: int) -> Array:
            with isolated():
                outputs = self._outputs(states[steered, None], slice(time, time + 1))
            noise[steered, time] = outputs.sample(parts[steered], rng)
            return noise[:, time]

        return self._system.drive(len(parts), disturbances)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._drive(choose(self.shares, rng.random(n)), rng)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        parts = choose_evenly(self.shares, n, rng)
        return self._drive(parts, rng), parts >= len(self.levels)

    def step_log_ratios(self, z: Array) -> Array:
        """log q_j(z_t | s_t, t)/p(z_t) for each part j, as ``(n, steps, parts)``."""
        import torch

        steps = self._system.system.steps
        actions = z.reshape(len(z), steps, z.shape[1] // steps)
        ratios = np.empty((len(z), steps, len(self.shares)))
        size = max(1, STATES_PER_CHUNK // steps)
        visited = self._system.visited(z)
        with isolated():
            for rows in (slice(i, i + size) for i in range(0, len(z), size)):
                taken = torch.from_numpy(actions[rows].astype(np.float32))
                ratios[rows, :, : len(self.levels)] = self._outputs(visited[rows]).log_ratio(taken)
        for part, root in enumerate(self.roots, len(self.levels)):
            whitened = np.linalg.inv(root) @ actions
            squares = np.einsum("ntc,ntc->nt", actions - whitened, actions + whitened)
            ratios[..., part] = 0.5 * squares - actions.shape[2] * np.log(np.diag(root))
        along = actions.swapaxes(0, 1) @ self.shifts.transpose(1, 2, 0)
        first = len(self.levels) + len(self.roots)
        ratios[..., first:] = along.swapaxes(0, 1) - 0.5 * (self.shifts**2).sum(axis=2).T
        return ratios

    def _log_terms(self, log_ratios: Array) -> Array:
        with np.errstate(divide="ignore"):
            return log_sum(log_ratios + np.log(self.shares), axis=-1)

    def logpdf(self, z: Array) -> Array:
        return nominal_logpdf(z) + self._log_terms(self.step_log_ratios(z).sum(axis=1))

    def conditional_log_ratios(self, z: Array) -> Array:
        """log q(z_t | earlier steps)/p(z_t) for the whole mixture, as ``(n, steps)``."""
        so_far = self._log_terms(np.cumsum(self.step_log_ratios(z), axis=1))
        return np.diff(so_far, axis=1, prepend=0.0)
