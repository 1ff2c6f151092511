"""Training the policy, by temporal differences on every step of every stored rollout.

The policy of zero variance is q(a | s) = p(a) P(s′)/P(s), where a leads from s to s′. So

    Q(s, a) = P(s) q(a | s)/p(a)

predicts P(s′), and both P and q are fitted by Poisson regression of a target G′ on Q, with loss
Q - G′ log Q. For any q, ∫ p Q da = P(s): the loss makes P the mean of G′, and q the maximum
likelihood fit to p·G′, which covers mass rather than seeking a mode. A step needs only its own
importance ratio, so rollouts that did not fail, or whose total weight is tiny, still teach.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from aris.core.arrays import Array, Indices, Mask
from aris.methods.neural import isolated
from aris.methods.policy.steering import VALUE_GAIN, forward

STATES_PER_UPDATE = 480
LEAST_ROLLOUTS = 8  # in an update
RATE = 0.003
TRACE = 0.9  # λ
NEGLIGIBLE = 0.1  # times a goal's probability: states less dangerous than this count for less
MOST_WEIGHT = 50.0
AVERAGING = 0.97
EVEN_REPLAY = 0.3  # the rest goes by each rollout's last error
FRESH_PRIORITY = (2.0, 8.0)  # times the mean, for a new rollout that did not fail, and that did
REPLAY_BLOCK = 20  # updates between changes to the chances of replay


@dataclass(frozen=True)
class Experience:
    """Stored rollouts. All but the last array begin with the axes ``(n, steps)``.

    Attributes:
        log_behaviour: log b/p of each step, for the law b that made it.
        met: ``(n, goals)``; the first goal is failure at the lowest level.
    """

    features: Array
    running: Mask
    actions: Array
    log_behaviour: Array
    met: Mask


def targets(value: Array, ratio: Array, behaviour: Array, met: Mask) -> Array:
    """G′ after each step, by Retrace(λ) (Munos et al., 2016) in multiplicative form.

    With ``value`` P, ``ratio`` q/p and ``behaviour`` b/p, all ``(n, steps, goals)``:
    G = P + λ min(1, q/b) (p/q) (G′ - Q), and after the last step G says if the goal was met.
    """
    trace = TRACE / np.maximum(ratio, behaviour)
    kept = value * (1 - trace * ratio)
    after = np.empty_like(value)
    after[:, -1] = met
    for time in range(value.shape[1] - 1, 0, -1):
        after[:, time - 1] = kept[:, time] + trace[:, time] * after[:, time]
    return after


def _exp(log_values: Tensor) -> Array:
    return np.exp(log_values.detach().numpy().clip(-200, 50), dtype=float)


class Critic:
    """The network in training, and a running average of its weights.

    The average gives the targets, which diverge without it, and is the policy that is sampled.
    """

    def __init__(self, layers: list[Array], log_mass: Array) -> None:
        layers[-1][0] = log_mass / VALUE_GAIN
        self._layers = [torch.tensor(layer, requires_grad=True) for layer in layers]
        self._average = [layer.detach().clone() for layer in self._layers]
        self._optimiser = torch.optim.Adam(self._layers, RATE, betas=(0.9, 0.99), fused=True)
        self._priority: Array = np.zeros(0)
        self._usual_norm = np.inf

    @property
    def layers(self) -> list[Array]:
        return [layer.numpy().copy() for layer in self._average]

    def inherit(self, sources: Indices) -> None:
        """When the goals change, each starts from the outputs of an old one."""
        with isolated():
            for layer in (*self._layers[-2:], *self._average[-2:]):
                layer.copy_(layer[..., torch.tensor(sources)])

    def train(
        self, data: Experience, log_mass: Array, updates: int, pace: float, rng: np.random.Generator
    ) -> None:
        """Replay surprising rollouts more often, and weigh them less to make up for it."""
        known, size = len(self._priority), STATES_PER_UPDATE // data.features.shape[1]
        fresh = np.take(FRESH_PRIORITY, data.met[known:, 0].astype(int))
        self._priority = np.r_[self._priority, fresh * (self._priority.mean() if known else 1)]
        self._optimiser.param_groups[0]["lr"] = RATE * pace
        with isolated(gradients=True):
            for done in range(0, updates, REPLAY_BLOCK):
                chance = EVEN_REPLAY + (1 - EVEN_REPLAY) * self._priority / self._priority.mean()
                shape = min(REPLAY_BLOCK, updates - done), max(LEAST_ROLLOUTS, size)
                for rows in rng.choice(len(chance), shape, p=chance / chance.sum()):
                    log_prediction, slope = self._slopes(data, rows, NEGLIGIBLE * np.exp(log_mass))
                    self._priority[rows] = np.sqrt(np.mean(slope**2, axis=(1, 2))) + 1e-6
                    self._descend(log_prediction, slope / chance[rows, None, None])

    def _slopes(self, data: Experience, rows: Indices, floor: Array) -> tuple[Tensor, Array]:
        """log Q, and the loss's slope in it: (p/b) (Q - G′), relative to the state's own P."""
        seen = torch.from_numpy(data.features[rows]), torch.from_numpy(data.running[rows])
        taken = torch.from_numpy(data.actions[rows].astype(np.float32))
        running, met = data.running[rows, :, None], data.met[rows]
        behaviour = np.exp(np.maximum(data.log_behaviour[rows, :, None], -200))
        steady = forward(self._average, *seen)
        value = np.where(running, np.minimum(_exp(steady.log_value), 1), met[:, None])
        after = targets(value, _exp(steady.log_ratio(taken)), behaviour, met)
        outputs = forward(self._layers, *seen)
        log_prediction = outputs.log_value + outputs.log_ratio(taken)
        scale = running / (behaviour * (_exp(outputs.log_value) + floor))
        predicted = np.minimum(scale * _exp(log_prediction), MOST_WEIGHT)
        return log_prediction, predicted - np.minimum(scale * after, MOST_WEIGHT)

    def _descend(self, log_prediction: Tensor, slope: Array) -> None:
        """One Adam step, with the gradient cut to twice its usual length."""
        slope = np.where(np.abs(slope) < 1e-10, 0, slope / slope.size)  # subnormals are slow
        self._optimiser.zero_grad()
        log_prediction.backward(torch.from_numpy(slope.astype(np.float32)))
        usual = self._usual_norm
        norm = max(1e-6, float(clip_grad_norm_(self._layers, 2 * usual, foreach=True)))
        self._usual_norm = norm if usual == np.inf else 0.95 * usual + 0.05 * min(norm, 3 * usual)
        self._optimiser.step()
        for average, layer in zip(self._average, self._layers, strict=True):
            average.lerp_(layer.detach(), 1 - AVERAGING)
