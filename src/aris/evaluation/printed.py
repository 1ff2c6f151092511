"""Reading the answer that a program printed: a number, or a JSON object of numbers."""

import json
import re

# Fortran writes a double's exponent with D, and drops the letter from one of three digits.
_FORTRAN = re.compile(r"([-+]?[\d.]+)[dD]([-+]?\d+)|([-+]?\d*\.\d+)([-+]\d{3})")
_STRING_OR_WORD = re.compile(r'"(?:[^"\\]|\\.)*+"?|([\w.+-]+)')


def read_answer(line: str) -> float | dict[str, float]:
    """Raises a ValueError that says what the line is not."""
    if not line.startswith("{"):
        try:
            return read_number(line)
        except ValueError:
            raise ValueError("not a number") from None
    try:
        return json.loads(_STRING_OR_WORD.sub(_as_json, line), object_pairs_hook=_outputs)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a JSON object of numbers ({error})") from None


def read_number(text: str) -> float:
    if fortran := _FORTRAN.fullmatch(text.strip()):
        text = "e".join(part for part in fortran.groups() if part)
    return float(text)


def _as_json(token: re.Match[str]) -> str:
    """``printf`` writes ``nan`` and ``inf``, and Fortran ``.5``, which JSON's reader refuses."""
    return json.dumps(read_number(token[1])) if token[1] else token[0]


def _outputs(pairs: list[tuple[str, object]]) -> dict[str, float]:
    outputs: dict[str, float] = {}
    for name, value in pairs:
        if not isinstance(value, float):
            raise ValueError(f"{name!r} is no number")
        if name in outputs:
            raise ValueError(f"{name!r} is given twice")
        outputs[name] = value
    if not outputs:
        raise ValueError("it is empty")
    return outputs
