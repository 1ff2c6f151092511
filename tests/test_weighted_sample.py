"""Signed means and ratios against closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import aris
from tests.statistical import assert_mean

pytestmark = pytest.mark.usefixtures("sampler_only")

TAIL, DENSITY = ndtr(-3), stats.norm.pdf(3)


def fails(z):
    return z[:, 0] >= 3


QUESTIONS = {
    "probability": (lambda s, z: s.mean(fails(z)), TAIL),
    "negative": (lambda s, z: s.mean(-z[:, 0] * fails(z)), -DENSITY),
    "cancelling": (lambda s, z: s.mean(z[:, 1] * fails(z)), 0.0),
    "signed": (lambda s, z: s.mean((z[:, 0] - 3.2) * fails(z)), DENSITY - 3.2 * TAIL),
    "ratio": (lambda s, z: s.ratio(z[:, 0] * fails(z), fails(z)), DENSITY / TAIL),
    "negative divisor": (lambda s, z: s.ratio(z[:, 0] * fails(z), -1 * fails(z)), -DENSITY / TAIL),
    "another law": (lambda s, z: s.reweighted(0.3 * z[:, 0] - 0.045).mean(fails(z)), ndtr(-2.7)),
}


@pytest.fixture(scope="module", params=["default", "mc"])
def runs(request):
    budget = 1500 if request.param == "default" else 40_000
    options = {"budget": budget, "method": request.param}
    return [aris.estimate(lambda x: 3 - x[:, 0], 2, rng=seed, **options) for seed in range(60)]


@pytest.mark.xdist_group("weighted")
@pytest.mark.parametrize("name", QUESTIONS)
def test_answers_are_unbiased_and_their_intervals_hold(runs, name):
    question, truth = QUESTIONS[name]
    answers = [question(each.sample, each.draws.z) for each in runs]
    assert_mean(answers, truth)
    held = np.mean([each.lower <= truth <= each.upper for each in answers])
    assert held >= 0.865  # 95% less three standard errors
    assert np.median([each.upper - each.lower for each in answers]) < 12 * np.std(answers)


def test_what_cannot_be_answered_says_so():
    result = aris.estimate(lambda x: 3 - x[:, 0], 2, budget=400, rng=0)
    sample, z = result.sample, result.evaluations.inputs
    count = len(z)
    assert sample.mean(fails(z)) == pytest.approx(result.probability[0])
    assert sample.mean(np.zeros(count)).upper == np.inf
    assert sample.ratio(fails(z), z[:, 1] * fails(z)).upper == np.inf
    with pytest.raises(ValueError, match=f"each of the {count} draws"):
        sample.mean([1.0])
    with pytest.raises(ValueError, match="must be finite"):
        sample.mean(np.full(count, np.nan))
    with pytest.raises(ValueError, match="no ratio"):
        sample.ratio(np.ones(count), np.zeros(count))
