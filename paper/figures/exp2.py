"""Experiment 2: how many seeds give any estimate at all."""

import sys
from typing import Any

from matplotlib.figure import Figure

from paper.figures import style
from paper.files import read_json
from paper.labels import arms, seed_count


def any_estimate(metrics: dict[str, Any]) -> Figure:
    cells = list(metrics["cells"].values())
    figure, (axes,) = style.panels(1, height=2.7)
    style.share_axis(axes, "Seeds with any estimate")
    groups = [f"$d$ = {cell['d']}, $B$ = {cell['budget']:,}" for cell in cells]
    counts = {arm: [cell[arm]["seeds_any"] for cell in cells] for arm in arms(metrics)}
    style.seed_bars(axes, groups, counts, seed_count(cells[0][arms(metrics)[0]]))
    return figure


if __name__ == "__main__":
    style.save(any_estimate(read_json(sys.argv[1])), sys.argv[2])
