"""The pieces of the interval, against textbook intervals and simulated sums."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aris
import problems
from aris.estimation import intervals
from tests.statistical import assert_mean, coverage


@given(st.integers(1, 10_000))
def test_equal_weights_give_garwoods_poisson_interval(count):
    estimate, error = np.float64(count), np.sqrt(count)
    lower = intervals.lower_end(estimate, error / estimate)
    upper = intervals.upper_end(estimate, error, intervals.unseen_weight(1.0, 1.0))
    assert lower == pytest.approx(stats.chi2.ppf(0.025, 2 * count) / 2)
    assert upper == pytest.approx(stats.chi2.ppf(0.975, 2 * count + 2) / 2)


@given(st.integers(0, 50), st.integers(50, 10_000))
def test_the_nominal_bound_is_clopper_and_pearsons(hits, draws):
    expected = stats.binomtest(hits, draws).proportion_ci().high
    assert intervals.nominal_bound(np.array(hits), draws) == pytest.approx(expected)


def test_equal_replicates_give_students_interval(rng):
    totals = rng.normal(5, 1, 8)
    error, freedom = intervals.replicate_spread(totals, totals.mean(), np.full(8, 1 / 8))
    reach = stats.norm.ppf(0.975) * intervals.student_widened(error, freedom)
    assert reach == pytest.approx(8 * stats.t.interval(0.95, 7, 0, stats.sem(totals))[1])


def test_unequal_replicates_give_an_unbiased_variance_if_each_has_the_same(rng):
    """The staged shares assume that a batch's variance goes with its share."""
    shares = np.array([0.05, 0.1, 0.15, 0.3, 0.4])
    totals = shares + np.sqrt(shares) * rng.standard_normal((20_000, 5))
    expected = shares * totals.sum(axis=1, keepdims=True)
    assert_mean(intervals.replicate_spread(totals, expected, shares)[0] ** 2, 1.0)


def test_the_floor_is_the_binomial_spread_until_it_fades():
    ess, probability = np.array([10, 50, 5000]), 0.2
    binomial = stats.binom.std(ess / probability, probability) / ess
    assert intervals.least_spread(ess, probability) == pytest.approx(binomial * [1, 1, 0.01])


def test_skewed_weights_seldom_leave_the_upper_end_short(rng):
    """The usual interval is short several times as often as it should be."""
    terms = stats.lognorm(1.5).rvs((4000, 30), rng)
    truth = 30 * stats.lognorm(1.5).mean()
    estimate, error = terms.sum(axis=1), np.sqrt(30) * terms.std(axis=1, ddof=1)
    unseen = intervals.unseen_weight(terms.max(axis=1), terms.mean(axis=1))
    assert np.mean(estimate + 1.96 * error < truth) > 0.15
    assert np.mean(intervals.upper_end(estimate, error, unseen) < truth) < 0.05


def test_a_region_as_likely_as_the_blind_bound_goes_unseen_once_in_forty():
    assert (1 - intervals.blind_bound(1.0, 10_000)) ** 10_000 == pytest.approx(0.025, rel=1e-3)


@pytest.mark.usefixtures("sampler_only")
def test_the_intervals_hold_among_many_inputs():
    problem = problems.build("series", dimension=24, modes=2, beta=3.5, top=1, points=2)
    options = {"thresholds": problem.thresholds, "budget": 1200}
    runs = [aris.estimate(problem.robustness, 24, rng=seed, **options) for seed in range(25)]
    assert coverage(runs, problem.truth(problem.thresholds)) >= 0.82  # less three standard errors
    assert np.median([each.upper / each.lower for each in runs]) < 1.6


def test_an_unresolved_estimate_has_no_lower_bound():
    result = aris.estimate(lambda x: 5 + x.min(axis=1), 5, budget=100, rng=1)
    assert result.readings.is_unresolved[0] and result.lower[0] == 0
