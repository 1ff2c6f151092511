"""The protocol's bookkeeping, against figures that the authors released."""

import numpy as np
import pytest
import yaml
from scipy import stats

import problems
from aris.core.draws import Draws, Stage
from benchmarks import references
from paper import agreement, metrics, readings, simulate
from paper.config import ROOT, checked
from paper.verdict import placing


@pytest.fixture
def config():
    return yaml.safe_load((ROOT / "config/paper.yaml").read_bytes())


def planned(config, experiment, arm, cell):
    spec = config[experiment]["cells"][cell]
    problem = problems.build(spec["problem"], **spec["parameters"])
    return list(simulate.calls(config[experiment]["arms"][arm], problem, spec["budget"]))


@pytest.mark.parametrize(
    ("experiment", "cell", "cost"),
    [
        *[("exp1", f"m{m}", 25_000) for m in (10, 25, 50, 100)],
        ("exp2", "d2_B25000", 72_000),
        ("exp2", "d20_B50000", 145_600),
        ("exp4", "d150_B25000", 48_000),
    ],
)
def test_per_threshold_costs(config, experiment, cell, cost):
    assert sum(call[2] for call in planned(config, experiment, "per_threshold", cell)) == cost


@pytest.mark.parametrize(
    ("experiment", "cell", "particles"),
    [
        ("exp2", "d2_B25000", [378, 198, 252, 132, 189, 99]),
        ("exp2", "d2_B50000", [757, 396, 505, 264, 378, 198]),
        ("exp4", "d150_B25000", [284, 148] * 3),
    ],
)
def test_splitting_populations(config, experiment, cell, particles):
    assert [call[0]["particles"] for call in planned(config, experiment, "ams", cell)] == particles


def test_splitting_at_its_level_cap_is_charged_as_published(config):
    arm = config["exp4"]["arms"]["ams"] | {"target": -1}
    runs = simulate.simulate(
        {"cell": config["exp4"]["cells"]["d150_B25000"], "arm": arm, "keep_inputs": True}, seed=1
    )
    reading = readings.read(runs, arm, 25_000, np.array([0.434]), np.array([8.66e-3]))
    assert reading.charged == 3 * (22_152 + 21_904)
    assert reading.extras["evals_charged_once"] == 3 * (284 * 36 + 148 * 71)


@pytest.mark.parametrize(
    ("last", "expected"),
    [([-1, 0.5], [np.nan, 0.1, 0.1**1.5, 0.005]), ([0.2, 0.5], [np.nan, 0.1, 0.1**1.5, 0.0])],
)
def test_splitting_curve_interpolates_in_log(last, expected):
    draws = Draws(
        np.zeros((6, 1)),
        np.array([2, 3, 1, 2, *last]),
        np.log([1, 1, 0.1, 0.1, 0.01, 0.01]),
        np.repeat([0, 1, 2], 2),
        np.zeros(6, bool),
        (Stage(None), Stage(None, 2.0), Stage(None, 1.0)),
    )
    np.testing.assert_allclose(readings.splitting_curve(draws, 0, np.r_[3, 2, 1.5, 0]), expected)
    assert np.isnan(readings.splitting_curve(draws, 0, np.r_[0.5])[0]) == (expected[-1] == 0)


def test_reporting_nothing_scores_the_published_floor():
    truth = np.geomspace(1e-3, 1e-6, 16)
    scores = metrics.scores(readings.Reading(np.r_[[np.nan] * 8, [0] * 8], 25_000), truth)
    assert (scores["ile"], scores["ile_floor_1e-8"]) == pytest.approx((1.84266, 8.05905), abs=1e-5)
    assert scores["coverage"] == 0


def test_agreement_flags_a_shift_and_passes_the_same_law():
    def figures(values):
        return {"ile": {"per_seed": list(values)}}

    (same,) = agreement.compare(figures(range(0, 20, 2)), figures(range(1, 21, 2)), 10)
    (shifted,) = agreement.compare(figures(range(10)), figures(range(10, 20)), 10)
    assert same.p_value > 0.5 > 1e-3 > shifted.p_value
    np.testing.assert_allclose(agreement.holm(np.r_[0.04, 0.01, 0.03]), [0.06, 0.03, 0.06])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("sedes", 3, "unknown key sedes; did you mean 'seeds'"),
        ("seeds", "ten", "seeds: 'ten' is not of type"),
        (
            "exp1.arms.amortized.settings.quantil",
            0.2,
            r"settings\.quantil; did you mean 'quantile'",
        ),
        ("exp4.arms.amortized.settings.model.rnk", 3, r"model\.rnk; did you mean 'rank'"),
        ("exp2.cells.d2_B25000.parameters.dimensoin", 3, "'dimensoin'; did you mean 'dimension'"),
        ("exp3.cells.c2_16.problem", "tial", "c2_16.problem: 'tial'; did you mean 'tail'"),
        ("exp1.cells.m25.budget", 30_000, "shared.m25: m10 has a smaller budget"),
        ("exp1.cells.m25.parameters.offset", 4, "shared.m25: m10 simulates another system"),
    ],
)
def test_a_config_mistake_is_named(config, path, value, message):
    *parents, key = path.split(".")
    section = config
    for parent in parents:
        section = section[parent]
    section[key] = value
    with pytest.raises(ValueError, match=message):
        checked(config)


def test_the_verdict_places_medians_and_counts_by_their_own_laws(rng):
    """The median of ten standard normals has a deviation of 0.372."""
    values = stats.norm.ppf((np.arange(200) + 0.5) / 200).tolist()
    ours = {"ile": values, "evals": [5] * 200, "seeds_any": 100}
    theirs = {"ile": {"median": 0.75}, "evals": {"median": 5}, "seeds_any": 1}
    published = {"seeds": range(10), "exp": {"cells": {"cell": {"arm": theirs}}}}
    median, count = placing.placed({"exp": {"cell": {"arm": ours}}}, published)
    assert median.p_value == pytest.approx(2 * stats.norm.sf(0.75, 0, 0.372 * 1.025), abs=0.01)
    assert count.p_value == pytest.approx(2 * stats.binom.cdf(1, 10, 0.5), abs=0.008)
    assert [row["Verdict"] for row in placing.table([count] * 10)] == ["outside"] * 10


def test_the_references_sampler_matches_a_closed_form():
    found, error = references.sampled(problems.build("tail", c2=20, c1=4.5), draws=2**12)
    assert abs(found - problems.build("tail", c2=20, c1=4.5).truth(np.zeros(1))) < 4 * error
    assert error < 0.01 * found


@pytest.mark.parametrize(("ours", "medians"), [([1.0, None, 3.0], ["2"]), ([None], [])])
def test_agreement_leaves_out_seeds_on_which_a_figure_is_undefined(ours, medians):
    found = agreement.compare({"ile": {"per_seed": ours}}, {"ile": {"per_seed": [4.0, 5.0]}}, 2)
    assert [each.ours for each in found] == medians
