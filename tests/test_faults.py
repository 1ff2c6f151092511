"""The parts that systems of components rest on: faults, their laws and their sets."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtri

import aris
from aris.core.components import Components, containing
from aris.core.proposal import nominal_logpdf
from aris.methods.search import covering, fault_sets
from aris.methods.search.findings import Findings
from aris.methods.search.searcher import Allowance, Searcher
from aris.model.arguments import as_inputs
from aris.proposals.faults import Faults
from tests.statistical import (
    assert_density_matches_sampler,
    assert_mean,
)

NORMAL = stats.norm()
VALVE = aris.Choice({"works": 0.9, "open": 0.06, "shut": 0.04})
# Column, sign, edge and end: input 0 has two faults above its working range and one below.
FAULTS = [(0, 1.0, 1.0, 2.0), (0, 1.0, 2.0, np.inf), (0, -1.0, 1.5, np.inf), (1, -1.0, 2.0, np.inf)]
THREE = Components(*map(np.array, zip(*FAULTS[:3], strict=True)))
THREE_AND_ONE = Components(*map(np.array, zip(*FAULTS, strict=True)))


@pytest.mark.parametrize(
    ("law", "chances"),
    [
        (stats.bernoulli(0.01), [0.01]),
        (stats.bernoulli(0.999), [0.001]),
        (stats.bernoulli(1e-15), [1e-15]),
        (stats.bernoulli(0.4), []),
        (stats.binom(2, 0.1), [0.01, 0.18]),
        (stats.rv_discrete(values=([0, 1, 2], [0.02, 0.95, 0.03])), [0.02, 0.03]),
        (stats.binom(40, 0.5), []),
        (VALVE, [0.04, 0.06]),
        (NORMAL, []),
    ],
)
def test_every_value_but_the_usual_one_is_a_fault(law, chances):
    found = as_inputs([NORMAL, law]).components
    assert found.columns.tolist() == [1] * len(chances)
    np.testing.assert_allclose(np.sort(np.exp(found.log_chances)), chances, rtol=1e-6)


def test_a_state_has_just_its_faults_and_each_fault_a_value_of_its_own():
    inputs = as_inputs([stats.binom(3, 0.01), NORMAL, VALVE, stats.bernoulli(0.99)])
    faults = np.eye(7, 6, dtype=bool)
    z = inputs.components.states(faults, 4)
    assert np.array_equal(inputs.components.faults(z), faults)
    assert len(np.unique(inputs.from_normal(z), axis=0)) == 7


# The proposal


def test_faults_of_several_states_are_drawn_by_their_density(rng):
    cuts = np.array([[0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]], bool)
    strata = np.array([[0.05, 0.1, 0.15], [0.0, 0.2, 0.1]])
    odds, boosts = rng.normal(size=(2, 4)), np.array([4.0, 0.0, 1.0])
    law = Faults(2, THREE_AND_ONE, odds, cuts, 0.1, 0.3, strata, boosts)
    assert_density_matches_sampler(law, rng)


def test_faults_under_stress_are_drawn_by_their_density(rng):
    cuts = np.array([[0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]], bool)
    strata, boosts = np.array([[0.1, 0.2], [0.05, 0.15]]), np.array([1.0, 0.0, -0.5, -3.0])
    shifts = np.outer([0.0, 2.5, -3.0, 0.0, 1.5, 4.0], [0, 1])
    law = Faults(2, THREE, rng.normal(size=(2, 3)), cuts, 0.1, 0.4, strata, boosts, shifts)
    assert_density_matches_sampler(law, rng)


def test_weights_average_one_when_the_strata_stop_short_of_all_faults(rng):
    found = as_inputs([VALVE] * 4 + [stats.bernoulli(0.8)] * 2 + [NORMAL]).components
    cuts = np.isin(np.arange(10), [0, 3, 9])[None]
    strata, shifts = np.array([[0.1, 0.2, 0.2]]), np.outer([1.0, -2.0], np.arange(7) == 6)
    law = Faults(7, found, rng.normal(size=(1, 10)), cuts, 0.2, 0.3, strata, 0.0, shifts)
    z = law.sample(40_000, rng)
    weights = np.exp(nominal_logpdf(z) - law.logpdf(z))
    assert_mean(weights, 1.0)
    assert_mean(weights[:, None] * found.faults(z), np.exp(found.log_chances))


# Sets of faults


@given(st.lists(st.floats(1e-4, 0.1), min_size=1, max_size=8), st.integers(2, 200))
def test_the_likeliest_sets_are_those_of_a_full_listing(chances, most):
    owners = np.arange(len(chances)) * 2 // 3  # some inputs have two faults, and never both
    found = Components(owners, np.ones(len(chances)), -ndtri(chances))
    states = np.array(list(product([0, 1], repeat=len(chances))))
    states = states[found.by_input(states).max(axis=1) <= 1]
    every = np.sort(states @ np.log(chances))[::-1]
    sets, totals, log_next = fault_sets.likeliest_sets(found, most)
    np.testing.assert_allclose(totals, every[:most])
    np.testing.assert_allclose(fault_sets.as_states(sets, found) @ np.log(chances), totals)
    assert log_next == pytest.approx(every[most] if most < len(every) else -np.inf)


def test_look_alikes_are_as_large_and_as_likely_as_their_cut_set(rng):
    found = as_inputs([stats.bernoulli(0.1)] * 4 + [stats.bernoulli(1e-3)] * 3).components
    cut = np.isin(np.arange(7), [0, 1, 6])[None]
    states = fault_sets.as_states(fault_sets.look_alikes(cut, found, 500, rng), found)
    np.testing.assert_allclose(states @ found.log_chances, np.log(1e-5))
    assert len(np.unique(states, axis=0)) == 6 * 3


def test_the_states_that_hold_a_set_are_counted(rng):
    found = as_inputs([stats.bernoulli(0.1)] * 6).components
    sets, states = fault_sets.likeliest_sets(found, 64)[0], rng.random((21, 6)) < 0.6
    expected = containing(states, fault_sets.as_states(sets, found)).sum(axis=0)
    assert np.array_equal(fault_sets.times_within(sets, states), expected)


def test_cut_sets_past_the_end_of_the_list_are_found(monkeypatch, rng):
    monkeypatch.setattr(covering, "MOST_SETS", 4000)  # few of the 34,220 sets of three
    found = Findings(as_inputs([stats.bernoulli(0.001)] * 60).components, 60, 0.0)
    allowance = Allowance(2000)
    searcher = Searcher(covering.cover(found, allowance, rng), 0.0, allowance)
    while searcher.wanted:
        z = np.array(searcher.wanted)
        searcher.learn(z, 1.0 - (z > 0).reshape(-1, 20, 3).all(axis=2).any(axis=1))
    cuts = sorted(np.flatnonzero(cut).tolist() for cut in found.cuts)
    assert cuts == np.arange(60).reshape(20, 3).tolist()


# Estimates
