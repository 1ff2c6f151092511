"""SciPy's distributions of either generation, as a `Law`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from aris.core.arrays import Array
from aris.model.laws.law import Law

FAMILIES = stats.rv_continuous | stats.rv_discrete
VON_MISES_SERIES = 50  # from this kappa on, SciPy's cdf is an approximation, off by over 1e-4
STUDENTIZED_NOISE = 1e-11  # what SciPy asks of the double integral in `studentized_range`


def is_catalogued(family: Any) -> bool:
    """Whether this is one of the families that `scipy.stats` names."""
    return isinstance(family, FAMILIES) and type(vars(stats).get(family.name)) is type(family)


def shape_names(family: Any) -> list[str]:
    return (family.shapes or "").replace(",", " ").split()


def is_new_style(distribution: Any) -> bool:
    """Whether this is a random variable such as ``stats.Normal(mu=1, sigma=2)``."""
    return hasattr(distribution, "iccdf") and not isinstance(distribution, type)


def scipy_law(name: str, distribution: Any) -> Law:
    """Check the distribution of the input ``name``."""
    if isinstance(distribution, FAMILIES) and not distribution.numargs:
        distribution = distribution()
    if is_new_style(distribution):
        return _new_style(distribution, checked_support(name, distribution))
    family = getattr(distribution, "dist", None)
    if isinstance(family, stats.rv_discrete):
        return _discrete(distribution, checked_support(name, distribution))
    if isinstance(family, stats.rv_continuous):
        return _continuous(distribution, checked_support(name, distribution))
    raise not_a_law(name, distribution)


def not_a_law(name: str, value: Any) -> TypeError:
    return TypeError(
        f"input {name!r} must be a univariate SciPy distribution with its parameters, such as "
        f"stats.norm(0, 1), an OpenTURNS one or a number, not {value!r}"
    )


def checked_support(name: str, distribution: Any) -> tuple[float, float]:
    """SciPy marks parameters that are out of range only by a support of NaN."""
    with np.errstate(invalid="ignore"):
        low, high = distribution.support()
    if np.ndim(low) or np.ndim(high):
        raise ValueError(f"input {name!r} has arrays as parameters; give one distribution each")
    if not low <= high or (np.isinf(low) and low == high):
        raise ValueError(f"input {name!r} has parameters outside its distribution's range")
    return float(low), float(high)


def _parameters(frozen: Any) -> dict[str, Any]:
    names = [*shape_names(frozen.dist), "loc", "scale"]
    return dict(zip(names, frozen.args, strict=False)) | frozen.kwds


def _defines(family: Any, *methods: str) -> bool:
    """Whether the family replaces SciPy's generic version of any of these."""
    base = stats.rv_discrete if isinstance(family, stats.rv_discrete) else stats.rv_continuous
    return any(getattr(type(family), method) is not getattr(base, method) for method in methods)


def _continuous(frozen: Any, support: tuple[float, float]) -> Law:
    family, given = frozen.dist, _parameters(frozen)
    loc, scale = float(given.get("loc", 0)), float(given.get("scale", 1))
    has_cdf = _defines(family, "_cdf", "cdf")
    if isinstance(family, type(stats.vonmises)):  # SciPy repeats the circle along the whole line
        support = loc - np.pi * scale, loc + np.pi * scale
        has_cdf = given["kappa"] < VON_MISES_SERIES
    ppf, isf, catalogued = frozen.ppf, frozen.isf, is_catalogued(family)
    if catalogued:
        shapes = [given[shape] for shape in shape_names(family)]
        ppf = partial(_bare_quantiles, family._ppf, shapes, loc, scale)
        isf = partial(_bare_quantiles, family._isf, shapes, loc, scale)
    return Law(
        cdf=frozen.cdf,
        sf=frozen.sf,
        ppf=ppf,
        isf=isf,
        density=frozen.pdf,
        support=support,
        loc=loc,
        centre=loc,
        scale=scale,
        has_quantiles=_defines(family, "_ppf", "ppf"),
        has_cdf=has_cdf,
        has_density=_defines(family, "_pdf", "_logpdf", "pdf"),
        catalogued=catalogued,
        noise=STUDENTIZED_NOISE if isinstance(family, type(stats.studentized_range)) else 0.0,
    )


def _bare_quantiles(formula: Any, shapes: list[Any], loc: float, scale: float, q: Array) -> Array:
    """For 0 < q < 1, without SciPy's checks of arguments, which cost more than most formulas."""
    return formula(q, *(np.full(q.shape, shape) for shape in shapes)) * scale + loc


def _discrete(frozen: Any, support: tuple[float, float]) -> Law:
    """``loc`` is taken out, since (k + loc) - loc need not be whole, and then has no mass."""
    family, given = frozen.dist, _parameters(frozen)
    shift = float(given.pop("loc", 0))
    law = Law(
        cdf=partial(family.cdf, **given),
        sf=partial(family.sf, **given),
        ppf=partial(family.ppf, **given),
        isf=partial(family.isf, **given),
        density=partial(family.pmf, **given),
        support=(float(np.round(support[0] - shift)), float(np.round(support[1] - shift))),
        discrete=True,
        shift=shift,
        has_quantiles=_defines(family, "_ppf"),
        has_cdf=_defines(family, "_cdf"),
        catalogued=is_catalogued(family),
    )
    if hasattr(family, "xk"):
        values = family.xk.astype(float)
        return replace(law, listed=(values, family.pk), support=(values[0], values[-1]))
    return law


def _new_style(variable: Any, support: tuple[float, float]) -> Law:
    discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(variable).__mro__)
    return Law(
        cdf=variable.cdf,
        sf=variable.ccdf,
        ppf=variable.icdf,
        isf=variable.iccdf,
        density=variable.pmf if discrete else variable.pdf,
        support=support,
        discrete=discrete,
        has_quantiles=not isinstance(variable, stats.Mixture),
    )
