"""From the model and its audit to the reported curves."""

import numpy as np

from aris.core.arrays import Array
from aris.core.proposal import Proposal
from aris.estimation.curve import LIGHT_MODES, TOO_LIGHT
from aris.estimation.table import Table
from aris.methods.modelled import audit as audits
from aris.methods.modelled import population as populations
from aris.methods.modelled.audit import Audit
from aris.methods.modelled.model import REACH, Model, Prediction
from aris.methods.modelled.population import RAREST, Population

EFFORT = 4  # times that of a round, in finding the regions of failure
LEVELS = 300  # of a table, besides the rungs
BELOW = 1e-4  # of the probability at the lowest rung: how far down a table goes
REPLICATE = 8192  # draws of the model
LEAST_REPLICATES = 7
MOST_REPLICATES = 28
FEW_REPLICATES = 3  # are not counted, which gives their mean Student's variance
FINE_ENOUGH = 0.0005  # the relative error at which the model's integral stops
BESIDE_AUDIT = 0.25  # or this share of the audit's
STANDARD_ERRORS = 2.3  # in half an interval; a small audit's error has long tails
BAND = 2.0  # deviations of the model, all one way, where no audit was aimed
LEAST_KEPT = 0.2  # of the model's probability; if the audit leaves less, its failures alone count
WIDEST = 3.0  # times the estimate; a wider interval at a rung says nothing of other levels
KEPT = 16_384  # draws of the model that a result keeps, for its modes and what-ifs
MOST_KEPT_NUMBERS = 800_000  # among many inputs, it keeps fewer


def tables(
    population: Population,
    audit: Audit | None,
    evaluated: Array,
    allowance: float,
    rng: np.random.Generator,
) -> dict[str, Table]:
    """By label. ``evaluated`` is each limit's robustness; ``allowance`` raises every upper end."""
    model, count = population.model, len(audit.z) if audit else 1
    wide = populations.populated(model, population, rng, EFFORT)
    proposal = populations.refitted(wide, wide.failing, wide.around, rng)
    levels = [_levels(wide, k) for k in range(len(model.layout.targets))]
    tolerance = max(FINE_ENOUGH, BESIDE_AUDIT * audits.relative_error(wide, count))
    integrals = _integrals(model, proposal, levels, tolerance, rng)
    z, _ = proposal.draw(min(KEPT, MOST_KEPT_NUMBERS // model.layout.task.dimension), rng)
    weights, means = populations.weights_of(z, proposal), model.means(z)
    terms = audits.terms(model, audit) if audit else []
    expected, found = audits.expected_errors(wide, count), {}
    for k, target in enumerate(model.layout.targets):
        modelled, noise = integrals[k]
        columns = _banded(levels[k], modelled, noise, wide.predictions[k], wide.weights)
        if audit:
            columns = _audited(columns, levels[k], target.rungs, noise, terms[k], expected[k])
        if np.all(model.joined(evaluated)[k] > target.rungs[0]):  # the model only extrapolates
            columns[2] += TOO_LIGHT * wide.masses[0][0] if k else 1.0
        estimate, lower, upper = _finished(columns, levels[k], target.rungs[0], allowance)
        table = Table(levels[k], estimate, lower, upper, z, means[k], weights)
        found[target.goal.event.label] = table
    return found


def _levels(population: Population, k: int) -> Array:
    """For target ``k``, evenly spaced in log-odds."""
    mean, weights, least = (
        population.predictions[k].mean,
        population.weights,
        population.masses[k][0],
    )
    order = np.argsort(mean)
    cumulative = np.cumsum(weights[order]) / (weights.sum() or 1.0)
    odds = np.exp(np.linspace(np.log(BELOW * min(least, 0.5)), np.log(1 / BELOW), LEVELS))
    levels = mean[order][np.searchsorted(cumulative[:-1], odds / (1 + odds))]
    return np.union1d(levels[np.isfinite(levels)], population.model.layout.targets[k].rungs)


def _below(levels: Array, robustness: Array, weights: Array) -> Array:
    """Σ w at or below each level."""
    return np.bincount(np.searchsorted(levels, robustness), weights, len(levels) + 1).cumsum()[:-1]


def _integrals(
    model: Model,
    proposal: Proposal,
    levels: list[Array],
    tolerance: float,
    rng: np.random.Generator,
) -> list[tuple[Array, Array]]:
    """For each target, P(m ≤ level) and its standard error."""
    sums: list[list[Array]] = [[] for _ in levels]
    rungs = np.searchsorted(levels[0], model.layout.targets[0].rungs)
    for done in range(1, MOST_REPLICATES + 1):
        z, _ = proposal.draw(REPLICATE, rng)
        weights = populations.weights_of(z, proposal)
        for own, at, mean in zip(sums, levels, model.means(z), strict=True):
            below = _below(np.append(at, np.inf), mean, weights)
            share = below[:-1] / below[-1]  # the weights' sum errs, which matters as P nears 1
            own.append(share * (1 + (1 - share) * (below[-1] - 1)))
        aimed = np.array(sums[0])[:, rungs]
        if done >= LEAST_REPLICATES and np.all(_error(aimed) <= tolerance * aimed.mean(axis=0)):
            break
    return [(np.mean(own, axis=0), _error(np.array(own))) for own in sums]


def _error(replicates: Array) -> Array:
    """Of their mean, a little raised since they are few."""
    return replicates.std(axis=0) / np.sqrt(len(replicates) - FEW_REPLICATES)


def _banded(
    levels: Array, modelled: Array, noise: Array, prediction: Prediction, weights: Array
) -> Array:
    """The estimate and the two ends, if the model errs the same way everywhere."""
    with np.errstate(invalid="ignore"):
        ends = [
            np.nan_to_num(prediction.mean + (end - prediction.mean) * BAND / REACH)
            for end in (prediction.high, prediction.low)
        ]
    middle = _below(levels, prediction.mean, weights)
    lower, upper = (modelled + _below(levels, end, weights) - middle for end in ends)
    return np.array([modelled, lower - STANDARD_ERRORS * noise, upper + STANDARD_ERRORS * noise])


def _audited(
    columns: Array, levels: Array, rungs: Array, noise: Array, terms: Array, expected: Array
) -> Array:
    """At the rungs the audit gives the correction and the interval; elsewhere, the correction."""
    at = np.searchsorted(levels, rungs)
    modelled = columns[0, at]
    real, differences = terms[0], terms[0] - terms[1]
    corrected = modelled + differences.sum(axis=1)
    is_refuted = corrected < LEAST_KEPT * modelled
    direct = np.where(real.any(axis=1), real.sum(axis=1), LEAST_KEPT * modelled)
    corrected = np.where(is_refuted, direct, corrected)
    error = np.hypot(np.maximum(expected, np.linalg.norm(differences, axis=1)), noise[at])
    factors = np.divide(corrected, modelled, np.ones(len(at)), where=modelled > 0)
    factor = np.interp(np.arange(len(levels)), [*at, len(levels)], [*factors, 1.0])
    estimate, lower, upper = columns * [factor, np.minimum(factor, 1), np.maximum(factor, 1)]
    reach = STANDARD_ERRORS * error
    estimate[at] = corrected
    lower[at] = corrected**2 / np.maximum(corrected + reach, np.finfo(float).tiny)
    upper[at] = corrected + reach + reach**2 / np.maximum(corrected + reach, np.finfo(float).tiny)
    for end, farther in [(lower, np.minimum), (upper, np.maximum)]:  # none is surer than a rung
        ratios = np.clip(end[at] / np.maximum(corrected, RAREST), 1 / WIDEST, WIDEST)
        farther(end, estimate * np.interp(np.arange(len(levels)), at, ratios), out=end)
    return np.array([estimate, lower, upper])


def _finished(columns: Array, levels: Array, lowest: float, allowance: float) -> Array:
    """Rising, and with room below the lowest threshold for a mode too light to be searched for."""
    estimate = np.maximum.accumulate(columns[0].clip(0, 1))
    highest = np.minimum(estimate, 1 - LIGHT_MODES)
    lower, upper = np.clip(columns[1], 0, highest), np.maximum(columns[2], estimate) + allowance
    at = np.searchsorted(levels, lowest)
    upper[at:] += LIGHT_MODES * estimate[at]
    upper[:at] = np.minimum(upper[:at] + TOO_LIGHT * estimate[at], upper[at])
    return np.array([estimate, lower, np.clip(upper, estimate, 1)])
