"""Error against samples: on every network, and for a few samplers close up.

python -m paper.bayesnet.figures METRICS OVERVIEW CLOSE_UP
"""

import sys
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paper.figures import style
from paper.files import read_json

type Metrics = dict[str, Any]
LOOKS: dict[str, dict[str, Any]] = {
    "lw": {"color": "#D55E00", "marker": "^"},
    "sis": {"color": "#CC79A7", "marker": "D"},
    "ais-bn": {"color": "#0072B2", "marker": "o"},
    "epis-bn": {"color": "#E69F00", "marker": "s"},
}
MEASURES = {
    "rmse": "RMSE",
    "relative_rmse": "Relative RMSE",
    "log10_evidence_error": r"Error in $\log_{10} P(e)$",
}


def _curve(
    axes: Axes, metrics: Metrics, network: str, arm: str, measure: str, budgets: list[int]
) -> None:
    curve = metrics["cells"][network][arm]["curve"]
    shown = np.isin(curve["samples"], budgets)
    look = style.look(metrics["config"]["samplers"][arm]["method"]) | LOOKS.get(arm, {})
    look["label"] = metrics["config"]["samplers"][arm]["label"]
    errors = np.array(curve[measure], float)
    axes.plot(
        np.array(curve["samples"])[shown], np.where(errors > 0, errors, np.nan)[shown], **look
    )


def overview(metrics: Metrics) -> Figure:
    config = metrics["config"]
    columns = min(3, len(config["networks"]))
    rows = -(-len(config["networks"]) // columns)
    figure = Figure(figsize=(6.8, 0.6 + 2.1 * rows), layout="constrained")
    for index, (network, spec) in enumerate(config["networks"].items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        for arm, sampler in config["samplers"].items():
            if sampler.get("plotted", True):
                _curve(axes, metrics, network, arm, "rmse", [*config["curve"], config["samples"]])
        axes.set(xscale="log", yscale="log", title=spec["label"], xlabel="Samples")
        axes.set_ylabel("" if index % columns else "RMSE")
    return figure


def close_up(metrics: Metrics) -> Figure:
    spec = metrics["config"]["close_up"]
    figure, panels = style.panels(len(MEASURES), height=2.5)
    for axes, (measure, label) in zip(panels, MEASURES.items(), strict=True):
        for arm in spec["samplers"]:
            _curve(axes, metrics, spec["network"], arm, measure, spec["curve"])
        axes.set(xlabel="Samples", ylabel=label, xlim=(0, None), ylim=(0, None))
    return figure


if __name__ == "__main__":
    measured = read_json(sys.argv[1])
    style.save(overview(measured), sys.argv[2], columns=5)
    style.save(close_up(measured), sys.argv[3])
