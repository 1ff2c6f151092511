"""The look that all figures share, and saving them so that they repeat byte for byte."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from aris.core.arrays import Array
from paper.labels import arm_label

mpl.rcParams.update(
    {
        "svg.hashsalt": "aris",
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "0.92",
        "legend.frameon": False,
        "lines.markersize": 4,
        "lines.linewidth": 1.4,
    }
)

# Okabe and Ito's palette, which stays distinct under colour blindness.
LOOKS = {
    "amortized": ("#0072B2", "o"),
    "conditioned": ("#0072B2", "o"),
    "unconditional": ("#E69F00", "s"),
    "unconditional_cem": ("#E69F00", "s"),
    "per_threshold": ("#D55E00", "^"),
    "ams": ("#CC79A7", "D"),
    "default": ("#009E73", "P"),
    "flow": ("#0072B2", "o"),
    "policy": ("#D55E00", "^"),
    "smoothed_005": ("#56B4E9", "v"),
    "smoothed_010": ("#CC79A7", "^"),
}
TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1, "zorder": 5}


def look(arm: str) -> dict[str, Any]:
    colour, marker = LOOKS.get(arm, ("0.5", "x"))
    return {"color": colour, "marker": marker, "label": arm_label(arm)}


def panels(count: int, height: float = 2.9, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(6.8, height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False, **options)[0])


def share_axis(axes: Axes, label: str) -> None:
    axes.set(ylim=(-0.03, 1.08), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def seed_bars(axes: Axes, groups: list[str], counts: dict[str, list[int]], seeds: int) -> None:
    """For each arm, the share of the seeds in each group, with the count above the bar."""
    width = 0.8 / len(counts)
    for index, (arm, values) in enumerate(counts.items()):
        centres = np.arange(len(groups)) - 0.4 + (index + 0.5) * width
        style = {key: look(arm)[key] for key in ("color", "label")}
        bars = axes.bar(centres, np.divide(values, seeds), 0.92 * width, **style)
        axes.bar_label(bars, [str(value) for value in values], fontsize=7, padding=1)
    axes.set_xticks(range(len(groups)), groups)
    axes.grid(axis="x", visible=False)
    axes.set_ylim(bottom=0)


def valid_curves(figures: dict[str, Any]) -> Array:
    """``(seeds, thresholds)`` estimates, masked where missing or zero."""
    curves = np.array(figures["curve"]["per_seed"], float)
    return np.ma.masked_where(~(curves > 0), curves)


def save(figure: Figure, path: str, columns: int = 4) -> None:
    """Put the first panel's legend under the figure and write it."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
