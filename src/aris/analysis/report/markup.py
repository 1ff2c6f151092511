"""Building HTML. Every string is escaped, unless it is already `Html`."""

import math
from collections.abc import Iterable, Sequence
from html import escape

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
PLAIN_FROM = 0.01  # a smaller probability is written with a power of ten


class Html(str):
    """Markup, as opposed to text."""


def joined(children: Iterable[str]) -> Html:
    return Html("".join(each if isinstance(each, Html) else escape(each) for each in children))


def tag(name: str, *children: str, kind: str | None = None) -> Html:
    """``kind`` is its class."""
    opening = name if kind is None else f'{name} class="{kind}"'
    return Html(f"<{opening}>{joined(children)}</{name}>\n")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "numbers") -> Html:
    """It scrolls sideways by itself where the page is too narrow."""
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header))) if header else ""
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body, kind=kind), kind="scrolls")


def probability(value: float, rounding: int = 0) -> str:
    """To three digits. A bound is rounded outward: up for a ``rounding`` of 1, and down for -1."""
    if value <= 0:
        return "0"
    if rounding:
        unit = 10.0 ** (math.floor(math.log10(value)) - 2)
        value = rounding * math.ceil(rounding * value / unit - 1e-9) * unit
    if value >= PLAIN_FROM:
        return f"{value:#.3g}"
    digits, exponent = f"{value:.2e}".split("e")
    return f"{digits} × 10{str(int(exponent)).translate(SUPERSCRIPTS)}".replace(" ", "\u202f")


def number(value: float, digits: int = 4) -> str:
    return "" if math.isnan(value) else f"{value + 0.0:#.{digits}g}".removesuffix(".")


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def comparison(text: str) -> str:
    return text.replace("<=", "≤").replace(">=", "≥")
