"""The experiment's tables, from its metrics.

python -m paper.bayesnet.tables METRICS FOLDER
"""

import sys
from typing import Any

import numpy as np

from paper.files import Row, arms_of, read_json, write_table
from paper.labels import number

type Figures = dict[str, Any]


def _known(figures: Figures, metric: str) -> list[float]:
    return [value for value in figures[metric]["per_case"] if value is not None]


def _gain(figures: Figures) -> str:
    return "exact" if figures["rmse"]["median"] == 0 else number(figures["gain"]["median"])


def _details(figures: Figures) -> Row:
    gains, coverages = _known(figures, "gain"), _known(figures, "coverage")
    return {
        "RMSE": number(figures["rmse"]["median"]),
        "Gain, range": f"{number(min(gains))} – {number(max(gains))}" if gains else "–",
        "Relative RMSE": number(figures["relative_rmse"]["median"]),
        "Error in log10 P(e)": number(figures["log10_evidence_error"]["median"]),
        "ESS": number(figures["ess"]["median"]),
        "Covered": f"{np.mean(coverages):.1%}" if coverages else "–",
        "Warned": str(figures["runs_warned"]),
        "No estimate": str(figures["runs_without_estimate"]),
    }


def main(metrics_path: str, folder: str) -> None:
    metrics = read_json(metrics_path)
    cells = metrics["cells"]
    networks, arms = (
        {name: spec["label"] for name, spec in metrics["config"][group].items()}
        for group in ("networks", "samplers")
    )
    gains = [
        {"Arm": label} | {networks[n]: _gain(cells[n][arm]) for n in cells}
        for arm, label in arms.items()
        if arm != "lw"
    ]
    details = [
        {"Network": networks[name], "Arm": arms[arm]} | _details(figures)
        for name, arm, figures in arms_of(metrics)
    ]
    write_table(folder, "main", gains)
    write_table(folder, "errors", details)


if __name__ == "__main__":
    main(*sys.argv[1:])
