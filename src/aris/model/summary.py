"""A table of the inputs, in which a slip in a parameter shows."""

import numpy as np

from aris.model.inputs import Inputs
from aris.model.laws.descriptions import label
from aris.model.sweep import SweptInputs

MOST_ROWS = 40
LAST_ROWS = 5  # shown after the gap in an abridged table
HEADER = ("input", "law", "mean", "deviation")


def summary(inputs: Inputs) -> str:
    count = len(inputs.names)
    if count <= MOST_ROWS:
        rows = [row(inputs, column) for column in range(count)]
    else:
        rows = [row(inputs, column) for column in range(MOST_ROWS - LAST_ROWS)]
        rows.append(("...", f"{count - MOST_ROWS:,} more", "", ""))
        rows += [row(inputs, column) for column in range(count - LAST_ROWS, count)]
    table = [HEADER, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    layout = "{{:<{}}}  {{:<{}}}  {{:>{}}}  {{:>{}}}".format(*widths)
    return "\n".join(layout.format(*row).rstrip() for row in table)


def row(inputs: Inputs, column: int) -> tuple[str, str, str, str]:
    name = inputs.names[column]
    if not inputs.marginals:
        return name, "standard normal", "0", "1"
    if isinstance(inputs, SweptInputs) and column == inputs.column:
        low, high = inputs.swept.min(), inputs.swept.max()
        return name, f"sweep of {len(inputs.swept)} values from {low:.6g} to {high:.6g}", "", ""
    if column in inputs.constants:
        return name, "constant", f"{inputs.constants[column]:.10g}", "0"
    if column in inputs.seeds:
        return name, "seed", "", ""
    if column in inputs.choices:
        return name, label(inputs.choices[column]), "", ""
    if inputs.marginals[column] is None:
        return name, "not saved", "", ""
    mean, deviation = inputs.law(column).moments
    shown_mean = "undefined" if np.isnan(mean) else f"{mean:.6g}"
    return name, label(inputs.marginals[column]), shown_mean, f"{deviation:.4g}"
