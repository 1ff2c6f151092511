"""The default method: exact elimination where that is cheap, and otherwise particles.

1. States that the evidence rules out are dropped.
2. If all nodes can be summed out, every answer is exact.
3. If only the evidence's ancestors can, P(e) and their marginals are, and the rest are sampled.
4. Otherwise two orders give split eliminations, which guide `aris.bayesnet.particles`.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from aris.bayesnet.elimination import Elimination
from aris.bayesnet.populations import Population, sampled
from aris.bayesnet.product import MOST_STORED, Product
from aris.bayesnet.query import Query, block, possible_states, restricted
from aris.bayesnet.tally import Estimate, Sampler, rescaled
from aris.core import checks
from aris.core.arrays import Array, Indices


@dataclass(frozen=True, kw_only=True)
class Default:
    """It needs no tuning."""

    name: ClassVar[str] = "default"
    largest_table: int | None = None
    """The most entries in a product of tables, unless one of the network's has more."""

    def __post_init__(self) -> None:
        if self.largest_table is not None:
            checks.whole_number("largest_table", self.largest_table, most=MOST_STORED)

    def run(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        kept = possible_states(query)
        return _with_all_states(self._estimate(restricted(query, kept), samples, rng), query, kept)

    def _estimate(self, query: Query, samples: int, rng: np.random.Generator) -> Estimate:
        product, largest = Product.of(query, query.relevant), self.largest_table
        greedy = product.greedy_order()
        order = product.searched_order(greedy)
        plan = product.exact_plan(order, largest)
        if plan is None:
            first = product.bounded(order, largest)
            other = product.searched_order(greedy, attempt=1)
            second = first if other == order else product.bounded(other, largest)
            return sampled(query, [first, second], samples, rng)
        if len(query.relevant) == len(query.tables):
            return _exactly(query, product, product.eliminated(plan), samples)
        whole = Product.of(query, range(len(query.tables)))
        if of_all := whole.exact_plan(whole.searched_order(whole.greedy_order()), largest):
            return _exactly(query, whole, whole.eliminated(of_all), samples)
        exact = product.eliminated(plan)
        return _with_the_rest(query, _exactly(query, product, exact, samples), exact, samples, rng)


def _exactly(query: Query, product: Product, elimination: Elimination, samples: int) -> Estimate:
    """A node that the product leaves out gets no true marginal."""
    marginals, posteriors = elimination.posteriors()
    by_owner, tables = dict(zip(product.owners, posteriors, strict=True)), {}
    for node in query.ancestors:
        own = query.tables[node]
        tables[node] = rescaled(by_owner.get(node, own).reshape(own.shape), own)
    vectors = [marginals.get(node, np.ones(size)) for node, size in enumerate(query.sizes)]
    return Estimate(
        marginals=[vector / vector.sum() for vector in vectors],
        errors=[np.zeros(size) for size in query.sizes],
        log_evidence=elimination.log_bound,
        log_evidence_error=0.0,
        log_least=elimination.log_bound,
        ess=float(samples),
        tables=tables,
        sampler=_Exact(elimination, query),
        log_bound=elimination.log_bound,
        is_exact=True,
    )


def _with_the_rest(
    query: Query, exact: Estimate, elimination: Elimination, samples: int, rng: np.random.Generator
) -> Estimate:
    drawn, marginals, errors = sampled(query, [elimination], samples, rng), [], []
    relevant = set(query.relevant)
    for node in range(len(query.tables)):
        source = exact if node in relevant else drawn
        marginals.append(source.marginals[node])
        errors.append(source.errors[node])
    return replace(exact, marginals=marginals, errors=errors, sampler=drawn.sampler, is_exact=False)


@dataclass(frozen=True)
class _Exact:
    """Draws from the posterior itself. Its particles are set up only if any are asked for."""

    elimination: Elimination
    query: Query

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
        return Population.exact(self.elimination, self.query).draw(count, rng)


@dataclass(frozen=True)
class _WithAllStates:
    sampler: Sampler
    kept: list[Indices]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
        states, log_weight = self.sampler.draw(count, rng)
        for row, own in zip(states, self.kept, strict=True):
            row[:] = own[row]
        return states, log_weight


def _with_all_states(estimate: Estimate, query: Query, kept: list[Indices]) -> Estimate:
    """Put the dropped states back, with probability and error 0."""

    def widened(vectors: list[Array]) -> list[Array]:
        return [
            np.bincount(states, vector, size).astype(float)
            for states, vector, size in zip(kept, vectors, query.sizes, strict=True)
        ]

    tables = {}
    for node, learned in estimate.tables.items():
        family, table = query.families[node], query.tables[node].copy()
        table[block(family[:-1], kept)] = 0
        table[block(family, kept)] = learned
        tables[node] = rescaled(table, query.tables[node])
    return replace(
        estimate,
        marginals=widened(estimate.marginals),
        errors=widened(estimate.errors),
        tables=tables,
        sampler=_WithAllStates(estimate.sampler, kept),
    )
