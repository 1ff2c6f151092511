"""Our samplers beside pgmpy's and pyAgrum's, on one thread: speed, and error in one CPU second.

Rejection samplers are left out: on this evidence they keep one draw in 100,000 or fewer.
"""

import gzip
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from pgmpy.readwrite import BIFReader
from pgmpy.sampling import BayesianModelSampling

from aris import bayesnet
from aris.core.arrays import Array
from benchmarks.scoring import Row
from paper.bayesnet import cases, exact, metrics, sample
from paper.bayesnet.networks import shipped

NETWORKS = ["alarm", "win95pts", "pathfinder", "hepar2", "hailfinder", "andes"]
TARGETS = [-5, -9]
OURS = ["lw", "sis", "ais-bn", "epis-bn"]
PYAGRUM = [
    f"{start}{kind}Sampling"
    for start in ("", "Loopy")
    for kind in ("Weighted", "Importance", "Gibbs")
]
type Evidence = dict[str, str]


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return call(), time.process_time() - start


def in_one_second(sampler: Callable[[int], Array], trial: int) -> tuple[Array, float]:
    """The answer of a call sized by a trial run to take a second, and its samples a second."""
    sampler(trial // 10)
    samples = int(trial / timed(partial(sampler, trial))[1])
    answer, seconds = timed(partial(sampler, samples))
    return answer, samples / seconds


def ours(network: bayesnet.Network, evidence: Evidence, method: str, samples: int) -> Array:
    run = sample.run(network, evidence, samples=samples, method=method, rng=0)
    return run["marginals"] if run else np.array(np.nan)


def by_pgmpy(network: bayesnet.Network, evidence: Evidence, engine: Any, samples: int) -> Array:
    draws = engine.likelihood_weighted_sample(
        list(evidence.items()), samples, seed=0, show_progress=False, n_jobs=1
    )
    shares = draws["_weight"] / draws["_weight"].sum()
    return np.concatenate(
        [
            shares.groupby(draws[name]).sum().reindex(node.states, fill_value=0)
            for name, node in network.items()
            if name not in evidence
        ]
    )


def by_pyagrum(network: bayesnet.Network, evidence: Evidence, kind: str) -> Array:
    model = exact.to_pyagrum(network)
    engine = getattr(pyagrum, kind)(model)
    engine.setEvidence(exact.numbered(network, evidence))
    engine.setEpsilon(1e-300)
    engine.setMinEpsilonRate(1e-300)
    engine.setMaxIter(10**9)
    engine.setMaxTime(1)
    try:
        engine.makeInference()
        hidden = [name for name in network if name not in evidence]
        return np.concatenate([engine.posterior(name).toarray() for name in hidden])
    except pyagrum.GumException:  # it gave no estimate
        return np.array(np.nan)


def compare(name: str, network: bayesnet.Network, engine: Any, case: cases.Case) -> dict[str, Any]:
    evidence, truth = case["evidence"], case["marginals"]
    own = {m: in_one_second(partial(ours, network, evidence, m), 1_000_000) for m in OURS}
    theirs = {kind: by_pyagrum(network, evidence, kind) for kind in PYAGRUM}
    theirs["pgmpy"], rate = in_one_second(partial(by_pgmpy, network, evidence, engine), 10_000)
    errors = {kind: metrics.rmse(answer, truth) for kind, answer in theirs.items()}
    best = min(errors, key=lambda kind: np.nan_to_num(errors[kind], nan=np.inf))
    return {
        "network": name,
        "log10 P(e)": case["log10_evidence"],
        "exact, ms": 1000 * timed(partial(exact.solve, network, evidence))[1],
        "our default, ms": 1000 * timed(partial(bayesnet.infer, network, evidence))[1],
        "LW samples/s": own["lw"][1],
        "pgmpy samples/s": rate,
        "speed ratio": own["lw"][1] / rate,
        **{method: metrics.rmse(own[method][0], truth) for method in OURS},
        "best rival": best,
        "its RMSE": errors[best],
    }


def rows(name: str) -> list[Row]:
    warnings.simplefilter("ignore")
    pyagrum.setNumberOfThreads(1)
    pyagrum.initRandom(1)
    network, text = bayesnet.read(shipped()[name]), gzip.decompress(shipped()[name].read_bytes())
    engine = BayesianModelSampling(BIFReader(string=text.decode()).get_model())
    bayesnet.infer(network)  # loads the kernels
    return [compare(name, network, engine, case) for case in cases.make(name, TARGETS, seed=2)]


TABLES = {"main": [partial(rows, name) for name in NETWORKS]}
