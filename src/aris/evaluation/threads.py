"""How many threads linear algebra may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS to one thread, which is faster on small fits and makes the answer repeatable.

    The simulator is called outside, under the user's own limits.
    """
    limits = [(library, library.get_num_threads()) for library in _libraries()]
    original = [(library, threads) for library, threads in limits if threads != 1]
    for library, _ in original:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, threads in original:
            library.set_num_threads(threads)
