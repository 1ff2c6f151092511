"""An input's law as plain data, and back. A description can only ask for what is listed here.

A constant is its number, a seed is ``{"seed": True}``, a choice is ``{"labels", "chances"}``, a
frozen SciPy law is ``{"family", "args", "keywords"}``, and a random variable of SciPy's newer kind
is ``{"variable", "of", "keywords"}``.
"""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import stats

from aris.model.choice import Choice, as_choice
from aris.model.laws.law import is_openturns, quietly
from aris.model.laws.scipy_laws import FAMILIES, is_catalogued, is_new_style
from aris.model.seeds import Seed

CLASSES = ("Normal", "Uniform", "Logistic", "Binomial")
OPERATIONS: dict[str, Callable[..., Any]] = {
    "TruncatedDistribution": stats.truncate,
    "ShiftedScaledDistribution": lambda of, loc=0.0, scale=1.0: of * scale + loc,
    "OrderStatisticDistribution": stats.order_statistic,
    "FoldedDistribution": stats.abs,
    "exp": stats.exp,
    "log": stats.log,
    "Mixture": lambda *of, weights: stats.Mixture(of, weights=weights),
}
LABEL_WIDTH = 48


def describe(law: Any) -> Any:
    """None if the law has no description."""
    if law is None or isinstance(law, Mapping | numbers.Real):
        return law
    if isinstance(law, Seed):
        return {"seed": True}
    if isinstance(law, Choice):
        return law.described()
    if is_new_style(law):
        return _checked_variable(law)
    family: Any = getattr(law, "dist", None)
    if not is_catalogued(family) or getattr(family, "parameterization", "S1") != "S1":
        return None
    if any(np.ndim(value) for value in (*law.args, *law.kwds.values())):
        return None
    keywords = {name: float(value) for name, value in sorted(law.kwds.items())}
    return {"family": family.name, "args": tuple(map(float, law.args)), "keywords": keywords}


def rebuild(description: Mapping[str, Any]) -> Any:
    """The SciPy distribution or the choice that was described."""
    if choice := as_choice(description):
        return choice
    keywords, kind = description["keywords"], description.get("variable")
    if kind in OPERATIONS:
        return OPERATIONS[kind](*map(rebuild, description["of"]), **keywords)
    if kind in CLASSES and hasattr(stats, kind):
        return getattr(stats, kind)(**keywords)
    family = vars(stats).get(description.get("family", kind))
    if not isinstance(family, FAMILIES):
        raise ValueError(f"SciPy has no distribution {description.get('family', kind)!r}")
    if kind is None:
        return family(*description["args"], **keywords)
    return stats.make_distribution(family)(**keywords)


def for_pickling(law: Any) -> Any:
    return (describe(law) or law) if is_new_style(law) else law


def label(law: Any) -> str:
    """A few words for a table."""
    description = describe(law)
    if isinstance(description, Mapping) and "family" in description:
        given = [f"{value:.6g}" for value in description["args"]]
        given += [f"{key}={value:.6g}" for key, value in description["keywords"].items()]
        return f"{description['family']}({', '.join(given)})"
    if isinstance(law, Mapping):
        law = rebuild(law)
    if isinstance(law, Choice):
        pairs = zip(law.labels, law.chances, strict=True)
        text = f"choice({', '.join(f'{name}: {chance:.6g}' for name, chance in pairs)})"
    elif is_new_style(law) or is_openturns(law):
        text = " ".join(str(law).split())
    else:
        text = type(getattr(law, "dist", law)).__name__
    return text if len(text) <= LABEL_WIDTH else text[: LABEL_WIDTH - 3] + "..."


def _checked_variable(variable: Any) -> Any:
    """SciPy keeps the parts in private attributes, so a description must prove itself."""
    try:
        with quietly():
            description = _variable(variable)
            rebuilt = rebuild(description)
            same_form = " ".join(repr(rebuilt).split()) == " ".join(repr(variable).split())
            same_support = np.allclose(rebuilt.support(), variable.support(), rtol=1e-12, atol=0)
    except AttributeError, KeyError, TypeError, ValueError, NotImplementedError:
        return None
    return description if same_form and same_support else None


def _variable(variable: Any) -> dict[str, Any]:
    kind = type(variable).__name__
    if not type(variable).__module__.startswith("scipy.stats"):
        raise TypeError("a subclass may compute anything")
    if kind == "Mixture":
        weights = {"weights": tuple(map(float, variable.weights))}
        return {
            "variable": kind,
            "of": tuple(map(_variable, variable.components)),
            "keywords": weights,
        }
    parts = [variable._dist] if hasattr(variable, "_dist") else []
    inherited = parts[0]._original_parameters if parts else {}
    given = variable._original_parameters.items()
    keywords = {key: float(value) for key, value in sorted(given) if key not in inherited}
    if kind == "StandardNormal":
        kind = "Normal"
    elif kind == "MonotonicTransformedDistribution":
        kind = {np.exp: "exp", np.log: "log"}[variable._g]
    elif kind == "CustomDistribution":  # from make_distribution, which borrows a family's methods
        method = "_pmf_formula" if "_pmf_formula" in vars(type(variable)) else "_pdf_formula"
        family = vars(type(variable))[method].__self__
        if not is_catalogued(family):
            raise TypeError("the family is the user's own")
        kind = family.name
    return {"variable": kind, "of": tuple(map(_variable, parts)), "keywords": keywords}
