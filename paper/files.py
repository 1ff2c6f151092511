"""The committed files: JSON metrics, and tables as CSV and Markdown."""

import csv
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabulate import tabulate

type Row = dict[str, str]
DIGITS = 6


def _plain(value: Any) -> Any:
    """NumPy values as Python's, rounded to `DIGITS` significant digits, with null for NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return value if value.is_integer() else float(f"{value:.{DIGITS}g}")
    return value


def write_json(path: str | Path, content: Any) -> None:
    """Indented JSON with each list of numbers on one line."""
    text = json.dumps(_plain(content), indent=1)
    text = re.sub(r"\[\s+([^\[\]{}]*?)\s+\]", lambda m: f"[{' '.join(m[1].split())}]", text)
    Path(path).write_text(text + "\n", encoding="utf-8")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def arms_of(metrics: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Every cell's name, arm's name and figures in a ``metrics.json``."""
    for cell, entries in metrics["cells"].items():
        for arm, figures in entries.items():
            if isinstance(figures, dict):
                yield cell, arm, figures


def write_table(folder: str | Path, name: str, rows: list[Row]) -> None:
    """``name.csv`` and ``name.md``."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with open(Path(folder, f"{name}.csv"), "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]) if rows else [], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    markdown = tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True)
    Path(folder, f"{name}.md").write_text(markdown + "\n", encoding="utf-8")
