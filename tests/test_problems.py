import numpy as np
import pytest
from scipy import stats

import problems
from problems import crosswalk, expensive
from tests.statistical import assert_mean

INDEX = np.arange(150)
# From an independent implementation: x, ρ, ending, substeps, car position and speed, pedestrian.
CHECK_VALUES = [
    ((0, 0, 0, 0, 0), 0.7618413, "RUNNING", 120, (16.9099, 0.1747, 25.0000, 1.4865)),
    ((1, 0, 0, 0, 0), 0.7883894, "CROSSED", 102, (16.6359, 0.4695, 25.0000, 3.0630)),
    ((-1, 0, 0, 0, 0), 0.7571917, "RUNNING", 120, (17.0309, 0.0000, 25.0000, -1.5298)),
    ((-2, 0, 0, 0, 0), 0.4388329, "CAR_PASSED", 78, (35.1139, 9.9179, 25.0000, -4.5910)),
    ((0, 1, 0, 0, 0), 0.4420928, "RUNNING", 120, (16.9099, 0.1747, 15.9316, -6.5444)),
    ((0, -2, 0, 0, 0), 0.9199210, "RUNNING", 120, (17.1102, 1.3146, 36.4357, -10.0000)),
    ((0, 0, -2, 0, 0), -0.0100000, "COLLISION", 63, (26.3224, 2.1611, 25.0000, -1.3818)),
    ((0, 0, -3, 0, 0), 0.1362660, "CAR_PASSED", 76, (35.2418, 9.3585, 25.0000, -0.7224)),
    ((0, 0, 0, 2, 0), 0.7811342, "RUNNING", 120, (16.3852, 0.0203, 25.0000, 1.4865)),
    ((0, 0, 0, 0, -1), 0.7495666, "RUNNING", 120, (17.0517, 0.0000, 25.0000, 1.4865)),
    ((3, 0, 3, 0, 0), 0.8432760, "CROSSED", 66, (14.7184, 2.3176, 25.0000, 3.0154)),
    ((1, 1, 0, 0, 0), 0.2481171, "SLOW_CONTACT", 104, (14.4208, 0.0000, 16.9184, -0.2344)),
    ((1, 1, 0, 1, 0), -0.0100000, "COLLISION", 106, (14.0968, 0.2606, 16.6317, -0.3308)),
    ((0, 0.5, -1, 0, -1), 0.2588344, "SLOW_CONTACT", 69, (20.9285, 0.0000, 23.2146, -1.3578)),
    (4 * np.sin(INDEX), 0.7617458, "RUNNING", 120, (16.5942, 0.1869, 24.8164, 1.0246)),
    (np.sin(INDEX**2), 0.6730540, "RUNNING", 120, (16.6054, 0.0000, 23.1300, 0.4816)),
]


@pytest.mark.parametrize(("x", "robustness", "ending", "substeps", "state"), CHECK_VALUES)
def test_crosswalk_check_values(x, robustness, ending, substeps, state):
    x = np.resize(x, (1, 150))
    final = crosswalk.final_states(x)[0]
    assert crosswalk.robustness(x)[0] == pytest.approx(robustness, abs=1e-6)
    assert final[crosswalk.ENDING] == getattr(crosswalk, ending)
    assert final[crosswalk.CLOCK] == substeps
    np.testing.assert_allclose(final[:4], state, atol=1e-4)


def test_crosswalk_frequencies_match_the_authors_counts(rng):
    values = crosswalk.robustness(rng.standard_normal((200_000, 150)))
    published = {0.32: 37_243, 0.434: 225_259, 0.6: 1_797_020, 0.75: 12_052_060, 0.85: 25_061_510}
    assert_mean(values[:, None] <= list(published), np.array(list(published.values())) / 26e6)


def test_a_rollout_does_not_depend_on_its_neighbours(rng):
    x = 2 * rng.standard_normal((131, 150))
    assert crosswalk.robustness(x).tolist() == [crosswalk.robustness(row[None])[0] for row in x]


def test_crosswalk_refuses_another_shape():
    with pytest.raises(ValueError, match=r"\(n, 150\)"):
        crosswalk.robustness(np.zeros((3, 149)))


@pytest.mark.parametrize(
    ("name", "parameters", "threshold"),
    [("toy", {}, 2.0), ("shell", {"dimension": 20}, 3.0), ("tail", {"c2": 8}, 3.5)],
)
def test_closed_forms_match_monte_carlo(name, parameters, threshold, rng):
    problem = problems.build(name, **parameters)
    values = problem.robustness(rng.standard_normal((200_000, problem.inputs)))
    assert_mean(values <= threshold, problem.truth(np.array(threshold)))


def test_grids_are_the_published_ones():
    np.testing.assert_allclose(problems.build("toy").thresholds[[0, -1]], [1.142539, 0], atol=1e-6)
    for d, top in ((2, 2.039600), (20, 1.856682)):
        grid = problems.build("shell", dimension=d).thresholds
        np.testing.assert_allclose(grid[[0, -1]], [top, 0.5], atol=1e-6)


def conditional_reference(case, points, seed):
    """One input is integrated exactly, and the others by Sobol points moved toward failure."""
    problem = expensive.problem(case)
    column, shift = {
        "oscillator_rare": (3, [-0.5, -1.1, -0.1, 0, 2.7, 1.7]),
        "truss": (6, [-1.3, -0.2, -1.3, -0.2, 0.2, 0.6, 0, 1.0, 0.6, 0.2]),
        "damped": (7, [0, 0, 0.3, -0.3, -1.4, -1.3, 0.3, 0]),
    }[case]
    laws = problem.inputs
    z = stats.norm.ppf(stats.qmc.Sobol(len(laws), seed=seed).random(points).clip(1e-12)) + shift
    weights = np.exp(np.dot(shift, shift) / 2 - z @ shift)
    x = np.column_stack([law.isf(stats.norm.sf(each)) for law, each in zip(laws, z.T, strict=True)])
    x[:, column] = 0
    start = problem.robustness(x)
    x[:, column] = 1
    slope = problem.robustness(x) - start  # the robustness is linear in that input
    tail = laws[column].cdf if slope[0] > 0 else laws[column].sf
    return weights @ tail(-start / slope) / points


@pytest.mark.parametrize("case", ["oscillator_rare", "truss", "damped"])
def test_expensive_references_match_a_conditional_integral(case):
    values = [conditional_reference(case, 2**13, seed) for seed in range(10)]
    assert abs(np.mean(values) - expensive.CASES[case][2]) < 4 * stats.sem(values)
