"""The saved run, and its migration from format 1."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from aris.analysis.record import RunRecord
from aris.core.arrays import Array
from aris.core.draws import Draws
from aris.estimation.sample import WeightedSample
from aris.model.events import Event
from aris.store import records


def write(path: str | os.PathLike[str], run: RunRecord) -> None:
    records.write(path, "run", _described(run))


def _described(run: RunRecord) -> RunRecord:
    """Where a law cannot be stored, the inputs' values are."""
    inputs, swept = run.inputs.described(), run.swept
    if not inputs.storable:
        inputs = replace(inputs, values=run.inputs_of(slice(None)))
    if swept is not None:
        swept = replace(swept, records=tuple(map(_described, swept.records)))
    return replace(run, inputs=inputs, swept=swept)


def read(path: str | os.PathLike[str]) -> RunRecord:
    format_1: records.Builders = {"Draws": _draws_1, "Weighting": dict, "Result": _result_1}
    return records.read(path, "run", older={1: format_1})


def _draws_1(x: Array, **fields: Any) -> Draws:
    """Format 1 calls z x, and has no outputs but the robustness."""
    return Draws(z=x, **fields)


def _result_1(weighting: dict[str, Any], draws: Draws, targets: Array, **fields: Any) -> RunRecord:
    """Format 1 has one output, whose lower tail fails, and gives the bands by their upper edges."""
    band = np.searchsorted(weighting.pop("edges"), draws.robustness)
    return RunRecord(
        targets=targets,
        precision_at=targets,
        n_reused=0,
        finished=True,
        event=Event(),
        draws=draws,
        sample=WeightedSample(band=band, **weighting),
        parts={},
        **fields,
    )
