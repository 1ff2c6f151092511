"""A small regression network, trained a little after each batch, whose gradients are wanted.

It has two ReLU layers and works in single precision. Its weight decay is uneven: the weights
that leave an input are penalised in inverse proportion to their length (a group lasso), so
inputs that do not matter are switched off.
"""

import math

import numpy as np

from aris.core.arrays import Array

WIDTHS = (64, 32)
MINIBATCH = 256
RATE = 0.01
LAST_RATE = 0.05  # of that; it falls over the second half of a training
START_SCALE = 0.7  # of a layer's outputs, which keeps its units out of saturation
PENALTY_STEPS = 20  # between updates of each input's penalty
LEAST_LENGTH = 0.05  # of an input's typical weights, so that an unused one can come back
MOMENTUM, MEMORY = 0.9, 0.99  # Adam's β₁ and β₂


class Network:
    """All parameters lie in one vector, so that an Adam step is a few array operations."""

    def __init__(self, inputs: int, rng: np.random.Generator) -> None:
        first, second = WIDTHS
        self._shapes = [(inputs, first), (first,), (first, second), (second,), (second,), (1,)]
        size = sum(map(math.prod, self._shapes))
        self._parameters, self._mean, self._square = np.zeros((3, size), np.float32)
        self._layers = self._split(self._parameters)
        self._steps = 0
        for weights in self._layers[::2]:
            weights[:] = START_SCALE * rng.standard_normal(weights.shape) / math.sqrt(len(weights))

    @property
    def first_layer(self) -> Array:
        """``(inputs, width)``; every gradient lies in the span of its columns."""
        return self._layers[0]

    @property
    def untrained(self) -> bool:
        return self._steps == 0

    def _split(self, flat: Array) -> list[Array]:
        pieces = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def _forward(self, x: Array) -> tuple[Array, Array, Array]:
        w1, b1, w2, b2, w3, b3 = self._layers
        first = _rectified(x @ w1, b1)
        second = _rectified(first @ w2, b2)
        return first, second, second @ w3 + b3

    def _backward(self, first: Array, second: Array, error: Array) -> tuple[Array, Array]:
        at_second = np.multiply.outer(error, self._layers[4])
        at_second *= second > 0
        at_first = at_second @ self._layers[2].T
        at_first *= first > 0
        return at_first, at_second

    def predict(self, x: Array) -> Array:
        return self._forward(x)[2]

    def gradients(self, x: Array) -> Array:
        """The gradient of the prediction at each row of ``x``."""
        first, second, _ = self._forward(x)
        return self._backward(first, second, np.ones(len(x), np.float32))[0] @ self.first_layer.T

    def train(self, x: Array, y: Array, decay: float, steps: int, rng: np.random.Generator) -> None:
        """Lower ½ mean squared error + ½ ``decay`` ‖weights‖², at a rate that falls to near 0."""
        gradient, penalty = np.zeros((2, len(self._parameters)), np.float32)
        parts, penalties = self._split(gradient), self._split(penalty)
        for weights in penalties[::2]:
            weights[:] = decay
        size = min(MINIBATCH, len(x))
        ones = np.ones(size, np.float32)
        for step, rows in enumerate(rng.integers(len(x), size=(steps, size))):
            if step % PENALTY_STEPS == 0:
                self._parameters[np.abs(self._parameters) < 1e-10] = 1e-10  # subnormals are slow
                lengths = np.linalg.norm(self.first_layer, axis=1, keepdims=True)
                typical = np.sqrt(np.mean(lengths**2))
                penalties[0][:] = decay * typical / (lengths + LEAST_LENGTH * typical)
            batch = x.take(rows, axis=0)
            first, second, prediction = self._forward(batch)
            error = (prediction - y[rows]) / size
            at_first, at_second = self._backward(first, second, error)
            pairs = (batch.T, at_first), (ones, at_first), (first.T, at_second), (ones, at_second)
            for part, pair in zip(
                parts, (*pairs, (error, second), (ones[None], error)), strict=True
            ):
                np.dot(*pair, out=part)
            gradient += penalty * self._parameters
            self._adam(gradient, RATE * min(1, 2 * (1 - step / steps) + LAST_RATE))

    def _adam(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        self._mean += (1 - MOMENTUM) * (gradient - self._mean)
        self._square += (1 - MEMORY) * (gradient * gradient + 1e-14 - self._square)
        rate *= math.sqrt(1 - MEMORY**self._steps) / (1 - MOMENTUM**self._steps)
        self._parameters -= rate * self._mean / np.sqrt(self._square)


def _rectified(sums: Array, bias: Array) -> Array:
    """max(sums + bias, 0), in place. NumPy vectorises that for an array of zeros, not for a 0."""
    sums += bias
    return np.maximum(sums, np.zeros(sums.shape, sums.dtype), out=sums)
