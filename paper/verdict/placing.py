"""Where each published median lies among the medians that as many of our seeds would give.

    python -m paper.verdict.placing SEEDS PUBLISHED FOLDER FIGURE

Our seeds are resampled once for their own uncertainty, and ten are then drawn from that resample.
A count of seeds is placed likewise. With so many figures, one in twenty lies outside by chance.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from aris.core.arrays import Array
from paper.agreement import HEADLINE, LEVEL, holm
from paper.figures import style
from paper.files import Row, read_json, write_table
from paper.labels import arm_label, number

RESAMPLES = 40_000
SAME = 1e-5  # relative; both sides are stored with six digits
ROW_INCHES = 0.17


@dataclass(frozen=True)
class Placed:
    """A published figure, and our distribution of it: ``ours`` has its 2.5%, 50% and 97.5%."""

    experiment: str
    cell: str
    arm: str
    metric: str
    published: float
    ours: Array
    p_value: float


def resampled(values: Array, count: int, rng: np.random.Generator) -> Array:
    """``(RESAMPLES, count)`` values that further seeds could give."""
    ours = rng.choice(values, (RESAMPLES, len(values)))
    return np.take_along_axis(ours, rng.integers(len(values), size=(RESAMPLES, count)), axis=1)


def two_sided(statistics: Array, published: float) -> float:
    """Twice the smaller tail, ties included."""
    is_tied = np.isclose(statistics, published, rtol=SAME, atol=0)
    tail = min(
        np.sum((statistics < published) | is_tied), np.sum((statistics > published) | is_tied)
    )
    return min(1.0, 2 * (1 + tail) / (1 + len(statistics)))


def placed(experiments: dict[str, Any], published: dict[str, Any]) -> Iterator[Placed]:
    """Figures that are constant and equal on both sides are left out, the headline ones aside."""
    rng, count = np.random.default_rng(0), len(published["seeds"])
    for name, cell, arm, ours in _arms(experiments):
        theirs = published[name]["cells"].get(cell, {}).get(arm, {})
        theirs = theirs | theirs.get("regimes", {})
        for metric in (metric for metric in ours if metric in theirs):
            if isinstance(ours[metric], list):
                value = theirs[metric]["median"]
                statistics = np.nanmedian(resampled(np.array(ours[metric], float), count, rng), 1)
            else:
                value, happened = theirs[metric], np.arange(len(ours["ile"])) < ours[metric]
                statistics = resampled(happened, count, rng).sum(axis=1)
            if metric in HEADLINE or not np.allclose(statistics, value, rtol=SAME, atol=0):
                quantiles = np.quantile(
                    statistics, [LEVEL / 2, 0.5, 1 - LEVEL / 2], method="nearest"
                )
                yield Placed(
                    name, cell, arm, metric, value, quantiles, two_sided(statistics, value)
                )


def _arms(experiments: dict[str, Any]) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    for name, cells in experiments.items():
        for cell, arms in cells.items():
            for arm, figures in arms.items():
                yield name, cell, arm, figures


def table(found: list[Placed]) -> list[Row]:
    adjusted = holm(np.array([each.p_value for each in found]))
    return [
        {
            "Experiment": each.experiment,
            "Cell": each.cell,
            "Arm": arm_label(each.arm),
            "Figure": each.metric,
            "Published": number(each.published),
            "Ours": number(each.ours[1]),
            "95% of ours": f"{number(each.ours[0])} to {number(each.ours[2])}",
            "p": f"{each.p_value:.2g}",
            "Holm p": f"{corrected:.2g}",
            "Verdict": _verdict(each.p_value, corrected),
        }
        for each, corrected in zip(found, adjusted, strict=True)
    ]


def _verdict(p_value: float, corrected: float) -> str:
    if corrected < LEVEL:
        return "differs"
    return "outside" if p_value < LEVEL else "inside"


def draw(found: list[Placed], path: str) -> None:
    """Each experiment's headline figure."""
    panels: dict[str, list[Placed]] = {}
    for each in found:
        if each.metric == ("ratio" if each.experiment == "exp3" else "ile"):
            panels.setdefault(each.experiment, []).append(each)
    heights = [len(rows) + 1 for rows in panels.values()]
    figure = Figure(figsize=(6.8, ROW_INCHES * sum(heights) + 2.8), layout="constrained")
    grid = figure.subplots(len(panels), height_ratios=heights, squeeze=False)[:, 0]
    for axes, (name, rows) in zip(grid, panels.items(), strict=True):
        places, (low, middle, high) = range(len(rows)), np.transpose([each.ours for each in rows])
        axes.hlines(places, low, high, color="#56B4E9", linewidth=5, label="95% of our medians")
        axes.plot(middle, places, "|", color="#0072B2", markersize=8, label="Our median")
        axes.plot([each.published for each in rows], places, "ko", label="Published median")
        axes.set_yticks(places, [f"{each.cell}, {arm_label(each.arm)}" for each in rows], size=7)
        measure = "ILE" if rows[0].metric == "ile" else "estimate / truth"
        label = f"Experiment {name.removeprefix('exp')}: {measure}"
        axes.set(xscale="log", xlabel=label, ylim=(len(rows) - 0.4, -0.6))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    style.save(figure, path)


def main(seeds: str, published: str, folder: str, figure: str) -> None:
    found = list(placed(read_json(seeds)["experiments"], read_json(published)))
    rows = table(found)
    write_table(folder, "all", rows)
    shown = [row for row in rows if row["Figure"] in HEADLINE or row["Verdict"] != "inside"]
    write_table(folder, "main", shown)
    draw(found, figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
