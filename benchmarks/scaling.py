"""Time and memory of every feature, through every interface, at a usual size and at ten times that.

Each call runs in a new process. The simulators are trivial, so the figures are ARIS's own.
Memory is the peak of that process less what it held before, if the call raised that peak.
For a command it is the most that any of its processes held.
"""

import contextlib
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from multiprocessing import get_context

import psutil

from benchmarks import timed_calls as calls
from benchmarks import timed_commands as commands
from benchmarks.scoring import Row

ALONE = True
LOOK_EVERY = 0.05  # seconds, at a command's memory
type Call = Callable[[], object]
type Case = Callable[..., Call]  # sets up, and returns the call to time
type Cost = tuple[float, int | None]  # seconds and MB
type Meter = Callable[[Call], Cost]


def _seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _cost_of_call(call: Call) -> Cost:
    before = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    held = psutil.Process().memory_info().rss
    seconds = _seconds(call)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, round((peak - held) / 1e6) if peak > before else None


def _cost_of_command(call: Call) -> Cost:
    """It looks, because the peak that Linux reports for a child starts at its parent's."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        timed = pool.submit(_seconds, call)
        while wait([timed], LOOK_EVERY).not_done:
            for child in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    peak = max(peak, child.memory_info().rss)
    return timed.result(), round(peak / 1e6)


def _in_empty_folder(cost: Meter, case: Case, options: dict[str, int]) -> Cost:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return cost(case(**options))


def _apart(cost: Meter, case: Case, **options: int) -> Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_in_empty_folder, cost, case, options).result()


def tenfold(cost: Meter, name: str, case: Case, what: str, size: int) -> list[Row]:
    (seconds, memory), (later, more) = (_apart(cost, case, **{what: n}) for n in (size, 10 * size))
    usual = {"Case": name, "Usual": f"{what} {size:,}", "Seconds": seconds, "MB": memory}
    return [usual | {"Seconds, ten times": later, "MB, ten times": more, "Ratio": later / seconds}]


def once(name: str, case: Case) -> list[Row]:
    return [{"Case": name, "Seconds": _apart(_cost_of_call, case)[0]}]


def pair(name: str, case: Case, *arguments: object, grows: tuple[str, int], **fixed: object):
    return name, partial(case, *arguments, **fixed), *grows


SMALL, LARGE = ("budget", 100), ("budget", 25_000)
ANSWERS = ("design_point", "what_if", "sensitivities", "shortfall", "report")
PYTHON = [
    pair("A model", calls.estimating, grows=SMALL, d=6),
    pair("A model", calls.estimating, grows=("budget", 1000), d=6),
    pair("A model, budget 250", calls.estimating, grows=("d", 5), budget=250),
    pair("A model, budget 100", calls.estimating, grows=("points", 3), d=6, budget=100),
    pair("The sampler", calls.estimating, grows=LARGE),
    pair("The sampler, 100 inputs", calls.estimating, grows=("budget", 2500), d=100),
    pair("The sampler", calls.estimating, grows=("d", 15)),
    pair("The sampler", calls.estimating, grows=("d", 150)),
    pair("The sampler", calls.estimating, grows=("points", 100)),
    pair("Laws of their own", calls.non_normal, grows=("inputs", 50)),
    pair("Correlated laws", calls.correlated, grows=("inputs", 10)),
    pair("Components, budget 5,000", calls.components, grows=("inputs", 20), budget=5000),
    pair("40 components", calls.components, grows=("budget", 2000), inputs=40),
    pair("A system", calls.system, grows=("limits", 2)),
    pair("A sweep, 40 evaluations a value", calls.sweeping, grows=("values", 5)),
    *(
        pair(f"Method {name}", calls.estimating, grows=LARGE, method=name)
        for name in ("published", "cem", "ams", "mc")
    ),
    pair("With a checkpoint", calls.estimating, grows=LARGE, checkpoint="c"),
    *(
        pair(f"Checkpoint: {action}", calls.continuing, action, grows=LARGE)
        for action in ("ask and tell", "extend to", "reopen", "resume finished")
    ),
    pair("A model: ask and tell", calls.continuing, "ask and tell", grows=SMALL),
    *(
        pair(f"Result: {action}", calls.reading, action, grows=LARGE)
        for action in ("at 1,000", "quantile", "modes", "save", "load")
    ),
    *(pair(f"{a}, a model", calls.answering, a, grows=SMALL, d=6) for a in ANSWERS),
    *(pair(f"{a}, 15 inputs", calls.answering, a, grows=LARGE, d=15) for a in ANSWERS),
    *(pair(a, calls.answering, a, grows=("d", 15), budget=25_000) for a in ANSWERS),
    pair("600 waits of 10 ms", calls.waiting, grows=("workers", 2)),
]
COMMANDS = [
    pair("aris run, an external command", commands.running, grows=("budget", 200)),
    pair("aris run, a template", commands.running, grows=("budget", 200), template=True),
    pair("aris ask and tell, one batch", commands.telling, grows=LARGE),
    pair("aris show", commands.showing, grows=LARGE),
    pair("aris show, every answer", commands.showing, *commands.ANSWERS, grows=LARGE),
    pair("aris bayesnet, a chain", commands.querying, grows=("nodes", 200)),
    pair("snakemake, smoke config's exp3", commands.reproducing, "exp3", grows=("seeds", 5)),
]
STARTS = {
    "import aris": partial(commands.python, "-c", "import aris"),
    "aris --help": partial(commands.python, "-m", "aris", "--help"),
    "The README's example": commands.example,
    "The README's example, the first time": partial(commands.example, is_first=True),
    "snakemake, smoke config from nothing": commands.reproducing,
    "snakemake, smoke config up to date": partial(commands.reproducing, is_built=True),
}
TABLES = {
    "python": [partial(tenfold, _cost_of_call, *each) for each in PYTHON],
    "commands": [partial(tenfold, _cost_of_command, *each) for each in COMMANDS],
    "starts": [partial(once, *each) for each in STARTS.items()],
}
