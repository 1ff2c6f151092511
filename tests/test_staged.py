"""The staged weights, on batches whose proposals and aims are set by hand."""

import numpy as np
import pytest
from scipy.special import ndtr

from aris.core.draws import Aim, Draws, Stage
from aris.estimation.curve import Curve
from aris.estimation.staged import counting, staged, unaimed
from tests.statistical import assert_mean

THRESHOLDS = np.array([-3.0, -2.0])
SHIFTS, SIZES = np.array([0.0, -1.5, -2.5, -3.0]), [30, 40, 60, 80]


def aims(*counts_from, thresholds=THRESHOLDS):
    return [Aim(thresholds, 0.0, each, (0, 0)) for each in counts_from]


PLAN = counting([None, *aims(np.inf, -2, -3)], planned=10)


def drawn(rng):
    """The robustness is z itself, and batch k is N(SHIFTS[k], 1)."""
    batch = np.repeat(np.arange(len(SIZES)), SIZES)
    z = SHIFTS[batch] + rng.standard_normal(len(batch))
    log_weight = ((z - SHIFTS[batch]) ** 2 - z**2) / 2
    return Draws(z[:, None], z, log_weight, batch, z > np.inf, (Stage(None),) * len(SIZES))


def sample_of(draws):
    return staged(draws, PLAN, unaimed(draws).log_weight)


def test_a_batch_counts_from_the_threshold_that_its_aim_names():
    assert PLAN.edges.tolist() == [-3, -2]
    assert PLAN.counts.tolist() == [[0, 0], [0, 0], [0, 1], [1, 1]]


def test_the_last_batches_count_although_they_are_not_ready():
    plan = counting([None, *aims(*[np.inf] * 9)], planned=10)
    assert plan.counts[:, 0].tolist() == [0] * 5 + [1] * 5


def test_a_batch_does_not_count_above_the_thresholds_that_it_aimed_at():
    plan = counting([None, *aims(-3, thresholds=THRESHOLDS[:1]), *aims(-3)], planned=10)
    assert plan.counts.tolist() == [[0, 0], [1, 0], [1, 1]]


def test_a_batch_that_does_not_count_has_no_weight_and_the_shares_sum_to_one(rng):
    draws = drawn(rng)
    sample = sample_of(draws)
    is_counted = np.where(draws.robustness <= -3, draws.batch == 3, draws.batch >= 2)
    inside = draws.robustness <= -2
    assert np.array_equal(np.isfinite(sample.log_weight)[inside], is_counted[inside])
    assert sample.shares.sum(axis=0) == pytest.approx(1)


def test_the_curve_is_unbiased_at_between_and_above_the_thresholds(rng):
    at = np.array([-3.5, -3, -2.4, -2, -1])
    runs = (drawn(rng) for _ in range(500))
    curves = [Curve(each, sample_of(each), THRESHOLDS).read(at).probability for each in runs]
    assert_mean(curves, ndtr(at))
