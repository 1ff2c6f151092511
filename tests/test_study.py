"""A study is read as it was meant, or refused; so are a command's arguments and its answer."""

import argparse
import json
import math
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from aris.cli import study_yaml
from aris.cli.study import read_study
from aris.evaluation import placeholders
from aris.evaluation.crashes import SimulatorError
from aris.evaluation.printed import read_answer

pytestmark = pytest.mark.usefixtures("sampler_only")

VALUES = {"snow-load": 2.5, "wind speed": 3.0, "beam.E": -5e-05, "a:b": 1e-07, "f_{y}": 355.25}


def filled(word, values=VALUES):
    (argument,) = placeholders.parse([word], values)
    return placeholders.fill(argument, values)


@pytest.fixture
def read(tmp_path):
    def read(command="[true]", more=""):
        law = {"distribution": "norm"}
        inputs = json.dumps(dict.fromkeys(VALUES, law))
        simulator = f"simulator:\n  timeout: 20\n  command: {command}"
        (tmp_path / "s.yaml").write_text(f"inputs: {inputs}\nbudget: 200\n{simulator}\n{more}")
        return read_study(tmp_path / "s.yaml")

    return read


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("{snow-load}", "2.5"),
        ("--n={wind speed},{wind speed:03d},{wind speed:.3}", "--n=3,003,3.0"),
        ("{beam.E} {beam.E:.1e}", "-0.00005 -5.0e-05"),
        ("{a:b} {a:b:.8f}", "1e-07 0.00000010"),
        ("{f_{y}} {f_{y}:.3f}", "355.25 355.250"),
        ("BEGIN {{ if (1) {{ print {snow-load} }}}}", "BEGIN { if (1) { print 2.5 }}"),
        ('{{"load": {snow-load}}}', '{"load": 2.5}'),
        ("{{{snow-load}}} ${{HOME}} {{}}", "{2.5} ${HOME} {}"),
    ],
)
def test_placeholders_are_filled(word, text):
    assert filled(word) == text


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("{snow_load}", "did you mean 'snow-load'"),
        ("{ snow-load }", "did you mean 'snow-load'"),
        ("BEGIN { print 1 }", "write {{ or }}"),
        ("{wind", "has no partner"),
        ("{{snow-load}}", "single braces"),
        ("${snow-load}", "drop the"),
        ("{snow-load:%.3f}", "format '%.3f'"),
        ("{snow-load:d}", "cannot write snow-load=2.5"),
    ],
)
def test_a_doubtful_brace_is_refused(word, message):
    with pytest.raises(ValueError, match=message):
        filled(word)


@given(st.floats(allow_nan=False, allow_infinity=False))
@example(-5e-05)
@example(-1.2345678901234567e-300)
@example(-1e22)
def test_argparse_gets_every_digit(value):
    parser = argparse.ArgumentParser()
    parser.add_argument("x", type=float)
    assert parser.parse_args([filled("{x}", {"x": value})]).x == value


def test_a_program_gets_its_arguments_as_typed(read, tmp_path):
    script = """'printf "%s " "$@" > seen; echo 1'"""
    words = '1.10, 007, 1e3, 0x1F, true, null, 2024-01-01, "{snow-load}"'
    assert read(f"[sh, -c, {script}, sh, {words}]").simulator(np.full(5, 2.5)) == 1
    assert (tmp_path / "seen").read_text() == "1.10 007 1e3 0x1F true null 2024-01-01 2.5 "
    assert read("\n  - echo\n  - 1,5").simulator.call == ("echo", "1,5")
    with pytest.raises(ValueError, match="needs quotes"):
        read("[echo, {snow-load}]")


@pytest.mark.parametrize(
    "line",
    [
        "thresholds: [1,000, 2,500]",
        "thresholds: [2,500]",
        "thresholds: [1,250,500]",
        "thresholds: [1,000,2,000]",
        "thresholds: [1,00,000]",
        "thresholds: [3, -1,234.5]",
        "thresholds: [1.234,5, 0]",
        "thresholds: [0,5]",
        "thresholds: [-0,5,-1,5]",
        "thresholds: [1,5e-3, 0]",
        "thresholds: 1,000",
        "thresholds:\n- 0,5",
        "correlation: [[1, 0,5], [0,5, 1]]",
        "inputs: {a: {loc: 1,000,500, scale: 2}}",
        "inputs: {a: 9,81}",
        "simulator: {command: [sim, --size=1,5]}",
    ],
)
def test_a_comma_inside_a_number_is_named(tmp_path, line):
    (tmp_path / "s.yaml").write_text(f"budget: 200\n{line}")
    with pytest.raises(ValueError, match=r"line [23]: .* thousands separator or a decimal comma"):
        study_yaml.load(tmp_path / "s.yaml")


@pytest.mark.parametrize(
    "text", ["[1,2,3]", "[0.2,0.1,0]", "[0.125,0]", "[1,0,-1]", "[1, 500]", "[10,50,100]"]
)
def test_plain_lists_need_no_spaces(read, text):
    assert read(more=f"thresholds: {text}").options["thresholds"] == json.loads(text)


def test_correlations_pass_through(read):
    matrix = np.eye(5)
    matrix[0, 1] = matrix[1, 0] = 0.5
    inputs = read(more=f"correlation: {matrix.tolist()}\nCorrelation_Kind: Spearman").options[
        "inputs"
    ]
    assert inputs.correlation[0, 1] == pytest.approx(2 * np.sin(np.pi / 12))


def test_aliases_and_merges_work(tmp_path):
    (tmp_path / "s.yaml").write_text("a: &a {x: &n 1.10}\nb: {<<: *a}\nsimulator: {command: [*n]}")
    expected = {"a": {"x": 1.1}, "b": {"x": 1.1}, "simulator": {"command": ["1.10"]}}
    assert study_yaml.load(tmp_path / "s.yaml") == expected


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("1.0D-03", 1e-3),
        ("-.25d+2", -25),
        ("0.1234-100", 0.1234e-100),
        ('{"stress": 301.5, "1D2 \\" nan": 2}', {"stress": 301.5, '1D2 " nan': 2}),
        ('{"a": NaN, "b": -nan, "c": 1.0D-03}', {"a": math.nan, "b": math.nan, "c": 1e-3}),
    ],
)
def test_answers_are_read(line, answer):
    assert read_answer(line) == pytest.approx(answer, rel=1e-15, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    "line",
    ["", "1 2", "1-100", "[1]", "{}", '{"a": 1', '{"a": 1,5}', '{"a": 1, "a": 2}']
    + [f'{{"a": {value}}}' for value in ('"1"', "true", "null", "[1]", '{"b": 1}')],
)
def test_other_lines_are_no_answer(line):
    with pytest.raises(ValueError, match="not a"):
        read_answer(line)


def printing(expression):
    return json.dumps([sys.executable, "-Sc", f"print({expression})"])


def test_a_long_line_is_read_whole_or_not_at_all(read):
    x = np.zeros(5)
    assert read(printing("'7\\r-4.' + '0' * 200_000 + '1' + '\\n' * 200_000")).simulator(x) == -4
    with pytest.raises(SimulatorError, match="last line of over 1,000,000 bytes"):
        read(printing("'-4.' + '0' * 2_000_000 + '1'")).simulator(x)


def test_a_command_answers_with_named_outputs(read):
    simulator = read("""[echo, '{{"stress": {snow-load}, "drift": 1}}']""").simulator
    assert simulator(np.full(5, 2.5)) == {"stress": 2.5, "drift": 1.0}
