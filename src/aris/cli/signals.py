"""Ending a run in good order when it is told to, by Ctrl-C, SIGTERM or a closed terminal."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

ECHO = 2.0  # seconds in which a second signal is ignored: `timeout` sends two, and so do people


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise `Interrupted` at a signal to stop, unless it is being ignored, as under ``nohup``."""
    from aris.evaluation.processes import STOP_SIGNALS

    latest = -math.inf

    def interrupt(number: int, _frame: object) -> None:
        nonlocal latest
        if time.monotonic() - latest > ECHO:
            latest = time.monotonic()
            raise Interrupted(number)

    heeded = [each for each in STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, interrupt) for each in heeded}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
