"""The one place that calls the user's simulator."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from aris.core.arrays import Array, Indices
from aris.core.task import Outputs
from aris.evaluation.executors import run_tasks
from aris.model.events import Event
from aris.model.outputs import as_outputs

TASKS_PER_BATCH = 128  # for a vectorised function; fixed, so no answer depends on the workers


@dataclass(frozen=True)
class Simulator:
    """The user's function, how to call it, and the event whose outputs it must give."""

    function: Callable[[Any], Any]
    vectorized: bool
    executor: Executor | None
    event: Event

    def run(self, ids: Indices, x: Array, record: Callable[[Indices, Outputs], None]) -> None:
        """Evaluate the rows of ``x``, and pass on their ids and answers as they come."""
        parts = 1 if self.executor is None else TASKS_PER_BATCH
        if not self.vectorized or parts > len(x):
            parts = len(x)
        ends = [len(x) * part // parts for part in range(1, parts + 1)]
        tasks = list(map(slice, [0, *ends], ends, strict=False))

        def finish(task: int, outputs: Outputs) -> None:
            record(ids[tasks[task]], outputs)

        call = partial(_evaluate, self.function, self.vectorized, self.event)
        run_tasks(call, [x[rows] for rows in tasks], self.executor, finish)


def _evaluate(function: Callable[[Any], Any], vectorized: bool, event: Event, x: Array) -> Outputs:
    """The function gets a copy, which it may overwrite."""
    return as_outputs(function(np.array(x if vectorized else x[0])), len(x), event, vectorized)
