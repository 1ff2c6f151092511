"""How time and memory grow with ten times the samples or nodes, on copies of ALARM."""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from aris.bayesnet import Network, Node, UnreliableWarning, infer, read
from benchmarks.scoring import Row
from paper.bayesnet.networks import shipped


def copies(count: int) -> tuple[Network, dict[str, str]]:
    alarm = read(shipped()["alarm"])
    network = Network(
        Node(f"{node.name}{i}", node.states, node.table, [f"{name}{i}" for name in node.parents])
        for i in range(count)
        for node in alarm.values()
    )
    return network, {f"{name}{i}": "LOW" for i in range(count) for name in ("BP", "EXPCO2")}


def walks(steps: int, size: int = 40) -> tuple[Network, dict[str, str]]:
    """Two random walks on a circle, with a noisy reading of their sum at each step."""
    states, nodes = [str(state) for state in range(size)], []
    walk = sum(np.roll(np.eye(size), shift, axis=1) for shift in (-1, 0, 1)) / 3
    reading = (0.9 * walk + 0.1 / size)[np.add.outer(range(size), range(size)) % size]
    for t in range(steps):
        for name in "ab":
            table, parents = (walk, [f"{name}{t - 1}"]) if t else (np.full(size, 1 / size), [])
            nodes.append(Node(f"{name}{t}", states, table, parents))
        nodes.append(Node(f"sum{t}", states, reading, [f"a{t}", f"b{t}"]))
    return Network(nodes), {f"sum{t}": str(t % size) for t in range(steps)}


def cost(call: Callable[[], object]) -> np.ndarray:
    """The least of three times in seconds, and the peak of the memory allocated in megabytes."""
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([min(times), peak / 1e6])


def method_rows(method: str) -> list[Row]:
    """From 111 nodes and 100,000 samples."""
    warnings.simplefilter("ignore", UnreliableWarning)
    usual, samples, nodes = (
        cost(partial(infer, *copies(count), samples=samples, method=method, rng=0))
        for count, samples in [(3, 10**5), (3, 10**6), (30, 10**5)]
    )
    row = {"Method": method, "CPU s": usual[0], "MB": usual[1]}
    for more, (time_ratio, memory_ratio) in [
        ("samples", samples / usual),
        ("nodes", nodes / usual),
    ]:
        row |= {f"Time, ten times the {more}": time_ratio, f"Memory, {more}": memory_ratio}
    return [row]


def series_rows(steps: int) -> list[Row]:
    seconds, megabytes = cost(partial(infer, *walks(steps)))
    return [{"Steps of two walks": steps, "CPU s": seconds, "MB": megabytes}]


TABLES = {
    "main": [partial(method_rows, m) for m in ("lw", "sis", "ais-bn", "epis-bn", "default")],
    "series": [partial(series_rows, steps) for steps in (200, 2000)],
}
