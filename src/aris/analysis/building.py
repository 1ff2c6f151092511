"""Records made from others: at other thresholds or probabilities, and at each value of a sweep."""

import platform
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from aris import __version__
from aris.analysis import limits
from aris.analysis.record import RunRecord, Swept
from aris.analysis.shortfall import quantile
from aris.core.arrays import Array
from aris.core.task import Known
from aris.methods.protocol import Weighed
from aris.model.events import Limit


def provenance(method: str, budget: int, known: Known | None) -> dict[str, str]:
    notes = {"Method": method.removesuffix("()"), "Budget": f"{budget:,}"}
    if known is not None:
        notes["Known runs"] = f"{len(known.z):,}"
    versions = {"ARIS": __version__, "Python": platform.python_version()}
    versions |= {"NumPy": np.__version__, "SciPy": scipy.__version__}
    notes["Versions"] = ", ".join(f"{name} {version}" for name, version in versions.items())
    return notes | {"Platform": f"{platform.system()} {platform.machine()}"}


def at(run: RunRecord, thresholds: Array) -> RunRecord:
    other = replace(run, thresholds=thresholds, probabilities=None)
    vars(other)["curve"] = run.curve
    return other


def aimed(run: RunRecord, levels: Array | None) -> RunRecord:
    """With the levels that the run found as its targets, or else with the worst that it saw."""
    if levels is None or not np.isfinite(levels).all():
        seen = np.sort(run.draws.robustness[np.isfinite(run.draws.robustness)])
        levels = seen[:1] if len(seen) else np.zeros(1)
    return replace(run, targets=run.event.sign * levels)


def at_probabilities(run: RunRecord, probabilities: Array) -> RunRecord:
    """Their quantiles are its thresholds. For one out of reach, its lowest target stands in."""
    thresholds = np.full(len(probabilities), run.event.sign * (run.event.sign * run.targets).min())
    for i in np.flatnonzero(probabilities >= run.least_resolved):
        if np.isfinite(found := quantile(run, probabilities[i])):
            thresholds[i] = found
    thresholds.flags.writeable = False
    return replace(run, thresholds=thresholds, precision_at=thresholds, probabilities=probabilities)


def swept(run: RunRecord, by_value: list[Weighed]) -> RunRecord:
    """``run`` has the swept inputs, and all that the values share."""
    inputs: Any = run.inputs
    records = tuple(
        replace(
            run, inputs=inputs.at(k), draws=w.draws, sample=w.sample, parts=w.parts, tables=w.tables
        )
        for k, w in enumerate(by_value)
    )
    return _worst(Swept(inputs.names[inputs.column], inputs.swept, records))


def at_each_value(run: RunRecord, change: Callable[[RunRecord], RunRecord]) -> RunRecord:
    """An output that has no limit gets the threshold that every value has covered."""
    if run.swept is None:
        return change(run)
    records = tuple(map(change, run.swept.records))
    likeliest = max(records, key=lambda record: record.event.sign * record.rarest)
    if any(record.rarest != likeliest.rarest for record in records):
        records = tuple(at(record, likeliest.thresholds) for record in records)
    return _worst(replace(run.swept, records=records))


def of_limit(run: RunRecord, limit: Limit) -> RunRecord:
    """At every value, if the run is a sweep."""
    return at_each_value(run, lambda record: limits.of_limit(record, limit))


def _worst(swept: Swept) -> RunRecord:
    return replace(swept.worst_at(swept.records[0].rarest), swept=swept)
