"""The optional methods that need no torch: systems, PMC, smoothing and the Pareto tail."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy import stats

import aris
from aris.core.draws import Draws
from aris.pareto import fit_tail
from paper import extrapolation
from paper.config import ROOT
from problems import crosswalk, walk
from tests.statistical import assert_density_matches_sampler, assert_mean

pytestmark = pytest.mark.usefixtures("sampler_only")


def linear(x):
    return 2.5 - x[:, 0]


def test_the_crosswalk_is_the_same_step_by_step(rng):
    x = 1.2 * rng.standard_normal((3000, 150)) + np.tile(rng.standard_normal((3000, 5)), 30)
    whole = crosswalk.robustness(x)
    assert (whole < 0).sum() > 10
    np.testing.assert_array_equal(crosswalk.system(x), whole)


def test_the_walks_truth_is_a_multivariate_normal_probability(rng):
    assert walk.crossing_probability(4.0, 1) == pytest.approx(stats.norm.sf(4), rel=1e-9)
    # Sparre Andersen: a symmetric walk stays below 0 for n steps with chance C(2n, n)/4^n.
    assert 1 - walk.crossing_probability(0.0, 20) == pytest.approx(stats.binom.pmf(20, 40, 0.5))
    problem, grid = walk.problem(barrier=2.0), np.array([0.0, 1.0])
    values = problem.robustness(rng.standard_normal((100_000, 20)))
    assert_mean(values[:, None] <= grid, problem.truth(grid))


@pytest.mark.parametrize(
    ("changes", "inputs", "message"),
    [
        ({}, 5, "same number of inputs for each"),
        ({"initial": np.zeros}, 4, r"initial\(\d+\) must return shape"),
        ({"step": lambda states, a, t: a}, 4, "step 0 must return shape"),
        ({"step": 3}, 4, "step must be a function"),
        ({"steps": 0}, 4, "steps must be at least 1"),
    ],
)
def test_a_faulty_system_is_named(changes, inputs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aris.estimate(replace(walk.system(4, 2.0), **changes), inputs, budget=100, method="mc")


@pytest.mark.parametrize(
    "method", ["pmc", aris.Published(estimator="origin", batch_size=300, smoothing=0.1)]
)
def test_the_mean_over_seeds_is_the_closed_form(method):
    runs = [aris.estimate(linear, 2, budget=2000, method=method, rng=seed) for seed in range(40)]
    assert_mean([run.probability for run in runs], stats.norm.sf(2.5))
    assert np.median([run.ess for run in runs]) > 40  # plain Monte Carlo has 12


def test_the_populations_density_matches_its_sampler(rng):
    result = aris.estimate(linear, 2, budget=2000, method="pmc", rng=0)
    assert_density_matches_sampler(result.draws.stages[-1].proposal, rng)


def test_a_population_that_sees_no_failure_reports_none():
    result = aris.estimate(lambda x: np.ones(len(x)), 2, budget=500, method="pmc", rng=0)
    assert result.probability[0] == 0 < result.upper[0]


def test_smoothing_aims_the_fit_at_a_soft_step():
    """After a nominal batch, ρ is N(2.5, 1) times max(0.02, Φ((its 0.15-quantile - ρ)/σ))."""
    method = aris.Published(smoothing=0.3, batch_size=2000)
    runs = [aris.estimate(linear, 1, budget=4000, method=method, rng=seed) for seed in range(20)]
    z = np.linspace(-8, 8, 4001)
    law = stats.norm.pdf(z) * np.maximum(0.02, stats.norm.cdf((stats.norm.ppf(0.15) - z) / 0.3))
    fitted = [run.draws.stages[1].proposal for run in runs]
    assert_mean([each.mean for each in fitted], 2.5 + np.average(z, weights=law))


def test_the_smoothed_arms_differ_from_the_conditioned_one_only_in_smoothing():
    paper, extra = (
        yaml.safe_load((ROOT / f"config/{name}.yaml").read_bytes())["exp3"]["arms"]
        for name in ("paper", "smoothing")
    )
    assert [arm["settings"].pop("smoothing") for arm in extra.values()] == [0.05, 0.1]
    assert all(arm == paper["conditioned"] for arm in extra.values())


def pareto_draws(shape, rng, n=4000):
    """-ρ is generalised Pareto, drawn from a heavier law so that the weights matter."""
    law, proposal = stats.genpareto(shape), stats.genpareto(shape + 0.15)
    values = proposal.rvs(n, random_state=rng)
    values = np.minimum(values, law.isf(1e-12))
    log_weight = law.logpdf(values) - proposal.logpdf(values)
    return Draws(values[:, None], -values, log_weight, np.zeros(n, int), np.zeros(n, bool), ())


@pytest.mark.parametrize("shape", [0.0, 0.2])
def test_a_pareto_tail_recovers_its_law(shape, rng):
    tails = [fit_tail(pareto_draws(shape, rng), 0.3) for _ in range(20)]
    assert_mean([tail.shape for tail in tails], shape)
    assert_mean([tail.probability(-6) for tail in tails], stats.genpareto(shape).sf(6))
    assert replace(tails[0], shape=-0.5, scale=1.0).probability(tails[0].anchor - 3) == 0


def test_a_pareto_tail_refuses_what_it_cannot_fit(rng):
    draws = pareto_draws(0.0, rng)
    with pytest.raises(ValueError, match="holds below"):
        fit_tail(draws, 0.1).probability(0.0)
    split = aris.estimate(lambda x: 3 - x[:, 0], 2, budget=2000, method="ams", rng=0)
    with pytest.raises(ValueError, match="splitting"):
        fit_tail(split.draws, 0.3)
    with pytest.raises(ValueError, match="higher quantile"):
        fit_tail(replace(draws, robustness=np.ones(len(draws))), 0.1)
    with pytest.raises(ValueError, match="infinite"):
        fit_tail(replace(draws, robustness=np.r_[-np.inf, draws.robustness[1:]]), 0.1)


def test_the_side_output_skips_anchors_below_the_target(rng):
    found = extrapolation.at_target([pareto_draws(0.0, rng)], [0.001, 0.3], target=-5.0)
    assert np.isnan(found["estimate_median"]).tolist() == [True, False]


WITHOUT_TORCH = """
import sys, aris
from problems.walk import system
aris.Flow(), aris.Policy(), aris.estimate(system(2, 1.0), 2, budget=200, method="pmc")
assert "torch" not in sys.modules
sys.modules["torch"] = None
for name in "flow", "policy":
    try:
        aris.estimate(system(2, 1.0), 2, method=name)
    except ImportError as error:
        print(error)
"""


def test_a_missing_extra_gives_the_install_command():
    command = [sys.executable, "-c", WITHOUT_TORCH]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert 'pip install ".[flow]"' in said
    assert 'pip install ".[policy]"' in said
