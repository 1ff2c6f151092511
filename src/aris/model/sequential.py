"""Systems that advance one step at a time, driven by a few disturbances in each step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aris.core import checks
from aris.core.arrays import Array, Mask


@dataclass(frozen=True, kw_only=True)
class System:
    """A simulator given by its steps. It is also a robustness function, for every method.

    A row of inputs holds the disturbances of step 0, then those of step 1, and so on.
    All functions work on ``n`` rollouts at once, and must be deterministic.

    Attributes:
        steps: the length of every rollout. One that ends sooner should keep its state.
        initial: maps ``n`` to the ``(n, s)`` starting states.
        step: maps states, ``(n, c)`` disturbances and the step's number to the next states.
        robustness: maps the final states to ``n`` values. Whatever it needs of the past,
            such as the least distance so far, belongs in the state.
        ended: optionally, maps states to True where no later disturbance can matter. It only
            helps a policy to learn; a mistake in it biases nothing.
    """

    steps: int
    initial: Callable[[int], ArrayLike]
    step: Callable[[Array, Array, int], ArrayLike]
    robustness: Callable[[Array], Any]
    ended: Callable[[Array], ArrayLike] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", checks.whole_number("steps", self.steps))
        for name in ("initial", "step", "robustness", *["ended"] * (self.ended is not None)):
            if not callable(getattr(self, name)):
                raise TypeError(f"{name} must be a function, not {getattr(self, name)!r}")

    def __call__(self, x: ArrayLike) -> Any:
        """The robustness of each row of inputs."""
        return self.robustness(self.replay(x)[1])

    def channels(self, dimension: int) -> int:
        """The number of disturbances in a step."""
        if dimension % self.steps:
            raise ValueError(
                f"a system of {self.steps} steps needs the same number of inputs for each, "
                f"but there are {dimension}"
            )
        return dimension // self.steps

    def running(self, states: Array) -> Mask:
        """Which of the ``(..., s)`` states have not `ended`."""
        flat = states.reshape(-1, states.shape[-1])
        if self.ended is None or len(flat) == 0:
            return np.ones(states.shape[:-1], bool)
        ended = np.asarray(self.ended(flat.copy()))
        if ended.shape != (len(flat),):
            raise ValueError(f"ended must return shape ({len(flat)},), not {ended.shape}")
        return (ended == 0).reshape(states.shape[:-1])

    def replay(self, x: ArrayLike, record: bool = False) -> tuple[Array, Array]:
        """`roll_out` with the disturbances fixed in advance."""
        x = np.asarray(x, float)
        if x.ndim != 2:
            raise ValueError(f"a system takes inputs of shape (n, d), not {x.shape}")
        by_step = x.reshape(len(x), self.steps, self.channels(x.shape[1]))
        return self.roll_out(len(x), lambda states, time: by_step[:, time].copy(), record)

    def roll_out(
        self, n: int, disturb: Callable[[Array, int], Array], record: bool = False
    ) -> tuple[Array, Array]:
        """The ``(n, steps, s)`` states before each step if recorded, and the final states."""
        states = np.array(self.initial(n), float)
        if states.ndim != 2 or len(states) != n:
            raise ValueError(f"initial({n}) must return shape ({n}, s), not {states.shape}")
        shape = states.shape
        visited = np.empty((n, self.steps if record else 0, shape[1]))
        for time in range(self.steps):
            if record:
                visited[:, time] = states
            states = np.asarray(self.step(states, disturb(states, time), time), float)
            if states.shape != shape:
                raise ValueError(f"step {time} must return shape {shape}, not {states.shape}")
        return visited, states
