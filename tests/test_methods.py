import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aris
from aris.core import weights
from aris.estimation.weightings import pooled
from aris.proposals.factor_fit import LowRank
from problems import toy
from tests.statistical import assert_mean

pytestmark = pytest.mark.usefixtures("sampler_only")


def linear(x):
    return 2.5 - x[:, 0]


UNBIASED = {
    "published": aris.Published(estimator="origin", batch_size=300),
    "defensive": aris.Published(estimator="origin", batch_size=300, defensive=0.2, model=LowRank()),
    "cem": aris.CrossEntropy(batch_size=1000),
    "ams": aris.Splitting(particles=200, moves=3),
    "mc": "mc",
}


@pytest.mark.parametrize("name", UNBIASED)
def test_the_mean_over_seeds_is_the_closed_form(name):
    runs = [
        aris.estimate(linear, 2, thresholds=[1, 0.5], budget=2000, method=UNBIASED[name], rng=seed)
        for seed in range(40)
    ]
    assert_mean([run.probability for run in runs], stats.norm.cdf([-1.5, -2.0]))


@pytest.mark.parametrize("name", ["mc", "ams", "defensive"])
def test_intervals_hold_about_as_often_as_stated(name):
    truth = stats.norm.cdf(-2.0)
    runs = [
        aris.estimate(linear, 2, thresholds=0.5, budget=1400, method=UNBIASED[name], rng=seed)
        for seed in range(100)
    ]
    assert sum(run.lower[0] <= truth <= run.upper[0] for run in runs) >= 88  # 95 - 3 errors
    assert np.median([run.upper[0] / run.lower[0] for run in runs]) < 5


def test_one_published_run_gives_the_whole_toy_curve():
    problem = toy.problem()
    result = aris.estimate(
        problem.robustness, 2, thresholds=problem.thresholds, method="published", rng=0
    )
    assert np.abs(np.log(result.probability / problem.truth(problem.thresholds))).mean() < 0.04
    assert result.draws.levels.min() == 0


@given(st.sampled_from(["published", "cem", "ams", "mc"]), st.integers(200, 900), st.integers(1, 4))
def test_every_evaluation_is_counted_and_within_the_budget(method, budget, d):
    rows = []

    def counted(x):
        rows.append(len(x))
        return 4 - x[:, 0]

    result = aris.estimate(counted, d, thresholds=[0, 3], budget=budget, method=method, rng=budget)
    assert sum(rows) == result.n_evaluations <= budget
    assert np.all((result.lower <= result.probability) & (result.probability <= result.upper))


def test_defensive_draws_bound_the_weights_and_stay_out_of_the_level():
    method = aris.Published(defensive=0.3, batch_size=500)
    draws = aris.estimate(linear, 2, thresholds=-3, budget=2000, method=method, rng=0).draws
    assert draws.log_weight.max() == pytest.approx(-np.log(0.3))
    assert not draws.defensive[:500].any()
    assert_mean(draws.defensive[500:], 0.3)
    second = (draws.batch == 1) & ~draws.defensive
    assert draws.levels[2] == np.quantile(draws.robustness[second], 0.2)


def test_pooled_weights_divide_by_the_mean_of_all_proposals():
    draws = aris.estimate(linear, 2, budget=300, method=aris.Published(batch_size=100), rng=0).draws
    mean = np.mean([np.exp(stage.proposal.logpdf(draws.z)) for stage in draws.stages], axis=0)
    expected = stats.norm.pdf(draws.z).prod(axis=1) / mean / 300
    np.testing.assert_allclose(np.exp(pooled(draws).log_weight), expected)


def test_splitting_is_right_when_the_robustness_has_steps():
    runs = [
        aris.estimate(lambda x: np.ceil(3 - x[:, 0]), 1, budget=20_000, method="ams", rng=seed)
        for seed in range(40)
    ]
    assert_mean([run.probability[0] for run in runs], stats.norm.sf(3))


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=20), st.floats(-2000, 2000))
def test_effective_size_ignores_the_scale_of_the_weights(log_weight, shift):
    w, shifted = np.exp(log_weight), np.array(log_weight) + shift
    assert weights.effective_size(shifted) == pytest.approx(w.sum() ** 2 / (w**2).sum())
    assert weights.running_effective_size(shifted)[-1] == pytest.approx(w.sum() ** 2 / (w**2).sum())


def test_single_precision_loses_weights_under_1e_45():
    stored = weights.in_single_precision(np.log([1e-40, 1e-46]))
    assert stored[0] == pytest.approx(np.log(1e-40))
    assert stored[1] == -np.inf
