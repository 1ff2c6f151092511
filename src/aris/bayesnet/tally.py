"""Weighted sums over the samples, and the estimates and standard errors that follow from them.

Samples come in independent batches, dealt in turn to `GROUPS` groups. Standard errors come from
the spread between the groups, so they hold whether or not a batch is stratified.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import ndtri, stdtrit

from aris.bayesnet import bounds, kernels
from aris.bayesnet.posterior import NoEstimate
from aris.bayesnet.program import Program, lay_out
from aris.bayesnet.query import Query
from aris.core.arrays import Array, Indices
from aris.core.weights import effective_size, log_sum, normalised

GROUPS = 40
LARGEST_BATCH = 4096
UNSEEN = 1.5
"""n samples can miss an event of probability 3/n, which is two standard errors of 1.5/n."""
HEAVIEST = 1.5
"""Times the heaviest weight; where weights have a long tail, one unseen may be heavier still."""


class Sampler(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
        """``(nodes, count)`` states and their log-weights."""


@dataclass(frozen=True)
class Estimate:
    """A method's answer, by node number.

    Attributes:
        log_least, log_bound: ln P(e) lies between them; the first holds with a chance of 97.5%.
        missed: the share of P(e) that a check shows the samples to have missed.
        sampler: the one that the method ended with.
    """

    marginals: list[Array]
    errors: list[Array]
    log_evidence: float
    log_evidence_error: float
    log_least: float
    ess: float
    tables: dict[int, Array]
    sampler: Sampler
    log_bound: float = 0.0
    is_exact: bool = False
    missed: float = 0.0
    history: Sequence[dict[int, Array]] = ()


class Tally:
    """Running sums for about ``samples`` draws, and for the tables of the ``watched`` nodes.

    Each sum is held divided by its total weight, and that total as a logarithm.
    """

    def __init__(
        self, query: Query, samples: int, watched: Sequence[int] = (), groups: int = GROUPS
    ) -> None:
        batches = groups * math.ceil(samples / groups / LARGEST_BATCH)
        self._batch = math.ceil(samples / batches)
        self._starts = np.cumsum([0, *query.sizes])
        self._shapes = {node: query.tables[node].shape for node in watched}
        self._layout = lay_out([query.families[node] for node in watched], self._shapes.values())
        self._families = np.zeros(sum(query.tables[node].size for node in watched))
        self._marginals = np.zeros((groups, self._starts[-1]))
        self._log_totals = np.full(groups, -np.inf)
        self._counts = np.zeros(groups, int)
        self._turns = itertools.cycle(range(groups))
        self._batches: list[tuple[Array, float]] = []  # the log of the total weight, and the ESS
        self._log_means: list[float] = []  # of every batch's weights
        self._log_heaviest = -np.inf

    def add(self, program: Program, samples: int, rng: np.random.Generator) -> Tally:
        for done in range(0, samples, self._batch):
            self.add_batch(program, *program.draw(min(self._batch, samples - done), rng))
        return self

    def add_batch(self, program: Program, states: Indices, log_weight: Array) -> None:
        group, log_batch = next(self._turns), log_sum(log_weight)
        self._counts[group] += len(log_weight)
        self._log_means.append(float(log_batch) - math.log(len(log_weight)))
        if log_batch == -np.inf:
            return
        self._batches.append((log_batch, effective_size(log_weight)))
        self._log_heaviest = max(self._log_heaviest, log_weight.max())
        if self._shapes:
            weight = _join(self._families, log_sum(self._log_totals), log_weight, log_batch)
            kernels.add_families(*self._layout, states, weight, self._families)
        sums = self._marginals[group]
        weight = _join(sums, self._log_totals[group], log_weight, log_batch)
        tables = program.steps, program.tables, program.links, program.values
        kernels.add_marginals(*tables, program.exact, self._starts, states, weight, sums)
        self._log_totals[group] = np.logaddexp(self._log_totals[group], log_batch)

    def conditionals(self, otherwise: dict[int, Array]) -> dict[int, Array]:
        """F(x | parents) = weight of (x, parents) / weight of parents, where there is weight."""
        parts = np.split(self._families, self._layout[0][1:, 0])
        return {
            node: rescaled(part.reshape(shape), otherwise[node])
            for (node, shape), part in zip(self._shapes.items(), parts, strict=False)
        }

    def estimate(
        self, tables: dict[int, Array], sampler: Sampler, least_error: float | None = None
    ) -> Estimate:
        """With s_g the share of the weight in group g of G, p_g its estimate and n_g its size:

        p = Σ s_g p_g,  Var p = G/(G-1) Σ s_g² (p_g - p)² + u²,
        P(e) = Σ w / N,  Var log P(e) = G/(G-1) Σ (s_g - n_g / N)².

        The variances are widened so that two errors reach as far as Student's law asks.
        u is the weight that no sample may have met: the larger of 1.5 / ESS and a multiple of the
        heaviest sample's share. A ``least_error`` of log P(e) is given for resampled particles,
        whose equal weights say nothing; their ESS is at most that of independent ones as accurate.
        """
        log_total, samples = log_sum(self._log_totals), self._counts.sum()
        if log_total == -np.inf:
            raise NoEstimate(
                f"none of {samples:,} samples agrees with the evidence: "
                "it is impossible, or too unlikely for this method and number of samples"
            )
        groups = np.count_nonzero(self._counts)
        correction = groups / (groups - 1) * (stdtrit(groups - 1, 0.975) / ndtri(0.975)) ** 2
        shares = normalised(self._log_totals)[:, None]
        log_batches, sizes = np.array(self._batches).T
        ess = float(1 / np.sum(normalised(log_batches) ** 2 / sizes))  # as Σw² = Σ total² / ESS
        mean = np.minimum(np.sum(shares * self._marginals, axis=0), 1)
        spread = correction * np.sum((shares * (self._marginals - mean)) ** 2, axis=0)
        error = float(np.sqrt(correction * np.sum((shares[:, 0] - self._counts / samples) ** 2)))
        if least_error is not None:
            error = max(error, least_error)
            ess = 1 / max(1 / ess, error**2)
        unseen = max(UNSEEN / ess, HEAVIEST * math.exp(self._log_heaviest - log_total))
        return Estimate(
            marginals=np.split(mean, self._starts[1:-1]),
            errors=np.split(np.sqrt(spread + unseen**2), self._starts[1:-1]),
            log_evidence=float(log_total - np.log(samples)),
            log_evidence_error=math.hypot(error, unseen if least_error is None else 0.0),
            log_least=bounds.log_least(np.array(self._log_means)),
            ess=ess,
            tables=tables,
            sampler=sampler,
        )


def _join(sums: Array, log_total: Array, log_weight: Array, log_batch: Array) -> Array:
    """Rescale ``sums`` to the total that includes a new batch; that batch's weights likewise."""
    log_joint = np.logaddexp(log_total, log_batch)
    sums *= np.exp(log_total - log_joint)
    return np.exp(log_weight - log_joint)


def rescaled(table: Array, otherwise: Array) -> Array:
    """Rows that sum to 1; a row of zeros is taken from ``otherwise``."""
    sums = table.sum(axis=-1, keepdims=True)
    return np.divide(table, sums, out=np.array(otherwise), where=sums > 0)
