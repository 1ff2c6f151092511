"""One check serves every proposal: its density integrates to 1 and describes its sampler."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from aris.core.components import Components
from aris.proposals.base import Nominal
from aris.proposals.blend import Blend, Probes
from aris.proposals.conditioned import Conditioned
from aris.proposals.curved import Curved
from aris.proposals.defensive import Defensive
from aris.proposals.factor_fit import LowRank
from aris.proposals.faults import Faults
from aris.proposals.full_fit import FullCovariance
from aris.proposals.gaussian import FactorGaussian, FullGaussian, GaussianMixture
from aris.proposals.half_spaces import HalfSpaces
from aris.proposals.subspace import SubspaceMixture
from tests.statistical import assert_density_matches_sampler


def mixture(kind, d):
    rng = np.random.default_rng(d)
    parts = [
        FactorGaussian(rng.normal(size=d), 0.6 * rng.normal(size=(d, 2)), rng.uniform(0.2, 0.6, d))
        for _ in range(2)
    ]
    if kind == "full":
        parts = [FullGaussian(g.mean, np.linalg.cholesky(covariance(g))) for g in parts]
    return GaussianMixture(np.array([0.3, 0.7]), tuple(parts))


def covariance(gaussian):
    return gaussian.loadings @ gaussian.loadings.T + np.diag(gaussian.diagonal)


def in_subspace(k):
    basis = np.array([[0.6, -0.8], [0.8, 0.6]])[:, :k]
    means, roots = (
        np.array([[2.0, 1], [-1, 0]])[:, :k],
        np.array([[[1, 0.3], [0.5, -1]], 0.7 * np.eye(2)]),
    )
    shares, outside = np.array([0.4, 0.6]), np.array([2.0, 0.5])
    return SubspaceMixture(basis, shares, means, roots[:, :k, :k], outside, np.zeros(2, bool))


PROBES = Probes(np.array([0.2, 0.8]), np.array([[0.0, 0], [3, -2]]), np.array([4.0, 0.5]))
PROPOSALS = {
    "subspace": in_subspace(1),
    "sharp radius": replace(in_subspace(1), sharpness=np.array([5.0, 3.0])),
    "whole space": in_subspace(2),
    "curved": Curved(in_subspace(2), np.array([0.5, -0.3, 0.15])),
    "probes": PROBES,
    "a share that rounds past 1": Blend(np.array([1 + 2e-16]), (PROBES,)),
    "blend": Blend(np.array([0.7, 0.3]), (in_subspace(1), PROBES)),
    "half spaces": HalfSpaces(
        normals=np.array([[1.0, 0], [0, -1]]),
        distances=np.array([2.2, 1.5]),
        cuts=np.array([2.0, 1.0]),
        shares=np.array([[0.3, 0.2], [0.1, 0.4]]),
    ),
    "faults": Faults(
        dimension=2,
        components=Components(np.arange(2), np.array([1.0, -1]), np.array([2.0, 1.0])),
        log_odds=np.array([[-3.0, -1.0], [0.5, 0.0]]),
        cuts=np.array([[True, False], [False, True]]),
        nominal=0.1,
        forced=0.3,
        strata=np.array([[0.05, 0.2, 0.1], [0.05, 0.15, 0.05]]),
    ),
    "nominal": Nominal(2),
    "full": mixture("full", 2),
    "factor": mixture("factor", 2),
    "conditioned full": Conditioned(mixture("full", 3), 1.0, 1.2, 0.3),
    "conditioned factor": Conditioned(mixture("factor", 3), 1.0, 1.2, 0.3),
    "far left tail": Conditioned(mixture("full", 3), 3.0, 0.1, -2.0),
    "untruncated": Conditioned(mixture("full", 3), 0.0, 1.0, np.inf),
    "defensive": Defensive(Conditioned(mixture("full", 3), 1.0, 1.2, -1.0), 0.1),
}


@pytest.mark.parametrize("name", PROPOSALS)
def test_density_integrates_to_one_and_matches_the_sampler(name, rng):
    assert_density_matches_sampler(PROPOSALS[name], rng)


@pytest.mark.parametrize("kind", ["full", "factor"])
def test_conditioned_density_equals_the_defining_integral(kind, rng):
    reference = mixture("factor", 5)
    joints = [stats.multivariate_normal(g.mean, covariance(g)) for g in reference.components]
    g, threshold = stats.norm(0.5, 0.8), -0.7

    def integrand(r, x):
        joint = reference.shares @ [each.pdf([*x, r]) for each in joints]
        marginal = reference.shares @ [
            stats.norm.pdf(r, each.mean[-1], each.cov[-1, -1] ** 0.5) for each in joints
        ]
        return joint / marginal * g.pdf(r) / g.cdf(threshold)

    x = rng.normal(size=(4, 4))
    expected = [integrate.quad(integrand, -9, threshold, (row,), epsabs=0)[0] for row in x]
    ours = Conditioned(mixture(kind, 5), 0.5, 0.8, 2.0).aimed_at(threshold).logpdf(x)
    np.testing.assert_allclose(ours, np.log(expected), atol=1e-6)


@pytest.mark.parametrize("model", [FullCovariance(), LowRank(rank=2, inner_rounds=40)])
def test_a_weighted_fit_recovers_the_law_that_the_weights_aim_at(model, rng):
    truth = mixture("factor", 4)
    points = 2 * rng.standard_normal((60_000, 4))
    weights = np.exp(truth.logpdf(points) - stats.norm(0, 2).logpdf(points).sum(axis=1))
    fitted, counts = model.fit(points, weights, rng)
    held_out = truth.sample(20_000, rng)
    assert np.mean(truth.logpdf(held_out) - fitted.logpdf(held_out)) < 0.04  # KL divergence
    assert counts["fallback"] == 0


def test_the_ridge_fires_on_a_thin_component_and_is_counted_per_restart(rng):
    points = rng.standard_normal((500, 1)) * [1.0, 1.0]
    fitted, counts = FullCovariance(1, restarts=3).fit(points, np.ones(500), rng)
    root = fitted.components[0].root
    assert np.linalg.eigvalsh(root @ root.T)[0] == pytest.approx(1e-2)
    assert counts["ridged"] == 3


@pytest.mark.parametrize("model", [FullCovariance(), LowRank()])
@pytest.mark.parametrize("weights", [np.ones(3), np.zeros(3)])
def test_a_fit_with_no_valid_start_says_so(model, weights, rng):
    fitted, counts = model.fit(rng.standard_normal((3, 2)), weights, rng)
    assert fitted is None
    assert counts["fallback"] == 1
