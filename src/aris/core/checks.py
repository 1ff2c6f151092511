"""Argument checks whose errors name the argument.

``import aris`` and the command line's help load this module, so slow imports are made late.
"""

import math
import numbers
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aris.core.arrays import Array


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """``value`` as an int. A float such as ``1e4`` passes when it is whole."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = int(value)  # type: ignore[call-overload]
    if number < least:
        raise ValueError(f"{name} must be at least {least:,}, not {number:,}")
    if number > most:
        raise ValueError(f"{name} must be at most {most:,}, not {number:,}")
    return number


def between(name: str, value: Any, low: float, high: float, *, or_low: bool = False) -> None:
    """Require ``low < value < high``, or ``value == low`` with ``or_low``."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and (low < value < high or (or_low and value == low))):
        bound = "at least" if or_low else "above"
        raise ValueError(f"{name} must be {bound} {low:g} and below {high:g}, not {value!r}")


def switch(name: str, value: Any) -> None:
    """Require True or False. Any text, "false" included, would pass for true."""
    if isinstance(value, str) or not (isinstance(value, Hashable) and value in (True, False)):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def switches(settings: Any) -> None:
    """`switch` for each field of this dataclass that is declared as one."""
    import dataclasses

    for field in dataclasses.fields(settings):
        if field.type is bool:
            switch(field.name, getattr(settings, field.name))


def numbers_in(name: str, value: Any) -> Array:
    """``value`` as a new array of finite doubles."""
    import numpy as np

    try:
        array = np.array(value, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers in a regular array ({error})") from error
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, with no NaN")
    return array


def one_of(name: str, value: Any, choices: Iterable[str]) -> None:
    """Require one of ``choices``; the error gives the near matches, or else a sample of all."""
    known = list(choices)
    if not (isinstance(value, str) and value in known):
        raise ValueError(f"unknown {name} {value!r}; {suggest(str(value), known)}")


def suggest(word: str, known: list[str]) -> str:
    """A hint at what a mistyped ``word`` may have meant."""
    import difflib

    scores = {k: difflib.SequenceMatcher(None, word.lower(), k.lower()).ratio() for k in known}
    if near := sorted((k for k in known if scores[k] >= 0.6), key=lambda k: -scores[k]):
        return f"did you mean {' or '.join(map(repr, near[:3]))}?"
    return f"choose from {listed(map(repr, known))}"


def listed(items: Iterable[str], most: int = 12) -> str:
    """The first few, with commas between."""
    words = list(items)
    return ", ".join(words if len(words) <= most else [*words[:most], "..."])
