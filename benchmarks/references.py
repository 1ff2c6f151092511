"""The stored probabilities of the reliability problems, recomputed without any of ARIS's methods.

Three reduce to one dimension. The others get plain importance sampling from unit Gaussians on the
failures of a wide pilot, with that wide law as a further part.
"""

from functools import partial

import numpy as np
from scipy import stats
from scipy.cluster.vq import kmeans
from scipy.special import logsumexp, ndtr, ndtri

import problems
from aris.core.arrays import Array
from benchmarks.scoring import Row, in_normal_space
from problems import expensive, reliability
from problems.base import Problem

EXACT = {
    "rp54": lambda: stats.gamma(20).cdf(8.951),
    "rp63": lambda: stats.chi2(99).expect(lambda v: ndtr(4.5 - 0.1 * v), epsabs=0),
    "rp107": lambda: ndtr(-5),
}
FEW_INPUTS = 10  # among more, the pilot is nominal and its failures get one centre
WIDE = 2.0  # the pilot's deviation
CENTRES = 15
PILOT_DRAWS = 2**19
REPLICATES = 20
DRAWS = 2**18  # in a replicate


def _centres(problem: Problem, deviation: float, count: int, rng: np.random.Generator) -> Array:
    """Failures are picked by the roots of their weights, which keeps the lighter modes."""
    z = deviation * rng.standard_normal((PILOT_DRAWS, problem.inputs))
    z = z[problem.robustness(z) <= 0]
    odds = np.exp((z**2).sum(axis=1) * (deviation**-2 - 1) / 4)
    return kmeans(rng.choice(z, 200 * count, p=odds / odds.sum()), count, iter=3, rng=rng)[0]


def _replicate(
    problem: Problem, centres: Array, deviation: float, draws: int, rng: np.random.Generator
) -> float:
    """Every part gets the same scrambled Sobol points."""
    dimension, parts = problem.inputs, len(centres) + 1
    noise = ndtri(stats.qmc.Sobol(dimension, bits=52, rng=rng).random(draws).clip(1e-16))
    total = 0.0
    for z in (deviation * noise, *(centre + noise for centre in centres)):
        z = z[problem.robustness(z) <= 0]
        log_wide = (z**2).sum(axis=1) * (1 - deviation**-2) / 2 - dimension * np.log(deviation)
        log_ratios = np.c_[log_wide, z @ centres.T - (centres**2).sum(axis=1) / 2]
        total += np.exp(-logsumexp(log_ratios, axis=1)).sum() * parts
    return total / (parts * draws)


def sampled(problem: Problem, draws: int = DRAWS) -> tuple[float, float]:
    """P(ρ ≤ 0) and its standard error."""
    problem, rng = in_normal_space(problem), np.random.default_rng(0)
    deviation, count = (WIDE, CENTRES) if problem.inputs <= FEW_INPUTS else (1.0, 1)
    centres = _centres(problem, deviation, count, rng)
    each = draws // (count + 1)
    estimates = [_replicate(problem, centres, deviation, each, rng) for _ in range(REPLICATES)]
    return np.mean(estimates), stats.sem(estimates)


def rows(family: str, case: str) -> list[Row]:
    problem = problems.build(family, case=case)
    stored = problem.truth(problem.thresholds).item()
    found, error = (EXACT[case](), 0.0) if case in EXACT else sampled(problem)
    row = {
        "Problem": case,
        "Recomputed, with its standard error": f"{found:.4e} ± {error / found:.3%}",
        "The stored one is off by": f"{stored / found - 1:+.3%}",
    }
    return [row]


FAMILIES = {"reliability": reliability.CASES, "expensive": expensive.CASES}
TABLES = {"main": [partial(rows, key, case) for key, cases in FAMILIES.items() for case in cases]}
