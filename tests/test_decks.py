"""A solver that is coupled by templates of its input files and patterns for its outputs."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aris
from aris.cli import main
from aris.cli.study import read_study
from aris.evaluation import decks
from aris.evaluation.crashes import SimulatorError
from paper.config import ROOT

pytestmark = pytest.mark.usefixtures("sampler_only")

STUDY = r"""
inputs:
  Load: {distribution: normal, mean: 0, std: 1}
  grade: {distribution: choice, chances: {"$(S235)": 0.5, "007": 0.5}}
simulator:
  command: [cat, "{scratch}/in/deck"]
  templates: {in/deck: deck.in}
  outputs: {Stress: '^stress = (\S+)'}
  timeout: 10
budget: 30
"""
DECK = "* {own} {{1 2} {3}} {{other}}\nstress = {{Load}}\ngrade {{ grade }}\n"
X = np.array([-2.5e-7, 0.0])


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))


def simulator(folder, deck=DECK, *edits):
    study = STUDY
    for old, new in edits:
        assert old in study
        study = study.replace(old, new)
    (folder / "study.yaml").write_text(study)
    (folder / "deck.in").write_text(deck)
    return read_study(folder / "study.yaml").simulator


def kept(folder):
    return list((folder / "temporary").iterdir())


def test_a_deck_is_filled_and_its_output_picked(tmp_path):
    assert simulator(tmp_path)(X) == {"Stress": -2.5e-7}
    assert kept(tmp_path) == []


@given(st.binary(max_size=40).filter(lambda own: b"{{" not in own), st.floats(allow_nan=False))
def test_all_but_the_placeholders_stays_byte_for_byte(tmp_path_factory, own, value):
    folder = tmp_path_factory.mktemp("deck")
    (folder / "in").write_bytes(own + b"\r\n{{{x}}} {{c:>6}}" + own)
    decks.read(folder, "out", "in", ["x", "c"], ["c"]).write(folder, {"x": value, "c": "{{x}}"})
    pattern = re.escape(own) + rb"\r\n\{(\S+)\}  \{\{x\}\}" + re.escape(own)
    assert float(re.fullmatch(pattern, (folder / "out").read_bytes())[1]) == value


def test_a_solver_may_run_in_its_own_folder_and_write_files_there(tmp_path):
    (tmp_path / "solve").write_text("#!/bin/sh\ncp in/deck meas.txt\n")
    (tmp_path / "solve").chmod(0o755)
    command = ('[cat, "{scratch}/in/deck"]', "[./solve]\n  run_in: Scratch")
    output = (r"'^stress = (\S+)'", r"{File: meas.txt, pattern: 'e = (.*)'}")
    deck = "e =  1.5D-03 \n{{Load:10.3e}} {{grade}}"
    assert simulator(tmp_path, deck, command, output)(X) == {"Stress": 0.0015}


@pytest.mark.parametrize(
    ("deck", "edit", "message"),
    [
        ("{{Load}} {{grade}}", (), r"'Stress' nowhere in its standard output.*-2.5e-07 \$\(S235\)"),
        (DECK * 2, (), "'Stress' more than once"),
        ("stress = {{grade}} {{Load}}", (), r"gave '\$\(S235\)' for the output 'Stress'"),
        (DECK, [(r"'^stress = (\S+)'", "{file: f, pattern: x}")], "wrote no file f"),
        (DECK, [("[cat,", "[cat, absent,")], "status 1; .*standard error ended with .*absent"),
        (DECK * 2, [("timeout", "retries: 2\n  timeout")], "more than once"),
    ],
)
def test_a_bad_answer_quotes_the_solver_and_keeps_one_folder(tmp_path, deck, edit, message):
    with pytest.raises(SimulatorError, match=message) as raised:
        simulator(tmp_path, deck, *edit)(X)
    (folder,) = kept(tmp_path)
    assert f"kept in {folder}" in str(raised.value)
    assert (folder / "in/deck").read_text() == (folder / "aris-stdout.txt").read_text()


def test_a_crash_that_counts_as_nan_keeps_nothing(tmp_path):
    edit = ("budget", "  on_crash: invalid\non_invalid: failure\nbudget")
    assert np.isnan(simulator(tmp_path, DECK * 2, edit)(X)) and kept(tmp_path) == []


def test_a_value_that_overruns_its_field_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Load = -2\.500e-07 does not fit the width"):
        simulator(tmp_path, DECK + "{{Load:9.3e}}")(X)


@pytest.mark.parametrize(
    ("deck", "edit", "message"),
    [
        ("{{Laod}} {{grade}}", (), "no template or argument holds 'Load'"),
        (DECK + "{{load}}", (), "deck.in, line 4: {{load}} names no input; did you mean 'Load'"),
        (DECK + "{{grade:.3f}}", (), "line 4: the format '.3f' cannot write grade"),
        (DECK, [("in/deck:", "../deck:")], "within each run's own folder"),
        (DECK, [(r"(\S+)", r"(\S+")], "the pattern of output 'Stress' is faulty"),
        (DECK, [(r"(\S+)", r"(\S+)(e)")], "has 2 groups"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, deck, edit, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        simulator(tmp_path, deck, *edit)


@pytest.mark.parametrize("change", [(DECK + "* edited",), (DECK, ("^stress", "^stres+"))])
def test_a_resume_notices_an_edited_template_or_pattern(tmp_path, capsys, change):
    simulator(tmp_path)
    assert main(["run", str(tmp_path / "study.yaml")]) == 0
    simulator(tmp_path, *change)
    assert main(["run", str(tmp_path / "study.yaml")]) == 1
    assert "has changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    "study", sorted(ROOT.glob("examples/*/study.yaml")), ids=lambda p: p.parent.name
)
def test_every_example_is_a_valid_study(study):
    options = read_study(study).options
    assert len(aris.Run(**options).ask().ids) >= 10


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")
def test_the_sram_cell_has_two_mirrored_margins():
    cell = read_study(Path(ROOT, "examples/sram/study.yaml")).simulator
    shifts = np.array([0.03, -0.05, -0.04, 0, 0, 0])
    nominal, left, right = cell(0 * shifts), cell(shifts), cell(np.roll(shifts, 3))
    assert nominal["high"] == pytest.approx(-nominal["low"], rel=1e-3)
    assert left["high"] == pytest.approx(-right["low"], rel=1e-3)
    assert min(left["high"], -left["low"]) < 0.9 * nominal["high"]
