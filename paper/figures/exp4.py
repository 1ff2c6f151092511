"""Experiment 4: the crosswalk's curve by each arm, and how many seeds reach each threshold."""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from paper.figures import style
from paper.files import read_json
from paper.labels import arm_label, arms


def curves(metrics: dict[str, Any]) -> Figure:
    """Medians of the valid estimates. One far below the reference is marked at the edge."""
    cell = next(iter(metrics["cells"].values()))
    grid, truth = np.array(cell["grid"]), np.array(cell["truth"])
    bottom = truth.min() / 30
    figure, (left, right) = style.panels(2, height=3.2)
    for index, arm in enumerate(arms(metrics)):
        valid, look = style.valid_curves(cell[arm]), style.look(arm)
        look["label"] = f"{arm_label(arm)} ({cell[arm]['evals']['median']:,.0f} evaluations)"
        median = np.ma.median(valid, axis=0).filled(np.nan)
        left.plot(grid, median, **look)
        below = median < bottom
        left.plot(
            grid[below], np.full(below.sum(), 1.2 * bottom), "v", color=look["color"], mfc="w"
        )
        right.plot(
            grid, np.ma.count(valid, axis=0) / len(valid), **look, markersize=8 - 1.4 * index
        )
    rollouts = metrics["reference"]["rollouts"]
    left.plot(grid, truth, label=f"Reference ({rollouts:,} rollouts)", **style.TRUTH)
    left.set(yscale="log", ylim=(bottom, 2 * truth.max()), ylabel=r"$P(\rho \leq \gamma)$")
    style.share_axis(right, "Seeds with an estimate")
    for axes in (left, right):
        axes.set_xlabel(r"Threshold $\gamma$")
    return figure


if __name__ == "__main__":
    style.save(curves(read_json(sys.argv[1])), sys.argv[2], columns=2)
