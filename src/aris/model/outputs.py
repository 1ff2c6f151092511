"""Checking what counts as failure, and the answers that a simulator gives."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aris.core import checks
from aris.core.arrays import Array
from aris.core.task import Outputs
from aris.model.events import INVALID_MEANS, UNNAMED, Event, Limit
from aris.model.failure_text import parse_failure

MOST_THRESHOLDS = 100_000
MOST_PROBABILITIES = 100
LEAST_PROBABILITY = 1e-30
MOST_OUTPUTS = 1000
TAILS = ("lower", "upper")


class Evaluations(NamedTuple):
    """Inputs in the user's units, and what the simulator returned: an array, or a dict of them."""

    inputs: Array
    robustness: Any

    @classmethod
    def of(cls, inputs: Array, outputs: Outputs) -> Evaluations:
        return cls(inputs, outputs[UNNAMED] if list(outputs) == [UNNAMED] else dict(outputs))


def as_thresholds(thresholds: ArrayLike) -> Array:
    """Check a number or a sequence of them."""
    values = np.atleast_1d(checks.numbers_in("thresholds", thresholds))
    if values.ndim > 1:
        raise ValueError(f"thresholds must be a flat sequence, not of shape {values.shape}")
    checks.whole_number("the number of thresholds", len(values), 1, MOST_THRESHOLDS)
    values.flags.writeable = False
    return values


def as_probabilities(probabilities: ArrayLike | None, has_thresholds: bool) -> Array | None:
    if probabilities is None:
        return None
    if has_thresholds:
        raise ValueError("probabilities stand in place of thresholds and failure; give only one")
    values = np.atleast_1d(checks.numbers_in("probabilities", probabilities))
    if values.ndim > 1:
        raise ValueError(f"probabilities must be a flat sequence, not of shape {values.shape}")
    checks.whole_number("the number of probabilities", len(values), 1, MOST_PROBABILITIES)
    for value in values.tolist():
        checks.between("each of the probabilities", value, LEAST_PROBABILITY, 1)
    return values


def as_event(
    failure: str | None, tail: str | None, thresholds: ArrayLike | None, on_invalid: str
) -> tuple[Event, Array]:
    """The event and its thresholds, from the arguments of these names."""
    checks.one_of("on_invalid", on_invalid, INVALID_MEANS)
    if failure is None:
        checks.one_of("tail", tail or "lower", TAILS)
        event = Event(((Limit(tail=tail or "lower"),),), on_invalid)
        return event, as_thresholds(0.0 if thresholds is None else thresholds)
    if tail is not None or thresholds is not None:
        raise ValueError(
            "failure holds its own thresholds and directions, so leave out thresholds and tail; "
            "result.output(name).at(...) reads an output's curve at other thresholds"
        )
    event = Event(parse_failure(failure), on_invalid)
    return event, as_thresholds(event.own_threshold)


def as_outputs(answer: Any, count: int, event: Event, vectorized: bool = True) -> Outputs:
    """Check the answer for ``count`` inputs: numbers, or a dict or a table of them by name."""
    if not (isinstance(answer, Mapping) or hasattr(answer, "columns")):
        return _from_numbers(_column(answer, count, vectorized), event)
    checks.whole_number("the number of outputs", len(answer.keys()), 1, MOST_OUTPUTS)
    given = {str(name): values for name, values in answer.items()}
    outputs = {name: _column(values, count, vectorized, name) for name, values in given.items()}
    if event.names == (UNNAMED,):
        if UNNAMED not in outputs and len(outputs) > 1:
            raise ValueError(
                f"the simulator returned the outputs {', '.join(outputs)}; say when they fail, "
                f'as in failure="{next(iter(outputs))} >= 1"'
            )
        judged = given.get(UNNAMED, next(iter(given.values())))
        outputs[UNNAMED] = _column(judged, count, vectorized)
    for name in event.names:
        if name not in outputs:
            raise ValueError(
                f"failure names the output {name!r}, which the answer lacks; "
                f"{checks.suggest(name, list(outputs))}"
            )
    return outputs


def _from_numbers(values: Array, event: Event) -> Outputs:
    """One number is the only output; NaN alone stands for a run that gave none of its outputs."""
    if len(event.names) > 1 and not np.isnan(values).all():
        raise ValueError(
            f"failure names the outputs {', '.join(event.names)}, so the answer must be a dict "
            "of them, not one number for each input"
        )
    return dict.fromkeys(event.names, values)


def _column(answer: Any, count: int, vectorized: bool, name: str | None = None) -> Array:
    """Only with a ``name`` may it be True or False, since ``failure`` says which of them fails."""
    try:
        values = np.asarray(answer)
    except ValueError as error:
        raise ValueError(f"{_expected(count, vectorized, name)}, but it is ragged") from error
    if values.dtype.kind == "b" and name is None:
        raise TypeError(
            "the simulator returned True or False, which could mean either; return a number "
            "that is at or below the threshold on failure, such as 0 for failure and 1 otherwise"
        )
    expected = _expected(count, vectorized, name)
    if values.dtype.kind not in "fiub":
        raise ValueError(
            f"{expected}, but returned shape {values.shape} of type {values.dtype.name}"
        )
    if values.size != count or values.shape[1:] not in ((), (1,)):
        hint = "; for a function of one row, set vectorized to false" if vectorized else ""
        raise ValueError(f"{expected}, but returned shape {values.shape}{hint}")
    if np.ma.isMaskedArray(answer):
        values = np.ma.filled(answer.astype(float), np.nan)
    return values.astype(float).reshape(-1)


def _expected(count: int, vectorized: bool, name: str | None) -> str:
    numbers = f"{count} numbers, of shape ({count},)" if vectorized else "one number"
    return f"the simulator must return {numbers}" + (f" for {name!r}" if name else "")
