"""The crosswalk kernel's rollouts a second on one core, for small and large batches."""

import timeit
from functools import partial

import numpy as np

from benchmarks.scoring import Row
from problems import crosswalk


def rate(rows: int) -> list[Row]:
    x = np.random.default_rng(0).standard_normal((rows, crosswalk.DIMENSION))
    seconds = min(timeit.repeat(partial(crosswalk.robustness, x), number=1, repeat=5))
    return [{"Rows a call": rows, "Million rollouts a second": rows / seconds / 1e6}]


ALONE = True
TABLES = {"main": [partial(rate, rows) for rows in (1000, 10_000, 100_000)]}
