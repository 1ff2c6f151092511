"""An input of unordered categories."""

import numbers
import reprlib
import sys
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aris.core import checks

MOST_CATEGORIES = 1000
LONGEST_LABEL = 200  # characters
ROUNDING = 1e-5  # how far the sum may be from 1: room for chances typed to six decimals
UNWRITABLE = ("Cc", "Cs")  # Unicode's control characters and lone surrogates


@dataclass(frozen=True, init=False, repr=False)
class Choice:
    """Categories with their chances, as in ``Choice({"short": 0.2, "long": 0.8})``.

    Arrays hold a category's position in that order, from 0. Commands and tables hold its label.
    A number as a key becomes its text. There may be up to 1,000 categories.
    """

    labels: tuple[str, ...]
    chances: tuple[float, ...]

    def __init__(self, chances: Mapping[Any, float]) -> None:
        if not hasattr(chances, "items"):
            raise TypeError(
                "a choice takes the chance of each label, as in {'short': 0.2, 'long': 0.8}, "
                f"not {reprlib.repr(chances)}"
            )
        checks.whole_number("the number of a choice's categories", len(chances), 1, MOST_CATEGORIES)
        pairs = [(_label(key), chance) for key, chance in chances.items()]
        object.__setattr__(self, "labels", tuple(label for label, _ in pairs))
        object.__setattr__(self, "chances", tuple(_chance(*pair) for pair in pairs))
        for label, count in Counter(self.labels).items():
            if count > 1:
                raise ValueError(f"{count} categories have the label {label!r}")
        if abs((total := sum(self.chances)) - 1) > ROUNDING:
            raise ValueError(f"the chances add up to {total:.9g}, not to 1 within {ROUNDING:g}")

    def __repr__(self) -> str:
        return f"Choice({dict(zip(self.labels, self.chances, strict=True))})"

    def described(self) -> dict[str, Any]:
        """As plain data, which `as_choice` reads."""
        return {"labels": self.labels, "chances": self.chances}


def as_choice(marginal: Any) -> Choice | None:
    """The choice that this is or describes, if any."""
    if isinstance(marginal, Mapping) and "labels" in marginal:
        return Choice(dict(zip(marginal["labels"], marginal["chances"], strict=True)))
    return marginal if isinstance(marginal, Choice) else None


def _label(key: Any) -> str:
    """Only text that comes back the same from a command's argument and from a CSV cell."""
    if not isinstance(key, str | numbers.Number):
        raise TypeError(f"a label must be text or a number, not {reprlib.repr(key)}")
    label = str.__str__(key) if isinstance(key, str) else str(key)
    if not label.strip():
        raise ValueError("a label must not be empty")
    if len(label) > LONGEST_LABEL:
        raise ValueError(f"the label {reprlib.repr(label)} has over {LONGEST_LABEL} characters")
    if label != label.strip():
        raise ValueError(f"the label {label!r} must not start or end with a space")
    if any(unicodedata.category(character) in UNWRITABLE for character in label):
        raise ValueError(f"the label {label!r} must not hold a line break or control character")
    return label


def _chance(label: str, chance: Any) -> float:
    subject, shown = f"the chance of {label!r}", reprlib.repr(chance)
    if isinstance(chance, bool) or not isinstance(chance, numbers.Real):
        raise TypeError(f"{subject} must be a number, not {shown}")
    if chance < 0 or not chance <= sys.float_info.max:
        raise ValueError(f"{subject} must be finite and at least 0, not {shown}")
    return float(chance)
