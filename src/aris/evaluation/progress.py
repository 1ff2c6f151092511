"""The progress bar of a long run, and its notices."""

import sys

import numpy as np

from aris.core.draws import Draws
from aris.core.task import Goal

DELAY = 2.0  # seconds before a bar appears unasked
SMOOTHING = 0.02  # of the rate; evaluations come in bursts


class Progress:
    """Shows nothing if ``show`` is False. With None, the bar needs a terminal or a notebook."""

    def __init__(self, budget: int, done: int, show: bool | None) -> None:
        self._bar = None
        if show is not False:
            from tqdm import tqdm

            self._bar = tqdm(
                total=budget,
                initial=done,
                unit=" runs",
                disable=False if show or _in_notebook() else None,
                delay=0 if show else DELAY,
                smoothing=SMOOTHING,
            )

    def say(self, notice: str) -> None:
        if self._bar is not None:
            self._bar.write(notice, file=sys.stderr)

    def expect(self, evaluations: int) -> None:
        """Set the most that the run can still come to."""
        if self._bar is not None:
            self._bar.total = evaluations

    def advance(self, evaluations: int) -> None:
        if self._bar is not None:
            self._bar.update(evaluations)

    def describe(self, draws: Draws, goal: Goal, sign: float) -> None:
        """Show the level, and a rough estimate from the later half of the batches."""
        if self._bar is None or self._bar.disable or len(draws) == 0:
            return
        recent = draws.batch >= (draws.batch[-1] + 1) // 2
        failing = recent & (draws.robustness <= goal.thresholds[0])
        estimate = np.exp(draws.log_weight[failing]).sum() / recent.sum()
        level, parts = draws.levels[-1], []
        if not np.isnan(level):
            parts.append(f"level {sign * level + 0.0:.3g}")
        if goal.is_aimed and not np.isnan(estimate):
            parts.append(f"P({sign * goal.thresholds[0] + 0.0:g}) ~ {estimate:.2g}")
        self._bar.set_postfix_str(", ".join(parts), refresh=False)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules
