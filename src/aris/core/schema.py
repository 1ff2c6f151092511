"""Checking a settings file against a JSON schema, with an error that names the key."""

from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator

from aris.core.checks import suggest

MOST_FAULTS = 100  # looked at; a large file can have one for each value


def validate(document: Any, schema: Any, title: str) -> None:
    """Raise a one-line ValueError for the most telling fault: an unknown key, if there is one."""
    faults = list(islice(Draft202012Validator(schema).iter_errors(document), MOST_FAULTS))
    if not faults:
        return
    fault = min(faults, key=lambda each: each.validator != "additionalProperties")
    path = [str(part) for part in fault.absolute_path]
    if fault.validator == "additionalProperties":
        known = list(fault.schema.get("properties", {}))
        key = next(str(key) for key in fault.instance if key not in known)
        raise ValueError(f"{title}: unknown key {'.'.join([*path, key])}; {suggest(key, known)}")
    raise ValueError(f"{title}: {'.'.join(path) or 'top level'}: {fault.message}")
