"""The default estimator's error on every benchmark problem, at each budget."""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from paper.figures import style
from paper.files import read_json

COLOURS = ("#CC79A7", "#E69F00", "#56B4E9", "#009E73", "#0072B2")


def errors(metrics: dict[str, Any]) -> Figure:
    """Cells that differ only in budget share a row."""
    specs = metrics["config"]["cells"]
    rows: dict[str, list[str]] = {}
    for name, spec in specs.items():
        rows.setdefault(repr((spec["problem"], spec.get("parameters"))), []).append(name)
    budgets = sorted({spec["budget"] for spec in specs.values()})
    figure, (axes,) = style.panels(1, height=1.2 + 0.17 * len(rows))
    for index, budget in enumerate(budgets):
        cells = [
            (y, n)
            for y, row in enumerate(rows.values())
            for n in row
            if specs[n]["budget"] == budget
        ]
        heights = np.array([y for y, _ in cells]) + 0.15 * (index - (len(budgets) - 1) / 2)
        values = np.array([metrics["cells"][n]["default"]["ile"]["per_seed"] for _, n in cells])
        colour, label = COLOURS[index % len(COLOURS)], f"{budget:,} evaluations"
        axes.plot(values, heights, ".", color=colour, alpha=0.35, markersize=3)
        axes.plot(
            np.median(values, axis=1), heights, "o", color=colour, mec="k", mew=0.5, label=label
        )
    labels = [f"{row[0]} ({metrics['cells'][row[0]]['d']:,})" for row in rows.values()]
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.set(xscale="log", xlabel="Integrated log error", ylabel="Problem (inputs)")
    axes.set(xlim=(5e-5, None), ylim=(len(rows) - 0.4, -0.6))
    return figure


if __name__ == "__main__":
    style.save(errors(read_json(sys.argv[1])), sys.argv[2])
