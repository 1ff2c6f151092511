"""The samplers, against closed forms, enumeration and pyAgrum."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aris import bayesnet
from aris.bayesnet import AisBn, Default, EpisBn, Network, Node, SelfImportance, infer
from aris.bayesnet.api import METHODS
from aris.bayesnet.published import raised
from paper.bayesnet import cases, elimination, exact, metrics, sample
from paper.bayesnet.networks import shipped
from tests.statistical import assert_mean

pytestmark = pytest.mark.filterwarnings("ignore::aris.bayesnet.UnreliableWarning")
YES_NO = ["yes", "no"]
SPLIT = Default(largest_table=2)
SAMPLERS = [*METHODS, pytest.param(SPLIT, id="split")]
SPRINKLER = Network(
    [
        Node("Cloudy", YES_NO, [0.5, 0.5]),
        Node("Sprinkler", YES_NO, [[0.1, 0.9], [0.5, 0.5]], ["Cloudy"]),
        Node("Rain", YES_NO, [[0.8, 0.2], [0.2, 0.8]], ["Cloudy"]),
        Node(
            "Wet",
            YES_NO,
            [[[0.99, 0.01], [0.9, 0.1]], [[0.9, 0.1], [0.0, 1.0]]],
            ["Sprinkler", "Rain"],
        ),
    ]
)


def random_network(rng, nodes=7, zeros=0.0, most_states=3):
    made = []
    for index in range(nodes):
        parents = [made[i] for i in rng.permutation(index)[: rng.integers(1, 4)]]
        size = rng.integers(1 if index % 5 == 4 else 2, most_states + 1)
        table = rng.dirichlet(np.ones(size), [len(parent.states) for parent in parents])
        table *= (rng.random(table.shape) >= zeros) | (table == table.max(-1, keepdims=True))
        table /= table.sum(-1, keepdims=True)
        states = [str(state) for state in range(size)]
        made.append(Node(f"n{index}", states, table, [parent.name for parent in parents]))
    return Network(made)


def tangle(rng, zeros=0.0):
    """Five causes and an observed sign of each pair, so that small tables must split buckets."""
    nodes = [Node(name, list("012"), rng.dirichlet([2] * 3)) for name in "abcde"]
    for pair in itertools.combinations("abcde", 2):
        yes = rng.uniform(0.1, 0.9, (3, 3)) * (rng.random((3, 3)) >= zeros)
        yes[0, 0] = 0.5
        nodes.append(Node("".join(pair), YES_NO, np.stack([yes, 1 - yes], -1), pair))
    evidence = {node.name: "yes" for node in nodes[5:]}
    return Network([*nodes, Node("effect", YES_NO, np.eye(2)[[0, 1, 1]], ["e"])]), evidence


def joint(network, evidence):
    """P(all nodes, e), an axis for each node."""
    axis, operands = {name: index for index, name in enumerate(network)}, []
    for name, node in network.items():
        seen = [evidence.get(name, state) == state for state in node.states]
        operands += [node.table * seen, [axis[each] for each in (*node.parents, name)]]
    return np.einsum(*operands, range(len(axis)))


def assert_matches_enumeration(posterior, network, errors=5, slack=1e-12):
    table = joint(network, posterior.evidence)
    for axis, name in enumerate(network):
        truth = np.einsum(table, range(table.ndim), [axis]) / table.sum()
        miss = np.abs(list(posterior.marginals[name].values()) - truth)
        assert np.all(
            miss <= errors * np.array([*posterior.standard_errors[name].values()]) + slack
        )
    miss = abs(posterior.log_evidence - math.log(table.sum()))
    assert miss <= errors * posterior.log_evidence_error + 1e-12


@pytest.mark.parametrize("method", SAMPLERS)
def test_the_sprinkler_matches_its_closed_form(method):
    posterior = infer(SPRINKLER, {"Wet": "yes"}, method=method, rng=0)
    error = posterior.standard_errors["Rain"]["yes"]
    assert abs(posterior.marginals["Rain"]["yes"] - 0.4581 / 0.6471) < 4 * error + 1e-12 < 0.01
    assert abs(posterior.log_evidence - math.log(0.6471)) < 4 * posterior.log_evidence_error + 1e-12
    assert posterior.marginals["Wet"] == {"yes": 1, "no": 0}
    assert posterior.standard_errors["Wet"] == {"yes": 0, "no": 0}


@pytest.mark.parametrize("method", SAMPLERS)
@given(seed=st.integers(0, 10**6), zeros=st.sampled_from([0, 0.5]), observed=st.integers(0, 3))
def test_random_networks_match_enumeration_or_are_refused(method, seed, zeros, observed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, zeros=zeros)
    names = rng.permutation(list(network))[:observed]
    evidence = {str(name): str(rng.choice(network[name].states)) for name in names}
    probability = joint(network, evidence).sum()
    if probability == 0:
        with pytest.raises(bayesnet.NoEstimate, match="impossible"):
            infer(network, evidence, samples=1000, method=method, rng=rng)
    elif method != "logic" or probability > 0.002:
        posterior = infer(network, evidence, samples=20_000, method=method, rng=rng)
        assert_matches_enumeration(posterior, network)


@pytest.mark.parametrize("method", [each for each in SAMPLERS if each != "logic"])
@given(seed=st.integers(0, 10**6), power=st.sampled_from([6, 20]))
def test_errors_and_bounds_hold_however_unlikely_the_evidence(method, seed, power):
    """Each observed node is in its rarest state, in tables whose rows are far from even."""
    rng = np.random.default_rng(seed)
    nodes = [replace(node, table=node.table**power) for node in random_network(rng).values()]
    network = Network(replace(n, table=n.table / n.table.sum(-1, keepdims=True)) for n in nodes)
    evidence = {}
    for axis, name in list(enumerate(network))[-3:]:
        marginal = np.einsum(joint(network, evidence), range(len(network)), [axis])
        evidence[name] = network[name].states[np.where(marginal > 0, marginal, np.inf).argmin()]
    posterior = infer(network, evidence, samples=4000, method=method, rng=rng)
    unnoticed = 0.02 if isinstance(method, str) and method != "default" else 1e-12  # of P(e)
    assert_matches_enumeration(posterior, network, slack=unnoticed)
    least, most = posterior.log_evidence_bounds
    assert least - 0.1 <= math.log(joint(network, evidence).sum()) <= most + 1e-9


@given(seed=st.integers(0, 10**6), zeros=st.sampled_from([0, 0.3]), limit=st.sampled_from([9, 27]))
def test_split_buckets_match_enumeration(seed, zeros, limit):
    network, evidence = tangle(np.random.default_rng(seed), zeros)
    method = Default(largest_table=limit)
    assert_matches_enumeration(
        infer(network, evidence, samples=20_000, method=method, rng=seed), network
    )


def test_the_ess_is_that_of_all_the_weights():
    """The weights are 0.1 and 0.5, so their mean tells how often each arose."""
    posterior = infer(SPRINKLER, {"Sprinkler": "yes"}, method="lw", rng=0)
    often = 2.5 * (0.5 - math.exp(posterior.log_evidence))
    squares = 0.01 * often + 0.25 * (1 - often)
    assert posterior.ess == pytest.approx(1e5 * math.exp(2 * posterior.log_evidence) / squares)


@pytest.mark.parametrize("method", SAMPLERS)
def test_nodes_with_many_states(method, rng):
    network = random_network(rng, nodes=5, zeros=0.3, most_states=14)
    assert max(len(node.states) for node in network.values()) > 8
    assert_matches_enumeration(infer(network, {"n4": "0"}, method=method, rng=rng), network)


@pytest.mark.parametrize("method", ["lw", "ais-bn", "epis-bn"])
def test_the_estimate_of_the_evidence_is_unbiased_and_its_error_is_calibrated(method):
    network, evidence = tangle(np.random.default_rng(3))
    runs = [infer(network, evidence, samples=1000, method=method, rng=seed) for seed in range(120)]
    assert runs[0].ess < 990  # the weights vary
    logs = np.array([run.log_evidence for run in runs])
    assert_mean(np.exp(logs), joint(network, evidence).sum())
    claimed = np.sqrt(np.mean([run.log_evidence_error**2 for run in runs]))
    assert (
        0.6 < logs.std() / claimed < 1 + 4 / math.sqrt(2 * len(runs))
    )  # it allows for unseen weight


@pytest.mark.parametrize("method", ["default", "lw", "sis", "ais-bn", "epis-bn"])
def test_evidence_of_probability_1e_minus_400(method):
    """Half of the signs point each way, by a factor of 1e400 each."""
    nodes = [Node("cause", YES_NO, [0.3, 0.7])]
    for index in range(400):
        rows = [[0.999, 0.001], [0.01, 0.99]][:: 1 if index < 200 else -1]
        nodes.append(Node(f"sign{index}", YES_NO, rows, ["cause"]))
    evidence = {node.name: "yes" for node in nodes[1:]}
    posterior = infer(Network(nodes), evidence, samples=4000, method=method, rng=0)
    miss = abs(posterior.log_evidence - 200 * math.log(0.00999))
    assert miss < 4 * posterior.log_evidence_error + 1e-9
    error = posterior.standard_errors["cause"]["yes"]
    assert abs(posterior.marginals["cause"]["yes"] - 0.3) < 4 * error + 1e-12 < 0.05


def odd_cycle():
    """Three coins that all differ, which no single table rules out."""
    differ = [[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    coins = [Node(name, YES_NO, [0.5, 0.5]) for name in "abc"]
    pairs = [Node(pair, YES_NO, differ, list(pair)) for pair in ("ab", "bc", "ac")]
    return Network(coins + pairs), {pair.name: "yes" for pair in pairs}


@pytest.mark.parametrize("method", SAMPLERS)
def test_impossible_evidence_is_an_error(method):
    dry = {"Sprinkler": "no", "Rain": "no", "Wet": "yes"}
    with pytest.raises(bayesnet.ImpossibleEvidence, match="'Wet'"):
        infer(SPRINKLER, dry, samples=10**8, method=method)
    expected = bayesnet.ImpossibleEvidence if method == "default" else bayesnet.NoEstimate
    with pytest.raises(expected, match="impossible"):
        infer(*odd_cycle(), samples=1000, method=method, rng=0)


def test_epis_weights_all_equal_the_evidence_on_a_polytree(rng):
    parents = {"a": "", "b": "", "c": "ab", "d": "c", "e": "", "f": "ce", "g": "d", "h": "b"}
    network = Network(
        Node(name, YES_NO, rng.dirichlet([1, 1], [2] * len(given)), list(given))
        for name, given in parents.items()
    )
    # Pearl's λ is the whole likelihood only where no two hidden parents share an observed line.
    evidence = {"a": "no", "e": "yes", "f": "no", "g": "yes", "h": "no"}
    posterior = infer(network, evidence, samples=1000, method=EpisBn(cutoff=False), rng=0)
    assert posterior.ess == pytest.approx(1000)
    assert posterior.log_evidence == pytest.approx(math.log(joint(network, evidence).sum()))


def test_ais_follows_its_schedule_toward_the_posterior():
    method = AisBn(uniform_parents=False, raise_small=False, interval=20_000)
    posterior = infer(SPRINKLER, {"Sprinkler": "yes"}, samples=201_000, method=method, rng=0)
    assert list(posterior.tables) == ["Cloudy"]
    assert posterior.ess <= 1000
    expected = 0.5
    for k, tables in enumerate(posterior.history):
        assert tables["Cloudy"][0] == pytest.approx(expected, abs=4 * 0.4 * 0.0027)
        expected += 0.4 * (0.14 / 0.4) ** (k / 10) * (1 / 6 - expected)
    assert k == 10


def test_sis_averages_the_prior_with_the_frequencies():
    method = SelfImportance(interval=25_000)
    posterior = infer(SPRINKLER, {"Sprinkler": "yes"}, method=method, rng=0)
    assert posterior.tables["Cloudy"][0] == pytest.approx((0.5 + 3 / 6) / 4, abs=4 * 0.001)


@pytest.mark.parametrize(
    ("uniform", "small", "start"),
    [
        (False, False, [0.99, 0.01, 0]),
        (False, True, [0.96, 0.04, 0]),
        (True, False, [0.5, 0.5, 0]),
    ],
)
def test_the_heuristics_switch_and_keep_zeros(uniform, small, start):
    sign = Node("sign", YES_NO, [[0.01, 0.99], [0.9, 0.1], [0.5, 0.5]], ["cause"])
    network = Network([Node("cause", list("abc"), [0.99, 0.01, 0]), sign])
    method = AisBn(uniform_parents=uniform, raise_small=small)
    posterior = infer(network, {"sign": "yes"}, samples=8000, method=method, rng=0)
    assert posterior.history[0]["cause"] == pytest.approx(start)


def test_a_row_whose_largest_entry_cannot_pay_is_rescaled():
    row = np.array([0.1] * 10 + [1e-30] * 10)
    assert raised(row, 0.04) == pytest.approx([0.08] * 10 + [0.02] * 10)


@pytest.mark.parametrize("method", SAMPLERS[1:])
def test_every_sample_is_charged_and_a_seed_repeats(method, monkeypatch):
    counts, draw = [], bayesnet.kernels.draw
    monkeypatch.setattr(bayesnet.kernels, "draw", lambda *a: (counts.append(len(a[-1])), draw(*a)))
    network, evidence = tangle(np.random.default_rng(0))
    first = infer(network, evidence, samples=20_003, method=method, rng=1)
    assert sum(counts) == first.samples == 20_003
    again = infer(network, evidence, samples=20_003, method=method, rng=1)
    assert again.marginals == first.marginals


def test_the_defaults_tables_are_the_posterior_conditionals():
    table = infer(SPRINKLER, {"Wet": "yes", "Sprinkler": "no"}, rng=0).tables
    assert table["Cloudy"] == pytest.approx([0.324 / 0.369, 0.045 / 0.369], abs=1e-3)
    assert table["Rain"].tolist() == [[1, 0], [1, 0]]


def test_a_state_that_no_sample_reached_is_within_its_error():
    network = Network([Node("a", YES_NO, [1e-4, 1 - 1e-4])])
    posterior = infer(network, samples=1000, method="lw", rng=0)
    assert posterior.marginals["a"]["yes"] == 0
    assert posterior.standard_errors["a"]["yes"] > 1e-4


def test_weak_runs_warn_and_their_error_reaches_the_bound():
    network, evidence = tangle(np.random.default_rng(0))
    with pytest.warns(bayesnet.UnreliableWarning, match="worth only") as caught:
        posterior = infer(network, evidence, samples=3000, method="logic", rng=0)
    assert posterior.warnings == tuple(str(each.message) for each in caught)
    assert (
        posterior.log_evidence + 2 * posterior.log_evidence_error
        >= posterior.log_evidence_bounds[1]
    )


def test_a_missed_explanation_shows_in_the_errors_although_the_weights_are_even():
    sign = Node("sign", YES_NO, [[1, 0], [1e-12, 1 - 1e-12]], ["cause"])
    network = Network([Node("cause", YES_NO, [1e-9, 1 - 1e-9]), sign])
    posterior = infer(network, {"sign": "yes"}, method="lw", rng=0)
    assert posterior.ess == pytest.approx(1e5) and posterior.marginals["cause"]["yes"] == 0
    assert posterior.log_evidence_error > 3.4 and "missed about 100%" in posterior.warnings[0]
    assert posterior.standard_errors["cause"]["yes"] > 0.49


@pytest.mark.parametrize("method", SAMPLERS)
def test_likelihoods_joints_and_draws_match_enumeration(method):
    evidence = {"Wet": "yes", "Cloudy": {"no": 3, "yes": 0.5}, "Rain": [0.2, 0.9]}
    table = joint(SPRINKLER, {"Wet": "yes"}) * np.outer([0.5, 3], [0.2, 0.9])[:, None, :, None]
    truth = table.sum(axis=(0, 3)).T.ravel() / table.sum()
    posterior = infer(
        SPRINKLER, evidence, joint=["Rain", "Sprinkler"], draws=20_000, method=method, rng=0
    )
    assert list(posterior.marginals) == list(SPRINKLER) == list(posterior.draws)[:-1]
    assert (
        abs(posterior.log_evidence - math.log(table.sum()))
        <= 4 * posterior.log_evidence_error + 1e-12
    )
    probability, error = posterior.joint.to_numpy().T
    assert np.all(np.abs(probability - truth) <= 4 * error + 1e-12) and error.max() < 0.01
    assert posterior.joint.index[1] == ("yes", "no")
    shares = posterior.draws.groupby(["Rain", "Sprinkler"], observed=False)["weight"].sum()
    assert shares.to_numpy() == pytest.approx(truth, abs=0.025)


def test_gains_and_coverage_on_alarm():
    network, made = bayesnet.read(shipped()["alarm"]), cases.make("alarm", [-6, -7, -8], seed=7)
    runs = {
        arm: {
            "100000": [
                [sample.run(network, case["evidence"], method=arm, rng=seed) for seed in range(3)]
                for case in made
            ]
        }
        for arm in ("lw", "ais-bn", "default")
    }
    measured = metrics.measure(made, runs, 100_000)
    assert measured["ais-bn"]["gain"]["median"] > 5
    assert measured["default"]["rmse"]["median"] == 0
    assert np.mean(measured["ais-bn"]["coverage"]["per_case"]) > 0.93


@pytest.mark.parametrize("name", ["hailfinder", "win95pts"])
def test_the_two_exact_solvers_agree(name, rng):
    network = bayesnet.read(shipped()[name])
    evidence = cases.drawn_evidence(network, 0.7, 0.7, rng)
    ours, theirs = elimination.solve(network, evidence), exact.solve(network, evidence)
    assert ours[0] == pytest.approx(theirs[0], abs=1e-12)
    assert ours[1] == pytest.approx(theirs[1], abs=1e-12)


def test_relative_rmse_leaves_out_impossible_states():
    truth, estimate = np.array([0.5, 0.5, 0, 0.2, 0.8]), np.array([0.6, 0.4, 0, 0.2, 0.8])
    assert metrics.relative_rmse(estimate, truth, np.array([3, 2])) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("evidence", "options", "message"),
    [
        ({"wet": "yes"}, {}, "unknown node 'wet'; did you mean 'Wet'"),
        ({"Wet": "Yes"}, {}, "unknown state of 'Wet': 'Yes'; did you mean 'yes'"),
        ({"Wet": True}, {}, "must be a string"),
        ({"Wet": [1]}, {}, "one number for each of its 2 states"),
        ({"Wet": {"yes": 1}}, {}, "lacks the state 'no'"),
        ({"Wet": ["0", "1"]}, {}, "takes a number for each state"),
        ({"Wet": [0, 0]}, {}, "not only zeros"),
        ({}, {"joint": ["Rain", "wet"]}, "did you mean 'Wet'"),
        (["Wet"], {}, "must map nodes to states"),
        ({}, {"method": "aisbn"}, "did you mean 'ais-bn'"),
        ({}, {"samples": 5}, "at least 100"),
        ({}, {"samples": 1e12}, "at most 100,000,000"),
        ({}, {"samples": 1000, "method": AisBn(interval=2500)}, "spends 27,500 samples"),
    ],
)
def test_bad_queries_are_named(evidence, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        infer(SPRINKLER, evidence, **options)
