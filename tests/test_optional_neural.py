"""The flow and the policy."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

import aris
from aris.core.proposal import Proposal, nominal_logpdf
from aris.methods.policy.steering import Outputs
from problems import toy, walk
from tests.statistical import assert_density_matches_sampler, assert_mean

pytestmark = pytest.mark.xdist_group("neural")
QUICK = {"flow": aris.Flow(updates=8), "policy": aris.Policy(updates=30)}
SHORT_WALK = walk.system(2, 3.0)


def quick(name, system=SHORT_WALK, inputs=2, **options):
    options = {"budget": 400, "rng": 0, "method": QUICK[name]} | options
    return aris.estimate(system, inputs, **options)


@pytest.fixture(scope="module")
def trained():
    return {name: quick(name, budget=1200, thresholds=[0, 1]) for name in QUICK}


def last_proposal(result, system=SHORT_WALK):
    proposal = result.draws.stages[-1].proposal
    return proposal.on(system, result.inputs) if result.method == "policy" else proposal


@pytest.mark.parametrize("name", QUICK)
def test_the_density_integrates_to_one_and_matches_the_sampler(name, trained, rng):
    proposal = last_proposal(trained[name])
    assert np.mean(SHORT_WALK(proposal.sample(2000, rng)) <= 1) > 0.15  # nominally 0.024
    assert_density_matches_sampler(proposal, rng)
    means = [np.mean(proposal.draw(500, rng)[0], axis=0) for _ in range(20)]
    assert_mean(np.array(means) - proposal.sample(10_000, rng).reshape(20, -1, 2).mean(axis=1), 0)


def test_a_sharply_cut_step_matches_its_sampler(rng):
    def outputs(n):
        parts = [0.0], [-1.0], [[0.5], [-1.0]], [[3.0], [-2.0]]
        return Outputs(*(torch.tensor(part).expand(n, 1, *np.shape(part)) for part in parts))

    class Step(Proposal):
        def sample(self, n, rng):
            return outputs(n).sample(np.zeros(n, int), rng)

        def logpdf(self, x):
            return (
                nominal_logpdf(x) + outputs(1).log_ratio(torch.tensor(x[:, None])).numpy().ravel()
            )

    assert_density_matches_sampler(Step(), rng)


@pytest.mark.parametrize("name", QUICK)
def test_the_mean_over_seeds_is_the_closed_form(name):
    problem, grid = walk.problem(steps=3, barrier=2.5), np.array([0.5, 0.0])
    runs = [quick(name, problem.system, 3, thresholds=grid, budget=600, rng=s) for s in range(12)]
    truth = problem.truth(grid)
    assert_mean([run.probability for run in runs], truth)
    assert sum(run.lower[1] <= truth[1] <= run.upper[1] for run in runs) >= 9  # 95% - 3 errors


def test_one_flow_gives_the_toy_curve_and_serves_every_threshold():
    problem = toy.problem()
    grid = problem.thresholds
    result = aris.estimate(
        problem.robustness, 2, thresholds=grid, budget=10_000, method="flow", rng=0
    )
    assert np.abs(np.log(result.probability / problem.truth(grid))).mean() < 0.05
    medians = []
    for threshold in (0.0, 0.6, 1.5):
        aimed = result.proposal(threshold)
        assert aimed.law.parameters is result.draws.stages[-1].proposal.parameters
        values = problem.robustness(aimed.sample(2000, rng=0))
        assert np.mean(values <= threshold) > 0.5
        medians.append(np.median(values))
    assert np.diff(medians).min() > 0.3


def test_the_policy_learns_a_rare_crossing():
    problem = walk.problem()
    result = aris.estimate(problem.system, 20, budget=4000, method="policy", rng=0)
    error = result.readings.standard_error[0]
    assert abs(result.probability[0] - problem.truth(np.zeros(1))[0]) < 4 * error
    assert error < 0.06 * result.probability[0]


def test_the_policy_makes_one_rollout_for_each_evaluation():
    rows = {"step": 0, "robustness": 0}

    def counted(name):
        def function(states, *rest):
            rows[name] += len(states)
            return getattr(SHORT_WALK, name)(states, *rest)

        return function

    result = quick("policy", replace(SHORT_WALK, **{name: counted(name) for name in rows}))
    str(result), result.proposal(0).logpdf(result.proposal(0).sample(5))
    assert result.n_evaluations == 400
    assert rows == {"step": 2 * 400, "robustness": 400}
    with pytest.raises(ValueError, match="needs its system"):
        result.draws.stages[-1].proposal.logpdf(np.zeros((1, 2)))


def test_the_policy_drives_correlated_scipy_inputs():
    inputs = [stats.expon(), stats.norm(0, 2), stats.uniform(), stats.norm()]
    system = replace(walk.system(4, 4.0), ended=lambda states: states[:, walk.HIGHEST] >= 4)
    result = quick("policy", system, inputs, correlation=0.5 + 0.5 * np.eye(4))
    draws = result.draws
    np.testing.assert_allclose(draws.robustness, system(result.inputs.from_normal(draws.z)))
    x = draws.z[draws.latest]
    replayed = nominal_logpdf(x) - last_proposal(result, system).logpdf(x)
    np.testing.assert_allclose(draws.log_weight[draws.latest], replayed, atol=1e-4)


AWKWARD = {
    "constant": (lambda s: np.ones(len(s)), 0.0),
    "all infinite": (lambda s: np.full(len(s), np.inf), 0.0),
    "all failing": (lambda s: np.full(len(s), -np.inf), 1.0),
    "infinite": (lambda s: np.where(s[:, 0] > 1.5, -np.inf, np.inf), stats.norm.sf(1.5)),
    "tied": (lambda s: np.ceil(1.5 - s[:, 0]), stats.norm.sf(1.5)),
}


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("method", [aris.Flow(updates=2), aris.Policy(updates=2), "pmc"], ids=str)
def test_infinite_and_tied_values(method, case):
    robustness, truth = AWKWARD[case]
    system = replace(walk.system(1, 0.0), robustness=robustness)
    result = aris.estimate(system, 1, budget=400, method=method, rng=1)
    assert result.n_evaluations == 400
    assert abs(result.probability[0] - truth) <= 4 * result.readings.standard_error[0]
    assert np.isfinite(result.proposal().logpdf(np.zeros((1, 1)))).all()


@pytest.mark.parametrize("name", QUICK)
def test_a_seed_repeats_and_torch_is_left_as_found(name):
    threads, answers = torch.get_num_threads(), []
    for seed in (1, 2):
        torch.manual_seed(seed)
        torch.set_num_threads(seed)
        state = torch.get_rng_state()
        answers.append(quick(name).draws.z)
        assert torch.equal(state, torch.get_rng_state())
        assert torch.get_num_threads() == seed
    torch.set_num_threads(threads)
    np.testing.assert_array_equal(*answers)


def test_saved_runs_load_without_torch(trained, tmp_path):
    for name, result in trained.items():
        result.save(tmp_path / name)
        x = result.draws.z[:50]
        loaded = last_proposal(aris.load(tmp_path / name))
        np.testing.assert_array_equal(loaded.logpdf(x), last_proposal(result).logpdf(x))
    script = (
        "import sys, aris\n"
        "print(*(aris.load(path).probability[0] for path in sys.argv[1:]), 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, *(tmp_path / name for name in trained)]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.split() == [*(str(run.probability[0]) for run in trained.values()), "False"]


def test_the_policy_names_what_it_cannot_use(tmp_path):
    with pytest.raises(TypeError, match=r"pass an aris\.System"):
        quick("policy", lambda x: x[:, 0])
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="executor"):
        quick("policy", executor=pool)
    with pytest.raises(ValueError, match="checkpoint"):
        quick("policy", checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="ended must return"):
        quick("policy", replace(SHORT_WALK, ended=lambda states: states > 0))
    with pytest.raises(ValueError, match="updates"):
        aris.Policy(updates=0)
