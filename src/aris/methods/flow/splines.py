"""zuko's neural spline flow (Durkan et al., 2019), and its training by maximum likelihood.

It works in double precision, so that its sampler and its density agree to rounding.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters
from zuko.flows import MAF
from zuko.nn import MaskedLinear
from zuko.transforms import MonotonicRQSTransform

from aris.core.arrays import Array
from aris.methods.neural import isolated

TRANSFORMS, BINS, WIDTH = 2, 8, 32
BOUND = 8.0  # beyond this the flow is the identity
RATE = 0.01
CHUNK_VALUES = 8192


class Splines:
    """f(z | γ) in ``dimension`` inputs, with γ given as a log-probability.

    Args:
        source: the weights as one vector, or a generator to start from f = N(0, I).
    """

    def __init__(self, dimension: int, source: Array | np.random.Generator) -> None:
        with isolated():
            self._flow = MAF(
                dimension,
                context=1,
                transforms=TRANSFORMS,
                passes=2,  # coupling layers, as quick to sample as to evaluate
                univariate=partial(MonotonicRQSTransform, bound=BOUND),
                shapes=[(BINS,), (BINS,), (BINS - 1,)],
                hidden_features=(WIDTH, WIDTH),
            ).double()
            if isinstance(source, np.random.Generator):
                self._initialise(source)
            else:
                vector_to_parameters(torch.tensor(source), self._flow.parameters())
        self._optimiser: torch.optim.Adam | None = None

    def _initialise(self, rng: np.random.Generator) -> None:
        for transform in self._flow.transform.transforms:
            *hidden, last = (layer for layer in transform.hyper if hasattr(layer, "weight"))
            for layer in hidden:
                inputs = layer.mask.sum(1).max() if isinstance(layer, MaskedLinear) else WIDTH
                for part in (layer.weight, layer.bias):
                    part.copy_(torch.tensor(rng.uniform(-1, 1, part.shape) / float(inputs) ** 0.5))
            last.weight.zero_()
            last.bias.zero_()

    @property
    def parameters(self) -> Array:
        return parameters_to_vector(self._flow.parameters()).detach().numpy()

    def _given(self, log_mass: Array) -> Any:
        """The context is about the distance at which a region of that probability lies, less 3."""
        return self._flow(torch.tensor(np.sqrt(-2 * log_mass) - 3)[:, None])

    def _log_density(self, z: Array, log_mass: Array) -> Tensor:
        return self._given(log_mass).log_prob(torch.tensor(z, dtype=torch.float64))

    def logpdf(self, z: Array, log_mass: float) -> Array:
        size = max(16, CHUNK_VALUES // z.shape[1])
        chunks = (z[i : i + size] for i in range(0, len(z), size))
        found = [self._log_density(chunk, np.full(len(chunk), log_mass)) for chunk in chunks]
        return torch.cat(found).numpy() if found else np.zeros(0)

    def transform(self, noise: Array, log_mass: Array) -> Array:
        """Map standard normals to draws."""
        return self._given(log_mass).transform.inv(torch.tensor(noise)).numpy()

    def train(self, z: Array, log_mass: Array) -> None:
        """One Adam step on -mean log f(z | γ) for each minibatch, at a falling rate."""
        weights = list(self._flow.parameters())
        self._optimiser = self._optimiser or torch.optim.Adam(weights, fused=True)
        with isolated(gradients=True):
            for update, minibatch in enumerate(zip(z, log_mass, strict=True)):
                self._optimiser.param_groups[0]["lr"] = RATE * min(1, 2 * (1 - update / len(z)))
                self._optimiser.zero_grad()
                (-self._log_density(*minibatch).mean()).backward()
                clip_grad_norm_(weights, 5.0, foreach=True)
                self._optimiser.step()
