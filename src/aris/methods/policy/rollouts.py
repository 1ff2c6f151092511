"""A system's rollouts as a policy sees them: in standard normal space, and each one charged."""

from collections.abc import Callable

import numpy as np

from aris.core.arrays import Array
from aris.model.inputs import Inputs
from aris.model.sequential import System

type Chooser = Callable[[Array, int], Array]
"""From the states and the step's number to that step's ``(n, c)`` standard normal inputs."""


class Rollouts:
    """Runs ``system`` whenever it is asked to. For use outside a run."""

    def __init__(self, system: System, inputs: Inputs) -> None:
        self.system, self.inputs = system, inputs
        if inputs.constants or inputs.seeds:
            raise ValueError(
                "a policy chooses every input of every step, so it cannot take constants or "
                "seeds; use another method"
            )
        if inputs.joint is not None or inputs.factor is not None:
            raise ValueError(
                "a policy chooses inputs step by step, so it cannot take a copula that is not "
                "Gaussian, or a semi-definite correlation; use another method"
            )
        self.channels = channels = system.channels(inputs.dimension)
        self._columns = [slice(t * channels, (t + 1) * channels) for t in range(system.steps)]
        self._step_inputs = [Inputs(inputs.names[c], inputs.marginals[c]) for c in self._columns]

    def _closed_loop(self, n: int, choose: Chooser) -> tuple[Array, Array, Array]:
        """The copula's root is lower triangular, so a step's inputs need no later ones."""
        z, root = np.zeros((n, self.inputs.dimension)), self.inputs.loadings

        def disturb(states: Array, time: int) -> Array:
            columns = self._columns[time]
            z[:, columns] = choose(states, time)
            scores = z[:, columns] if root is None else z @ root[columns].T
            return self._step_inputs[time].from_normal(scores)

        return z, *self.system.roll_out(n, disturb, record=True)

    def drive(self, n: int, choose: Chooser) -> Array:
        """The ``(n, d)`` inputs of ``n`` new rollouts."""
        return self._closed_loop(n, choose)[0]

    def visited(self, z: Array) -> Array:
        """The ``(n, steps, s)`` states that these inputs lead through."""
        return self.system.replay(self.inputs.from_normal(z), record=True)[0]
