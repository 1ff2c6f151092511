"""Experiment 3: how many seeds reach all three lobes, and how many give them real weight."""

import sys
from typing import Any

from matplotlib.figure import Figure

from paper.figures import style
from paper.files import read_json
from paper.labels import arms, seed_count


def lobes(metrics: dict[str, Any]) -> Figure:
    cells, names = list(metrics["cells"].values()), arms(metrics)
    groups, seeds = [f"$c_2$ = {cell['c2']}" for cell in cells], seed_count(cells[0][names[0]])
    figure, (left, right) = style.panels(2, height=2.7)
    style.share_axis(left, "Seeds that reach all three lobes")
    style.share_axis(right, "Seeds in the amplified regime")
    found = {arm: [cell[arm]["seeds_all_three_lobes"] for cell in cells] for arm in names}
    amplified = {arm: [cell[arm]["regimes"]["amplified"] for cell in cells] for arm in names}
    style.seed_bars(left, groups, found, seeds)
    style.seed_bars(right, groups, amplified, seeds)
    return figure


if __name__ == "__main__":
    style.save(lobes(read_json(sys.argv[1])), sys.argv[2])
