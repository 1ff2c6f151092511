"""Users' text in the cells of a CSV file."""

import re

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


def as_label(label: str) -> str:
    """A label such as -40 is no formula, and a solver that reads the file needs it bare."""
    return label if NEGATIVE_NUMBER.fullmatch(label) else as_text(label)
