"""Each map from normal space gives its law's probabilities, or the law is refused by name."""

import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from scipy.special import ndtr
from scipy.stats._distr_params import distcont, distdiscrete

from aris.model.arguments import as_inputs
from aris.model.laws import marginals
from aris.model.laws.law import quietly
from tests.laws import at_least, at_most, law_from, map_of, sometimes_absent

pytestmark = pytest.mark.usefixtures("sampler_only")

EVERYWHERE = np.r_[-1e3, np.linspace(-40, 40, 161), 1e3]
SLOW_OR_REFUSED = ("ksone", "levy_stable", "studentized_range")
FAMILIES = [
    (name, tuple(shapes))
    for name, shapes in distcont + distdiscrete
    if isinstance(name, str) and name not in SLOW_OR_REFUSED
]


def assert_quantiles(law, z, x, noise):
    tail = ndtr(-np.abs(z))
    if isinstance(law.dist, stats.rv_discrete):
        before, after = x - 1, x
    else:
        before, after = x - 40 * np.spacing(abs(x)), x + 40 * np.spacing(abs(x))
    with quietly():
        outer = np.where(z < 0, law.cdf(before), law.sf(after))
        inner = np.where(z < 0, law.cdf(after), law.sf(before))
    assert (outer <= tail * (1 + 1e-4) + noise).all()
    assert (inner >= tail * (1 - 1e-4) - noise).all()


@pytest.mark.parametrize(("name", "shapes"), [*FAMILIES, ("ksone", (20,))], ids=str)
def test_every_scipy_family_gives_its_own_quantiles(name, shapes):
    family = getattr(stats, name)
    law = family(*shapes) if isinstance(family, stats.rv_discrete) else family(*shapes, 0, 3)
    values, z = map_of(law), np.linspace(-5.5, 5.5, 12)
    assert_quantiles(law, z, values(z), noise=1e-10)
    x = values(EVERYWHERE)
    assert np.isfinite(x).all()
    assert (np.diff(x) >= 0).all()
    assert law.support()[0] <= x[0] and x[-1] <= law.support()[1]


def test_a_law_given_only_by_its_cdf():
    values = map_of(law_from(cdf=lambda x: ndtr((x - 100) / 10) ** 30))
    assert at_least(values, 150) == pytest.approx(1 - ndtr(5) ** 30, rel=1e-6)
    assert at_most(values, 100) == pytest.approx(0.5**30, rel=1e-6)
    assert np.abs(values(EVERYWHERE) - 100).max() < 100


@pytest.mark.parametrize("centre", [0, 100, 5000])
def test_a_law_given_only_by_its_density(centre):
    values = map_of(
        law_from(pdf=lambda x: np.exp(-((x - centre) ** 2) / 200) / (200 * np.pi) ** 0.5)
    )
    z = np.linspace(-12, 12, 49)
    np.testing.assert_allclose(values(z), centre + 10 * z, atol=1e-6)


@pytest.mark.parametrize("given", [("cdf", "pdf", "ppf"), ("cdf", "pdf"), ("cdf",)])
@pytest.mark.parametrize("chance", [0.4, 0.95])
def test_a_load_that_is_sometimes_absent(chance, given):
    values, load = map_of(sometimes_absent(chance, given)), stats.gumbel_r(10, 2)
    assert at_least(values, 26) == pytest.approx((1 - chance) * load.sf(26), rel=1e-6)
    assert at_most(values, 0) == pytest.approx(chance, rel=1e-9)
    if "pdf" in given:  # beyond the reach of 1 - cdf
        assert at_least(values, 110) == pytest.approx((1 - chance) * load.sf(110), rel=1e-5, abs=0)


@pytest.mark.parametrize(("kappa", "loc", "angle"), [(4, 0, 2), (4, 3, 2), (80, 0, 0.6)])
def test_von_mises_stays_on_its_circle(kappa, loc, angle):
    values = map_of(stats.vonmises(kappa, loc))
    tail = integrate.quad(lambda t: np.exp(kappa * np.cos(t)), angle, np.pi)[0]
    assert at_least(values, loc + angle) == pytest.approx(
        tail / 2 / np.pi / special.i0(kappa), 1e-6
    )
    assert np.abs(values(EVERYWHERE) - loc).max() <= np.pi + 1e-15


def test_a_discrete_law_with_a_fractional_shift():
    values = map_of(stats.binom(10, 0.3, loc=0.3))
    assert at_most(values, 2.5) == pytest.approx(stats.binom.cdf(2, 10, 0.3))
    assert set(values(np.linspace(-5, 5, 999))) == set(np.arange(11) + 0.3)


@pytest.mark.parametrize("sign", [1, -1])
def test_pearson3_keeps_the_end_that_scipy_does_not_declare(sign):
    values, gamma = map_of(stats.pearson3(4 * sign)), stats.gamma(0.25, -0.5, 2)
    towards_the_end, away = (at_most, at_least)[::sign]
    assert away(values, sign * gamma.isf(1e-4)) == pytest.approx(1e-4, rel=1e-6)
    assert towards_the_end(values, sign * gamma.ppf(1e-2)) == pytest.approx(1e-2, rel=1e-6)
    law = stats.pearson3(4)  # its quantile of 1e-4 is two doubles from the end
    if sign == 1:
        assert at_most(values, law.ppf(1e-4)) == pytest.approx(law.cdf(law.ppf(1e-4)), rel=1e-6)
    assert sign * values(-9 * sign) == pytest.approx(-0.5, abs=1e-14)


@pytest.mark.parametrize("a", [1.5, 3])
def test_a_heavy_discrete_tail_takes_little_memory(a):
    tracemalloc.start()
    values = map_of(stats.zipf(a))
    assert np.isfinite(values(EVERYWHERE)).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    for k in (2, 100, 10**5, 10**9):
        exact = special.zeta(a, k) / special.zeta(a)
        assert at_least(values, k) == pytest.approx(exact, rel=1e-5, abs=0)


def test_a_beta_negative_binomial_against_its_mixture():
    def beyond(p):
        return stats.nbinom.sf(10**5 - 1, 5, p) * stats.beta.pdf(p, 3, 2)

    exact = integrate.quad(beyond, 0, 2e-3, epsabs=0)[0]
    values = map_of(stats.betanbinom(5, 3, 2))
    assert at_least(values, 10**5) == pytest.approx(exact, rel=1e-4, abs=0)


def test_wide_laws_and_far_truncations_are_right_at_nine_and_a_half_deviations():
    z = np.array([-9.5, -3, 0.1, 3, 9.5])
    exact = np.ceil(special.log_ndtr(-z) / np.log1p(-1e-6))
    np.testing.assert_allclose(map_of(stats.geom(1e-6))(z), exact, rtol=1e-6)
    truncated = map_of(stats.truncate(stats.Normal(), 9, 11))(z)
    np.testing.assert_allclose(truncated, stats.truncnorm.ppf(ndtr(z), 9, 11), atol=1e-7)


def test_a_rare_atom_that_the_density_lacks():
    law = law_from(
        cdf=lambda x: (1 - 1e-9) * ndtr(x) + 1e-9 * (x >= 1e5),
        pdf=lambda x: (1 - 1e-9) * stats.norm.pdf(x),
    )
    assert at_least(map_of(law), 1e5) == pytest.approx(1e-9, rel=1e-5, abs=0)


def test_a_density_with_a_pole():
    values = map_of(law_from(low=0, high=1, pdf=lambda x: 0.5 / np.sqrt(x)))
    z = np.linspace(-9, 5, 29)
    np.testing.assert_allclose(values(z), ndtr(z) ** 2, rtol=1e-5)


def test_a_heavy_discrete_law_given_only_by_its_cdf():
    law = type("Heavy", (stats.rv_discrete,), {"_cdf": lambda self, k: 1 - (k // 1 + 2.0) ** -2})
    assert at_least(map_of(law()), 9999) == pytest.approx(1e-8, rel=1e-5)


def test_quantiles_that_contradict_the_cdf_are_not_used():
    values = map_of(law_from(cdf=ndtr, ppf=lambda q: 1.01 * special.ndtri(q)))
    assert at_least(values, 4) == pytest.approx(ndtr(-4), rel=1e-6)


@pytest.mark.parametrize(
    ("law", "reason"),
    [
        (law_from(pdf=lambda x: np.exp(-x * x / 2)), "integrates to 2.5066"),
        (law_from(low=0, high=1, pdf=lambda x: 0.999 + 0 * x), "integrates to 0.999"),
        (law_from(cdf=lambda x: 0.999 * ndtr(x)), "its sf there is 0.001"),
        (law_from(cdf=lambda x: 1.001 * ndtr(x)), "between 0 and 1"),
        (law_from(cdf=lambda x: ndtr(x) - 0.2 * np.exp(-20 * x * x)), "falls"),
        (law_from(cdf=ndtr, sf=lambda x: ndtr(-x / 2)), "add up to"),
        (law_from(cdf=lambda x: np.where(x > 3, np.nan, ndtr(x))), "its sf there"),
        (law_from(cdf=lambda x: 1 / 0), "ZeroDivisionError"),
        (type("Half", (stats.rv_discrete,), {"_pmf": lambda self, k: 0.5 ** (k + 2)})(), "to 0.5,"),
        (stats.pareto(0.005), "its sf there"),  # 3% of it lies beyond the doubles
        (stats.poisson(1e9), "its sf there"),  # SciPy's sf is 4 times too low at 4.7 deviations
        (stats.levy_stable(1.8, -0.5), "its cdf puts nothing"),
    ],
)
def test_a_law_that_fails_the_check_is_refused_by_name(law, reason):
    with pytest.raises(ValueError, match=f"input 'wind' .*{reason}"):
        as_inputs({"load": stats.norm(), "wind": law})


class Slow(stats.rv_continuous):
    def _cdf(self, x):
        if not hasattr(self, "has_waited"):
            self.has_waited = time.sleep(0.4)
        return stats.logistic.cdf(x)

    def _sf(self, x):
        return self._cdf(-x)


def test_a_slow_set_up_is_announced(monkeypatch, capsys):
    as_inputs({"quick": stats.norm()})
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(marginals, "PATIENCE", 0.1)
    law, z = Slow()(), np.array([-4.0, 0.3, 4])
    x = as_inputs({"range": law}).from_normal(z[:, None])[:, 0]
    assert "'range'" in capsys.readouterr().err
    assert_quantiles(law, z, x, noise=0)


PARTS = st.tuples(
    st.sampled_from([stats.norm, stats.gumbel_r, stats.uniform, stats.expon, stats.laplace]),
    st.floats(-50, 50),
    st.floats(0.01, 10),
    st.floats(-6, 0),
)
ATOMS = st.tuples(st.integers(-400, 400).map(lambda k: k / 10), st.floats(-6, 0))


@given(st.lists(PARTS, min_size=1, max_size=3), st.lists(ATOMS, max_size=2), st.booleans())
def test_mixtures_with_atoms(parts, atoms, with_density):
    laws = [family(loc, scale) for family, loc, scale, _ in parts]
    weights = 10.0 ** np.array([each[-1] for each in parts + atoms])
    weights /= weights.sum()

    def mixed(x, function, at_atom):
        terms = [getattr(law, function)(x) for law in laws] + [at_atom(x, a) for a, _ in atoms]
        return sum(weight * term for weight, term in zip(weights, terms, strict=True))

    functions = {"cdf": lambda x: mixed(x, "cdf", np.greater_equal)}
    if with_density:
        functions["pdf"] = lambda x: mixed(x, "pdf", lambda x, a: 0)
    law = law_from(**functions)
    values, z = map_of(law), np.linspace(-6.5, 6.5, 2001)
    assert_quantiles(law, z, values(z), noise=1e-14)
    assert np.isfinite(values(EVERYWHERE)).all()
    for (place, _), weight in zip(atoms, weights[len(parts) :], strict=True):
        assert values(special.ndtri(law.cdf(place) - weight / 2)) == place


@given(st.floats(-12, 12), st.floats(0.01, 20), st.booleans())
def test_truncations(low, width, by_density):
    exact = stats.truncnorm(low, low + width)
    if by_density:
        law = law_from(low=low, high=low + width, pdf=exact.pdf)
    else:
        law = stats.truncate(stats.Normal(), low, low + width)
    z = np.linspace(-6, 6, 101)
    assert_quantiles(exact, z, map_of(law)(z), noise=1e-12)


def test_a_mixture_of_new_style_laws_leaves_its_gap_empty():
    parts = [stats.Uniform(a=0, b=1), stats.Normal(mu=50, sigma=1)]
    values = map_of(stats.Mixture(parts, weights=[1 - 1e-4, 1e-4]))
    assert at_least(values, 54) == pytest.approx(1e-4 * ndtr(-4), rel=1e-6)
    assert at_least(values, 1.001) - at_least(values, 40) < 1e-15
