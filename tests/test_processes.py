"""Simulators that die, linger or are stopped, here and on Dask."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from aris.cli import main
from aris.cli.exchange import open_run
from aris.cli.workers import executor_for
from aris.evaluation import executors, placeholders, processes
from aris.evaluation.command import Command
from aris.evaluation.crashes import SimulatorError
from aris.evaluation.executors import run_tasks
from aris.evaluation.function import Function

pytestmark = pytest.mark.usefixtures("sampler_only")

X = np.array([1.5])
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def words(path):
    return path.read_text().split() if path.exists() else []


def gone(pids):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def shell(folder, script, retries=0, crash_is_nan=False):
    call = ("sh", "-c", script)
    return Command(folder, ("a",), retries, crash_is_nan, call, placeholders.parse(call, "a"), 600)


@pytest.fixture
def python(tmp_path):
    made = []

    def python(body, retries=0, crash_is_nan=False):
        (tmp_path / "model.py").write_text(f"import os, time\ndef f(x):\n    {body}\n")
        made.append(Function(tmp_path, ("a",), retries, crash_is_nan, "model.py:f"))
        return made[-1]

    yield python
    for function in made:
        function.stop()


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=1, threads_per_worker=4, **LOCAL) as cluster, Client(cluster) as c:
        yield c


def test_a_child_that_holds_the_output_does_not_hold_up_the_answer(tmp_path):
    assert shell(tmp_path, "sleep 600 & echo $! > child; echo 2")(X) == 2
    until(lambda: gone(words(tmp_path / "child")))


def test_a_child_may_finish_writing(tmp_path):
    assert shell(tmp_path, "echo 1; (sleep 0.1; echo 2) &")(X) == 2


def test_a_program_that_dies_of_sigterm_has_crashed(tmp_path):
    with pytest.raises(SimulatorError, match=r"died of signal 15 .*at a=1\.5"):
        shell(tmp_path, "kill $$")(X)


def test_a_program_that_dies_just_before_the_run_is_stopped_has_not(tmp_path):
    command = shell(tmp_path, "echo $$ >> pids; kill $$", retries=2, crash_is_nan=True)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(command, X)
        until(lambda: words(tmp_path / "pids") and gone(words(tmp_path / "pids")))
        command.stop()
    assert isinstance(answer.exception(), processes.Stopped)
    assert len(words(tmp_path / "pids")) == 1


def test_a_function_that_aborts_has_crashed(python, tmp_path):
    with pytest.raises(SimulatorError, match=r"died of signal 6 .*at a=1\.5"):
        python("os.abort()")(X)
    assert np.isnan(python("os._exit(0)", crash_is_nan=True)(X))
    mark = repr(str(tmp_path / "tried"))
    flaky = f"return x[0] if os.path.exists({mark}) else (os.mkdir({mark}), os.abort())"
    assert python(flaky, retries=1)(X) == 1.5


def test_an_abort_is_seen_although_a_forked_child_lives_on(python):
    with pytest.raises(SimulatorError, match="died of signal 6"):
        python("os.abort() if os.fork() else time.sleep(600)")(X)


def test_a_function_that_cannot_load_is_never_counted_as_invalid(python):
    with pytest.raises(ValueError, match=r"cannot load model\.py: .*signal 6"):
        python("pass\nos.abort()", crash_is_nan=True)(X)


def test_a_functions_answer_is_unchanged_whatever_it_prints(python, capfd):
    function = python("print(1); os.write(1, b'2'); return {'y': 2 * x, 'pid': os.getpid()}")
    first, second = function(X), function(X)
    assert first["y"].tolist() == [3.0]
    assert first["pid"] == second["pid"]
    assert capfd.readouterr().err == "1\n21\n2"


def test_a_function_runs_its_exit_handlers(python, tmp_path):
    path = tmp_path / "log"
    function = python(f"return 1\nimport atexit; atexit.register(os.mkdir, {str(path)!r})")
    function(X)
    function.stop()
    assert path.exists()


@pytest.mark.parametrize(
    ("stop", "workers"), [(signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGKILL, 2)]
)
def test_a_stopped_run_leaves_nothing_running_and_keeps_what_ended(tmp_path, stop, workers):
    script = """
        trap 'echo 0; exit 0' INT TERM
        for n in 1 2 3; do mkdir done$n && exec echo 1; done
        sleep 600 & echo $! >> pids; wait
    """
    simulator = {"command": ["sh", "-c", script], "timeout": 600, "retries": 3}
    study = {"inputs": 1, "budget": 200, "method": "mc", "simulator": simulator}
    (tmp_path / "s.yaml").write_text(json.dumps(study))
    process = subprocess.Popen(
        [sys.executable, "-m", "aris", "run", tmp_path / "s.yaml", "--workers", str(workers)],
        start_new_session=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )
    until(lambda: len(words(tmp_path / "pids")) == workers)
    os.killpg(process.pid, stop)
    assert process.wait() == (-stop if stop == signal.SIGKILL else 128 + stop)
    until(lambda: gone(words(tmp_path / "pids")))
    assert len(words(tmp_path / "pids")) == workers
    if stop != signal.SIGKILL:
        stored = open_run(tmp_path / "s.yaml", tmp_path / "s-results").evaluations()
        assert len(stored.inputs) == 3


def test_an_interrupt_keeps_each_answer_once_even_if_recording_one_fails():
    seen = []

    def record(index, answer):
        seen.append(index)
        if len(seen) == 2:
            pool.submit(int).result()  # every task has ended
            raise KeyboardInterrupt
        if len(seen) > 2:
            raise ValueError("NaN")

    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        run_tasks(abs, [X] * 4, pool, record)
    assert seen == [0, 1, 1, 2, 3]


@pytest.mark.parametrize("as_executor", [False, True])
def test_dask_keeps_the_evaluations_under_way_and_forgets_errors(client, tmp_path, as_executor):
    def call(x):
        (tmp_path / f"started{x}").touch()
        if not (tmp_path / "mended").exists():
            with suppress(FileExistsError):
                (tmp_path / "failed").mkdir()
                time.sleep(0.3)
                raise RuntimeError("no licence")
            time.sleep(0.8)
        return x

    executor, answers = client.get_executor() if as_executor else client, {}
    with pytest.raises(RuntimeError, match="no licence") as still_held:
        run_tasks(call, range(40), executor, answers.__setitem__)
    assert 3 <= len(answers) == len(list(tmp_path.glob("started*"))) - 1 < 39
    (tmp_path / "mended").touch()
    run_tasks(call, range(40), executor, answers.__setitem__)
    assert answers == {n: n for n in range(40)}
    del still_held


@pytest.mark.parametrize("source", ["model.py", "model"])
def test_dask_workers_run_the_code_as_it_is_now(client, tmp_path, source):
    (tmp_path / "model.py").write_text("from part import LEVEL\nf = lambda x: LEVEL + 0 * x[:, 0]")
    simulator = {"function": f"{source}:f", "vectorized": True}
    study = {"inputs": 1, "budget": 20, "method": "mc", "simulator": simulator}
    (tmp_path / "s.yaml").write_text(json.dumps(study))
    for level, probability in [(1, 0), (-1, 1)]:
        (tmp_path / "part.py").write_text(f"LEVEL = {level}")
        output = tmp_path / f"at{level}"
        options = ["--scheduler", client.scheduler.address, "--output", str(output)]
        assert main(["run", str(tmp_path / "s.yaml"), *options]) == 0
        assert json.loads((output / "curve.json").read_text())["probability"] == [probability]


def test_programs_on_dask_end_with_the_run(client, tmp_path):
    command = shell(tmp_path, "echo $$ >> pids; exec sleep 600", retries=3)
    with executor_for(command, 1, client.scheduler.address):
        answer = client.submit(command, X)
        until(lambda: words(tmp_path / "pids"))
    assert isinstance(answer.exception(), processes.Stopped)
    assert len(words(tmp_path / "pids")) == 1 and gone(words(tmp_path / "pids"))


def test_a_scheduler_with_no_workers_is_named_and_waited_for(caplog, monkeypatch):
    monkeypatch.setattr(executors, "PATIENCE", 0.05)
    answers = {}
    cluster = LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOCAL)
    with cluster, Client(cluster) as idle:
        arguments = abs, [-2], idle, answers.__setitem__
        waiting = threading.Thread(target=run_tasks, args=arguments, daemon=True)
        waiting.start()
        until(lambda: "has no workers" in caplog.text)
        cluster.scale(1)
        waiting.join()
    assert answers == {0: 2}
    assert caplog.text.count("has no workers") == 1
