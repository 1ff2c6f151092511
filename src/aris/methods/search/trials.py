"""Searches as generators: each yields the points that it wants tried, and is sent their margins.

A *margin* is the robustness less the threshold, so a point fails at or below 0.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aris.core.arrays import Array, Indices

FEW_SECTIONS, MANY_SECTIONS = 4, 16

type Trials[Found] = Generator[Array, Array, Found]


@dataclass(frozen=True)
class Means:
    """What a search may use.

    Attributes:
        trials: that it may spend on more than its first step.
        sections: that a bracket is cut into in one round. More save rounds and cost trials.
    """

    trials: int
    sections: int
    rng: np.random.Generator


def together(searches: Sequence[Trials[Any]]) -> Trials[list[Any]]:
    """Run several searches in the same rounds."""
    found: list[Any] = [None] * len(searches)
    answers: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        wanted = {}
        for number, answer in answers.items():
            try:
                wanted[number] = searches[number].send(answer)
            except StopIteration as end:
                found[number] = end.value
        if not wanted:
            return found
        margins = yield np.concatenate(list(wanted.values()))
        ends = np.cumsum([len(points) for points in wanted.values()])
        answers = dict(zip(wanted, np.split(margins, ends[:-1]), strict=True))


def raised[Found](search: Trials[Found], rise: float) -> Trials[Found]:
    """The same search at a threshold that is higher by ``rise``."""
    margins: Any = None
    while True:
        try:
            margins = (yield search.send(margins)) - rise
        except StopIteration as end:
            return end.value


def placed[Found](search: Trials[Found], rest: Array, columns: Indices) -> Trials[Found]:
    """A search in these ``columns`` alone, with the others held as in ``rest``."""
    margins: Any = None
    while True:
        try:
            points = search.send(margins)
        except StopIteration as end:
            return end.value
        z = np.tile(rest, (len(points), 1))
        z[:, columns] = points
        margins = yield z


@dataclass(frozen=True)
class Bracket:
    """Distances along a line, at which it is ``safe`` and at which it ``fails``."""

    safe: float
    fails: float

    def narrowed(self, distances: Array, margins: Array) -> Bracket:
        """Around the nearest failure."""
        fails = distances[margins <= 0].min(initial=self.fails)
        return Bracket(distances[distances < fails].max(initial=self.safe), fails)


def sectioned(
    direction: Array, bracket: Bracket, width: float, means: Means, start: Array | float = 0.0
) -> Trials[Bracket]:
    """Narrow the bracket on the line ``start`` + t ``direction`` to this width."""
    while bracket.fails - bracket.safe > width:
        parts = min(means.sections, int(np.ceil((bracket.fails - bracket.safe) / width)))
        distances = np.linspace(bracket.safe, bracket.fails, parts + 1)[1:-1]
        bracket = bracket.narrowed(distances, (yield start + np.outer(distances, direction)))
    return bracket
