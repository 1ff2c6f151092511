"""OpenTURNS marginals and joint laws, against SciPy and against closed forms."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

from aris.model.arguments import as_inputs
from aris.store import records
from tests.laws import at_least, at_most, map_of, shifted
from tests.statistical import assert_mean

pytestmark = pytest.mark.usefixtures("sampler_only")

ot = pytest.importorskip("openturns")
SHAPE = ot.CorrelationMatrix(2, [1, 0.5, 0.5, 1])


def joined(copula):
    return ot.JointDistribution([ot.Normal(), ot.Exponential()], copula)


@pytest.mark.parametrize(
    ("law", "same"),
    [
        (ot.Normal(1e6, 2), stats.norm(1e6, 2)),
        (ot.Distribution(ot.LogNormal(1, 0.5)), stats.lognorm(0.5, scale=np.e)),
        (ot.Gumbel(2, 10), stats.gumbel_r(10, 2)),
        (ot.WeibullMin(3, 2), stats.weibull_min(2, scale=3)),
        (ot.Gamma(2.5, 0.5), stats.gamma(2.5, scale=2)),
        (ot.Student(4), stats.t(4)),
        (ot.Uniform(1, 3), stats.uniform(1, 2)),
        (ot.TruncatedDistribution(ot.Normal(), ot.Interval(-1, 2)), stats.truncnorm(-1, 2)),
        (ot.Poisson(3), stats.poisson(3)),
        (ot.Binomial(20, 0.3), stats.binom(20, 0.3)),
        (
            ot.UserDefined([[0.5], [7]], [0.3, 0.7]),
            stats.rv_discrete(values=([0.5, 7], [0.3, 0.7])),
        ),
    ],
    ids=lambda law: type(law).__name__,
)
def test_marginals_match_scipy_beyond_the_range_of_openturns(law, same):
    z = np.linspace(-8.9, 8.9, 90)
    np.testing.assert_allclose(map_of(law)(z), map_of(same)(z), rtol=1e-6, atol=1e-7)


def test_a_mixture_with_an_atom():
    values = map_of(ot.Mixture([ot.Dirac(0), ot.Gumbel(2, 10)], [0.4, 0.6]))
    assert at_most(values, 0) == pytest.approx(0.4)
    assert at_least(values, 26) == pytest.approx(0.6 * stats.gumbel_r.sf(26, 10, 2), rel=1e-6)


@pytest.mark.parametrize(
    "joint",
    [
        joined(ot.IndependentCopula(2)),
        joined(ot.NormalCopula(SHAPE)),
        joined(ot.ClaytonCopula(2)),
        joined(ot.GumbelCopula(2)),
        joined(ot.FrankCopula(-5)),
        joined(ot.PlackettCopula(3)),
        joined(ot.StudentCopula(4, SHAPE)),
        ot.Student(4, [1, 0], [1, 2], SHAPE),
        ot.Mixture([ot.Normal(2), ot.Normal([3, 3], [1, 1], SHAPE)]),
    ],
    ids=lambda joint: joint.getCopula().getImplementation().getClassName(),
)
def test_a_joint_law_has_its_own_cdf_and_density(joint, rng):
    space = as_inputs(joint)
    z = rng.standard_normal((4000, 2))
    x = space.from_normal(z)
    corners = np.quantile(x, [0.2, 0.5, 0.9], axis=0)
    assert_mean((x[:, None] <= corners).all(axis=2), np.ravel(joint.computeCDF(corners)))
    np.testing.assert_allclose(space.to_normal(x[:50]), z[:50], atol=1e-5)
    nominal = shifted(space, by=0)
    exact = np.ravel(joint.computeLogPDF(x[:50]))
    np.testing.assert_allclose(nominal.logpdf(x[:50]), exact, atol=1e-5)
    assert np.isfinite(space.from_normal(8 * z[:200])).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(space)).from_normal(z[:9]), x[:9])


def test_claytons_far_tails_against_the_closed_form():
    z = np.array([[-6, 0], [-5, -3], [-5, 3], [5.5, 1], [1, 5.5]])
    u, level = ndtr(z).T
    v = (1 + u**-2 * (level ** (-2 / 3) - 1)) ** -0.5
    space = as_inputs(joined(ot.ClaytonCopula(2)))
    np.testing.assert_allclose(space.from_normal(z), np.c_[z[:, 0], -np.log1p(-v)], rtol=1e-6)
    assert space.loadings[1, 0] == pytest.approx(0.7, abs=0.05)  # sin(πτ/2), with τ = 1/2


def test_a_joint_law_is_described_by_name_only(tmp_path):
    joint = joined(ot.ClaytonCopula(2))
    joint.setDescription(["wind", "wave"])
    space = as_inputs(joint)
    assert not space.storable
    records.write(tmp_path / "inputs", "inputs", space.described())
    stored = records.read(tmp_path / "inputs", "inputs")
    np.testing.assert_array_equal(stored.loadings, space.loadings)
    with pytest.raises(ValueError, match="'wind' could not be saved"):
        stored.from_normal(np.zeros((1, 2)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"a": ot.Normal(2)},), "'a' has 2 dimensions"),
        ((joined(ot.ClaytonCopula(2)), np.eye(2)), "copula of its own"),
        ((joined(ot.MarshallOlkinCopula(0.3, 0.5)),), "MarshallOlkinCopula"),
    ],
)
def test_faulty_joint_laws_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        as_inputs(*arguments)
