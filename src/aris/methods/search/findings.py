"""What the searches of a system of components have found at one threshold."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_ndtr

from aris.core.arrays import Array, Indices, Mask
from aris.core.components import Components, containing
from aris.core.weights import log_sum
from aris.methods.search.reduction import Cause

ENOUGH = 0.002  # of the probability found: a set of faults less likely than this is not looked for
ENOUGH_STRESSED = 0.02  # the same, for a set that fails only under stress; each costs many trials
SAME_STRESS = 0.85  # cosine
NEARLY_A_CUT = 2.0  # a set that fails at less stress than this fails with most further faults


@dataclass(frozen=True)
class Conditional:
    """Faults that fail the system if the other inputs lie beyond a plane."""

    faults: Mask
    cause: Cause

    def shares_stress_with(self, other: Conditional) -> bool:
        return bool(self.cause.normal @ other.cause.normal > SAME_STRESS)


@dataclass
class Findings:
    """The searches fill it in.

    Attributes:
        cuts: sets of faults that fail with the other inputs at their medians.
        safe: the states that were tried in search of those, and did not fail.
        drawn: for each number of faults, the draws with so many and no known cut set.
        unexplained: those of them that failed.
        log_unseen: the log-probability of the likeliest cut set that was not ruled out.
        log_unstressed: the same for a `Conditional`.
    """

    components: Components
    dimension: int
    threshold: float
    cuts: list[Mask] = field(default_factory=list)
    conditionals: list[Conditional] = field(default_factory=list)
    safe: list[Mask] = field(default_factory=list)
    drawn: Counter[int] = field(default_factory=Counter)
    unexplained: Counter[int] = field(default_factory=Counter)
    log_unseen: float = 0.0
    log_unstressed: float = 0.0

    @property
    def others(self) -> Indices:
        return self.components.others(self.dimension)

    def table(self, sets: list[Mask]) -> Mask:
        return np.reshape(sets, (len(sets), len(self.components))).astype(bool)

    @property
    def cut_table(self) -> Mask:
        return self.table(self.cuts)

    @property
    def near_cut_table(self) -> Mask:
        """With the sets that need little stress. Trying a state that holds one shows nothing."""
        near = [each.faults for each in self.conditionals if each.cause.distance < NEARLY_A_CUT]
        return self.table([*self.cuts, *near])

    @property
    def log_conditional_masses(self) -> Array:
        faults = self.table([each.faults for each in self.conditionals])
        distances = np.array([each.cause.distance for each in self.conditionals])
        return faults @ self.components.log_chances + log_ndtr(-distances)

    @property
    def log_mass(self) -> float:
        log_cuts = self.cut_table @ self.components.log_chances
        return float(log_sum(np.r_[log_cuts, self.log_conditional_masses]))

    @property
    def is_covered(self) -> bool:
        return bool(self.log_unseen <= self.log_mass + np.log(ENOUGH))

    @property
    def is_stressed(self) -> bool:
        if len(self.others) == 0:
            return True
        return bool(self.log_unstressed <= self.log_mass + np.log(ENOUGH_STRESSED))

    @property
    def is_complete(self) -> bool:
        return self.is_covered and self.is_stressed

    @property
    def unseen(self) -> float:
        """The probability of the likeliest way to fail that the searches left open."""
        log_open = [-np.inf if self.is_covered else self.log_unseen]
        log_open.append(-np.inf if self.is_stressed else self.log_unstressed)
        return float(np.exp(max(log_open)))

    def explains(self, z: Array) -> Mask:
        """Which of these failures hold a cut set, or a conditional one and its stress."""
        faults = self.components.faults(z)
        explained = containing(faults, self.cut_table).sum(axis=1) > 0
        for each in self.conditionals:
            is_stressed = each.cause.explains(z[:, self.others])
            explained |= containing(faults, each.faults[None])[:, 0] & is_stressed
        return explained

    def count_draws(self, z: Array, robustness: Array) -> None:
        faults, fails = self.components.faults(z), robustness <= self.threshold
        is_new = ~containing(faults[fails], self.cut_table).any(axis=1)
        self.unexplained = Counter(faults[fails][is_new].sum(axis=1).tolist())
        self.drawn = self.unexplained + Counter(faults[~fails].sum(axis=1).tolist())

    def add_cut(self, cut: Mask) -> None:
        if cut.any() and not any(np.array_equal(cut, each) for each in self.cuts):
            self.cuts.append(cut)

    def leave_open(self, log_chances: Array, log_unlisted: float) -> None:
        self.log_unseen = min(self.log_unseen, log_chances.max(initial=log_unlisted))
