"""Inputs as engineers state them: constants, seeds, common names, correlations and studies."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import ndtr, ndtri

from aris.cli.study_inputs import read_inputs
from aris.core.splitmix import mixed
from aris.methods.policy.rollouts import Rollouts
from aris.model.arguments import as_inputs
from aris.model.inputs import Inputs
from aris.model.laws.named import distribution
from aris.model.seeds import Seed
from aris.model.sequential import System
from aris.store import records
from tests.laws import law_from, shifted, sometimes_absent
from tests.statistical import assert_mean

pytestmark = pytest.mark.usefixtures("sampler_only")


def pair(r):
    return [[1, r], [r, 1]]


def test_constants_and_seeds_keep_their_columns_and_cost_no_dimension(rng):
    space = as_inputs({"g": 9.81, "a": stats.norm(1, 2), "noise": Seed(), "b": stats.norm()})
    z = rng.standard_normal((5, space.dimension))
    x = space.from_normal(z)
    np.testing.assert_allclose(x[:, [0, 1, 3]], np.c_[[9.81] * 5, 1 + 2 * z[:, 0], z[:, 1]])
    assert space.loadings.tolist() == [[0, 0], [1, 0], [0, 0], [0, 1]]
    x[0, 0], x[1, 2] = 9.8, -1
    back = space.to_normal(x)
    assert np.isnan(back[0]).all()
    np.testing.assert_allclose(back[1:], z[1:])


def test_seeds_are_uniform_and_tell_nothing_of_z(rng):
    assert mixed(np.array([0x9E3779B97F4A7C15], np.uint64))[0] == 0xE220A8397B1DCDAF  # SplitMix64
    space = as_inputs([Seed(), 2.0, Seed()])
    z = rng.standard_normal((20_000, 1))
    assert space.dimension == 1
    x, nudged = space.from_normal(z), space.from_normal(np.nextafter(z, 9))
    assert (x == np.round(x)).all() and x.min() >= 0 and x.max() < 2**31
    np.testing.assert_array_equal(space.from_normal(z[7:9]), x[7:9])
    assert_mean((x[:, :1].astype(int) >> np.arange(31)) & 1, 0.5)
    correlations = np.corrcoef([x[:, 0], x[:, 2], nudged[:, 0], z[:, 0]])
    assert np.abs(correlations - np.eye(4)).max() < 4 / len(z) ** 0.5


def test_to_normal_takes_the_middle_of_a_cell_and_marks_impossible_rows():
    space = as_inputs([stats.binom(2, 0.5, loc=0.3), stats.expon(), sometimes_absent(0.4)])
    z = space.to_normal([[2.3, 40, 0], [2, 1, 0], [0.3, -1, 0], [0.3, np.nan, 0]])
    np.testing.assert_allclose(z[0], [ndtri(0.875), -ndtri(np.exp(-40)), ndtri(0.2)])
    assert np.isnan(z[1:]).all()


NAMES = "Normal GAUSSIAN lognormal gumbel gumbel_min weibull frechet uniform gamma exponential"


@pytest.mark.parametrize("name", [*NAMES.split(), "rayleigh", "logistic", "triangular", "lognorm"])
@pytest.mark.parametrize("spread", [{"cov": 0.1}, {"std": 150}])
def test_a_common_name_has_its_mean_and_deviation(name, spread):
    law = distribution(name, mean=120, **spread)
    assert (law.mean(), law.std()) == pytest.approx((120, spread.get("std", 12)))


@pytest.mark.parametrize(
    ("name", "parameters", "same"),
    [
        ("exponential", {"mean": 3}, stats.expon(0, 3)),
        ("weibull", {"mean": 4, "std": 3, "lower": 1}, stats.expon(1, 3)),
        ("weibull", {"c": 2, "scale": 3}, stats.weibull_min(2, 0, 3)),
        ("gumbel", {"mean": np.euler_gamma, "std": np.pi / 6**0.5}, stats.gumbel_r()),
        ("uniform", {"lower": 2, "upper": 5}, stats.uniform(2, 3)),
        ("uniform", {"loc": 2, "scale": 5}, stats.uniform(2, 5)),
        ("triangular", {"lower": 1, "mode": 2, "upper": 5}, stats.triang(0.25, 1, 4)),
        ("beta", {"mean": 4, "std": 2, "upper": 10}, stats.beta(2, 3, 0, 10)),
        ("student", {"df": 4, "mean": 1, "std": 2**0.5}, stats.t(4, 1)),
        ("poisson", {"mean": 3}, stats.poisson(3)),
    ],
)
def test_other_ways_to_state_a_law(name, parameters, same):
    levels = [0.01, 0.3, 0.99]
    np.testing.assert_allclose(distribution(name, **parameters).ppf(levels), same.ppf(levels))


def test_a_study_takes_numbers_seeds_and_both_kinds_of_parameters():
    inputs = read_inputs(
        {
            "g": 9,
            "noise": {"distribution": "seed"},
            "yield": {"distribution": "lognormal", "mean": 120, "cov": 0.1},
            "gust": {"distribution": "exponnorm", "k": 2, "scale": 3},
        }
    )
    assert (inputs["g"], inputs["noise"]) == (9, Seed())
    assert (inputs["yield"].std(), inputs["gust"].mean()) == pytest.approx((12, 6))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("1,5", "must be a finite number"),
        (True, "must be a finite number"),
        (np.inf, "must be a finite number"),
        ({"mean": 1}, "must be a finite number, or a law"),
        ({"distribution": "lognormel"}, "did you mean 'lognormal'"),
        ({"distribution": "seed", "mean": 1}, "no parameters"),
        ({"distribution": "normal", "mean": "a", "std": 1}, "mean must be a number"),
        ({"distribution": "normal", "mean": 1, "sd": 1}, "did you mean 'std'"),
        ({"distribution": "normal", "mean": 1}, "either std or cov"),
        ({"distribution": "normal", "mean": 1, "std": 1, "cov": 1}, "either std or cov"),
        ({"distribution": "normal", "mean": 0, "cov": 0.1}, "above 0"),
        ({"distribution": "normal", "mean": 0, "std": 1, "scale": 2}, "not both"),
        ({"distribution": "normal", "scale": -1}, "outside its distribution's range"),
        ({"distribution": "lognormal", "mean": -1, "std": 1}, "must be above 0"),
        ({"distribution": "lognormal", "mean": 1, "std": 1, "s": 1}, "not both"),
        ({"distribution": "lognormal", "scale": 1}, "needs the parameter s, or mean"),
        ({"distribution": "uniform", "mean": 1, "std": 1, "lower": 0}, "not both"),
        ({"distribution": "beta", "mean": 3, "std": 1}, "lower and upper"),
    ],
)
def test_a_faulty_input_in_a_study_is_named(settings, message):
    with pytest.raises(ValueError, match=f"^(?=.*load).*{message}.*$"):
        read_inputs({"load": settings})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0, 2.0],), "at least one must be random"),
        (({"a": np.nan, "b": stats.norm()},), "constant 'a' must be finite"),
        (({"a": True, "b": stats.norm()},), "input 'a' must be a univariate"),
        (({1: stats.norm(), "1": stats.norm()},), "2 inputs are named '1'"),
        ((2, pair(0.5), "kendall"), "correlation_kind"),
        ((2, pair(1.001)), "semi-definite; an eigenvalue is -0.001"),
        (([stats.norm(), Seed()], pair(0.5)), "'x1' is a seed"),
        (([stats.norm(), stats.t(2)], pair(0.5), "pearson"), "'x1' has no finite variance"),
        (([stats.expon()] * 2, pair(-0.7), "pearson"), "'x0' and 'x1' .* allow -0.6449 to 1"),
        (([stats.norm(), stats.bernoulli(0.5)], pair(0.9), "spearman"), "-0.866 to 0.866"),
        (([stats.expon()] * 3, 1.45 * np.eye(3) - 0.45, "pearson"), "no Gaussian copula"),
    ],
)
def test_faulty_inputs_are_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_inputs(*arguments)


@pytest.mark.parametrize("decimals", [20, 6])
def test_a_smooth_field_costs_only_its_rank(decimals, rng):
    place = np.linspace(0, 1, 100)
    matrix = np.exp(-(((place[:, None] - place) / 0.3) ** 2)).round(decimals)
    space = as_inputs([stats.norm()] * 100, matrix)
    assert space.dimension < 20
    by_score = space.from_normal(np.eye(space.dimension))
    np.testing.assert_allclose(by_score.T @ by_score, matrix, atol=max(1e-10, 5 * 0.1**decimals))
    z = rng.standard_normal((3, space.dimension))
    np.testing.assert_allclose(space.to_normal(space.from_normal(z)), z, atol=1e-6)
    flipped = replace(space, factor=-space.factor)
    np.testing.assert_allclose(flipped.from_normal(z), space.from_normal(-z))


@pytest.mark.parametrize("kind", ["normal", "pearson", "spearman"])
def test_a_correlation_of_one(kind, rng):
    space = as_inputs([stats.expon(), 7, stats.expon(scale=2)], pair(1), kind)
    x = space.from_normal(rng.standard_normal((9, 1)))
    np.testing.assert_allclose(x[:, 2], 2 * x[:, 0])


def test_a_matrix_may_keep_the_row_of_an_input_made_constant():
    matrix = np.array([[1, 0.3, 0.6], [0.3, 1, 0.2], [0.6, 0.2, 1]])
    for given in (matrix, pair(0.6)):
        loadings = as_inputs([stats.norm(), 5, stats.norm()], given).loadings
        np.testing.assert_allclose(loadings, [[1, 0], [0, 0], [0.6, 0.8]])


@pytest.mark.parametrize(
    ("laws", "kind", "stated_at"),
    [
        (
            [stats.lognorm(0.5), stats.lognorm(1.2)],
            "pearson",
            lambda r: np.expm1(0.6 * r) / np.sqrt(np.expm1(0.25) * np.expm1(1.44)),
        ),
        ([stats.uniform()] * 2, "pearson", lambda r: 6 / np.pi * np.arcsin(r / 2)),
        ([stats.cauchy(), stats.expon()], "spearman", lambda r: 6 / np.pi * np.arcsin(r / 2)),
        ([stats.bernoulli(0.5)] * 2, "pearson", lambda r: 2 / np.pi * np.arcsin(r)),
        ([stats.bernoulli(0.5)] * 2, "spearman", lambda r: 2 / np.pi * np.arcsin(r)),
        ([stats.bernoulli(0.5), stats.norm()], "pearson", lambda r: r * np.sqrt(2 / np.pi)),
    ],
)
def test_stated_correlations_against_closed_forms(laws, kind, stated_at):
    for r in (-0.9, 0.3, 0.9995):
        found = as_inputs(laws, pair(stated_at(r)), kind).correlation[0, 1]
        assert stated_at(found) == pytest.approx(stated_at(r), abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "measure"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_stated_correlations_with_ties_show_in_a_sample(kind, measure, rng):
    space = as_inputs([stats.poisson(0.7), sometimes_absent(0.6)], pair(0.6), kind)
    x = space.from_normal(rng.standard_normal((200_000, 2)))
    assert measure(*x.T).statistic == pytest.approx(0.6, abs=4 / len(x) ** 0.5)


@pytest.mark.parametrize(
    "law",
    [
        stats.Normal(),
        stats.Normal(mu=5, sigma=2),
        stats.Uniform(a=1, b=3),
        3 - 2 * stats.truncate(stats.Normal(mu=1, sigma=3), lb=0),
        stats.exp(stats.Normal(mu=1, sigma=0.2)),
        stats.Mixture([stats.Normal(), stats.Normal(mu=4, sigma=2)], weights=[0.9, 0.1]),
        stats.make_distribution(stats.gamma)(a=2.5),
        stats.poisson(3),
    ],
    ids=lambda law: type(law).__name__,
)
def test_inputs_survive_saving_and_pickling_after_use(law, tmp_path, rng):
    space = as_inputs([law, 0, Seed(), stats.expon(), stats.norm()], np.ones((3, 3)))
    z = rng.standard_normal((20, 1))
    x = space.from_normal(z)
    assert space.storable
    records.write(tmp_path / "inputs", "inputs", space.described())
    for copy in (records.read(tmp_path / "inputs", "inputs"), pickle.loads(pickle.dumps(space))):
        np.testing.assert_array_equal(copy.from_normal(z), x)
        assert copy.summary() == space.summary()


def test_what_cannot_be_described_is_not_mistaken_for_something_else():
    other_convention = stats.levy_stable(1.5, 0.5)
    other_convention.parameterization = "S0"
    for law in (law_from(cdf=ndtr), stats.Uniform(a=1, b=2) ** 3, other_convention):
        assert not Inputs(("a",), (law,)).storable
    with pytest.raises(ValueError, match="no distribution 'describe'"):
        Inputs(("a",), ({"variable": "describe", "of": (), "keywords": {}},)).law(0)


def test_the_summary_shows_moments_and_admits_infinite_ones():
    space = as_inputs(
        {
            "yield": distribution("lognormal", mean=120, cov=0.1),
            "count": stats.poisson(4),
            "flaw": stats.bernoulli(1e-10),
            "wild": stats.cauchy(),
            "heavy": stats.t(2),
            "by cdf": law_from(low=1, cdf=lambda x: 1 - x**-1.5),
            "g": 9.81,
            "rare": law_from(cdf=lambda x: (1 - 1e-9) * ndtr(x) + 1e-9 * (x >= 1e5)),
        }
    )
    rows = [line.split()[-2:] for line in space.summary().splitlines()[1:]]
    assert rows[:3] == [["120", "12"], ["4", "2"], ["1e-10", "1e-05"]]
    assert rows[3:5] == [["undefined", "inf"], ["0", "inf"]]
    assert (float(rows[5][0]), rows[5][1]) == (pytest.approx(3, rel=1e-4), "inf")
    assert rows[6] == ["9.81", "0"]
    assert float(rows[7][1]) == pytest.approx(11**0.5, rel=0.01)
    assert len(as_inputs(5000).summary().splitlines()) == 42


def test_the_proposal_density_leaves_out_constants_and_seeds(rng):
    space = as_inputs([stats.norm(1, 2), 7, Seed(), stats.Normal()], pair(0.6))
    x = shifted(space).sample(9, rng)
    exact = stats.multivariate_normal([3, 1.4], [[4, 1.2], [1.2, 1]])
    np.testing.assert_allclose(shifted(space).logpdf(x), exact.logpdf(x[:, [0, 3]]))
    assert shifted(space).logpdf([1, 8, 0, 0]) == -np.inf


def test_the_proposal_density_on_a_circle_and_on_shifted_whole_numbers():
    circle = shifted(as_inputs([stats.vonmises(1)]))
    angle = np.linspace(-np.pi + 1e-9, np.pi - 1e-9, 20_001)
    density = np.exp(circle.logpdf(angle[:, None]))
    assert integrate.trapezoid(density, angle) == pytest.approx(1, abs=0.01)
    assert circle.logpdf([4.0]) == -np.inf
    mass = np.exp(shifted(as_inputs([stats.binom(2, 0.5, loc=0.3)])).logpdf([[0.3], [1.3], [2.3]]))
    np.testing.assert_allclose(mass, np.diff(ndtr(ndtri([0, 0.25, 0.75, 1]) - 1)), rtol=0.02)


@pytest.mark.parametrize(
    "arguments",
    [
        ([sometimes_absent(0.4), stats.norm()],),
        ([law_from(cdf=ndtr, pdf=lambda x: np.exp(-x * x / 2)), stats.norm()],),
        (2, pair(1)),
    ],
)
def test_the_proposal_says_when_there_is_no_density(arguments):
    with pytest.raises(ValueError, match="no density"):
        shifted(as_inputs(*arguments)).logpdf([1.0, 1.0])


@pytest.mark.parametrize(
    "arguments", [([stats.norm(), 1],), ([stats.norm(), Seed()],), (2, pair(1))]
)
def test_a_policy_refuses_inputs_that_it_cannot_choose_step_by_step(arguments):
    system = System(steps=2, initial=np.zeros, step=np.add, robustness=np.ravel)
    with pytest.raises(ValueError, match="use another method"):
        Rollouts(system, as_inputs(*arguments))


def test_openturns_is_not_imported_for_scipy_laws():
    script = (
        "import sys; from scipy import stats; from aris.model.arguments import as_inputs;"
        "as_inputs([stats.norm(), 1]).summary(); sys.exit('openturns' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
