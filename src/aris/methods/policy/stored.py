"""The rollouts of one run, which makes exactly one for each evaluation that it counts."""

from typing import Any

import numpy as np

from aris.core.arrays import Array
from aris.methods.policy.rollouts import Chooser, Rollouts
from aris.model.inputs import Inputs
from aris.model.sequential import System


class StoredRollouts(Rollouts):
    """The rollout in which a policy chooses its inputs is the one whose robustness is reported.

    So `visited` only looks up stored states.

    Attributes:
        states: ``(budget, steps, s)``, filled in the order drawn.
    """

    def __init__(self, system: System, inputs: Inputs, budget: int) -> None:
        super().__init__(system, inputs)
        self._budget = budget
        self._count = 0
        self._rows: dict[bytes, int] = {}
        self._final: Array = np.zeros(0)
        self.states: Array = np.zeros(0)

    def drive(self, n: int, choose: Chooser) -> Array:
        z, visited, self._final = self._closed_loop(n, choose)
        self._store(z, visited)
        return z

    def replay(self, z: Array) -> None:
        """Roll out inputs that no policy chose."""
        visited, self._final = self.system.replay(self.inputs.from_normal(z), record=True)
        self._store(z, visited)

    def answer(self) -> Any:
        """The system's answer for the latest rollouts."""
        return self.system.robustness(self._final)

    def visited(self, z: Array) -> Array:
        return self.states[[self._rows[row.tobytes()] for row in z]]

    def _store(self, z: Array, visited: Array) -> None:
        if self._count == 0:
            self.states = np.empty((self._budget, *visited.shape[1:]))
        self.states[self._count : self._count + len(z)] = visited
        self._rows |= {row.tobytes(): i for i, row in enumerate(z, self._count)}
        self._count += len(z)
