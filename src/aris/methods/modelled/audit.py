"""The audit: real evaluations, drawn with known chances, whose errors correct the model's answer.

With m the model and ρ the simulator, P(ρ ≤ γ) = P(m ≤ γ) + E(1[ρ ≤ γ] - 1[m ≤ γ]). The first term
costs no evaluation. The audit estimates the second without bias, whatever the model is, as long as
the model has not seen the audit's answers.
"""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array
from aris.methods.modelled import population as populations
from aris.methods.modelled.model import Model
from aris.methods.modelled.population import Population

WIDENING = 1.4  # of the deviations, in choosing the points
TRUE_WIDENING = 1.15  # in foretelling their errors
LEAST_POPULATION = 12_000
POPULATION_PER_POINT = 6
DOUBTFUL_SHARES = (0.3, 0.88)  # of the points, the least and the most that follow the doubt
NEGLIGIBLE = 0.0003  # a relative error; points that it does not take to get there do not follow it
PLAUSIBLE_SHARE = 2 / 3  # of the others go to all plausible failures, in case the model is too sure
LARGE = 300  # points; such an audit gives half as many again to the others
LEAST_LOG_RATIO = -700  # that a double can exponentiate


@dataclass(frozen=True)
class Audit:
    """Its points, with weights such that Σ w f(z) estimates E f, and their outputs' robustness."""

    z: Array
    weights: Array
    robustness: Array


def chosen(population: Population, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """``count`` points of a fresh population, and the log of each one's weight times ``count``."""
    size = max(LEAST_POPULATION, POPULATION_PER_POINT * count)
    fresh = populations.drawn(population.model, population.proposal, size, rng)
    doubtful = _doubtful_share(fresh, count)
    plausible = PLAUSIBLE_SHARE * (1 - doubtful)
    anywhere = (1 / size + fresh.weights / fresh.weights.sum()) / 2  # no region is without a chance
    odds = (1 - doubtful - plausible) * anywhere
    for share, aimed in [(plausible, fresh.plausible), (doubtful, fresh.doubtful(WIDENING))]:
        odds += share * aimed / (aimed.sum() or 1.0)
    chances = _capped(odds, count)
    order = _in_likeness(fresh)
    picks = np.floor(np.cumsum(chances[order]) + rng.random())
    rows = order[np.flatnonzero(np.diff(picks, prepend=0))][:count]
    with np.errstate(divide="ignore"):
        log_ratio = np.log(len(rows) * fresh.weights[rows] / chances[rows])
    return fresh.z[rows], np.maximum(log_ratio, LEAST_LOG_RATIO)


def _doubtful_share(population: Population, count: int) -> float:
    least, most = DOUBTFUL_SHARES
    most -= (1 - most) * count / (count + LARGE)
    needed = np.max(_unit_errors(population)[0] / population.masses[0] / NEGLIGIBLE) ** 2
    return float(np.clip(needed / count, least, most))


def _capped(odds: Array, count: int) -> Array:
    """Chances in proportion to the odds that sum to ``count``, with none above 1."""
    ranked = np.sort(odds)[::-1]
    scales = (count - np.arange(count)) / np.cumsum(ranked[::-1])[::-1][:count]
    return np.minimum(1, odds * scales[np.argmax(scales * ranked[:count] <= 1)])


def _in_likeness(population: Population) -> Array:
    """An order in which every so many points spread over the thresholds and their two sides."""
    target, prediction = population.model.layout.targets[0], population.predictions[0]
    deviations = prediction.deviations(target.rungs)
    rung = deviations.argmin(axis=0)
    side = np.sign(prediction.mean - target.rungs[rung])
    return np.lexsort((side * deviations.min(axis=0).clip(0, 1e9), rung))


def _unit_errors(population: Population) -> list[Array]:
    """√(Σ w² doubt / chance), for one point whose chances follow the doubt."""
    odds = population.doubtful(WIDENING)
    chances = odds / (odds.sum() or 1.0)
    terms = np.divide(population.weights**2, chances, np.zeros(len(odds)), where=chances > 0)
    return [np.sqrt(doubt @ terms) for doubt in population.doubts(TRUE_WIDENING)]


def expected_errors(population: Population, count: int) -> list[Array]:
    """For each target and rung, the standard error to expect of an audit of ``count`` points."""
    following = count * _doubtful_share(population, count)
    return [each / np.sqrt(following) for each in _unit_errors(population)]


def relative_error(population: Population, count: int) -> float:
    """The worst of the run's own `expected_errors`, over its probability."""
    return float(np.max(expected_errors(population, max(1, count))[0] / population.masses[0]))


def terms(model: Model, audit: Audit) -> list[Array]:
    """For each target, ``(2, rungs, points)``: w 1[ρ ≤ γ], and w 1[m ≤ γ]."""
    both = zip(model.joined(audit.robustness), model.means(audit.z), strict=True)
    return [
        audit.weights * (np.array(pair)[:, None] <= target.rungs[:, None])
        for target, pair in zip(model.layout.targets, both, strict=True)
    ]


def observed_error(population: Population, audit: Audit) -> float:
    """`relative_error` for one point, as the audit's own disagreements give it."""
    real, modelled = terms(population.model, audit)[0]
    errors = np.linalg.norm(real - modelled, axis=1) * np.sqrt(len(audit.z))
    return float(np.max(errors / population.masses[0]))
