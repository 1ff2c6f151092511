"""Gather the blocks of seeds into one file, with the figures that `paper.agreement` compares.

python -m paper.verdict.seeds FILE BLOCK...
"""

import sys
from pathlib import Path
from typing import Any

from paper.agreement import COUNTED, RANKED
from paper.files import arms_of, read_json, write_json


def gathered(paths: tuple[str, ...]) -> dict[str, Any]:
    """By experiment, cell and arm: each figure's values by seed, or its count of seeds."""
    experiments: dict[str, Any] = {}
    for path in paths:
        for cell, arm, figures in arms_of(read_json(path)):
            cells = experiments.setdefault(Path(path).parent.name, {})
            own = cells.setdefault(cell, {}).setdefault(arm, {})
            for metric, value in (figures | figures.get("regimes", {})).items():
                if metric in RANKED:
                    own[metric] = own.get(metric, []) + value["per_seed"]
                elif metric in COUNTED:
                    own[metric] = own.get(metric, 0) + value
    return experiments


if __name__ == "__main__":
    write_json(sys.argv[1], {"version": 1, "experiments": gathered(tuple(sys.argv[2:]))})
