import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

from aris.model.arguments import as_inputs
from tests.statistical import assert_mean

pytestmark = pytest.mark.usefixtures("sampler_only")

SCORES = np.linspace(-12, 12, 193) + 0.013


class Logistic(stats.rv_continuous):
    """Known to SciPy by its density alone."""

    def _pdf(self, x):
        return np.exp(-np.abs(x)) / (1 + np.exp(-np.abs(x))) ** 2


class Exponential(stats.rv_continuous):
    """With a quantile function but none for the upper tail."""

    def _cdf(self, x):
        return -np.expm1(-x)

    def _pdf(self, x):
        return np.exp(-x)

    def _ppf(self, q):
        return -np.log1p(-q)


def values(distribution, z=SCORES):
    return as_inputs([distribution]).from_normal(z[:, None])[:, 0]


@pytest.mark.parametrize(
    ("distribution", "exact"),
    [
        *[
            (each, each)
            for each in (stats.norm(3, 2), stats.lognorm(1.5), stats.t(3), stats.cauchy())
        ],
        *[(each, each) for each in (stats.gumbel_r(), stats.gamma(0.4), stats.weibull_min(2))],
        *[(each, each) for each in (stats.exponnorm(1.5), stats.pareto(2, loc=-1))],
        (stats.norm, stats.norm()),
        (stats.Normal(mu=3, sigma=2), stats.norm(3, 2)),
        (Logistic()(), stats.logistic()),
        (Exponential(a=0)(), stats.expon()),
    ],
)
def test_continuous_inputs_are_accurate_in_both_far_tails(distribution, exact):
    z = SCORES[(np.abs(SCORES) < 9) | (distribution is exact)]
    z = z[z > -6] if exact.dist.name == "pareto" else z  # doubles cannot come closer to its end
    x = values(distribution, z)
    np.testing.assert_allclose(np.where(z < 0, exact.cdf(x), exact.sf(x)), ndtr(-abs(z)), rtol=1e-4)


@pytest.mark.parametrize(
    "distribution",
    [stats.uniform(70, 10), stats.beta(2, 5), stats.triang(0.3), stats.truncnorm(-1, 2)],
)
def test_bounded_inputs_match_scipy_and_stay_in_bounds(distribution):
    x, (low, high) = values(distribution), distribution.support()
    expected = np.where(SCORES < 0, distribution.ppf(ndtr(SCORES)), distribution.isf(ndtr(-SCORES)))
    np.testing.assert_allclose(x, expected, atol=1e-8)
    assert low <= x.min() and x.max() <= high


@pytest.mark.parametrize(
    "distribution",
    [
        stats.poisson(3),
        stats.poisson(4000),
        stats.binom(40, 0.2),
        stats.geom(0.1),
        stats.bernoulli(1e-9),
    ],
)
def test_discrete_inputs_step_at_the_right_scores_in_both_far_tails(distribution):
    k, tail = values(distribution), ndtr(-np.abs(SCORES))
    low = (distribution.cdf(k - 1) < tail) & (tail <= distribution.cdf(k))
    high = (distribution.sf(k) <= tail) & (tail < distribution.sf(k - 1))
    assert np.where(SCORES < 0, low, high).all()


def test_listed_values_histograms_and_very_wide_discrete_inputs(rng):
    z = rng.standard_normal(20_000)
    listed = stats.rv_discrete(values=([0.5, 2.0, 7.25], [0.2, 0.5, 0.3]))
    assert_mean(values(listed, z)[:, None] == [0.5, 2.0, 7.25], [0.2, 0.5, 0.3])
    histogram = stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3]), density=False)
    np.testing.assert_allclose(values(histogram, z), histogram.ppf(ndtr(z)), atol=1e-7)
    wide = stats.randint(0, 10**7)
    np.testing.assert_allclose(values(wide, z), wide.ppf(ndtr(z)), atol=1)


@given(st.floats(-0.95, 0.95), st.integers(0, 99))
def test_the_copula_has_the_rank_correlation_of_its_matrix(r, seed):
    space = as_inputs([stats.expon(), stats.uniform()], [[1, r], [r, 1]])
    x = space.from_normal(np.random.default_rng(seed).standard_normal((4000, 2)))
    assert stats.spearmanr(x).statistic == pytest.approx(
        6 / np.pi * np.arcsin(r / 2), abs=4 / 4000**0.5
    )
