"""Reading ``failure="stress >= 355 or drift >= 0.026"``. The text is parsed, never run.

    either     := all ("or" all)*
    all        := term ("and" term)*
    term       := "(" either ")" | comparison
    comparison := side (("<" | "<=" | ">" | ">=") side)+
    side       := number | name | quoted name

Python's own parser would refuse such names as ``yield`` and ``max stress``.
"""

import math
import re
from collections import deque
from dataclasses import dataclass

from aris.core import checks
from aris.model.events import Limit

MOST_CHARACTERS = 20_000
MOST_DEPTH = 50
MOST_LIMITS = 100
MOST_CUTS = 200

_WORD = r"(?!(?:and|or|not)\b(?![.-]))\w+(?:[.-]\w+)*"
_TOKEN = re.compile(
    rf"""\s*(?:
        (?P<number>[-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?![\w.])
      | (?P<operator><=|>=|<|>|≤|≥)
      | (?P<join>and\b(?![.-])|or\b(?![.-])|[()])
      | (?P<name>(?!\d){_WORD}(?:\ {_WORD})*)
      | (?P<quote>["'`])(?P<quoted>.+?)(?P=quote)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_GRAMMAR = (
    "compare an output with a number or another output by <, <=, > or >=, and join comparisons "
    "with 'and', 'or' and brackets"
)

type Cuts = list[tuple[Limit, ...]]


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str


def parse_failure(text: str) -> tuple[tuple[Limit, ...], ...]:
    """The event as an "or" of "and"s, in the order written."""
    if not isinstance(text, str):
        raise TypeError(f"failure must be text such as 'stress >= 355', not {text!r}")
    checks.whole_number("the length of failure", len(text), 1, MOST_CHARACTERS)
    tokens = _tokens(text.strip())
    cuts = _either(tokens, depth=0)
    _take(tokens, "end", "'and' or 'or'")
    limits = {limit for cut in cuts for limit in cut}
    checks.whole_number("the number of limits in failure", len(limits), 1, MOST_LIMITS)
    return tuple(cuts)


def _tokens(text: str) -> deque[_Token]:
    tokens: deque[_Token] = deque()
    position = 0
    while position < len(text):
        found = _TOKEN.match(text, position)
        if found is None:
            raise ValueError(f"failure: cannot read {text[position:].strip()[:40]!r}; {_GRAMMAR}")
        kind, word = str(found.lastgroup), found[str(found.lastgroup)]
        if kind == "join":
            kind = word.lower()
        elif kind == "quoted":
            kind = "name"
        tokens.append(_Token(kind, word))
        position = found.end()
    tokens.append(_Token("end", ""))
    return tokens


def _take(tokens: deque[_Token], kind: str, wanted: str) -> _Token:
    if tokens[0].kind != kind:
        found = "the end" if tokens[0].kind == "end" else repr(tokens[0].text)
        raise ValueError(f"failure: expected {wanted} but found {found}; {_GRAMMAR}")
    return tokens.popleft()


def _either(tokens: deque[_Token], depth: int) -> Cuts:
    cuts = _all(tokens, depth)
    while tokens[0].kind == "or":
        tokens.popleft()
        cuts = _minimal(cuts + _all(tokens, depth))
    return cuts


def _all(tokens: deque[_Token], depth: int) -> Cuts:
    cuts = _term(tokens, depth)
    while tokens[0].kind == "and":
        tokens.popleft()
        others = _term(tokens, depth)
        _check_count(len(cuts) * len(others))
        cuts = _minimal([tuple(dict.fromkeys(cut + other)) for cut in cuts for other in others])
    return cuts


def _term(tokens: deque[_Token], depth: int) -> Cuts:
    if tokens[0].kind != "(":
        return [_comparisons(tokens)]
    checks.whole_number("the depth of brackets in failure", depth + 1, 1, MOST_DEPTH)
    tokens.popleft()
    cuts = _either(tokens, depth + 1)
    _take(tokens, ")", "')'")
    return cuts


def _comparisons(tokens: deque[_Token]) -> tuple[Limit, ...]:
    """A chain such as ``1 <= a <= 2`` needs all its links."""
    limits: list[Limit] = []
    left = _side(tokens)
    while not limits or tokens[0].kind == "operator":
        operator = _take(tokens, "operator", f"a comparison after {left.text!r}").text
        right = _side(tokens)
        limits.append(_limit(left, operator, right))
        left = right
    return tuple(dict.fromkeys(limits))


def _side(tokens: deque[_Token]) -> _Token:
    if tokens[0].kind == "number":
        return tokens.popleft()
    return _take(tokens, "name", "an output's name or a number")


def _limit(left: _Token, operator: str, right: _Token) -> Limit:
    upper, strict = operator[0] in ">≥", operator in ("<", ">")
    if left.kind == "number":
        left, right, upper = right, left, not upper
    if left.kind == "number" or left == right:
        raise ValueError(f"failure: comparing {left.text} with {right.text} depends on no output")
    tail = "upper" if upper else "lower"
    if right.kind == "name":
        return Limit(left.text, tail, other=right.text, strict=strict)
    if not math.isfinite(bound := float(right.text)):
        raise ValueError(f"failure: {right.text} is not a finite number")
    return Limit(left.text, tail, bound, strict=strict)


def _minimal(cuts: Cuts) -> Cuts:
    """Without the cuts that repeat or contain another."""
    distinct = {frozenset(cut): cut for cut in cuts}
    _check_count(len(distinct))
    return [cut for limits, cut in distinct.items() if not any(o < limits for o in distinct)]


def _check_count(cuts: int) -> None:
    checks.whole_number("the number of ways to fail in failure, multiplied out", cuts, 1, MOST_CUTS)
