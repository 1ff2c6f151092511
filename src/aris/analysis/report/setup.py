"""The report's account of what was run: the inputs as understood, and the settings."""

import numpy as np

from aris.analysis.record import RunRecord
from aris.analysis.report.claim import event_text
from aris.analysis.report.markup import Html, joined, number, table, tag
from aris.core import checks
from aris.model import summary

MOST_PAIRS = 60  # of correlated inputs, the strongest
MOST_LISTED = 30  # numbers of one setting


def inputs(run: RunRecord) -> Html:
    rows = [list(summary.row(run.inputs, column)) for column in range(len(run.inputs.names))]
    if run.swept:
        law = f"swept over {_listed(run.swept.values)}"
        rows[run.inputs.names.index(run.swept.name)][1:] = [law, "", ""]
    header = [word.capitalize() for word in summary.HEADER]
    return joined([table(header, rows, "laws"), _dependence(run)])


def _dependence(run: RunRecord) -> Html:
    matrix, names = run.inputs.correlation, run.inputs.names
    if run.inputs.joint is not None:
        return tag("p", f"They are joined by the copula of {run.inputs.joint}.")
    pairs = np.zeros((0, 2), int) if matrix is None else np.argwhere(np.triu(matrix, 1))
    if matrix is None or len(pairs) == 0:
        return tag("p", "They are independent.")
    strongest = pairs[np.argsort(-np.abs(matrix[*pairs.T]), kind="stable")[:MOST_PAIRS]]
    text = "A Gaussian copula joins them, with these correlations of their normal scores."
    if len(pairs) > MOST_PAIRS:
        text += f" They are the strongest of {len(pairs):,}; the saved run holds all."
    rows = ([names[i], names[j], number(matrix[i, j])] for i, j in strongest)
    return joined([tag("p", text), table(["Input", "With", "Correlation"], rows, "laws")])


def settings(run: RunRecord) -> Html:
    rows = {"Failure": event_text(run)}
    if run.probabilities is not None:
        rows["Probabilities"] = _listed(run.probabilities)
    elif not run.event.is_system:
        rows["Aimed at"] = _listed(run.targets)
    rows |= {"Method": run.method, "Seed": str(run.seed)}
    rows["Evaluations"] = f"{run.n_evaluations:,}"
    if run.n_reused:
        rows["From a checkpoint"] = f"{run.n_reused:,}"
    if run.precision is not None:
        rows["Precision"] = f"{run.precision:g}"
    rows["A NaN means"] = {"raise": "an error"}.get(run.event.on_invalid, run.event.on_invalid)
    return table([], ([*pair] for pair in (rows | dict(run.provenance)).items()), "words")


def _listed(values: np.ndarray) -> str:
    return checks.listed((f"{value:.10g}" for value in values), MOST_LISTED)
