"""Laws as engineers state them: a common name, a mean, and a deviation."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import gammaln

from aris.core import checks
from aris.model.laws.scipy_laws import FAMILIES, shape_names

COMMON_NAMES = {
    "normal": "norm",
    "gaussian": "norm",
    "gauss": "norm",
    "lognormal": "lognorm",
    "log_normal": "lognorm",
    "gumbel": "gumbel_r",
    "gumbel_max": "gumbel_r",
    "gumbel_min": "gumbel_l",
    "weibull": "weibull_min",
    "frechet": "invweibull",
    "fréchet": "invweibull",
    "exponential": "expon",
    "triangular": "triang",
    "student": "t",
    "binomial": "binom",
    "geometric": "geom",
}
MOMENT_KEYS = ("mean", "std", "cov")
BOUND_KEYS = ("lower", "upper")
# Families that are only moved and stretched, once any shape is given.
LOCATION_SCALE = ("norm", "gumbel_r", "gumbel_l", "uniform", "logistic", "laplace", "t", "triang")
SCALE_ONLY = ("expon", "rayleigh")  # the mean alone fixes them; with a deviation they are shifted
BOUNDED = ("uniform", "triang", "beta")


def distribution(name: str, /, **parameters: float) -> Any:
    """A frozen SciPy distribution, by its common or SciPy name in any letter case.

    Args:
        name: such as ``"normal"``, ``"lognormal"``, ``"gumbel"``, ``"weibull"`` or ``"gamma"``.
        parameters: ``mean`` with ``std`` or ``cov`` (std over mean), all of the variable itself and
            never of its logarithm; ``lower`` and ``upper`` for bounds; or SciPy's own parameters.
    """
    law = stated_law(name, family_named(name), parameters)
    with np.errstate(invalid="ignore"):
        if np.isnan(law.support()).any():
            raise ValueError(f"{name} has parameters outside its range: {parameters}")
    return law


def stated_law(name: str, family: Any, parameters: dict[str, Any]) -> Any:
    """The family with these parameters. Errors call it ``name``."""
    for key, value in parameters.items():
        checks.one_of(f"parameter of {name}:", key, parameter_names(family))
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or np.isnan(float(value)):
            raise TypeError(f"{key} of {name} must be a number, not {value!r}")
    own = _as_scipy_states_it(name, family, dict(parameters))
    if missing := [shape for shape in shape_names(family) if shape not in own]:
        other = ", or mean with std or cov" if family.name in SHAPE_FROM_COV else ""
        raise ValueError(f"{name} needs the parameter {' and '.join(missing)}{other}")
    return family(**own)


def family_named(name: str, subject: str = "distribution") -> Any:
    families = {key: value for key, value in vars(stats).items() if isinstance(value, FAMILIES)}
    word = name.lower().replace("-", "_").replace(" ", "_") if isinstance(name, str) else name
    checks.one_of(subject, word, [*COMMON_NAMES, *families])
    return families[COMMON_NAMES.get(word, word)]


def parameter_names(family: Any) -> list[str]:
    """SciPy's own, and then those that this family takes in their place."""
    names = [*shape_names(family), "loc"]
    if isinstance(family, stats.rv_continuous):
        names.append("scale")
    if family.name in (*LOCATION_SCALE, *SCALE_ONLY, *SHAPE_FROM_COV, "beta"):
        names += MOMENT_KEYS
    if family.name in SHAPE_FROM_COV:
        names.append("lower")
    if family.name in BOUNDED:
        names += BOUND_KEYS
    if family.name == "triang":
        names.append("mode")
    if family.name == "poisson":
        names.append("mean")
    return names


def _as_scipy_states_it(name: str, family: Any, given: dict[str, float]) -> dict[str, float]:
    stated = {key: given.pop(key) for key in (*MOMENT_KEYS, *BOUND_KEYS, "mode") if key in given}
    if not stated:
        return given
    if not np.isfinite(list(stated.values())).all():
        raise ValueError(f"{name} needs finite numbers, not {stated}")
    if family.name == "triang" and "mode" not in stated:
        given.setdefault("c", 0.5)
    if family.name == "poisson":
        found = {"mu": stated["mean"]}
    elif family.name == "beta" and stated.keys() & MOMENT_KEYS:
        found = _beta(name, stated)
    elif family.name in BOUNDED and not stated.keys() & MOMENT_KEYS:
        found = _between_bounds(name, stated)
    elif family.name in SHAPE_FROM_COV:
        found = _shaped(name, family, stated)
    else:
        found = _moved_and_stretched(name, family, given, stated)
    if clash := sorted(given.keys() & {*found, "loc", "scale"}):
        raise ValueError(f"{name} takes either {' and '.join(stated)} or {clash[0]}, not both")
    return given | found


def _mean_and_std(name: str, stated: dict[str, float]) -> tuple[float, float]:
    if "mean" not in stated or ("std" in stated) == ("cov" in stated):
        raise ValueError(f"{name} needs mean, and either std or cov")
    mean = stated["mean"]
    std = stated["std"] if "std" in stated else stated["cov"] * abs(mean)
    if std <= 0:
        raise ValueError(
            f"the deviation of {name} must be above 0, not {std:g}; a constant is a plain number"
        )
    return mean, std


def _moved_and_stretched(
    name: str, family: Any, given: dict[str, float], stated: dict[str, float]
) -> dict[str, float]:
    if not stated.keys() <= {*MOMENT_KEYS}:
        raise ValueError(f"{name} takes either its bounds or its mean and deviation, not both")
    if missing := [shape for shape in shape_names(family) if shape not in given]:
        raise ValueError(f"{name} needs the parameter {' and '.join(missing)}")
    standard = family(*(given[shape] for shape in shape_names(family)))
    if family.name in SCALE_ONLY and stated.keys() == {"mean"}:
        return {"scale": float(stated["mean"] / standard.mean())}
    mean, std = _mean_and_std(name, stated)
    if not np.isfinite(standard.std()):
        raise ValueError(f"{name} has no finite deviation with {given}")
    scale = float(std / standard.std())
    return {"loc": float(mean - scale * standard.mean()), "scale": scale}


def _between_bounds(name: str, stated: dict[str, float]) -> dict[str, float]:
    if not stated.get("lower", np.inf) < stated.get("upper", -np.inf):
        raise ValueError(f"{name} needs lower, and upper above it")
    found = {"loc": stated["lower"], "scale": stated["upper"] - stated["lower"]}
    if "mode" in stated:
        found["c"] = (stated["mode"] - stated["lower"]) / found["scale"]
    return found


def _beta(name: str, stated: dict[str, float]) -> dict[str, float]:
    """On [0, 1], a + b = m(1 - m)/s² - 1 and a = m(a + b)."""
    found = _between_bounds(name, {"lower": 0.0, "upper": 1.0} | stated)
    mean, std = _mean_and_std(name, stated)
    share = (mean - found["loc"]) / found["scale"]
    total = share * (1 - share) * (found["scale"] / std) ** 2 - 1
    if total <= 0:
        raise ValueError(
            f"{name} from {found['loc']:g} to {found['loc'] + found['scale']:g} cannot have a mean "
            f"of {mean:g} and a deviation of {std:g}; lower and upper set its bounds"
        )
    return found | {"a": share * total, "b": (1 - share) * total}


def _shaped(name: str, family: Any, stated: dict[str, float]) -> dict[str, float]:
    """A law above ``lower``, whose shape is fixed by its deviation over its mean's height."""
    (mean, std), lower = _mean_and_std(name, stated), stated.get("lower", 0.0)
    if mean <= lower:
        raise ValueError(f"the mean of {name} must be above {lower:g}, not {mean:g}")
    checks.between(f"the cov of {name}", float(std / (mean - lower)), LEAST_COV, MOST_COV)
    shape, standard_mean = SHAPE_FROM_COV[family.name](std / (mean - lower))
    found = {shape_names(family)[0]: float(shape), "scale": float((mean - lower) / standard_mean)}
    return found | {"loc": lower} if lower else found


def _lognormal(cov: float) -> tuple[float, float]:
    return np.sqrt(np.log1p(cov**2)), np.sqrt(1 + cov**2)


def _gamma(cov: float) -> tuple[float, float]:
    return cov**-2, cov**-2


def _weibull(cov: float) -> tuple[float, float]:
    power = _power_of_an_exponential(cov, 0, 20)  # 20 gives a cov far above the most allowed
    return 1 / power, np.exp(gammaln(1 + power))


def _frechet(cov: float) -> tuple[float, float]:
    power = _power_of_an_exponential(cov, np.nextafter(-0.5, 0), 0)
    return -1 / power, np.exp(gammaln(1 + power))


def _power_of_an_exponential(cov: float, low: float, high: float) -> float:
    """The p at which E^p has this cov, for an exponential E: 1 + cov² = Γ(1 + 2p)/Γ(1 + p)²."""

    def excess(power: float) -> float:
        return gammaln(1 + 2 * power) - 2 * gammaln(1 + power) - np.log1p(cov**2)

    return brentq(excess, low, high, xtol=1e-15)


LEAST_COV, MOST_COV = 1e-6, 1e3  # beyond these, the shapes are lost to rounding
# From a cov to the shape, and to the mean at a scale of 1.
SHAPE_FROM_COV: dict[str, Callable[[float], tuple[float, float]]] = {
    "lognorm": _lognormal,
    "gamma": _gamma,
    "weibull_min": _weibull,
    "invweibull": _frechet,
}
