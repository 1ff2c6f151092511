"""The pieces of a model, each against a closed form or an independent implementation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import ndtr
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from aris.core.task import Task
from aris.methods.modelled import audit, kernel, pieces, warp
from aris.methods.modelled.kernel import Kernel
from aris.methods.modelled.model import Layout, Model
from aris.methods.modelled.plateaus import bounded
from aris.methods.modelled.population import populated
from aris.methods.modelled.process import Process
from aris.model.arguments import as_inputs
from aris.model.events import Event
from tests.statistical import assert_mean

LAYOUT = Layout(Task(as_inputs(3), Event().goal(np.zeros(1)), 100))
LINEAR = warp.Warp(0.0, 1e6, 0.0)


def data_of(function, count, rng):
    z = 2 * rng.standard_normal((count, 3))
    return pieces.Data(LAYOUT.points(z), function(z), 0.0)


def wavy(z):
    return np.sin(z[:, 0]) + z[:, 1] * z[:, 2] / 4


def test_the_posterior_is_scikit_learns(rng):
    data, at = data_of(wavy, 25, rng), rng.standard_normal((10, 3))
    lengths, no_trends = np.array([1.0, 2.0, 3.0]), [-60.0, -60.0]
    own = Kernel(np.r_[np.log(lengths), no_trends, np.log(1e-4)], np.zeros((3, 0)))
    process = Process(data.points, data.robustness, own, LINEAR)
    theirs = kernels.ConstantKernel() + kernels.Matern(lengths, nu=2.5) + kernels.WhiteKernel(1e-4)
    peer = GaussianProcessRegressor(theirs, optimizer=None).fit(data.points.z, data.robustness)
    mean, deviation = peer.predict(at, return_std=True)
    deviation *= np.sqrt(data.robustness @ peer.alpha_ / 25)
    found = process.mean_and_deviation(LAYOUT.points(at))
    np.testing.assert_allclose(found, [mean, deviation], atol=1e-6)
    without = replace(process, points=data.points[1:], values=data.robustness[1:])
    assert process.left_out()[0][0] == pytest.approx(without.mean(data.points[:1])[0])


@pytest.mark.parametrize("is_smooth", [False, True])
def test_the_likelihoods_gradient_matches_its_differences(is_smooth, rng, monkeypatch):
    errors = []

    def check(cost, start, **_):
        differences = optimize.approx_fprime(start, lambda x: cost(x)[0], 1e-6)
        errors.append(np.abs(cost(start)[1] - differences).max())
        return optimize.OptimizeResult(x=start, fun=0.0)

    monkeypatch.setattr(kernel.optimize, "minimize", check)
    data = data_of(wavy, 20, rng)
    start = Kernel(np.r_[1, 0.5, 1.5, -1, 0, -4.0], 0.3 * rng.standard_normal((3, 2)), is_smooth)
    kernel.tuned(start, data.points, data.robustness, 1)
    assert errors[0] < 1e-3


def test_every_warp_rises_inverts_and_knows_its_slope(rng):
    values = np.sort(np.expm1(4 * rng.standard_normal(30)))
    for each in warp.candidates(values, 0.5):
        warped, step = each.forward(values), 1e-4 * np.hypot(each.scale, values - each.centre)
        assert np.all(np.diff(warped) >= 0) and each.forward(np.array(0.5)) == 0
        np.testing.assert_allclose(each.back(warped), values, rtol=1e-6, atol=1e-6)
        slope = (each.forward(values + step) - warped) / step
        np.testing.assert_allclose(np.log(slope), each.log_stretch(values), atol=1e-3)


@pytest.mark.parametrize(("join", "sign"), [(np.minimum, 1), (np.maximum, -1)])
def test_a_kink_is_parted_into_its_two_sides(join, sign, rng):
    def kinked(z):
        return join(2 - z[:, 0], 2 + z[:, 1] - z[:, 2])

    data, at = data_of(kinked, 40, rng), rng.standard_normal((200, 3))
    whole = pieces.refitted(data, None)
    parted = pieces.parted(data, whole, rng)
    assert parted.sign == sign and parted.score > whole.score
    np.testing.assert_allclose(parted.mean(LAYOUT.points(at)), kinked(at), atol=1e-3)


def test_a_bound_gives_a_process_the_mean_of_its_truncated_law(rng):
    data, far = data_of(wavy, 10, rng), LAYOUT.points(np.full((1, 3), 6.0))
    process = data.fitted(slice(None), None)
    mean, deviation = process.mean_and_deviation(far)
    above = bounded(process, far, process.warp.back(mean + deviation), 1.0)
    assert above.mean(far) == pytest.approx(mean + stats.truncnorm.mean(1, np.inf) * deviation)
    assert len(bounded(process, far, process.warp.back(mean - 4 * deviation), 1.0).points) == 10


def test_the_audit_corrects_a_wrong_model_without_bias(rng, monkeypatch):
    monkeypatch.setattr(audit, "LEAST_POPULATION", 1500)
    surface = pieces.refitted(data_of(lambda z: 3 - z[:, 0], 15, rng), None)
    model = Model(LAYOUT, (surface,), np.ones(1), np.ones(1))
    population, corrections = populated(model, None, rng), []
    for _ in range(100):
        z, log_ratio = audit.chosen(population, 60, rng)
        answers = audit.Audit(z, np.exp(log_ratio) / len(z), 2.8 - z[None, :, 0] + 0.5 * z[:, 1])
        real, modelled = audit.terms(model, answers)[0]
        corrections.append(np.sum(real - modelled))
    assert_mean(corrections, ndtr(-2.8 / np.hypot(1, 0.5)) - ndtr(-3))
    assert stats.sem(corrections) < 0.2 * np.mean(corrections)
