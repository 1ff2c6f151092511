"""The script that loads a study's Python function and calls it, in a process of its own.

Its parent sends pickles down standard input: where the function is, then one input after another.
Each gets a reply ``(kind, content)`` on standard output. The script imports nothing of ARIS, so
that it starts quickly.
"""

import os
import pickle
import runpy
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import IO, Any

LOADED, ANSWERED, RAISED, UNSENDABLE = "loaded", "answered", "raised", "unsendable"


def send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _private_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Take over standard input and output. What the function prints goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if os.name == "posix":  # a forked child that held the pipe would hide this process's death
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))
    return requests, replies


def _load(search_path: list[str], folder: Path, source: str) -> dict[str, Any]:
    sys.path[:] = search_path
    import_module("numpy")  # before a file of the study can shadow a module that it needs
    if source.endswith(".py"):
        sys.path.insert(0, str((folder / source).parent))
        return runpy.run_path(str(folder / source))
    sys.path.insert(0, str(folder))
    return vars(import_module(source))


def _failure(error: BaseException) -> tuple[str, Any]:
    return RAISED, (repr(error), traceback.format_exc())


def _reply(function: Callable[[Any], Any], x: Any) -> tuple[str, Any]:
    """The answer is pickled apart, so that one that cannot be read leaves the pipe in order."""
    try:
        answer = function(x)
    except BaseException as error:
        return _failure(error)
    try:
        return ANSWERED, pickle.dumps(answer)
    except Exception as error:
        return UNSENDABLE, str(error)


def main() -> None:
    requests, replies = _private_pipes()
    search_path, folder, source, name = pickle.load(requests)
    try:
        space = _load(search_path, folder, source)
    except BaseException as error:
        send(replies, _failure(error))
        return
    send(replies, (LOADED, [key for key, value in space.items() if callable(value)]))
    while requests.peek():  # type: ignore[attr-defined]
        send(replies, _reply(space[name], pickle.load(requests)))


if __name__ == "__main__":
    main()
