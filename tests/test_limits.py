"""Jobs with little memory, few files or nowhere to write, and input past the stated limits."""

import gzip
import json
import os
import resource
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import aris
from aris import bayesnet
from aris.bayesnet import bif
from aris.cli import main
from aris.cli.study import read_study
from aris.evaluation import memory

pytestmark = pytest.mark.usefixtures("sampler_only")

STUDY = "inputs: 2\nbudget: 200\nsimulator: {command: [echo, 1], timeout: 60}\n"
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
linux = pytest.mark.skipif(not psutil.LINUX, reason="these limits are Linux's")


@contextmanager
def room_for(more_bytes, kind=resource.RLIMIT_AS):
    used, before = psutil.Process().memory_info(), resource.getrlimit(kind)
    held = used.vms if kind == resource.RLIMIT_AS else used.data
    resource.setrlimit(kind, (held + more_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


@linux
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (lambda: STUDY + BOMB, [], "aliases expand to more than 600,000 values"),
        (lambda: STUDY + "thresholds: &a [*a]", [], "aliases expand"),
        (lambda: f"a: &a {'x' * 10**4}\nb: [{'*a, ' * 3000}]", [], "size with aliases expanded"),
        (lambda: "- " * 5000, [], "nested too deeply"),
        (lambda: STUDY + "#" * 20_000_000, [], "at most 20,000,000 bytes"),
        (lambda: STUDY + f"thresholds: [{'1, ' * 600_000}]", [], "at most 600,000 values"),
        (lambda: STUDY.replace("200", "100000001"), [], "at most 100,000,000"),
        (lambda: STUDY.replace("200", "1e7"), [], "(ulimit -v) leaves"),
        (lambda: STUDY.replace("inputs: 2", "inputs: 1e9"), [], "at most 10,000"),
        (lambda: STUDY, ["--workers", "1025"], "at most 1,024"),
        (lambda: STUDY, ["--workers", "100"], "--workers 100 needs"),
    ],
)
def test_a_study_past_a_limit_is_refused_in_little_memory(tmp_path, capsys, text, options, message):
    (tmp_path / "s.yaml").write_text(text())
    with room_for(10**9):
        assert main(["run", str(tmp_path / "s.yaml"), *options]) == 1
    assert message in capsys.readouterr().err


@linux
def test_a_limit_on_data_counts():
    with room_for(10**9, resource.RLIMIT_DATA):
        memory.check_memory(10**5, 2)
        with pytest.raises(ValueError, match=r"\(ulimit -d\) leaves"):
            memory.check_memory(10**7, 2)


@pytest.mark.parametrize(
    ("membership", "limited", "unlimited"),
    [
        ("0::/job/step", "job/memory.max", {"job/step/memory.max": "max"}),
        ("0::/", "memory.max", {}),
        ("5:cpu:/a\n4:memory:/unseen\n0::/", "memory/memory.limit_in_bytes", {}),
        (
            "4:cpu,memory:/job/step",
            "memory/job/memory.limit_in_bytes",
            {"memory/job/step/memory.limit_in_bytes": 2**63 - 4096},
        ),
    ],
)
def test_a_cgroups_limit_counts(tmp_path, monkeypatch, membership, limited, unlimited):
    limit = psutil.Process().memory_info().rss + 10**9
    for name, content in {"self": membership, limited: limit, **unlimited}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    memory.check_memory(10**5, 2)
    with pytest.raises(ValueError, match=r"\(cgroup\) leaves"):
        memory.check_memory(5 * 10**6, 2)


def test_much_output_takes_little_memory(tmp_path):
    script = "yes | head -c 150000000 >&2; yes 1 | head -c 150000000; echo 2"
    (tmp_path / "s.yaml").write_text(STUDY.replace("[echo, 1]", json.dumps(["sh", "-c", script])))
    simulator = read_study(tmp_path / "s.yaml").simulator
    tracemalloc.start()
    try:
        assert simulator(np.zeros(2)) == 2
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def wide_network(parents, children=1):
    roots = [f"p{n}" for n in range(parents)]
    leaves = [f"c{n}" for n in range(children)]
    blocks = [f"variable {name} {{ type discrete [2] {{ y, n }}; }}" for name in roots + leaves]
    blocks += [f"probability ({name}) {{ table 0.5, 0.5; }}" for name in roots]
    blocks += [f"probability ({c} | {', '.join(roots)}) {{ default 0.25, 0.75; }}" for c in leaves]
    return "\n".join(blocks)


@linux
def test_the_limits_of_a_bif_file_are_true(tmp_path):
    (tmp_path / "blank.bif.gz").write_bytes(gzip.compress(b" " * 10**7) * 1000)
    with room_for(10**9):
        network = bif.parse(wide_network(21))
        with pytest.raises(ValueError, match="at most 4,194,304"):
            bif.parse(wide_network(22))
        with pytest.raises(ValueError, match="table entries needs about"):
            bif.parse(wide_network(21, children=100))
        with pytest.raises(ValueError, match=r"reading it needs|at most 250,000,000"):
            bayesnet.read(tmp_path / "blank.bif.gz")
    assert network["c0"].table.size == bif.MOST_ENTRIES


def test_an_installation_with_nowhere_to_cache_runs(tmp_path):
    """Files stand where the folders would be made, which stops root too."""
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(aris.__file__).parent, tmp_path / "aris", ignore=ignored)
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "s.yaml").write_text(STUDY + "method: mc")
    (tmp_path / "n.bif").write_text(wide_network(1))
    code = (
        "import aris.proposals.kernels.em as em, aris.proposals.kernels.quadrature, os;"
        "from aris.cli import main;"
        "assert em.__file__.startswith(os.getcwd());"
        "exit(main(['run', 's.yaml']) or main(['show', 's-results']) or"
        " main(['bayesnet', 'n.bif', '--method', 'lw']))"
    )
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "s-results/curve.png").exists()


def test_kernels_are_cached_where_they_can_be():
    from aris.core.compiling import compiled

    assert compiled()(wide_network).stats.cache_path is not None
