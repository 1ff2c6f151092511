"""The report, the notebook's view, and the same answers through the command line."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

import aris
from aris.analysis.history import history
from aris.analysis.report import markup
from aris.cli import main

pytestmark = pytest.mark.usefixtures("sampler_only")

ODD = "<script>$荷重$ & co</script>"
STUDY = """\
inputs:
  load: {distribution: normal, mean: 10, std: 2}
  capacity: 18
simulator: {function: "model.py:margin", vectorized: true}
budget: 4000
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data.replace("\u202f", " ")


def page_of(result, tmp_path):
    result.report(tmp_path / "report.html")
    return Page((tmp_path / "report.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def system():
    def outputs(x):
        return {ODD: x[:, 0], "sway": x[:, 1]}

    inputs, failure = (
        {ODD: stats.norm(10, 2), "wind": stats.norm()},
        f'"{ODD}" >= 18 or sway >= 4.5',
    )
    options = {"correlation": [[1, 0.25], [0.25, 1]], "budget": 4000, "rng": 7}
    return aris.estimate(outputs, inputs, failure=failure, **options)


def test_the_page_stands_alone_and_names_stay_text(system, tmp_path):
    page = page_of(system, tmp_path)
    assert "script" not in page.tags and page.tags.count("svg") == 3
    assert all(link.startswith("#") for link in page.links)
    bound = markup.probability(system.upper[0], 1).replace("\u202f", " ")
    assert f"that {ODD} ≥ 18 or sway ≥ 4.5 is at most {bound}" in page.text
    assert f"Threshold of {ODD}" in page.text and "4σ" in page.text
    assert re.search(r"sway ≥ 4.5\s+(9|10)%", page.text)
    assert re.search(r"Seed\s+7\s", page.text) and f"ARIS {aris.__version__}" in page.text
    assert re.search(r"Mode 2.*wind\s+\d+%\s+4.500", page.text, re.DOTALL)
    assert re.search(r"wind\s+0.25", page.text)


def test_a_notebook_shows_the_claim(system):
    view = Page(system._repr_html_())
    assert "script" not in view.tags and "table" in view.tags and "at most" in view.text


def test_a_run_that_resolves_nothing_claims_only_its_bound(tmp_path):
    page = page_of(aris.estimate(lambda x: 1 + x[:, 0] ** 2, 1, budget=300, rng=0), tmp_path)
    assert "gives no estimate" in page.text and "No failure was seen" in page.text
    assert "estimated at" not in page.text and "How it fails" not in page.text


@pytest.mark.parametrize("method", ["default", "mc"])
def test_the_history_ends_at_the_estimate(method):
    result = aris.estimate(lambda x: 2 - x[:, 0], 2, budget=3000, method=method, rng=0)
    spent, estimates = history(result)
    assert spent[-1] == 3000 and estimates[-1] == pytest.approx(result.probability[0])
    assert estimates[len(spent) // 3] == pytest.approx(ndtr(-2), rel=0.4)


@given(st.floats(1e-30, 1))
def test_a_printed_bound_is_never_inside_the_true_one(value):
    def read(text):
        digits = text.replace("\u202f×\u202f10", "e").translate(
            str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
        )
        return float(digits)

    low, high = (read(markup.probability(value, side)) for side in (-1, 1))
    assert 0.99 * value <= low <= value * (1 + 1e-9) and value * (1 - 1e-9) <= high <= 1.011 * value


def ran(tmp_path, study):
    (tmp_path / "model.py").write_text("def margin(x):\n    return x[:, 1] - x[:, 0]\n")
    (tmp_path / "study.yaml").write_text(study)
    assert main(["run", str(tmp_path / "study.yaml")]) == 0
    return tmp_path / "study-results"


def shown(capsys, *arguments):
    capsys.readouterr()
    assert main(["show", *map(str, arguments)]) == 0
    text = capsys.readouterr().out
    return json.loads(text, parse_constant=pytest.fail) if "--json" in arguments else text


def test_show_answers_from_the_saved_run(tmp_path, capsys):
    folder = ran(tmp_path, STUDY + f"probabilities: {ndtr(-4)}")
    assert "SHA-256 of model.py" in (folder / "report.html").read_text(encoding="utf-8")
    questions = "--design-points", "--sensitivities", "--shortfall", ndtr(-4), "--thresholds", 0
    data, hazard = shown(capsys, folder, *questions, "--json"), stats.norm.pdf(4) / ndtr(-4)
    assert data["reliability_index"] == pytest.approx([4], abs=0.02)
    assert data["design_points"][0]["inputs"]["load"]["relative"] == pytest.approx(1.8, abs=0.001)
    assert data["sensitivities"]["load"]["mean"] == pytest.approx(hazard / 2, rel=0.01)
    assert data["shortfall"][0]["shortfall"] == pytest.approx(8 - 2 * hazard, abs=0.03)
    text = shown(capsys, folder, *questions)
    assert "Design point" in text and "Derivatives" in text and "the mean is" in text
    law = "load: {distribution: normal, mean: 11, std: 2}"
    other = shown(capsys, folder, "--what-if", law, "--thresholds", 0, "--json")
    assert other["probability"] == pytest.approx([ndtr(-3.5)], rel=0.05)
    assert main(["show", str(folder), "--what-if", "load=11"]) == 1
    assert "--what-if takes an input and its law" in capsys.readouterr().err


def test_a_study_sweeps(tmp_path, capsys):
    folder = ran(tmp_path, STUDY.replace("18", "{distribution: Sweep, values: [14, 16]}"))
    curve = pd.read_csv(folder / "curve.csv")
    assert curve["value"].tolist() == [14, 16]
    assert np.allclose(curve["probability"], ndtr([-2, -3]), rtol=0.05)
    assert "Against capacity" in (folder / "report.html").read_text(encoding="utf-8")
    assert shown(capsys, folder, "--given", 16, "--json")["probability"] == pytest.approx(
        [curve["probability"][1]]
    )
