"""Building, reading and converting networks, and the command line."""

import argparse
import gzip
import json
import re

import numpy as np
import pyagrum
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aris import bayesnet
from aris.bayesnet import Network, Node
from aris.bayesnet.bif import parse
from aris.cli import bayesnet as command
from paper.bayesnet.networks import shipped

BIF = """network test {
}
variable A {
  type discrete [ 2 ] { <5, >=5 };
}
variable B {
  type discrete [ 3 ] { x/y, 1-2, 12+ };
}
probability ( A ) {
  table 0.25, 0.75;
}
probability ( B | A ) {
  (<5) 0.333, 0.333, 0.333;
  (>=5) 0.1, 0.2, 0.7;
}
"""
FIRST, SECOND = "  (<5) 0.333, 0.333, 0.333;\n", "  (>=5) 0.1, 0.2, 0.7;\n"


def assert_same(network, other, tolerance=1e-15):
    assert set(network) == set(other)
    for name, node in network.items():
        assert node.states == other[name].states
        axes = [other[name].parents.index(parent) for parent in node.parents]
        np.testing.assert_allclose(
            node.table, other[name].table.transpose(*axes, -1), atol=tolerance
        )


@pytest.mark.parametrize(
    "text",
    [
        BIF,
        "\ufeff" + BIF.replace("\n", "\r\n"),
        BIF.replace("\n", " // a } comment;\r"),
        BIF.replace("\n", "\n\n/* variable C {\n*/\t"),
        BIF.replace("\n", ""),
        BIF.replace(",", ""),
        re.sub("network|variable|probability|type discrete|table", lambda m: m[0].upper(), BIF),
        BIF.replace("{\n", '{\n property "at = http://x; }" ;\n property position = (1, 2);\n'),
        re.sub(r"\b[AB]\b|<5|>=5", r'"\g<0>"', BIF).replace("|", ""),
        BIF.replace(FIRST + SECOND, SECOND + FIRST),
        BIF.replace(FIRST, "default 0.333 0.333 0.333;"),
        BIF.replace(FIRST + SECOND, "table 0.333, 1e-1, 0.333, .2, 0.333, 0.7;"),
        BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")],
    ],
    ids=range(13),
)
def test_spellings_of_one_network(text, tmp_path):
    expected = Network(
        [
            Node("A", ["<5", ">=5"], [0.25, 0.75]),
            Node("B", ["x/y", "1-2", "12+"], [[1 / 3] * 3, [0.1, 0.2, 0.7]], ["A"]),
        ]
    )
    (tmp_path / "n.bif").write_bytes(text.encode())
    (tmp_path / "n.bif.gz").write_bytes(gzip.compress(text.encode()))
    assert_same(bayesnet.read(tmp_path / "n.bif"), expected)
    assert_same(bayesnet.read(tmp_path / "n.bif.gz"), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SECOND, "", r"line 12: 'B' has no row \(A=>=5\)"),
        (SECOND, FIRST, r"row \(<5\) of 'B' is given twice"),
        ("0.7;", "0.6;", r"row \(A=>=5\) of 'B' sums to 0.9,"),
        ("0.1, 0.2", "-0.1, 0.4", "negative"),
        ("0.25", "nan", "'A' has a negative or missing"),
        ("0.25", "0.25x", "table of 'A'.*0.25x"),
        ("0.25, 0.75", "0,25, 0,75", "4 numbers but needs 2"),
        ("(>=5)", "(>5)", "unknown state of 'A'.*did you mean '>=5'"),
        ("(>=5)", "(>=5, <5)", "one state for each"),
        ("B | A", "B | a", "unknown node 'a'; did you mean 'A'"),
        ("[ 3 ]", "[ 4 ]", "announces 4 states but lists 3"),
        ("1-2", "12+", "'12\\+' appears twice"),
        ("variable B", "variable A", "declared twice"),
        ("probability ( A ) {\n  table 0.25, 0.75;\n}", "", "'A' has no probability block"),
        ("( A ) {\n  table", "( A | B ) {\n  default", "cycle: A -> B -> A"),
        ("0.7;\n}", "0.7;", "line 12: expected a whole BIF block"),
        ("variable B", "/* variable B", "line 6: the comment is never closed"),
        (BIF, "", "at least one node"),
    ],
)
def test_faults_in_a_file_are_named(old, new, message):
    with pytest.raises(ValueError, match=message):
        parse(BIF.replace(old, new))


@given(st.integers(0, len(BIF)), st.integers(0, 9), st.text('{}();,|"/* a1', max_size=3))
def test_a_damaged_file_is_refused_or_is_still_a_network(start, length, junk):
    try:
        network = parse(BIF[:start] + junk + BIF[start + length :])
    except ValueError:
        return
    assert all(np.allclose(node.table.sum(-1), 1) for node in network.values())


def test_states_named_as_pandas_names_its_intervals():
    network = parse(BIF.replace("<5", "(0.5, 4]").replace(">=5", "(4, 9]"))
    assert network["A"].states == ("(0.5, 4]", "(4, 9]") and network["B"].table[1, 2] == 0.7


def test_undecodable_files_are_named(tmp_path):
    (tmp_path / "wide.bif").write_text(BIF, encoding="utf-16")
    (tmp_path / "cut.bif.gz").write_bytes(gzip.compress(BIF.encode())[:-20])
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=path.name):
            bayesnet.read(path)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Node("b", ["0", "1"], [0.5, 0.5], ["Rain"]), r"shape \(2,\) but needs \(2, 2\)"),
        (Node("b", ["0"], [[1], [1]], ["rain"]), "did you mean 'Rain'"),
        (Node("b", ["0"], [[1], [1]], "Rain"), "list of strings"),
        (Node("b", [0, 1], [0.5, 0.5]), "list of strings"),
        (Node("b", ["0"], [[1], []], ["Rain"]), "no array of numbers"),
        (Node("Rain", ["0"], [1]), "appears twice"),
    ],
)
def test_faults_in_a_node_are_named(node, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Network([Node("Rain", ["yes", "no"], [0.5, 0.5]), node])


def test_all_of_pgmpys_networks_load():
    sizes = {name: len(bayesnet.read(path)) for name, path in shipped().items()}
    assert len(sizes) == 24
    assert (sizes["child"], sizes["link"], sizes["munin"]) == (20, 724, 1041)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pgmpy_reads_the_same_tables_and_converts():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.readwrite import BIFReader

    text = gzip.decompress(shipped()["child"].read_bytes()).decode()
    assert_same(bayesnet.from_pgmpy(BIFReader(string=text).get_model()), parse(text))
    text = BIF.replace(FIRST + SECOND, "table 0.5, 0.1, 0.3, 0.2, 0.2, 0.7;")
    model = BIFReader(string=text).get_model()
    assert_same(bayesnet.from_pgmpy(model), parse(text))
    backwards = {"A": [">=5", "<5"], "B": ["x/y", "1-2", "12+"]}
    model.add_cpds(TabularCPD("B", 3, [[0.1, 0.5], [0.2, 0.3], [0.7, 0.2]], ["A"], [2], backwards))
    assert_same(bayesnet.from_pgmpy(model), parse(text))


def test_pyagrum_reads_the_same_tables_and_converts(tmp_path):
    path = tmp_path / "alarm.bif"
    path.write_bytes(gzip.decompress(shipped()["alarm"].read_bytes()))
    assert_same(bayesnet.from_pyagrum(pyagrum.loadBN(str(path))), bayesnet.read(path), 1e-7)


def gate(kind, *options, states=2, weights=None):
    model = pyagrum.BayesNet()
    getattr(model, f"add{kind}")(pyagrum.RangeVariable("gate", "", 0, states - 1), *options)
    for name in "ab":
        model.add(pyagrum.RangeVariable(name, "", 0, 1))
        model.cpt(name).fillWith([0.999, 0.001])
        if weights:
            model.addWeightedArc(name, "gate", weights[name])
        else:
            model.addArc(name, "gate")
    return model


def test_an_and_gate_of_two_rare_events():
    posterior = bayesnet.infer(bayesnet.from_pyagrum(gate("AND")), {"gate": "1"}, rng=0)
    assert np.exp(posterior.log_evidence) == pytest.approx(1e-6)


@pytest.mark.parametrize(
    ("kind", "states", "outcomes"),
    [
        ("OR", 2, [[0, 1], [1, 1]]),
        ("MAX", 2, [[0, 1], [1, 1]]),
        ("MIN", 2, [[0, 0], [0, 1]]),
        ("MEDIAN", 2, [[0, 0], [0, 1]]),
        ("EXISTS", 2, [[0, 1], [1, 1]]),
        ("FORALL", 2, [[0, 0], [0, 1]]),
        ("AMPLITUDE", 2, [[0, 1], [1, 0]]),
        ("COUNT", 3, [[0, 1], [1, 2]]),
        ("SUM", 3, [[0, 1], [1, 2]]),
    ],
)
def test_pyagrums_aggregators(kind, states, outcomes):
    table = bayesnet.from_pyagrum(gate(kind, states=states))["gate"].table
    np.testing.assert_array_equal(table, np.eye(states)[outcomes])


@pytest.mark.parametrize("kind", ["NoisyOR", "NoisyORNet", "NoisyORCompound", "NoisyAND", "Logit"])
def test_pyagrums_noisy_models_give_its_own_posterior(kind):
    model = gate(kind, 0.1, weights={"a": 0.3, "b": 0.8})
    exact = pyagrum.getPosterior(model, target="a", evs={"gate": 1})
    posterior = bayesnet.infer(bayesnet.from_pyagrum(model), {"gate": "1"}, rng=0)
    assert posterior.marginals["a"]["1"] == pytest.approx(exact[1], rel=1e-3)


def test_a_gate_too_wide_to_write_out_is_refused():
    model = gate("OR")
    for number in range(40):
        model.addArc(model.add(f"c{number}", 2), model.idFromName("gate"))
    with pytest.raises(ValueError, match="table of 'gate' must be at most 67,108,864"):
        bayesnet.from_pyagrum(model)


@pytest.fixture
def aris(tmp_path, capsys):
    def run(*words):
        (tmp_path / "n.bif").write_text(BIF)
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        command.run(parser.parse_args([str(tmp_path / "n.bif"), "--seed", "0", *words]))
        return capsys.readouterr()

    return run


def test_the_command_prints_a_table_or_json(aris):
    table = aris("--evidence", "A=>=5").out
    assert re.search(r"^B +12\+ +0\.7 ", table, re.MULTILINE)
    assert "log10 P(evidence) = -0.1249" in table
    answer = json.loads(aris("--evidence", "B=12+", "--json", "--nodes", "A").out)
    assert answer["marginals"] == {"A": pytest.approx({"<5": 10 / 73, ">=5": 63 / 73})}
    soft = "--likelihood", "A", "2", "1", "--joint", "A", "B"
    assert re.search(r"^>=5 +12\+ +0\.42 ", aris(*soft).out, re.MULTILINE)
    assert json.loads(aris(*soft, "--json").out)["joint"]["rows"][-1]["states"] == [">=5", "12+"]
    weak = aris("--evidence", "B=x/y", "--samples", "1e2", "--method", "logic")
    assert weak.err.startswith("warning: ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--evidence", "A"], "NODE=STATE"),
        (["--evidence", "A=<5", "--evidence", "A=>=5"], "observed as both"),
        (["--evidence", "a=<5"], "did you mean 'A'"),
        (["--nodes", "b"], "did you mean 'B'"),
        (["--samples", "100.5"], "whole number"),
    ],
)
def test_the_command_names_bad_arguments(aris, words, message):
    with pytest.raises(ValueError, match=message):
        aris(*words)
