"""The ``inputs`` section of a study."""

import reprlib
import sys
from typing import Any

from aris.model.choice import Choice
from aris.model.laws.named import family_named, parameter_names, stated_law
from aris.model.laws.scipy_laws import checked_support
from aris.model.seeds import Seed
from aris.model.sweep import Sweep

EXAMPLES = {"chances": "{short: 0.2, long: 0.8}", "values": "[1, 2, 3]"}


def read_inputs(section: Any) -> Any:
    """The ``inputs`` argument of `aris.estimate`."""
    if not isinstance(section, dict):
        return section
    return {name: _input(name, settings) for name, settings in section.items()}


def _input(name: str, settings: Any) -> Any:
    if _is_number(settings) and abs(settings) <= sys.float_info.max:
        return float(settings)
    if not (isinstance(settings, dict) and isinstance(settings.get("distribution"), str)):
        raise ValueError(
            f"input {name!r} must be a finite number, or a law such as "
            f"{{distribution: normal, mean: 10, std: 2}}, not {reprlib.repr(settings)}"
        )
    parameters = {str(key).lower(): value for key, value in settings.items()}
    kind = parameters.pop("distribution")
    if kind.lower() == "choice":
        return _listing(name, "choice", "chances", Choice, parameters)
    if kind.lower() == "sweep":
        return _listing(name, "sweep", "values", Sweep, parameters)
    for key, value in parameters.items():
        if not _is_number(value):
            hint = "; is there a comma in a number?" if key.isdigit() else ""
            raise ValueError(
                f"inputs.{name}.{key} must be a number, not {reprlib.repr(value)}{hint}"
            )
    if kind.lower() != "seed":
        return _law(name, kind, parameters)
    if parameters:
        raise ValueError(f"{name} (seed) takes no parameters, not {', '.join(parameters)}")
    return Seed()


def _listing(name: str, kind: str, key: str, made: type, parameters: dict[str, Any]) -> Any:
    """An input whose one parameter lists what it can be."""
    if list(parameters) != [key]:
        raise ValueError(
            f"{name} ({kind}) takes just {key}, as in {key}: {EXAMPLES[key]}, "
            f"and has {', '.join(parameters) or 'nothing'}"
        )
    try:
        return made(parameters[key])
    except (TypeError, ValueError) as error:
        raise ValueError(f"inputs.{name}.{key}: {error}") from None


def _law(name: str, kind: str, parameters: dict[str, float]) -> Any:
    family, subject = family_named(kind, f"distribution of {name}:"), f"{name} ({kind})"
    known = parameter_names(family)
    spelling = {each.lower(): each for each in known}
    if len(spelling) < len(known):  # as hypergeom's n and N
        raise ValueError(f"the parameters of {subject} differ only in case; give it from Python")
    law = stated_law(subject, family, {spelling.get(k, k): v for k, v in parameters.items()})
    checked_support(name, law)
    return law


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
