"""Picking named outputs from what a solver printed, or from the files that it wrote."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from aris.evaluation.crashes import SimulatorError
from aris.evaluation.decks import within_a_folder
from aris.evaluation.printed import read_number

STANDARD_OUTPUT = "aris-stdout.txt"  # in the run's folder
STANDARD_ERROR = "aris-stderr.txt"
MOST_BYTES = 200_000_000  # of a text that is searched
LAST_LINES = 5
LAST_BYTES = 1000


@dataclass(frozen=True)
class Pick:
    """The one match of ``pattern`` in ``file`` holds the output, in its group if it has one."""

    name: str
    pattern: re.Pattern[str]
    file: str

    @classmethod
    def of(cls, name: str, pattern: str, file: str = STANDARD_OUTPUT) -> Pick:
        try:
            compiled = re.compile(pattern, re.MULTILINE)
        except re.error as error:
            raise ValueError(f"the pattern of output {name!r} is faulty: {error}") from None
        if compiled.groups > 1:
            raise ValueError(
                f"the pattern of output {name!r} has {compiled.groups} groups; keep the one "
                "around the number, and write the others as (?:...)"
            )
        return cls(name, compiled, within_a_folder(file))

    @property
    def _where(self) -> str:
        return "its standard output" if self.file == STANDARD_OUTPUT else self.file

    def among(self, text: str) -> float:
        matches = list(islice(self.pattern.finditer(text), 2))
        if len(matches) != 1:
            how_often = "more than once" if matches else "nowhere"
            raise SimulatorError(f"gave the output {self.name!r} {how_often} in {self._where}")
        found = matches[0][self.pattern.groups] or ""
        try:
            return read_number(found)
        except ValueError:
            raise SimulatorError(
                f"gave {found[:LAST_BYTES]!r} for the output {self.name!r}, which is no number"
            ) from None


def picked(picks: Collection[Pick], folder: Path) -> dict[str, float]:
    """Raises a `SimulatorError` that says what the solver did."""
    texts = {file: _text(folder / file) for file in dict.fromkeys(pick.file for pick in picks)}
    return {pick.name: pick.among(texts[pick.file]) for pick in picks}


def _text(path: Path) -> str:
    if not path.is_file():
        raise SimulatorError(f"wrote no file {path.name} in its run's folder")
    if path.stat().st_size > MOST_BYTES:
        raise SimulatorError(f"wrote over {MOST_BYTES:,} bytes to {path.name}")
    return path.read_text(encoding="utf-8", errors="replace")


def last_lines(folder: Path) -> str:
    """Of both of the solver's streams, for a message."""
    quoted = []
    for name, stream in ((STANDARD_OUTPUT, "output"), (STANDARD_ERROR, "error")):
        if not (folder / name).is_file():
            continue
        with open(folder / name, "rb") as file:
            file.seek(max(0, (folder / name).stat().st_size - LAST_BYTES))
            lines = [each.strip() for each in file.read().decode(errors="replace").splitlines()]
        if lines := list(filter(None, lines))[-LAST_LINES:]:
            quoted.append(f"its standard {stream} ended with {' / '.join(map(repr, lines))}")
    return "; ".join(quoted) or "it printed nothing"
