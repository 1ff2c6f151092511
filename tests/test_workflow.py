"""The smoke config through the real rules, in a copy of the checkout."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from paper.config import ROOT
from paper.files import arms_of, read_json

pytestmark = pytest.mark.xdist_group("workflow")
TARGETS = ("all", "benchmarks", "verdict")
SMOKE = [sys.executable, "-m", "snakemake", "--configfile", "config/smoke.yaml"]


def snakemake(folder, *arguments, check=True):
    done = subprocess.run([*SMOKE, *arguments], cwd=folder, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def pending(folder, *arguments):
    """The (experiment, arm) of every simulation that would run, and all the rules that would."""
    plan = snakemake(folder, "--dry-run", "--workflow-profile", "none", *arguments)
    simulations = re.findall(r"output: \S*bundles/(\w+)/(\w+)/", plan)
    return set(simulations), set(re.findall(r"^(?:local)?rule (\w+):", plan, re.MULTILINE))


def stale_targets(folder):
    environment = os.environ | {"PYTHONPATH": str(folder / "src")}
    command = [sys.executable, "-m", "paper.stamps", "config/smoke.yaml"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert "not built" in done.stdout, done.stderr
    return set(re.findall(r"(\w+) +stale", done.stdout))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work flow")
    for name in ("src", "problems", "paper", "benchmarks", "config", "profiles", "rules"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, folder)
    (folder / "printed").write_text(snakemake(folder, "--cores", "1", *TARGETS))
    return folder


def test_everything_is_built_and_then_up_to_date(built):
    output = built / "scratch/smoke"
    assert (output / "results/report.pdf").read_bytes().startswith(b"%PDF")
    for experiment in ("exp1", "exp2", "exp3", "exp4", "benchmarks"):
        assert "<svg" in (output / f"figures/{experiment}.svg").read_text()
        for _, _, figures in arms_of(read_json(output / f"results/{experiment}/metrics.json")):
            assert len(figures["ile"]["per_seed"]) == 2
    assert "Published" in (output / "results/verdict/tables/main.md").read_text()
    assert not (built / "results").exists()
    assert pending(built) == (set(), set())


def test_the_terminal_shows_progress_and_then_the_main_tables(built):
    printed = (built / "printed").read_text()
    assert (built / "scratch/smoke/results/bayesnet/tables/main.md").read_text() in printed
    assert "steps (100%) done" in printed and "scratch/bundles" not in printed


def test_lint_asks_only_for_an_environment_in_each_rule(built):
    """Jobs use the interpreter that runs Snakemake."""
    complaints = re.findall(r"^ +\* (.*?):$", snakemake(built, "--lint", check=False), re.MULTILINE)
    assert set(complaints) == {"Specify a conda environment or container for each rule."}


def test_a_typo_is_named(built):
    assert "unknown key sedes" in snakemake(built, "--dry-run", "--config", "sedes=3", check=False)


@pytest.mark.parametrize(
    ("file", "old", "new", "simulations", "rule"),
    [
        ("config/paper.yaml", "rank: 10", "rank: 9", {("exp4", "amortized")}, "metrics"),
        ("config/paper.yaml", "emission_rule: true", "emission_rule: false", set(), "metrics"),
        (
            "src/aris/methods/splitting.py",
            "1e-9",
            "1e-8",
            {("exp2", "ams"), ("exp4", "ams")},
            "metrics",
        ),
        ("paper/figures/exp2.py", "height=2.7", "height=3", set(), "figures_exp2"),
        ("src/aris/methods/driver.py", '"""Taking a', '"""Leading a', set(), None),
    ],
)
def test_an_edit_reruns_what_it_affects(built, file, old, new, simulations, rule):
    original = (built / file).read_text()
    assert old in original
    try:
        (built / file).write_text(original.replace(old, new))
        found, rules = pending(built)
        stale = stale_targets(built)
    finally:
        (built / file).write_text(original)
    assert {experiment for experiment, _ in simulations} <= stale and bool(stale) == bool(rule)
    assert found == simulations
    assert rule in rules if rule else not rules


def test_a_second_run_is_refused_and_a_killed_one_resumes_to_the_same_output(built):
    options = ["--cores", "2", "exp3", "--config", "output=again", "seeds_per_job=1"]
    run = subprocess.Popen([*SMOKE, *options], cwd=built, start_new_session=True)
    while not list(built.glob("again/scratch/bundles/*/*/*/*")):
        assert run.poll() is None
        time.sleep(0.005)
    os.killpg(run.pid, signal.SIGSTOP)
    assert "another run is writing" in snakemake(built, *options, check=False)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    snakemake(built, *options)
    for name in ("results/exp3/metrics.json", "figures/exp3.svg"):
        assert (built / "again" / name).read_bytes() == (
            built / "scratch/smoke" / name
        ).read_bytes()
