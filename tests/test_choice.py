"""Categories: their layout in normal space, and their labels in commands, tables and files."""

import csv
import io
import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

import aris
from aris.cli import main
from aris.cli.study import read_study
from aris.model.arguments import as_inputs
from aris.model.events import Event
from aris.model.known import as_runs
from tests.test_cli import fails

pytestmark = pytest.mark.usefixtures("sampler_only")

POLE = {"short": 0.2, "never": 0.0, "long": 0.79, "=rotten": 0.01}
INPUTS = {"pole": aris.Choice(POLE), "wind": stats.norm()}
STRENGTH = np.array([4.0, -9.0, 5.0, 1.5])
STUDY = """\
inputs:
  pole: {distribution: choice, chances: {007: 0.3, "=a,{wind} $b": 0.3, "-40": 0.2, Long: 0.2}}
  wind: {distribution: normal, mean: 0, std: 1}
budget: 20
method: mc
"""


def margin(x):
    return STRENGTH[x[:, 0].astype(int)] - x[:, 1]


@cache
def estimated():
    return aris.estimate(margin, INPUTS, budget=2000, rng=0)


def study_of(folder, text):
    (path := folder / "study.yaml").write_text(text)
    return path


def test_the_likeliest_is_on_the_left_and_ties_keep_their_order():
    inputs = as_inputs([aris.Choice({"a": 0.25, "b": 0, "c": 0.5, "d": 0.25})])
    z = np.array([[-50], [-0.1], [0.1], [0.7], [50]])
    assert inputs.from_normal(z).ravel().tolist() == [2, 2, 0, 3, 3]
    assert np.isnan(inputs.to_normal([[1], [0.5], [4], [-1], [np.nan]])).all()


@given(st.lists(st.just(0.0) | st.floats(-200, 0).map(lambda e: 10**e), max_size=8), st.randoms())
def test_each_category_has_its_chance_however_small(weights, random):
    weights = [1.0, *weights]
    random.shuffle(weights)
    chances = np.array(weights) / sum(weights)
    inputs = as_inputs([aris.Choice(dict(enumerate(chances)))])
    masses = -np.diff(ndtr(-np.r_[-np.inf, inputs.law(0).edges, np.inf]))
    assert masses == pytest.approx(np.sort(chances[chances > 0])[::-1], rel=1e-9, abs=0)
    x = np.flatnonzero(chances)[:, None]
    assert (inputs.from_normal(inputs.to_normal(x)) == x).all()


def test_laws_with_a_list_of_values_have_edges():
    listed = stats.rv_discrete(values=([1.5, 2, 7], [0.5, 0, 0.5]))
    two_way = aris.Choice({"broken": 1e-15, "whole": 1 - 1e-15})
    laws = [stats.binom(2, 0.5), listed, two_way, stats.norm(), stats.geom(1e-6)]
    binomial, listed, two_way, *others = map(as_inputs(laws).law, range(len(laws)))
    assert ndtr(binomial.edges) == pytest.approx([0.25, 0.75])
    assert listed.edges.tolist() == [0]
    assert two_way.edges.tolist() == [pytest.approx(stats.norm.isf(1e-15))]
    assert [law.edges for law in others] == [None, None]


@pytest.mark.parametrize(
    ("chances", "message"),
    [
        (["a", "b"], "the chance of each label"),
        ({}, "at least 1"),
        (dict.fromkeys(range(1001), 1 / 1001), "at most 1,000"),
        ({"a": 20, "b": 80}, "add up to 100"),
        ({"a": 1.5, "b": -0.5}, "chance of 'b' must be finite and at least 0"),
        ({"a": np.nan}, "chance of 'a' must be finite"),
        ({"a": "1"}, "chance of 'a' must be a number"),
        ({1: 0.5, "1": 0.5}, "2 categories have the label '1'"),
        ({"": 1}, "empty"),
        ({"a ": 1}, "space"),
        ({"a\nb": 1}, "line break"),
        ({None: 1}, "text or a number"),
    ],
)
def test_a_faulty_choice_is_named(chances, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aris.Choice(chances)


def test_a_choice_is_a_plain_value():
    choice = aris.Choice({0.35: 0.333333, np.int64(2): 0.333333, "c": 0.333333})
    assert repr(choice) == "Choice({'0.35': 0.333333, '2': 0.333333, 'c': 0.333333})"
    assert pickle.loads(pickle.dumps(as_inputs([choice]))).choices == {0: choice}
    assert "choice(0.35: 0.333333, 2: 0.333333, c: 0.333333)" in as_inputs([choice]).summary()


@pytest.mark.parametrize("kind", ["normal", "pearson", "spearman"])
def test_only_other_inputs_may_be_correlated(kind):
    inputs = {"lever": 2, **INPUTS, "ice": stats.norm()}
    joined = as_inputs(inputs, [[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]], kind)
    assert joined.from_normal(np.array([[3.0, -5, -5]]))[0, 1] == 3
    with pytest.raises(ValueError, match="'pole' is a choice"):
        as_inputs(inputs, [[1, 0.1, 0], [0.1, 1, 0], [0, 0, 1]], kind)


def test_a_saved_run_has_the_exact_answer_and_its_labels(tmp_path):
    estimated().save(tmp_path / "run.npz")
    result = aris.load(tmp_path / "run.npz")
    exact = ndtr(-STRENGTH) @ list(POLE.values())
    assert result.lower[0] < exact < result.upper[0]
    assert result.inputs.values is None
    assert result.modes()[0].example["pole"] == "=rotten"
    failures = result.failures()
    assert list(failures.to_frame()["pole"]) == [list(POLE)[int(x)] for x in failures.inputs[:, 0]]


def test_the_proposals_density_is_that_of_its_samples():
    proposal, wind = estimated().proposal(), np.linspace(-8, 10, 100)
    shares = np.bincount(proposal.sample(20_000, rng=0)[:, 0].astype(int)) / 20_000
    rows = [np.column_stack([np.full(len(wind), position), wind]) for position in range(4)]
    masses = [np.trapezoid(np.exp(proposal.logpdf(x)), wind) for x in rows]
    assert masses == pytest.approx(shares, abs=0.03)
    assert masses[1] == shares[1] == 0


@pytest.mark.parametrize(
    ("changed", "what"),
    [
        (aris.Choice({"a": 0.5, "b": 0.5, "c": 2e-15}), "chances"),
        (aris.Choice({"b": 0.5, "a": 0.5, "c": 1e-15}), "labels"),
        (aris.Choice({"a": 0.5, "b": 0.5, "C": 1e-15}), "labels"),
        (stats.bernoulli(0.5), "labels"),
    ],
)
def test_a_resume_with_another_choice_is_refused(changed, what, tmp_path):
    def ask(pole):
        return aris.Run({"pole": pole}, method="mc", budget=20, checkpoint=tmp_path / "c").ask()

    first, again = (ask(aris.Choice({"a": 0.5, "b": 0.5, "c": 1e-15})) for _ in range(2))
    assert (first.inputs == again.inputs).all()
    with pytest.raises(ValueError, match=f"the {what} of 'pole'"):
        ask(changed)


def test_an_error_names_the_label():
    with pytest.raises(ValueError, match="pole='=rotten', wind="):
        aris.estimate(lambda x: np.where(x[:, 0] == 3, np.nan, 1), INPUTS, method="mc", rng=0)


def known_positions(labels, known):
    inputs = as_inputs({"pole": aris.Choice(dict.fromkeys(labels, 1 / len(labels)))})
    return as_runs(known, inputs, Event())[0].ravel().tolist()


@pytest.mark.parametrize(
    ("labels", "column"),
    [(["a", "b"], ["b", "a"]), (["a", "b"], [1.0, 0.0]), ([1, 0], [0, 1]), (["007", 2], [2, 7])],
)
def test_a_known_frame_holds_labels_or_else_positions(labels, column):
    assert known_positions(labels, (pd.DataFrame({"pole": column}), [1, 2])) == [1, 0]


def test_a_known_file_may_have_been_through_a_spreadsheet(tmp_path):
    path, labels = tmp_path / "known.csv", ["007", "1.10", "true", "=a", "ab", "AB", "é"]
    path.write_text("Pole;robustness\n7;1\n1,1;1\nTRUE;1\n'=a;1\n=a;1\nAB;1\ne\u0301;1\n", "utf-8")
    assert known_positions(labels, path) == [0, 1, 2, 3, 3, 5, 6]
    for cell, message in [
        ("Ab", "could be any of"),
        ("ture", "did you mean 'true'"),
        ("", "empty"),
    ]:
        path.write_text(f"pole,robustness\n{cell},1\n")
        with pytest.raises(ValueError, match=f"line 2, column pole: .*{message}"):
            known_positions(labels, path)


def test_a_label_says_nothing_of_the_decimal_mark(tmp_path):
    (path := tmp_path / "known.csv").write_text("pole;robustness\n1.10;1.234\n")
    with pytest.raises(ValueError, match="thousands separator"):
        known_positions(["1.10"], path)


def test_a_study_keeps_labels_as_typed(tmp_path):
    labels = ("007", "1.10", "1.1", "yes", "null", "true", "A", "a", "2027-01-02", "Method")
    chances = ", ".join(f"{label}: 0.1" for label in labels)
    pole = f"{{Distribution: Choice, Chances: {{{chances}}}}}"
    study = study_of(tmp_path, f"budget: 200\ninputs: {{Pole: &p {pole}, chances: {{<<: *p}}}}")
    assert read_study(study).options["inputs"].labels == {"Pole": labels, "chances": labels}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("chances", "weights", "pole (choice) takes just chances"),
        ("Long: 0.2", "Long: 0.1", "inputs.pole.chances: the chances add up to 0.9"),
        ("Long", "'007'", "duplicate key"),
        ("method: mc", "simulator: {command: 'echo {pole:.3f}', timeout: 9}", "labels are text"),
        ("budget: 20", "budget: 20\nsimulator: {command: 'false', timeout: 9}", "(at pole='"),
    ],
)
def test_a_fault_in_a_study_is_named(old, new, message, tmp_path, capsys):
    assert message in fails(capsys, "run", study_of(tmp_path, STUDY.replace(old, new)))


def test_a_command_gets_the_label_and_the_results_hold_it(tmp_path):
    script = 'printf "%s\\n" "$1" >> arguments; cat >> fed; echo >> fed; echo -1'
    (tmp_path / "sim.sh").write_text(script)
    study = study_of(tmp_path, STUDY + 'simulator: {command: [sh, sim.sh, "{pole}"], timeout: 9}')
    assert main(["run", str(study)]) == 0
    arguments = (tmp_path / "arguments").read_text().splitlines()
    assert set(arguments) == {"007", "=a,{wind} $b", "-40", "Long"}
    fed = (tmp_path / "fed").read_text().splitlines()
    assert [json.loads(line)["pole"] for line in fed] == arguments
    failures = pd.read_csv(tmp_path / "study-results/failures.csv")
    assert set(failures["pole"]) == {"007", "'=a,{wind} $b", "-40", "Long"}


def test_ask_writes_labels_and_tell_checks_them(tmp_path, capsys):
    study, answers = study_of(tmp_path, STUDY), tmp_path / "answers.csv"
    assert main(["ask", str(study)]) == 0
    asked = capsys.readouterr().out.replace(",\n", ",1\n")
    cells = {row["pole"] for row in csv.DictReader(io.StringIO(asked))}
    assert cells == {"007", "'=a,{wind} $b", "-40", "Long"}
    answers.write_text(asked.replace("Long", "007"))
    assert "is '007', but that id was asked with 'Long'" in fails(capsys, "tell", study, answers)
    answers.write_text(asked.replace(",007,", ",7,"))
    assert main(["tell", str(study), str(answers)]) == 0
    assert "Stored 20 new answers" in capsys.readouterr().out
