"""What regression of the robustness on the inputs says about where to look.

Regression uses the value of every draw, so it finds the directions that matter long before
weighted moments do. Its predictions steer the proposal and never enter an estimate.
"""

import math

import numpy as np
from scipy.stats import rankdata

from aris.core.arrays import Array, Mask, in_chunks
from aris.core.draws import Draws
from aris.methods.default.frames import Frame, frame_for
from aris.methods.default.network import Network

STEPS = 240  # of training after a batch
DECAY = 0.3  # times d/n, as a prior's weight falls with the data
MOST_DECAY = 0.01
LEAST_EIGENVALUE = 0.005  # of a direction that is kept
USUAL_DIRECTIONS = 5  # at least, unless the radius explains the gradients
MOST_DIRECTIONS = 48
ESS_PER_DIRECTION = 10  # that a level needs, past the usual number
SEARCH_SHARE = 0.15  # of the subspace's evidence
SLOW_SEARCH_SHARE = 0.4  # in a slow frame, where the gradients at those draws are less noisy
GOOD_ENOUGH = 0.03  # mean squared error of the standardised ranks
POOR = 0.4  # a correlation with the ranks of new draws, which chance alone seldom passes
DOUBT_STEP = 0.4  # the latest batch's weight in the running share of poor predictions
LOST = 0.55  # of that share: two poor batches in a row pass it, and one good batch does not undo it
SURPRISE = 1.0  # an error of this many standard deviations of the ranks
SURPRISES = 2  # in a batch; one can be luck
NEARLY_FAILING = 0.3  # standard deviations of the ranks above the level
OVERRATED = 4  # draws that get followers
FRAME_BATCHES = (1, 2, 4, 8)  # after these the frame is chosen again, which restarts the training
EARLY_BATCHES = 12  # each is followed by training; later only every few, to save time
LATE_INTERVAL = 3
BROAD = 2  # times the usual directions: training never pauses, and takes this many times the steps
RADIUS_UNITS = 5  # in √d; it keeps the radius from dwarfing the inputs


class Surrogate:
    """A network from (z, ‖z‖) to the standardised rank of ρ. Only the order of ρ matters to it.

    Attributes:
        overrated: the draws of the latest batch that were lowest compared with their prediction.
        surprised: whether several of its failures were predicted to be far from failing.
        directions: the size of its last subspace.
    """

    def __init__(self, dimension: int, total: int, try_frames: bool) -> None:
        self._dimension, self._try_frames = dimension, try_frames
        self._radius_unit = max(1.0, math.sqrt(dimension) / RADIUS_UNITS)
        self._features = np.empty((total, dimension + 1), np.float32)
        self._frame, self._seen = Frame(), 0
        self._network: Network | None = None
        self.overrated: Array = np.zeros((0, dimension))
        self.surprised, self.directions = False, 0
        self._doubt = DOUBT_STEP

    def draws_needed(self, causes: int) -> int:
        """The ESS that a fit in its subspace needs. Known ``causes`` serve a direction each."""
        return ESS_PER_DIRECTION * (self.directions - USUAL_DIRECTIONS - causes)

    @property
    def is_lost(self) -> bool:
        """Whether it has lately predicted little of the new draws, the search's aside."""
        return self._doubt > LOST

    @property
    def smoothed(self) -> Array:
        """The slow parts of the `overrated` draws, if the robustness follows slow changes."""
        return self._frame.smoothed(self.overrated) if self._frame.is_slow else self.overrated[:0]

    def _encode(self, z: Array) -> Array:
        radius = (np.linalg.norm(z, axis=1) - math.sqrt(self._dimension)) / self._radius_unit
        return np.column_stack([self._frame.enter(z), radius]).astype(np.float32)

    def update(
        self, draws: Draws, level: float, rng: np.random.Generator, *, searching: bool, beaten: bool
    ) -> None:
        """Judge the latest batch's predictions; then learn from it if there is need.

        While a simpler fit has it ``beaten``, it learns only now and then.
        """
        n, latest = len(draws), draws.latest
        ranks = rankdata(draws.robustness)
        target = ((ranks - ranks.mean()) / (ranks.std() or 1.0)).astype(np.float32)
        self._level_rank = target[draws.robustness <= level].max()
        if self._try_frames and len(draws.stages) in FRAME_BATCHES:
            frame = frame_for(target @ draws.z)
            if (frame.shape, frame.axis) != (self._frame.shape, self._frame.axis):
                self._seen, self._network = 0, None
            self._frame = frame
        self._features[self._seen : n] = in_chunks(self._encode, draws.z[self._seen :])
        self._seen = n
        self._network = self._network or Network(self._dimension + 1, rng)
        predicted = self._network.predict(self._features[latest])
        excess = predicted - target[latest]
        usual = ~draws.defensive[latest]
        if len(draws.stages) > 1:
            is_poor = _are_poor(predicted[usual], target[latest][usual])
            self._doubt += DOUBT_STEP * (is_poor - self._doubt)
        self.overrated = draws.z[latest][np.argsort(-excess)[:OVERRATED]]
        surprises = np.sum((excess > SURPRISE) & (draws.robustness[latest] <= level))
        self.surprised = bool(surprises >= SURPRISES)
        # Many directions need more weights: a weaker decay, and more steps to grow them.
        breadth = max(1, self.directions / USUAL_DIRECTIONS)
        due = len(draws.stages) <= EARLY_BATCHES or len(draws.stages) % LATE_INTERVAL == 0
        needed = searching or np.mean(excess**2) > GOOD_ENOUGH
        wanted = (due and needed) or self.surprised or breadth >= BROAD
        resting = beaten and len(draws.stages) % LATE_INTERVAL != 0
        if (wanted and not resting) or self._network.untrained:
            decay = min(DECAY * self._dimension / n / breadth, MOST_DECAY)
            steps = int(STEPS * min(breadth, BROAD))
            self._network.train(self._features[:n], target, decay, steps, rng)

    def may_fail(self, z: Array) -> Mask:
        """Whether each row is predicted to be at or near the level of the last update."""
        assert self._network is not None
        return self._network.predict(self._encode(z)) <= self._level_rank + NEARLY_FAILING

    def normals(self, z: Array) -> Array:
        """Gradients in z, scaled to unit length together with the gradient in the radius."""
        assert self._network is not None
        gradients = self._network.gradients(self._encode(z)).astype(float)
        gradients[:, -1] /= self._radius_unit
        gradients /= np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-30
        return self._frame.leave(gradients[:, :-1])

    def subspace(self, normals: Array, weights: Array, found: Array) -> Array:
        """The leading eigenvectors of Σ u g gᵀ over the fit's normals g (an active subspace).

        The failures ``found`` by searching have next to no weight, so they get a fixed share.
        """
        assert self._network is not None
        span = np.linalg.qr(self._frame.leave(self._network.first_layer[:-1].T.astype(float)).T)[0]
        inside, searched = normals @ span, self.normals(found) @ span
        outer = (inside.T * weights) @ inside / weights.sum()
        if len(found):
            share = SLOW_SEARCH_SHARE if self._frame.is_slow else SEARCH_SHARE
            outer += share * (searched.T @ searched / len(found) - outer)
        values, vectors = np.linalg.eigh(outer)
        least = max(1, round(USUAL_DIRECTIONS * values.sum() ** 2))
        self.directions = int(np.clip((values > LEAST_EIGENVALUE).sum(), least, MOST_DIRECTIONS))
        return span @ vectors[:, ::-1][:, : self.directions]


def _are_poor(predicted: Array, ranks: Array) -> bool:
    """Ranks that are all tied say nothing against a prediction."""
    if len(ranks) < 2 or np.ptp(ranks) == 0:
        return False
    covariance = np.mean((predicted - predicted.mean()) * (ranks - ranks.mean()))
    return bool(covariance < POOR * predicted.std() * ranks.std())
