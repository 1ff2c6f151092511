"""The failing draws, in the user's units."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from aris.analysis.record import RunRecord
from aris.core.arrays import Array
from aris.core.proposal import nominal_logpdf
from aris.core.task import Outputs
from aris.model.events import UNNAMED, next_double
from aris.model.labels import Labels, labels_at

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Failures:
    """Every draw that fails at a threshold.

    Attributes:
        inputs: ``(n, d)``, in the order of ``names``.
        robustness: the output that is limited; for a system, its margin in nominal spreads.
        weights: they sum to the estimate. A draw made before counting began has weight 0, as has
            one that a model learned from.
        outputs: the simulator's named outputs, if it has any.
        labels: those of each choice, by name. ``inputs`` holds positions, and the frame labels.
    """

    names: tuple[str, ...]
    inputs: Array
    robustness: Array
    weights: Array
    outputs: Outputs
    labels: Labels

    def __len__(self) -> int:
        return len(self.robustness)

    def to_frame(self) -> pd.DataFrame:
        """A column whose name is taken by an earlier one gets an underscore after it."""
        import pandas as pd

        columns = dict(zip(self.names, self.inputs.T, strict=True))
        for name, labels in self.labels.items():
            columns[name] = labels_at(columns[name], labels)
        others = *self.outputs.items(), ("robustness", self.robustness), ("weight", self.weights)
        for name, values in others:
            while name in columns:
                name += "_"
            columns[name] = values
        return pd.DataFrame(columns)


def failures(run: RunRecord, threshold: float) -> Failures:
    draws, event = run.draws, run.event
    rows = np.flatnonzero(draws.robustness <= event.sign * threshold)
    rows = rows[np.argsort(-nominal_logpdf(draws.z[rows]), kind="stable")]
    robustness = draws.robustness[rows]
    if not event.is_system and event.limits[0].strict:
        robustness = next_double(robustness, -np.inf)
    weights = np.exp(run.sample.log_weight[rows])
    if run.table is not None and weights.any():
        weights *= run.read(np.array([threshold])).probability / weights.sum()
    return Failures(
        names=run.inputs.names,
        inputs=run.inputs_of(rows),
        robustness=event.sign * robustness,
        weights=weights,
        outputs={name: values[rows] for name, values in draws.outputs.items() if name != UNNAMED},
        labels=run.inputs.labels,
    )
