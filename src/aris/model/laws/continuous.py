"""The map of a law that is not discrete, from whichever of its functions bear the check."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from aris.core.arrays import Array
from aris.model.laws.agreement import PROBES, QUADRATURE, RELATIVE, ROUNDING, compare
from aris.model.laws.integral import Integral, integrate
from aris.model.laws.inverse_table import inverse_table
from aris.model.laws.knots import first_knots
from aris.model.laws.law import Law, Map, Unusable
from aris.model.laws.quantile_table import quantile_table

WHOLE = 1e-7  # a density's integral is this near to 1, if its constant has seven digits
NOTHING_MISSED = 1e-11  # so near to 1, the density stands in for a cdf too noisy to invert
HANDOVER = 1e-7  # the tail mass at which 1 - cdf still has nine digits


def continuous_map(law: Law) -> tuple[Law, Map]:
    """The law with the most accurate cdf and sf that were found, and z ↦ F⁻¹(Φ(z))."""
    if law.has_quantiles:
        # Far in a tail, SciPy's and OpenTURNS's quantiles may also raise.
        with suppress(Unusable, ArithmeticError, RuntimeError, TypeError, ValueError):
            return law, quantile_table(law)
    knots = first_knots(law)
    if not law.has_density or law.noise:
        return _from_tails(law, law, knots)
    if law.catalogued and law.has_cdf:
        _require_no_mass_beyond_the_cdf(law, knots)
    integral = integrate(law, knots)
    if abs(integral.total - 1) < WHOLE:
        return _from_whole_density(law, integral, knots)
    # The missing mass may be in atoms, or within rounding of a pole, where `quad` extrapolates.
    if law.has_cdf or (law.catalogued and np.isinf(law.density(np.array(law.support))).any()):
        return _from_tails(law, _with_integrated_tails(law, integral), knots)
    raise Unusable(
        f"its density integrates to {integral.total:.9g}, not 1; if it has a narrow peak or a "
        f"pole, give it a cdf too"
    )


def _require_no_mass_beyond_the_cdf(law: Law, knots: Array) -> None:
    """A quick refusal for `levy_stable`, whose cdf ends early and whose density is slow."""
    ended = np.abs(law.cdf(knots) - 0.5) > 0.5 - ROUNDING
    density = np.zeros(len(knots))
    density[ended] = law.density(knots[ended])
    least_mass = np.minimum(density[:-1], density[1:]) * np.diff(knots)
    at = np.argmax(np.nan_to_num(least_mass, posinf=0.0))
    if least_mass[at] > QUADRATURE:
        raise Unusable(
            f"its density puts {least_mass[at]:.2g} or more between {knots[at]:.6g} and "
            f"{knots[at + 1]:.6g}, where its cdf puts nothing"
        )


def _from_whole_density(law: Law, integral: Integral, knots: Array) -> tuple[Law, Map]:
    integrated = replace(law, cdf=integral.cdf, sf=integral.sf)
    table = inverse_table(integrated, knots)
    # With no cdf of its own, SciPy's is one more integral of the density, and misses far tails.
    comparison = compare(law if law.has_cdf else integrated, PROBES, table(PROBES))
    if not law.catalogued and not comparison.agrees(ROUNDING).all():
        try:  # the cdf may hold a rare part that the integral missed
            return _from_tails(law, law, knots)
        except Unusable:
            if abs(integral.total - 1) > NOTHING_MISSED:
                raise
    comparison.require(QUADRATURE, "its density")
    return integrated, table


def _from_tails(law: Law, sharpened: Law, knots: Array) -> tuple[Law, Map]:
    table = inverse_table(sharpened, knots)
    x = table(PROBES)
    compare(law, PROBES, x).require(ROUNDING + law.noise, "the inverse of its cdf")
    total = law.cdf(x) + law.sf(x)
    if not np.allclose(total, 1, rtol=0, atol=RELATIVE):
        raise Unusable(f"its cdf and sf add up to {total[np.argmax(abs(total - 1))]:.6g}, not 1")
    for function in (law.cdf, law.sf):
        if np.nanmin(function(knots)) < -QUADRATURE:
            raise Unusable("its cdf does not stay between 0 and 1")
    return sharpened, table


def _with_integrated_tails(law: Law, integral: Integral) -> Law:
    """Each far tail from the density, if all the mass out there is the density's."""
    cdf = _spliced(law.cdf, integral.cdf, integral.knots, integral.below)
    sf = _spliced(law.sf, integral.sf, integral.knots, integral.above)
    return replace(law, cdf=cdf, sf=sf)


def _spliced(own: Map, integrated: Map, knots: Array, tails: Array) -> Map:
    far = (tails > 0) & (tails < RELATIVE)
    if not far.any() or not np.allclose(own(knots[far]), tails[far], rtol=WHOLE, atol=ROUNDING):
        return own

    def tail(x: Array) -> Array:
        mass = np.array(own(x), float)
        if (small := mass < min(HANDOVER, tails[far].max())).any():
            mass[small] = integrated(x[small])
        return mass

    return tail
