"""The default method: exact elimination, its bound where it is split, and the particles."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aris.bayesnet import Default, Network, Node, bounds, infer, ordering
from aris.bayesnet.buckets import partition
from aris.bayesnet.elimination import Elimination
from aris.bayesnet.particles import Particles
from aris.bayesnet.product import Product
from paper.bayesnet import wide
from tests.statistical import assert_mean
from tests.test_bayesnet import YES_NO, assert_matches_enumeration, random_network

SIZES = [2, 3, 2, 2, 3, 2, 4, 2]


def eliminated(rng, limit, rounds=0):
    """With the product that it sums."""
    scopes = [(i, int(j)) for i in range(8) for j in rng.permutation(8)[:3] if i != j]
    factors = [(scope, rng.normal(size=[SIZES[i] for i in scope])) for scope in scopes]
    order = ordering.depth_first(scopes, ordering.elimination_order(scopes, SIZES))
    elimination = Elimination(partition(scopes, order, SIZES, limit), factors, 0.0)
    elimination.tighten(rounds)
    return elimination, np.einsum(*(x for s, t in factors for x in (np.exp(t), s)), range(8))


@given(seed=st.integers(0, 10**6), limit=st.sampled_from([1, 12]))
def test_a_split_elimination_bounds_the_sum_and_a_wide_population_finds_it(seed, limit):
    loose, product = eliminated(np.random.default_rng(seed), limit)
    tight, _ = eliminated(np.random.default_rng(seed), limit, rounds=4)
    assert math.log(product.sum()) < tight.log_bound <= loose.log_bound
    found = Particles(tight, 8).sweep(10**4, np.random.default_rng(0))[0]
    assert found == pytest.approx(math.log(product.sum()))


def test_a_narrow_population_is_unbiased_for_the_sum_and_for_each_marginal(rng):
    elimination, product = eliminated(rng, 1)
    particles = Particles(elimination, 8)
    runs = [particles.draw(10, 4, rng) for _ in range(1500)]
    totals = np.exp([log_total for _, log_total in runs])
    assert totals.std() > 0.1 * totals.mean()
    assert_mean(totals, product.sum())
    firsts = np.array([np.mean(states == 0, axis=0) for states, _ in runs])
    assert_mean(totals[:, None] * firsts, [product.take(0, axis).sum() for axis in range(8)])


def test_the_lower_bound_holds_for_estimates_with_a_heavy_tail(rng):
    for spread, tightest in [(0.1, 0.6), (4.0, 0)]:
        least = [bounds.log_least(rng.normal(-(spread**2) / 2, spread, 16)) for _ in range(200)]
        assert np.mean(np.array(least) > 0) <= 0.025 and np.exp(np.median(least)) > tightest


@given(seed=st.integers(0, 10**6), zeros=st.sampled_from([0, 0.5]))
def test_the_default_is_exact_on_small_networks(seed, zeros):
    network = random_network(np.random.default_rng(seed), zeros=zeros)
    likeliest = infer(network).marginals["n5"]
    posterior = infer(network, {"n5": max(likeliest, key=likeliest.get)})
    assert posterior.exact and posterior.log_evidence_error == 0
    assert_matches_enumeration(posterior, network, errors=0)


def test_evidence_on_a_small_part_of_a_wide_network_keeps_an_exact_probability(rng):
    causes = [Node(name, YES_NO, [0.3, 0.7]) for name in "abcde"]
    both = [[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.1, 0.9]]]
    pairs = [Node("".join(p), YES_NO, both, p) for p in itertools.combinations("abcde", 2)]
    network = Network(causes + pairs)
    posterior = infer(network, {"ab": "yes"}, method=Default(largest_table=8), rng=rng)
    assert not posterior.exact and posterior.log_evidence_error == 0
    assert posterior.standard_errors["a"]["yes"] == 0 < posterior.standard_errors["cd"]["yes"]
    assert_matches_enumeration(posterior, network)


def test_a_long_time_series_is_exact(rng):
    """Two walks on a circle, and a noisy reading of their sum at each step."""
    size, states, steps = 12, [str(state) for state in range(12)], 400
    walk = sum(np.roll(np.eye(size), k, axis=1) * p for k, p in [(-1, 0.2), (0, 0.5), (1, 0.3)])
    reading = (0.9 * walk + 0.1 / size)[np.add.outer(range(size), range(size)) % size]
    nodes, seen = [], rng.integers(size, size=steps)
    belief, log_total = np.full((size, size), size**-2.0), 0.0
    for t in range(steps):
        for name in "ab":
            table, parents = (walk, [f"{name}{t - 1}"]) if t else (np.full(size, 1 / size), [])
            nodes.append(Node(f"{name}{t}", states, table, parents))
        nodes.append(Node(f"sum{t}", states, reading, [f"a{t}", f"b{t}"]))
        belief = (walk.T @ belief @ walk) * reading[:, :, seen[t]]
        log_total += math.log(belief.sum())
        belief /= belief.sum()
    posterior = infer(Network(nodes), {f"sum{t}": str(seen[t]) for t in range(steps)})
    assert posterior.exact and posterior.log_evidence == pytest.approx(log_total, abs=1e-9)
    assert list(posterior.marginals[f"a{steps - 1}"].values()) == pytest.approx(belief.sum(axis=1))


def test_an_explanation_that_the_bound_ranks_low_is_kept():
    """Rare causes with noisy-OR signs that hardly leak: the bound is far looser for some."""
    rng = np.random.default_rng(2)
    nodes = [Node(f"u{i}", YES_NO, [0.999, 0.001]) for i in range(20)]
    for j in range(30):
        parents = [f"u{i}" for i in rng.choice(20, 5, replace=False)]
        spared = np.where(np.indices([2] * 5), rng.uniform(0.01, 0.9, (5, 1, 1, 1, 1, 1)), 1)
        quiet = (1 - 1e-9) * spared.prod(axis=0)
        nodes.append(Node(f"sign{j}", YES_NO, np.stack([1 - quiet, quiet], -1), parents))
    evidence = {node.name: YES_NO[rng.random() > 0.7] for node in nodes[20:]}
    truth = infer(Network(nodes), evidence).log_evidence
    for seed in range(5):
        found = infer(
            Network(nodes), evidence, samples=2000, method=Default(largest_table=16), rng=seed
        )
        assert abs(found.log_evidence - truth) < 4 * found.log_evidence_error < 0.1


def test_a_wide_competition_network_is_within_its_error():
    network, evidence = wide.query("BN_69")
    posterior = infer(network, evidence, samples=10_000, method=Default(largest_table=2**13), rng=0)
    truth, (least, most) = -54.5234 * math.log(10), posterior.log_evidence_bounds
    assert abs(posterior.log_evidence - truth) < 4 * posterior.log_evidence_error < 0.3
    assert least < truth < most and not posterior.exact


def test_the_search_finds_a_cheaper_order_of_the_same_nodes():
    grid = np.arange(196).reshape(14, 14)
    scopes = [
        (int(a), int(b))
        for g in (grid, grid.T)
        for a, b in zip(g[1:].flat, g[:-1].flat, strict=True)
    ]
    product = Product([(scope, None) for scope in scopes], [], 0.0, [3] * 196)
    greedy = product.greedy_order()
    searched = ordering.improved(scopes, greedy, product.sizes, 30_000, np.random.default_rng(0))
    widths = [
        ordering.log_entries(scopes, order, product.sizes).max() for order in (searched, greedy)
    ]
    assert sorted(searched) == list(range(196)) and widths[0] < widths[1]
