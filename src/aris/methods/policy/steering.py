"""The policy's network. From a state and a time it gives, for each of several goals,

    P(s, t), the chance that the rollout meets the goal, such as ρ ≤ γ, and
    q(a | s, t) = N(a; μ, I) [ε + (1 - ε) Φ(w·(a - μ) + b √(1 + |w|²)) / Φ(b)].

That law of the next disturbance is a shifted normal with a soft cut across it (an extended skew
normal). The cut suits controllers that switch at a limit, and the tails stay as wide as the
nominal law's. The goals share two hidden layers, and each has its own outputs.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor
from torch.nn import functional

from aris.core.arrays import Array, Indices

WIDTH = 96
MOST_SHIFT = 6.0
MOST_CUT = 2.5  # |b|
UNCUT = 0.15  # ε
RESTRAINT = 0.82
VALUE_GAIN, SLANT_GAIN = 1.5, 3.0


@dataclass(frozen=True)
class Outputs:
    """log P and b as ``(..., goals)``; μ and w as ``(..., channels, goals)``."""

    log_value: Tensor
    cut: Tensor
    mean: Tensor
    slant: Tensor

    def log_ratio(self, actions: Tensor) -> Tensor:
        """log q(a)/p(a), as ``(..., goals)``, for ``(..., channels)`` disturbances."""
        offset = actions[..., None] - self.mean
        shifted = (self.mean * (offset + 0.5 * self.mean)).sum(dim=-2)
        length = torch.sqrt(1 + (self.slant * self.slant).sum(dim=-2))
        margin = ((self.slant * offset).sum(dim=-2) + self.cut * length).clamp(-6, 6)
        kept = (1 + torch.erf(margin / math.sqrt(2))) / (1 + torch.erf(self.cut / math.sqrt(2)))
        return shifted + torch.log(UNCUT + (1 - UNCUT) * kept)

    def sample(self, goals: Indices, rng: np.random.Generator) -> Array:
        """A disturbance for each of ``n`` states at one time, from the law of its own goal.

        With z and e standard normal, the cut keeps v = (w·z - e)/√(1 + |w|²) > -b. So v is
        redrawn above -b, and z moves with it along their regression.
        """
        cut, mean, slant = (
            part.numpy()[np.arange(len(goals)), 0, ..., goals].astype(float)
            for part in (self.cut, self.mean, self.slant)
        )
        z, length = rng.standard_normal(mean.shape), np.sqrt(1 + (slant**2).sum(axis=1))
        free = ((slant * z).sum(axis=1) - rng.standard_normal(len(z))) / length
        kept = -ndtri((1 - rng.random(len(z))) * ndtr(cut))
        move = np.where(rng.random(len(z)) < UNCUT, 0.0, kept - free)
        return mean + z + slant * (move / length)[:, None]


def initial_layers(
    features: int, steps: int, channels: int, goals: int, rng: np.random.Generator
) -> list[Array]:
    """Random hidden layers, the first with a bias for each time, and outputs that give q = p."""
    times = np.linspace(-1.7, 1.7, steps)[:, None]
    layers = [
        rng.standard_normal((features, WIDTH)) / math.sqrt(features),
        0.5 * (times * rng.standard_normal(WIDTH) + rng.standard_normal(WIDTH)),
        rng.standard_normal((WIDTH, WIDTH)) / math.sqrt(WIDTH),
        np.zeros(WIDTH),
        np.zeros((WIDTH, 2 + 2 * channels, goals)),
        np.zeros((2 + 2 * channels, goals)),
    ]
    return [layer.astype(np.float32) for layer in layers]


def restrained(layers: list[Array]) -> tuple[Array, ...]:
    """The network with every μ scaled by `RESTRAINT`, for sampling.

    A policy learns mostly from failures that it caused itself, so it pushes too hard, and the
    gentler failures that it then misses would get huge weights.
    """
    *hidden, heads, offsets = layers
    scale = np.ones((len(offsets), 1), np.float32)
    scale[2 : 1 + len(offsets) // 2] = RESTRAINT
    return *hidden, heads * scale, offsets * scale


def forward(
    layers: list[Tensor], features: Tensor, running: Tensor, times: slice = slice(None)
) -> Outputs:
    """The outputs at ``(n, times, features)``. Where ``running`` is False, q = p."""
    first, by_time, second, bias, heads, offsets = layers
    hidden = functional.silu(features @ first + by_time[times])
    hidden = functional.silu(functional.linear(hidden, second, bias))
    raw = functional.linear(hidden, heads.flatten(1).T, offsets.flatten()) * running[..., None]
    channels = len(offsets) // 2 - 1
    value, cut, mean, slant = raw.unflatten(-1, offsets.shape).split([1, 1, *[channels] * 2], -2)
    return Outputs(
        log_value=VALUE_GAIN * value[..., 0, :],
        cut=MOST_CUT * torch.tanh(cut[..., 0, :] / MOST_CUT),
        mean=mean.clamp(-MOST_SHIFT, MOST_SHIFT),
        slant=SLANT_GAIN * slant,
    )
