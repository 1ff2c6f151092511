"""One EM step of the mixture kernel beside scikit-learn's, on the same data, on one thread."""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture

from aris.proposals.points import Parameters, WeightedPoints
from benchmarks.scoring import Row

CASES = [(3, 3, 4_000), (3, 3, 40_000), (3, 3, 400_000), (21, 2, 2_500), (21, 2, 25_000)]
CASES += [(21, 2, 250_000)]
STEPS = 20


def seconds_per_step(run: Callable[[int], object]) -> float:
    """The best of three, with the set-up taken out by timing two numbers of steps."""

    def best(steps: int) -> float:
        times = []
        for _ in range(3):
            start = time.process_time()
            run(steps)
            times.append(time.process_time() - start)
        return min(times)

    return (best(1 + STEPS) - best(1)) / STEPS


def compare(d: int, count: int, n: int) -> list[Row]:
    warnings.simplefilter("ignore")  # a fixed number of steps does not converge
    rng = np.random.default_rng(0)
    points = rng.standard_normal((n, d)) + rng.integers(count, size=(n, 1))
    start = Parameters(np.full(count, 1 / count), points[:count], np.tile(np.eye(d), (count, 1, 1)))
    data = WeightedPoints(points, np.ones(n))
    settings = {"weights_init": start.shares, "means_init": start.means, "tol": 0}
    settings |= {"precisions_init": start.covariances, "init_params": "random_from_data"}
    ours = seconds_per_step(lambda steps: data.em(start, 0.0, steps))
    peer = seconds_per_step(lambda k: GaussianMixture(count, max_iter=k, **settings).fit(points))
    times = {"ARIS, ms": 1e3 * ours, "scikit-learn, ms": 1e3 * peer, "Ratio": peer / ours}
    return [{"d": d, "Components": count, "Rows": n} | times]


ALONE = True
TABLES = {"main": [partial(compare, *case) for case in CASES]}
