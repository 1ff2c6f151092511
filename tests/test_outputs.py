"""Named outputs, failure events and the upper tail."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import ndtr

import aris
from aris.model.events import Event
from aris.model.failure_text import parse_failure
from tests.statistical import assert_close, assert_mean, coverage, median_error
from tests.test_resuming import same

pytestmark = pytest.mark.usefixtures("sampler_only")

FAILURE = "stress >= 355 or drift <= -0.026"
STRESS, DRIFT = ndtr(-4.5), ndtr(-4)
SYSTEM = STRESS + DRIFT - STRESS * DRIFT


def frame(x):
    return {"stress": 310 + 10 * x[..., 0], "drift": 0.0065 * x[..., 1], "mass": 5 + x[..., 2]}


@pytest.fixture(scope="module")
def result():
    return aris.estimate(frame, 4, failure=FAILURE, budget=6000, rng=0)


def test_the_system_and_each_limit_have_their_probabilities(result):
    assert_close(result, SYSTEM, 0.05)
    assert_close(result.output("stress"), STRESS, 0.05)
    assert_close(result.limits["drift <= -0.026"], DRIFT, 0.05)
    assert result.warnings == []
    assert result.drivers()["x1"] == pytest.approx(DRIFT / SYSTEM, abs=0.04)
    table = result.to_frame()
    assert table["failure"].tolist() == [FAILURE, "stress >= 355", "drift <= -0.026"]
    assert table["probability"][1] == result.output("stress").probability[0]


def test_an_output_keeps_its_units_and_direction(result):
    stress = result.output("stress")
    assert stress.thresholds.tolist() == [355]
    assert_close(stress.at([330, 350]), ndtr([-2.0, -4.0]), 0.4)
    limit = stress.quantile(1e-6)
    assert limit.lower < 310 + 10 * stats.norm.isf(1e-6) < limit.upper < limit.lower + 2
    assert stress.failures().robustness.min() >= 355
    assert "did not aim as high" in str(stress.at(400))
    assert np.mean(frame(stress.proposal().sample(1000, 0))["stress"] >= 355) > 0.4
    curve = stress.plot(Figure().subplots()).lines[0]
    assert curve.get_xdata()[-1] == 355 and np.all(np.diff(curve.get_ydata()) <= 0)


def test_an_output_without_a_limit_is_stored_and_has_a_curve(result):
    assert_close(result.output("mass", tail="upper").at(5.5), ndtr(-0.5), 0.6)
    table = result.failures().to_frame()
    np.testing.assert_array_equal(table["mass"], 5 + table["x2"])
    assert table["weight"].sum() == pytest.approx(result.probability[0])
    with pytest.raises(ValueError, match="did you mean 'stress'"):
        result.output("stres")
    with pytest.raises(ValueError, match=r"result\.output\('stress'\)"):
        result.at(1)


def test_a_system_is_saved_sent_and_drawn_whole(result, tmp_path):
    result.save(tmp_path / "run")
    for copy in (aris.load(tmp_path / "run"), pickle.loads(pickle.dumps(result))):
        assert str(copy) == str(result)
        assert str(copy.output("mass")) == str(result.output("mass"))
    dots = result.plot(Figure().subplots()).lines[0].get_xdata()
    assert dots.tolist() == result.to_frame()["probability"].tolist()


def test_units_cannot_matter():
    def warped(x):
        return pd.DataFrame({"stress": np.sinh(9 * (x[:, 0] - 4.5)), "drift": 1e-9 * x[:, 1]})

    other = aris.estimate(warped, 4, failure="stress >= 0 or drift <= -4e-9", budget=6000, rng=0)
    assert_close(other, SYSTEM, 0.05)
    assert_close(other.output("stress"), STRESS, 0.05)


def test_one_row_at_a_time(result):
    assert same(
        aris.estimate(frame, 4, failure=FAILURE, budget=6000, vectorized=False, rng=0), result
    )


def abc(x):
    return {"a": 1e6 * x[:, 0], "b": np.exp(x[:, 1]), "c": x[:, 2], "d": np.exp(x[:, 3] + 5)}


SYSTEMS = {
    "a >= 4.2e6 or c <= -4": ndtr(-4.2) + ndtr(-4),
    "a >= 3e6 and c < -3": ndtr(-3) ** 2,
    "a >= 2e6 and (c > 3 or c < -3.2)": ndtr(-2) * (ndtr(-3) + ndtr(-3.2)),
    "b >= d or 3 <= c <= 3.1": 1 - ndtr(5 / 2**0.5) * (1 - ndtr(3.1) + ndtr(3)),
}


@pytest.mark.parametrize("failure", SYSTEMS)
def test_series_and_parallel_systems(failure):
    runs = [aris.estimate(abc, 4, failure=failure, budget=4000, rng=seed) for seed in range(6)]
    for each in runs:
        assert_close(each, SYSTEMS[failure], 0.2)
    assert median_error(runs, SYSTEMS[failure]) < 0.06


def test_a_system_whose_limits_overlap_is_unbiased_and_its_intervals_hold():
    truth = 1 - ndtr(1.5) * ndtr(2)
    runs = [
        aris.estimate(abc, 4, failure="a > 1.5e6 or c < -2", budget=600, rng=s) for s in range(60)
    ]
    assert_mean([each.probability for each in runs], truth)
    assert coverage(runs, truth) >= 0.87  # 95% less three standard errors


def test_a_system_among_many_inputs():
    assert_close(aris.estimate(frame, 30, failure=FAILURE, budget=5000, rng=0), SYSTEM, 0.15)


def test_a_limit_that_was_not_reached_stays_inside_the_bound():
    def outputs(x):
        return {"easy": x[:, 0], "flag": np.abs(x[:, 1] - 2.5) < 1e-3}

    result = aris.estimate(outputs, 2, failure="easy > 4.5 or flag >= 1", budget=1500, rng=1)
    assert result.upper[0] > 2e-3 * stats.norm.pdf(2.5) > 5 * ndtr(-4.5)
    assert result.warnings


def test_a_limit_that_cannot_fail_costs_no_confidence_and_no_absurd_inputs():
    result = aris.estimate(abc, 4, failure="c >= 3 or b <= -1", precision=0.1, rng=0)
    assert result.precision_met and result.n_evaluations < 10_000
    assert result.output("b").upper[0] < 1e-9
    assert np.median(result.draws.z[result.draws.latest, 1]) > -12


@pytest.mark.parametrize("method", ["published", "cem", "ams", "mc"])
def test_other_methods_take_a_system(method):
    result = aris.estimate(abc, 4, failure="a > 1e6 or c < -1", method=method, budget=3000, rng=0)
    assert_close(result, 1 - ndtr(1) ** 2, 0.5)
    assert_close(result.output("c"), ndtr(-1), 0.7)


def test_the_upper_tail_is_the_lower_one_mirrored():
    options = {"inputs": 2, "budget": 1500, "rng": 0}
    lower = aris.estimate(lambda x: -x[:, 0], thresholds=[-2, -3], **options)
    upper = aris.estimate(lambda x: x[:, 0], thresholds=[2, 3], tail="upper", **options)
    assert same(upper, lower) and upper.thresholds.tolist() == [2, 3]
    assert upper.quantile(1e-3).upper == -lower.quantile(1e-3).lower
    assert upper.failures().robustness.tolist() == (-lower.failures().robustness).tolist()
    named = aris.estimate(lambda x: x[:, 0], failure="load >= 3", **options)
    assert same(named, aris.estimate(lambda x: x[:, 0], thresholds=3, tail="upper", **options))


@pytest.mark.parametrize(
    ("failure", "first"), [("n >= 9", 9), ("n > 9", 10), ("9 < n or n < 0", 10)]
)
def test_strict_limits_leave_out_equality(failure, first):
    result = aris.estimate(
        lambda x: {"n": x[:, 0]}, [stats.poisson(2)], failure=failure, budget=4000, rng=0
    )
    assert_close(result, stats.poisson(2).sf(first - 1), 0.1)
    assert result.failures().outputs["n"].min() == first


def test_nan_has_its_meaning_in_the_limits_that_need_it():
    def patchy(x):
        return {
            "a": np.where(x[:, 1] > 2, np.nan, x[:, 0]),
            "c": x[:, 1],
            "spare": x[:, 0] * np.nan,
        }

    options = {"inputs": 2, "failure": "a > 2 and c > 1", "budget": 4000, "rng": 0}
    between = (ndtr(2) - ndtr(1)) * ndtr(-2)
    assert_close(aris.estimate(patchy, on_invalid="safe", **options), between, 0.1)
    assert_close(aris.estimate(patchy, on_invalid="failure", **options), between + ndtr(-2), 0.1)
    with pytest.raises(ValueError, match="NaN for"):
        aris.estimate(patchy, **options)
    with pytest.raises(ValueError, match="spare is NaN"):
        aris.estimate(patchy, **options | {"failure": "c > 1"}).output("spare")


def test_columns_of_failures_have_distinct_names():
    inputs = {"weight": stats.norm(), "robustness": stats.norm()}
    failures = aris.estimate(lambda x: 2 - x[:, 0], inputs, budget=400, rng=0).failures()
    table = failures.to_frame()
    assert list(table) == ["weight", "robustness", "robustness_", "weight_"]
    np.testing.assert_array_equal(table["weight"], failures.inputs[:, 0])


COMPARISONS = st.builds(
    "{} {} {}".format,
    st.sampled_from("abc"),
    st.sampled_from(["<", "<=", ">", ">="]),
    st.sampled_from(["-1", "0", "1e0", "d"]),
)
EXPRESSIONS = st.recursive(
    COMPARISONS,
    lambda inner: st.builds(
        lambda shape, *parts: shape.format(*parts),
        st.sampled_from(["{} {} {}", "({} {} {})"]),
        inner,
        st.sampled_from(["and", "or"]),
        inner,
    ),
    max_leaves=7,
)


@given(EXPRESSIONS)
def test_an_event_fails_where_python_says_so(text):
    table = np.random.default_rng(0).integers(-2, 3, (4, 200)).astype(float)
    outputs, event = dict(zip("abcd", table, strict=True)), Event(parse_failure(text))
    fails = event.robustness(outputs, outputs) <= event.sign * event.own_threshold
    assert fails.tolist() == [eval(text, dict(zip("abcd", r, strict=True))) for r in table.T]


def test_names_as_engineers_write_them():
    text = "yield<0.9 OR max stress ≥ 1_000 or beam.u-2 > order or 'σ (MPa)' >= +.5E3"
    event = Event(parse_failure(text))
    assert event.names == ("yield", "max stress", "beam.u-2", "order", "σ (MPa)")
    assert [limit.bound for limit in event.limits] == [0.9, 1000, 0, 500]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("stress = 355", "cannot read '= 355'"),
        ("stress >= 1,000", "cannot read ',000'"),
        ("stress >= 355 MPa", "expected 'and' or 'or' but found 'MPa'"),
        ("stress - mass > 0", "cannot read '- mass"),
        ("__import__('os').getpid() > 0", "cannot read"),
        ("not stress > 1", "cannot read 'not"),
        ("stress", "expected a comparison after 'stress'"),
        ("(stress > 1", r"expected '\)' but found the end"),
        ("1 < 2", "depends on no output"),
        ("stress > 1e999", "not a finite number"),
        ("(" * 99, "depth of brackets"),
        (" and ".join(f"(a > {k} or b > {k})" for k in range(30)), "at most 200"),
        ("strss > 1", "output 'strss', which the answer lacks; did you mean 'stress'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_failure_is_named(failure, message):
    with pytest.raises(ValueError, match=message):
        aris.estimate(frame, 4, failure=failure)


def test_a_strict_limit_leaves_an_infinite_output_infinite():
    options = {"failure": "g > 3", "method": "mc", "budget": 1000, "rng": 0}
    result = aris.estimate(lambda x: np.where(x[:, 1] > 2, np.inf, x[:, 0]), 2, **options)
    assert result.shortfall(0.1) == np.inf
    failures = result.failures()
    assert np.array_equal(failures.robustness, failures.outputs["g"])
