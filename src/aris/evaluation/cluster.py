"""One batch of tasks on Dask, which differs from the standard executors in three ways.

It remembers a call's outcome, errors included, unless told that the call is not pure. Cancelling
a task that is under way throws its answer away. And a scheduler may have no workers.
"""

import logging
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from aris.core.arrays import Array

_abandoned: set[str] = set()
"""On a worker: the batches whose remaining tasks are not to start."""


def is_dask(executor: object) -> bool:
    """Whether this is a Dask client, or what its ``get_executor`` returns."""
    if "distributed" not in sys.modules:
        return False
    from distributed import Client
    from distributed.cfexecutor import ClientExecutor

    return isinstance(executor, Client | ClientExecutor)


def tell_workers(client: Any, action: Callable[..., None], *arguments: Any) -> None:
    """Call ``action`` on each worker that can still be reached, ahead of its tasks."""
    with suppress(Exception):  # a lost cluster must not hide the error that is being handled
        client.run(action, *arguments, on_error="ignore")


class DaskBatch:
    """The executor's own options, such as ``resources``, still apply."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor.get_executor() if hasattr(executor, "get_executor") else executor
        self._client = self._executor._client  # Dask has no public way back to the client
        self._name = uuid.uuid4().hex
        self._had_workers = True

    def submit(self, call: Callable[[Array], Any], x: Array) -> Future[Any]:
        return self._executor.submit(_evaluation, self._name, call, x, pure=False)

    def start_no_more(self) -> None:
        tell_workers(self._client, _abandon, self._name)

    def explain_silence(self) -> None:
        has_workers = bool(self._client.nthreads())
        if self._had_workers and not has_workers:
            logging.getLogger("aris").warning(
                "The Dask scheduler at %s has no workers; waiting for one to join.",
                self._client.scheduler.address,
            )
        self._had_workers = has_workers


def _abandon(batch: str) -> None:
    _abandoned.add(batch)


def _evaluation(batch: str, call: Callable[[Array], Any], x: Array) -> Any:
    if batch in _abandoned:
        return Skipped()
    return call(x)


class Skipped:
    """The answer of a task that did not start. An exception would fill the workers' logs."""
