"""The optional methods beside the default estimator: a table, and error against CPU time.

python -m paper.figures.optional METRICS TABLES FIGURE
"""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from aris.core.arrays import Array
from paper.figures import style
from paper.files import Row, arms_of, read_json, write_table
from paper.labels import arm_label, number


def lowest_errors(cell: dict[str, Any], figures: dict[str, Any]) -> Array:
    """Each seed's |log P̂ - log P| at the lowest threshold; infinite if it saw no failure."""
    lowest = np.argmin(cell["grid"])
    estimates = np.array(figures["curve"]["per_seed"], float)[:, lowest]
    with np.errstate(divide="ignore"):
        return np.abs(np.log(estimates / np.atleast_1d(cell["truth"])[lowest]))


def table(metrics: dict[str, Any]) -> list[Row]:
    return [
        {
            "Cell": cell,
            "Arm": arm_label(arm),
            "Evaluations": number(figures["evals"]["median"]),
            "ILE": number(figures["ile"]["median"]),
            "Error at 0": number(float(np.median(errors))),
            "Worst at 0": number(errors.max()),
            "Intervals hold": f"{np.mean(figures['intervals_hold']['per_seed']):.0%}",
            "CPU seconds": number(figures["seconds"]["median"]),
        }
        for cell, arm, figures in arms_of(metrics)
        for errors in [lowest_errors(metrics["cells"][cell], figures)]
    ]


def error_against_time(metrics: dict[str, Any]) -> Figure:
    """A panel for each cell and a point for each run."""
    figure, panels = style.panels(len(metrics["cells"]), height=2.6, sharex=True, sharey=True)
    by_cell = dict(zip(metrics["cells"], panels, strict=True))
    for arm in metrics["config"]["arms"]:  # the legend is the first panel's
        panels[0].plot([], [], linestyle="", **style.look(arm))
    for cell, arm, figures in arms_of(metrics):
        points = figures["seconds"]["per_seed"], figures["ile"]["per_seed"]
        by_cell[cell].loglog(*points, linestyle="", alpha=0.7, **style.look(arm) | {"label": None})
        by_cell[cell].set(title=cell.replace("_", " "), xlabel="CPU seconds")
    panels[0].set_ylabel("Integrated log error")
    return figure


if __name__ == "__main__":
    measured = read_json(sys.argv[1])
    write_table(sys.argv[2], "main", table(measured))
    style.save(error_against_time(measured), sys.argv[3])
