"""What the two kinds of simulator that a study can name share: retries, and what a crash means."""

import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aris.core.arrays import Array
from aris.evaluation import processes
from aris.model.answers import named
from aris.model.labels import Labels


class SimulatorError(RuntimeError):
    """The simulator crashed, ran out of time or gave no answer.

    Attributes:
        kept: the folder of that run, if it was not removed.
    """

    def __init__(self, message: str, kept: Path | None = None) -> None:
        super().__init__(message)
        self.kept = kept


@dataclass(frozen=True)
class Supervised:
    """A simulator that runs in other processes. Threads can share it, and Dask can send it.

    Attributes:
        run: a name for its processes, on whichever machine they are.
    """

    folder: Path
    names: tuple[str, ...]
    retries: int
    crash_is_nan: bool
    labels: Labels = field(default_factory=dict, kw_only=True, hash=False)
    run: str = field(default_factory=lambda: uuid.uuid4().hex, kw_only=True, repr=False)

    def _attempt(self, x: Array) -> Any:
        raise NotImplementedError

    def __call__(self, x: Array) -> Any:
        is_nan = self.crash_is_nan and x.ndim == 1
        for attempt in range(1 + self.retries):
            try:
                return self._attempt(x)
            except SimulatorError as error:
                crash = error
            if crash.kept and (is_nan or attempt < self.retries):
                shutil.rmtree(crash.kept, ignore_errors=True)
        if is_nan:
            return float("nan")
        kept = f" Its files are kept in {crash.kept}." if crash.kept else ""
        raise SimulatorError(
            f"{crash} ({self._where(x)}).{kept} The same command resumes from the checkpoint"
        ) from crash

    def _where(self, x: Array) -> str:
        if x.ndim == 2 and len(x) > 1:
            return f"in a call with {len(x):,} rows of inputs"
        return f"at {named(x.ravel(), self.names, self.labels)}"

    @property
    def coupling(self) -> list[str]:
        """What its answers depend on besides its call and its files."""
        return []

    def check(self) -> None:
        """Raise for a mistake that shows without an evaluation."""

    def stop(self) -> None:
        """End whatever is still running here, for good."""
        processes.stop(self.run)
