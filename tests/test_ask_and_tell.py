"""`aris.Run`: however the answers come back, the estimate is that of `aris.estimate`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

import aris
from tests.test_resuming import margin, same

pytestmark = pytest.mark.usefixtures("sampler_only")

OPTIONS = {"inputs": [stats.norm(), stats.expon()], "thresholds": [1, 0], "budget": 400, "rng": 3}


def finish(run, simulator=margin):
    while not run.done:
        asked = run.ask()
        run.tell(asked.ids, simulator(asked.inputs))
    return run.result()


@pytest.fixture(scope="module")
def unbroken():
    return aris.estimate(margin, **OPTIONS)


@pytest.mark.parametrize("method", ["default", "published", "cem", "ams", "mc", "pmc"])
@pytest.mark.parametrize("precision", [None, 0.3])
def test_the_loop_gives_the_answer_of_estimate(method, precision):
    options = OPTIONS | {"method": method, "precision": precision, "budget": 3000}
    run = aris.Run(**options)
    assert str(finish(run)) == str(aris.estimate(margin, **options))
    assert run.ask().inputs.shape == (0, 2)


@given(st.integers(0, 999))
def test_answers_may_come_in_parts_in_any_order_and_twice(unbroken, seed):
    rng, run, told = np.random.default_rng(seed), aris.Run(**OPTIONS), {}
    while not run.done:
        ids, x = run.ask()
        assert not set(ids) & set(told)
        some = rng.integers(len(ids), size=rng.integers(1, 60))
        told |= zip(ids[some].tolist(), margin(x[some]).tolist(), strict=True)
        again = rng.permutation([*ids[some], *rng.choice(list(told), 3)])
        run.tell(again, [told[each] for each in again])
        if rng.random() < 0.1:
            run.result()
    assert same(run.result(), unbroken)


def test_one_answer_at_a_time(unbroken):
    run = aris.Run(**OPTIONS)
    while not run.done:
        for number, row in zip(*run.ask(), strict=True):
            run.tell(number, margin(row))
    assert same(run.result(), unbroken)


def test_two_runs_on_one_checkpoint_see_each_others_answers(unbroken, tmp_path):
    runs = [aris.Run(**OPTIONS, checkpoint=tmp_path / "c") for _ in range(2)]
    while not runs[0].done:
        ids, x = runs[1].ask()
        for run, half in zip(runs, (slice(0, None, 2), slice(1, None, 2)), strict=True):
            run.tell(ids[half], margin(x[half]))
    assert all(same(run.result(), unbroken) for run in runs)


def test_threads_may_tell_at_the_same_time(unbroken, tmp_path):
    run = aris.Run(**OPTIONS, checkpoint=tmp_path / "c")
    with ThreadPoolExecutor(4) as pool:
        while not run.done:
            ids, x = run.ask()
            list(pool.map(run.tell, np.array_split(ids, 4), np.array_split(margin(x), 4)))
    assert same(run.result(), unbroken)


TELLER = """
import sys, aris
run = aris.Run(2, budget=400, checkpoint=sys.argv[1], rng=0)
for number in range(int(sys.argv[2]), 40, 2):
    run.tell(number, float(number))
"""


def test_later_processes_may_tell_at_the_same_time(tmp_path):
    run = aris.Run(2, budget=400, checkpoint=tmp_path / "c", rng=0)
    asked = run.ask()
    command = [sys.executable, "-c", TELLER, tmp_path / "c"]
    assert [each.wait() for each in [subprocess.Popen([*command, k]) for k in "01"]] == [0, 0]
    np.testing.assert_array_equal(run.ask().inputs, asked.inputs[40:])
    np.testing.assert_array_equal(run.evaluations().robustness, np.arange(40))


@pytest.mark.parametrize(
    ("ids", "answers", "message"),
    [
        ([1, 4000], [1.0, 1.0], "id 4000 was never asked for"),
        ([1, -1], [1.0, 1.0], "id -1 was never asked for"),
        ([1, 2.5], [1.0, 1.0], "id 2.5 was never asked for"),
        ([1, 2], [1.0], "must return 2 numbers"),
        ([1, 0], [1.0, 8.0], "id 0 has two answers for robustness: 7 and 8"),
        ([1, 1], [1.0, 2.0], "id 1 has two answers"),
        ([1, 2], pd.Series([1.0, 2.0], [2, 1]), "ids in another order"),
        ([1], {"a": [1.0], "b": [1.0]}, "say when they fail"),
    ],
)
def test_a_wrong_tell_is_named_and_stores_nothing(ids, answers, message, tmp_path):
    run = aris.Run(**OPTIONS, checkpoint=tmp_path / "c")
    waiting = run.ask().ids[1:]
    run.tell([0], [7.0])
    with pytest.raises(ValueError, match=message):
        run.tell(ids, answers)
    later = aris.Run(**OPTIONS, checkpoint=tmp_path / "c")
    assert run.ask().ids.tolist() == later.ask().ids.tolist() == waiting.tolist()
    assert later.evaluations().robustness.tolist() == [7.0]


def test_a_nan_is_asked_for_again_and_its_neighbours_are_kept(unbroken):
    run = aris.Run(**OPTIONS)
    ids, x = run.ask()
    with pytest.raises(ValueError, match="NaN for 1 of"):
        run.tell(ids, np.where(ids == 5, np.nan, margin(x)))
    assert run.ask().ids.tolist() == [5]
    assert same(finish(run), unbroken)


def test_a_result_before_any_whole_batch_claims_nothing():
    run = aris.Run(**OPTIONS)
    run.tell(run.ask().ids[:5], np.ones(5))
    result = run.result()
    assert (result.lower.tolist(), result.upper.tolist()) == ([0, 0], [1, 1])
    assert (result.n_evaluations, len(result.failures()), result.modes()) == (0, 0, [])
    assert "not finished" in str(result)


def test_intervals_hold_at_every_stage_of_a_run():
    truth, holds = ndtr([-1.0, -3.0]), []
    for seed in range(40):
        run, stages = aris.Run(2, thresholds=[2, 0], budget=1200, rng=seed), []
        while not run.done:
            ids, x = run.ask()
            run.tell(ids, margin(x))
            so_far = run.result()
            stages.append((so_far.lower <= truth) & (truth <= so_far.upper))
        holds.append(stages)
    assert np.mean(holds, axis=0).min() >= 0.84  # 95% less three standard errors
    assert np.mean(holds) >= 0.93


def test_the_policy_cannot_be_told():
    with pytest.raises(TypeError, match=r"use aris\.estimate"):
        aris.Run(2, method="policy")
