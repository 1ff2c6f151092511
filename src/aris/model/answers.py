"""Checking the answers that a run is told against what it asked and already knows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aris.core import checks
from aris.core.arrays import Array, Indices
from aris.core.ledger import Ledger
from aris.core.task import Outputs
from aris.model.events import Event
from aris.model.inputs import Inputs
from aris.model.labels import Labels, labelled

SAME_ANSWER = 1e-9  # relative; a spreadsheet that saves a file again keeps about 10 digits
MOST_SHOWN = 20  # inputs in a message


def as_ids(ids: ArrayLike, asked: int) -> Indices:
    """Check ids of the ``asked`` evaluations."""
    numbers = np.atleast_1d(checks.numbers_in("ids", ids))
    if numbers.ndim != 1:
        raise ValueError(f"ids must be a flat sequence, not of shape {numbers.shape}")
    wrong = (numbers < 0) | (numbers >= asked) | (numbers % 1 != 0)
    if wrong.any():
        valid = f"the ids asked so far are 0 to {asked - 1}" if asked else "none was asked yet"
        raise ValueError(f"id {numbers[wrong][0]:.15g} was never asked for; {valid}")
    return numbers.astype(int)


def require_in_order(ids: Indices, answers: Any) -> None:
    """Answers pair with ids by position. A pandas index of those ids in another order denies it."""
    if isinstance(answers, Mapping):
        for column in answers.values():
            require_in_order(ids, column)
    elif hasattr(answers, "iloc"):
        index = answers.index.tolist()
        is_positions = index == list(range(len(index)))
        if index != ids.tolist() and set(index) == set(ids.tolist()) and not is_positions:
            raise ValueError("the answers' index holds the ids in another order; tell that index")


def news(ids: Indices, outputs: Outputs, ledger: Ledger) -> tuple[Indices, Outputs]:
    """The answers that the ledger lacks, once each. Any that contradicts another is an error."""
    is_increasing = len(ids) == 1 or (ids[1:] > ids[:-1]).all()
    if is_increasing and not ledger.answered[ids].any():
        return ids, outputs
    distinct, place = np.unique(ids, return_inverse=True)
    stored = ledger.outputs(distinct)
    is_new, merged = ~ledger.answered[distinct], {}
    for name, values in outputs.items():
        before = stored.get(name, np.full(len(distinct), np.nan))
        offered = np.full(len(distinct), np.nan)
        np.fmax.at(offered, place, values)
        merged[name] = np.where(np.isnan(before), offered, before)
        held = merged[name][place]
        contradicts = ~np.isnan(values) & ~np.isclose(values, held, rtol=SAME_ANSWER, atol=0)
        if contradicts.any():
            row = np.argmax(contradicts)
            raise ValueError(
                f"id {ids[row]} has two answers for {name}: {held[row]:.15g} and "
                f"{values[row]:.15g}. Nothing was stored; leave that id out to keep what it has"
            )
        is_new |= np.isnan(before) & ~np.isnan(offered)
    return distinct[is_new], {name: values[is_new] for name, values in merged.items()}


def named(row: Array, names: Sequence[str], labels: Labels) -> str:
    """One evaluation's inputs, with every digit."""
    pairs = labelled(dict(zip(names, row.tolist(), strict=True)), labels).items()
    return checks.listed((f"{name}={value!r}" for name, value in pairs), MOST_SHOWN)


def nan_error(x: Array, outputs: Outputs, inputs: Inputs, event: Event) -> ValueError:
    invalid = event.invalid(outputs)
    first = named(x[invalid][0], inputs.names, inputs.labels)
    return ValueError(
        f"the simulator returned NaN for {invalid.sum()} of {len(x)} inputs answered together, "
        f"such as {first}. Set on_invalid to 'failure' or 'safe' "
        "to say what a NaN means; until then they are asked for again"
    )
