"""A search as part of a run: it asks only for trials that the ledger does not hold yet."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from aris.core.arrays import Array
from aris.methods.search.trials import Trials

DIGITS = 7  # of a trial's coordinates, by which it is known again on another processor


@dataclass
class Allowance:
    """The trials that a search may still make. It is dropped when it asks for more."""

    left: int


def within(search: Trials[None], allowance: Allowance) -> Trials[None]:
    """The search, for as long as its allowance lasts."""
    margins: Any = None
    with suppress(StopIteration):
        while True:
            z = search.send(margins)
            allowance.left -= len(z)
            if allowance.left < 0:
                return
            margins = yield z


class Searcher:
    """Runs a search on the margins from ``threshold``. It moves on in place, as a learner does.

    Attributes:
        wanted: the trials that it waits for; none once it is over.
    """

    def __init__(self, search: Trials[None], threshold: float, allowance: Allowance) -> None:
        self._search, self._threshold = within(search, allowance), threshold
        self._tried: dict[bytes, float] = {}
        self._request: list[tuple[bytes, Array]] = []
        self.wanted: list[Array] = []
        self._send(None)
        self._advance()

    def learn(self, z: Array, robustness: Array) -> None:
        """Take in trials, whoever asked for them.

        A NaN that has no meaning passes for a failure. If its cause is likely enough to matter,
        draws go there, and their NaN stops the run.
        """
        if self._request:
            margins = np.where(np.isnan(robustness), -np.inf, robustness - self._threshold)
            self._tried.update(zip(_keys(z), margins.tolist(), strict=True))
            self._advance()

    def _advance(self) -> None:
        """Answer its requests from what was tried, until one needs new trials."""
        while True:
            untried = {key: point for key, point in self._request if key not in self._tried}
            self.wanted = list(untried.values())
            if untried or not self._request:
                return
            self._send(np.array([self._tried[key] for key, _ in self._request]))

    def _send(self, margins: Any) -> None:
        self._request = []
        with suppress(StopIteration):
            z = self._search.send(margins)
            self._request = list(zip(_keys(z), z, strict=True))


def _keys(z: Array) -> list[bytes]:
    return [point.tobytes() for point in np.round(z, DIGITS) + 0.0]
