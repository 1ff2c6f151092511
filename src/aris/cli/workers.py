"""Where a study's evaluations run: in turn, on threads that wait for processes, or on Dask."""

import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from aris.evaluation.cluster import tell_workers
from aris.evaluation.crashes import Supervised
from aris.evaluation.memory import require_threads

CONNECT_TIME = 10  # seconds to reach a scheduler
THREADS_PER_WORKER = 3  # one waits for a program, and two read what it prints
FILES_PER_WORKER = 8  # both ends of three pipes while a program starts, its input and a spare
OTHER_FILES = 64  # the checkpoint, and what libraries hold open


@contextmanager
def executor_for(simulator: Supervised, workers: int, address: str | None) -> Iterator[Any]:
    """Yields the ``executor`` of `aris.estimate`. No simulation outlives the context."""
    pool: Executor | None = None
    try:
        if address:
            with _client(address) as client:
                try:
                    yield client
                finally:
                    tell_workers(client, simulator.stop)
            return
        if workers > 1:
            _allow_open_files(workers)
            require_threads(f"--workers {workers}", workers * THREADS_PER_WORKER)
            pool = ThreadPoolExecutor(workers)
        simulator.check()
        yield pool
    finally:
        simulator.stop()
        if pool is not None:
            pool.shutdown(cancel_futures=True)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs Dask: pip install ".[dask]" in a clone') from error
    return Client(address, timeout=CONNECT_TIME)


def _allow_open_files(workers: int) -> None:
    """The usual soft limit of 1,024 files is too low for a large machine, and may be raised."""
    if sys.platform == "win32":
        return
    import resource

    needed = workers * FILES_PER_WORKER + OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < needed:
        raise ValueError(
            f"--workers {workers} needs {needed:,} open files, and ulimit -n allows {hard:,}"
        )
    if soft != resource.RLIM_INFINITY and soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
