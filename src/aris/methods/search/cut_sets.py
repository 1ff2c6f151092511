"""Reducing failures of components to minimal cut sets, by repairing them."""

import numpy as np

from aris.core.arrays import Array, Indices, Mask
from aris.core.components import Components
from aris.methods.search.findings import Findings
from aris.methods.search.trials import Trials, together

SPARE_TRIALS = 3  # of a reduction, besides one for each fault


def suspects(found: Findings, failures: Array, trials: int) -> Array:
    """The likeliest failures that nothing found explains, as many as these trials can reduce."""
    failures = failures[~found.explains(failures)]
    faults, rows = np.unique(found.components.faults(failures), axis=0, return_index=True)
    order = np.argsort(faults @ -found.components.log_chances, kind="stable")
    affordable = np.cumsum(faults[order].sum(axis=1) + SPARE_TRIALS) <= trials
    return failures[rows[order[affordable]]]


def reduce_all(found: Findings, failures: Array) -> Trials[None]:
    """Add each failure's cut set, as soon as it is known. Other inputs are at their medians."""

    def add(z: Array) -> Trials[None]:
        found.add_cut((yield from minimal_cut(z, found.components)))

    yield from together([add(z) for z in failures])


def minimal_cut(z: Array, components: Components) -> Trials[Mask]:
    """Faults whose repair alone ends the failure are needed. The rest go in turn, rarest first."""

    def keeping(faults: Indices) -> Array:
        point = z.copy()
        point[components.columns] = 0
        point[components.columns[faults]] = z[components.columns[faults]]
        return point

    faults = np.flatnonzero(components.faults(z[None])[0])
    faults = faults[np.argsort(components.log_chances[faults], kind="stable")]
    if len(faults):
        is_needed = (yield np.array([keeping(faults[faults != each]) for each in faults])) > 0
        spare = faults[~is_needed]
        if len(spare) and (yield keeping(faults[is_needed])[None])[0] <= 0:
            faults, spare = faults[is_needed], spare[:0]
        for each in spare:
            if (yield keeping(faults[faults != each])[None])[0] <= 0:
                faults = faults[faults != each]
    return np.isin(np.arange(len(components)), faults)
