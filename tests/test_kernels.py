import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import logsumexp
from scipy.stats import qmc
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from aris.core import sobol
from aris.core.weights import log_sum, log_sum_of_two
from aris.proposals.kernels import lanes
from aris.proposals.kernels.lanes import exp, load, log, store
from aris.proposals.kernels.quadrature import log_gated_integral
from aris.proposals.points import Parameters, WeightedPoints


@njit
def exp_and_log(blocks, exps, logs):
    for b in range(len(blocks)):
        store(exps, b, exp(load(blocks, b)))
        store(logs, b, log(load(exps, b)))


def test_vector_exp_and_log_match_numpy():
    x = lanes.to_blocks(np.r_[np.linspace(-640, 700, 6399), -np.inf])
    exps, logs = np.empty_like(x), np.empty_like(x)
    exp_and_log(x, exps, logs)
    np.testing.assert_allclose(exps, np.exp(x), rtol=1e-12)
    np.testing.assert_allclose(logs.ravel()[:-1], x.ravel()[:-1], atol=2e-12)


def unit_start(points, count):
    d = points.shape[1]
    return Parameters(np.full(count, 1 / count), points[:count], np.tile(np.eye(d), (count, 1, 1)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(st.integers(1, 9), st.integers(1, 3), st.integers(300, 400), st.integers(0, 99))
def test_weighted_em_equals_scikit_learn_on_repeated_rows(d, count, n, seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_normal((n, d)) + 2 * (np.arange(n)[:, None] % count) + 50
    repeats = rng.integers(0, 4, n)
    start = unit_start(points, count)
    ours, likelihood = WeightedPoints(points, repeats * 1.0).em(start, 0.0, 6, floor=1e-3)
    repeated = np.repeat(points, repeats, axis=0)
    peer = GaussianMixture(
        count,
        tol=0,
        max_iter=6,
        reg_covar=1e-3,
        init_params="random_from_data",
        weights_init=start.shares,
        means_init=start.means,
        precisions_init=start.covariances,
    ).fit(repeated)
    np.testing.assert_allclose(ours.shares, peer.weights_, atol=1e-7)
    np.testing.assert_allclose(ours.means, peer.means_, atol=1e-7)
    np.testing.assert_allclose(ours.covariances, peer.covariances_, atol=1e-7)
    assert likelihood == pytest.approx(peer.score_samples(repeated).sum(), rel=1e-8)


@pytest.mark.parametrize("thinness", [1.0, 1e-3])
@pytest.mark.parametrize("count", [2, 3])
def test_em_in_many_dimensions_does_not_depend_on_how_it_sums(rng, count, thinness):
    """With a tolerance, the heaviest component's density is summed in closed form if it can be."""
    points = rng.standard_normal((900, 12)) + (np.arange(900) % count)[:, None]
    points[::2, -1] = points[::2, 0] + thinness * points[::2, -1]
    data, start = WeightedPoints(points, rng.random(900)), unit_start(points, count)
    (plain, expected), (fitted, likelihood) = (data.em(start, each, 8) for each in (0.0, 1e-5))
    assert likelihood == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(fitted.covariances, plain.covariances, atol=1e-8)


@pytest.mark.parametrize("light", [0, 1])
def test_em_keeps_the_digits_of_a_component_of_tiny_weight(rng, light):
    side = np.arange(400) % 2
    points = rng.standard_normal((400, 2)) + 40 * side[:, None]
    weights = np.where(side == light, 1e-30, 1.0)
    fitted, _ = WeightedPoints(points, weights).em(unit_start(points, 2), 0.0, 3)
    assert fitted.shares[light] == pytest.approx(1e-30, rel=1e-9, abs=0)
    expected = np.cov(points[side == light].T, bias=True)
    np.testing.assert_allclose(fitted.covariances[light], expected, atol=1e-8)


def test_em_reports_a_component_that_loses_all_weight(rng):
    points = rng.standard_normal((100, 2))
    start = unit_start(np.array([[0.0, 0.0], [1e3, 0.0]]), 2)
    assert np.isnan(WeightedPoints(points, np.ones(100)).em(start, 1e-3, 10)[1])


def test_kmeans_ends_at_a_fixed_point_of_scikit_learns(rng):
    points, weights = rng.standard_normal((1001, 3)), rng.random(1001)
    centres, labels = WeightedPoints(points, weights).kmeans(4, rng)
    peer = KMeans(4, init=centres, n_init=1).fit(points, sample_weight=weights)
    np.testing.assert_allclose(centres, peer.cluster_centers_, atol=1e-9)
    assert (labels == peer.labels_).all()


@given(st.integers(0, 10**6), st.floats(-4, 0.3), st.integers(0, 2))
def test_quadrature_matches_a_dense_grid(seed, log_width, c):
    rng, width = np.random.default_rng(seed), 10**log_width
    spreads = 10 ** rng.uniform(-1.5, 0.3, 3)
    gate = np.column_stack([rng.uniform(-8, 0, 3), rng.uniform(-2, 2, 3), 1 / spreads])
    upper = rng.uniform(-2, 2)
    centres = upper + width * np.array([-5, -0.5, 0, 3, 30])
    r = upper - np.r_[0, np.geomspace(1e-7 * width, 12 + 20 * width, 200_000)]
    terms = gate[:, :1] - 0.5 * ((r - gate[:, 1:2]) * gate[:, 2:]) ** 2
    integrand = terms[c] - logsumexp(terms, axis=0) - 0.5 * ((r - centres[:, None]) / width) ** 2
    expected = logsumexp(integrand, b=-np.gradient(r), axis=1)
    np.testing.assert_allclose(
        log_gated_integral(centres, width, upper, gate, c), expected, atol=1e-3
    )


@pytest.mark.parametrize(("n", "dimension"), [(0, 2), (1, 1), (2, 3), (100, 10), (1025, 40)])
def test_sobol_points_are_scipys(n, dimension):
    engine = qmc.Sobol(dimension, bits=sobol.BITS, rng=np.random.default_rng(1))
    points = sobol.scrambled_sobol(n, dimension, np.random.default_rng(1))
    cells = np.floor(points * 2**sobol.BITS) / 2**sobol.BITS
    assert np.array_equal(cells, engine.random_base2(11)[:n])


def test_the_log_sum_of_two_is_that_of_any_number(rng):
    terms = rng.normal(0, 30, (2, 1000))
    terms[0, :20] = terms[1, 10:30] = -np.inf
    assert np.array_equal(log_sum_of_two(*terms), log_sum(terms, axis=0))
