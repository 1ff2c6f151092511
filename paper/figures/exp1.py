"""Experiment 1: error and coverage against the number of thresholds, and the curves themselves."""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from paper.figures import style
from paper.files import read_json
from paper.labels import arms


def scores(metrics: dict[str, Any]) -> Figure:
    """Median line, interquartile band and a dot per seed."""
    cells = list(metrics["cells"].values())
    sizes = np.array([len(cell["grid"]) for cell in cells])
    figure, (left, right) = style.panels(2)
    for axes, metric in ((left, "ile"), (right, "coverage")):
        for index, arm in enumerate(arms(metrics)):
            values = np.array([cell[arm][metric]["per_seed"] for cell in cells])
            x, look = sizes * 1.05 ** (index - (len(arms(metrics)) - 1) / 2), style.look(arm)
            low, median, high = np.percentile(values, [25, 50, 75], axis=1)
            axes.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
            axes.plot(x, values, ".", color=look["color"], alpha=0.45, markersize=3)
            axes.plot(x, median, **look)
        axes.set(xscale="log", xlabel="Number of thresholds $m$")
        axes.set_xticks(sizes, [str(size) for size in sizes])
        axes.set_xticks([], minor=True)
    left.set(yscale="log", ylabel="Integrated log error")
    style.share_axis(right, "Thresholds with an estimate")
    return figure


def curves(metrics: dict[str, Any]) -> Figure:
    """Medians of the valid estimates on the coarsest and the finest grid."""
    cells = list(metrics["cells"].values())
    figure, both = style.panels(2, sharey=True)
    for axes, cell in zip(both, (cells[0], cells[-1]), strict=True):
        for arm in arms(metrics):
            median = np.ma.median(style.valid_curves(cell[arm]), axis=0)
            size = 4 if len(median) < 30 else 2
            axes.plot(cell["grid"], median, **style.look(arm), markersize=size, linewidth=0.8)
        axes.plot(cell["grid"], cell["truth"], label="Exact", **style.TRUTH)
        axes.set(yscale="log", xlabel=r"Threshold $\gamma$", title=f"$m$ = {len(cell['grid'])}")
    both[0].set_ylabel(r"$P(\rho \leq \gamma)$")
    return figure


if __name__ == "__main__":
    style.save(scores(read_json(sys.argv[1])), sys.argv[2])
    style.save(curves(read_json(sys.argv[1])), sys.argv[3], columns=5)
