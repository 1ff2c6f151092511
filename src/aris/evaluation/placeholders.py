"""``{name}`` and ``{name:format}`` in a command's arguments. ``{{`` and ``}}`` are plain braces."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from aris.core import checks

SCRATCH = "scratch"
ESCAPE = "For a brace that the program is to see, as in awk or a shell, write {{ or }}"


@dataclass(frozen=True)
class Placeholder:
    name: str
    format: str = ""


type Argument = tuple[str | Placeholder, ...]


def parse(
    words: Iterable[str], inputs: Collection[str], choices: Collection[str] = ()
) -> tuple[Argument, ...]:
    """Each word as text and placeholders. A brace that could be meant another way is refused.

    ``choices`` are the inputs whose values are text.
    """
    names = dict.fromkeys([*inputs, SCRATCH])
    tokens = re.compile(r"(\{\{|\}\}|\{(?:" + inside(names) + r")\}|[{}])")
    arguments = []
    for word in words:
        try:
            arguments.append(_argument(tokens.split(word), names, choices))
        except ValueError as error:
            raise ValueError(f"in the command's argument {word!r}: {error}") from None
    return tuple(arguments)


def inside(names: Iterable[str]) -> str:
    """A pattern for what stands between a placeholder's braces."""
    braced = [re.escape(name) for name in names if "{" in name or "}" in name]  # as in f_{y}
    return "|".join([*(f"{name}(?::[^{{}}]*)?" for name in braced), "[^{}]*"])


def _argument(parts: list[str], names: Collection[str], choices: Collection[str]) -> Argument:
    """``parts`` has text at even positions, and braces or placeholders between."""
    pieces: list[str | Placeholder] = [parts[0]]
    for at in range(1, len(parts), 2):
        before, token, after = parts[at - 1 : at + 2]
        if token in ("{", "}"):
            raise ValueError(f"a {token} has no partner. {ESCAPE}")
        if token in ("{{", "}}"):
            doubled = token == "{{" and parts[at + 2 : at + 3] == ["}}"]
            if doubled and split(after.strip(), names).name in names and not before.endswith("$"):
                raise ValueError(f"{{{{{after}}}}} would stay text; give the input single braces")
            pieces += [token[0], after]
            continue
        placeholder = checked(split(token[1:-1], names), names, choices)
        if before.endswith("$"):
            raise ValueError(f"${token} would put a $ before the value; drop the $. {ESCAPE}")
        pieces += [placeholder, after]
    return tuple(pieces)


def split(text: str, names: Collection[str]) -> Placeholder:
    if text in names or ":" not in text:
        return Placeholder(text)
    name, _, spec = text.rpartition(":")
    return Placeholder(name, spec)


def checked(
    placeholder: Placeholder, names: Collection[str], choices: Collection[str]
) -> Placeholder:
    if placeholder.name not in names:
        hint = checks.suggest(placeholder.name, list(names))
        raise ValueError(f"unknown input {placeholder.name!r} ({hint}). {ESCAPE}")
    if placeholder.name == SCRATCH and placeholder.format:
        raise ValueError(f"{{{SCRATCH}}} takes no format")
    _spelled("" if placeholder.name in choices else 1.0, placeholder)
    return placeholder


def fill(argument: Argument, values: Mapping[str, float | str]) -> str:
    return "".join(
        piece if isinstance(piece, str) else _spelled(values[piece.name], piece)
        for piece in argument
    )


def plain(value: float | str) -> int | float | str:
    """A whole number as an integer, since a program may read a count with it."""
    if isinstance(value, str):
        return value
    return int(value) if value.is_integer() else value


def _spelled(value: float | str, placeholder: Placeholder) -> str:
    if isinstance(value, str):
        return _spelled_text(value, placeholder)
    if not placeholder.format:
        if value < 0:  # with an exponent, argparse would take it for an option
            return np.format_float_positional(value, trim="-")
        return repr(plain(value))
    for number in (plain(value), value):  # "d" takes only integers, and ".3" only floats
        try:
            return format(number, placeholder.format)
        except ValueError:
            continue
    raise ValueError(
        f"the format {placeholder.format!r} cannot write {placeholder.name}={value!r}; "
        "use one such as .3f or .6e"
    )


def _spelled_text(text: str, placeholder: Placeholder) -> str:
    try:
        return format(text, placeholder.format)
    except ValueError:
        raise ValueError(
            f"the format {placeholder.format!r} cannot write {placeholder.name}, whose labels are "
            "text; use none, or a width such as >8"
        ) from None
