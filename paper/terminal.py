"""What the workflow prints once it is done."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from paper.plan import PAPER


def main_tables(results: str, target_jobs: Iterable[Any]) -> str:
    """Those of the named targets, with Bayesian networks last. Without a main one, all count."""
    names = {job.rule.name for job in target_jobs}
    if "all" in names:
        names |= {*PAPER, "bayesnet"}
    ordered = sorted(names, key=lambda name: (name == "bayesnet", name))
    folders = [Path(results, name, "tables") for name in ordered]
    paths = [p for f in folders for p in sorted(f.glob("main.md")) or sorted(f.glob("*.md"))]
    return "\n".join(f"{path}\n\n{path.read_text('utf-8')}" for path in paths)
