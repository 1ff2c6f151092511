"""The distinct ways in which a system fails, and the inputs that drive them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from aris.analysis import cut_sets
from aris.analysis.record import RunRecord
from aris.core.arrays import Array, Indices
from aris.core.weights import normalised
from aris.model.labels import labelled
from aris.proposals.faults import Faults
from aris.proposals.points import WeightedPoints
from aris.proposals.subspace import split
from aris.proposals.subspace_fit import SIGNIFICANT, if_significant, thinned

MOST_DRAWS = 20_000
MOST_DIRECTIONS = 32  # to cluster in; among more, noise swamps the distances
ABOVE_NOISE = 1.1  # a finite sample's largest singular value scatters about the edge of the noise
MOST_CLUSTERS = 64
SPARE_CLUSTERS = 8  # so that even in a plane a curved mode is cut finely
CLUSTERS_PER_DIRECTION = 2  # each can fail at both ends
KMEANS_ROUNDS = 20  # rough clusters do, since they are joined afterwards
DRAWS_PER_CLUSTER = 15
SAME_DIRECTION = 0.55  # cosine
NEIGHBOURING = 0.3  # cosine; clusters further apart are two modes even with no gap between
WINDOW = 0.15  # of the line between two centres; under a quarter, so that the three stay apart
VALLEY = 0.5
LEAST_SHARE = 0.002
RIDGE = 0.01  # inputs that move together more closely than this share their effect


@dataclass(frozen=True)
class Mode:
    """A group of failures that lies apart from the others.

    Attributes:
        share: its part of the failure probability.
        drivers: each input's share in causing it, largest first.
        example: the failing input nearest to its centre, by name: in the user's units, or a label.
        shifts: each input's mean normal score in it; positive where the input is unusually high,
            or for a choice, in its rarer categories.
    """

    share: float
    drivers: dict[str, float]
    example: dict[str, float | str]
    shifts: dict[str, float]


@dataclass(frozen=True)
class Group:
    """A mode with its rows among the draws of `RunRecord.sampled`, whose weights sum to 1."""

    mode: Mode
    rows: Indices
    weights: Array


def failing_subspace(run: RunRecord, z: Array, weights: Array) -> Array:
    """The directions that the run learned, or else those in which the failures stand out."""
    proposal = run.draws.stages[-1].proposal
    if proposal and proposal.subspace is not None:
        return proposal.subspace
    if z.shape[1] <= MOST_DIRECTIONS:
        return np.eye(z.shape[1])
    soft = np.sqrt(weights) / np.sqrt(weights).sum()
    _, singular, axes = np.linalg.svd(z * np.sqrt(soft)[:, None], full_matrices=False)
    noise_edge = 1 + np.sqrt(z.shape[1] * (soft @ soft))  # Marchenko and Pastur
    return axes[: np.clip((singular > ABOVE_NOISE * noise_edge).sum(), 1, MOST_DIRECTIONS)].T


def modes(run: RunRecord, threshold: float) -> list[Mode]:
    return [group.mode for group in groups(run, threshold)]


def groups(run: RunRecord, threshold: float) -> list[Group]:
    """The largest first."""
    rng = np.random.default_rng(0)
    level, sampled = run.event.sign * threshold, run.sampled
    rows = sampled.curve.rows[: sampled.curve.hits(np.array([level]))[0]]
    real = np.flatnonzero(run.draws.robustness <= level)
    if len(rows) == 0 or len(real) == 0:
        return []
    kept, weights = thinned(normalised(sampled.sample.log_weight[rows]), rng, MOST_DRAWS)
    rows, weights = rows[kept], weights / weights.sum()
    z = sampled.draws.z[rows]
    laws = cut_sets.fault_laws(run.draws.stages[-1].proposal)
    if laws and cut_sets.are_the_modes(laws, z, weights):
        return _by_cut_sets(run, laws, rows, weights)
    basis = failing_subspace(run, z, weights)
    u = z @ basis
    sway = _sway(run.inputs.loadings)
    labels, found = _separate(u, np.sqrt(weights), rng), []
    for members in labels == np.unique(labels)[:, None]:
        if (share := float(weights[members].sum())) >= LEAST_SHARE:
            inner = weights[members] / share
            examples = real if run.table else rows[members]  # a model's draws were never run
            offsets = run.draws.z[examples] @ basis - inner @ u[members]
            example = run.inputs_of(examples[[np.argmin((offsets**2).sum(axis=1))]])[0]
            effects, shifts = _effects(z[members], inner, basis, sway, run.inputs.loadings)
            found.append(Group(_mode(run, share, effects, example, shifts), rows[members], inner))
    return sorted(found, key=lambda group: -group.mode.share)


def _by_cut_sets(run: RunRecord, laws: list[Faults], rows: Indices, weights: Array) -> list[Group]:
    """A cut set's components drive it equally; in the rest each does as often as it is faulty.

    Another input does by its squared mean score, against that of a fault.
    """
    components, z = laws[0].components, run.draws.z[rows]
    varying, faults, found = np.array(run.inputs.varying), components.faults(z), []
    safe = run.draws.z[run.draws.robustness > run.draws.robustness[rows].max()]
    for part, cut in cut_sets.groups(laws, z, weights, safe, LEAST_SHARE):
        if (share := float(part.sum())) < LEAST_SHARE:
            continue
        shifts = run.inputs.scores(part[None] @ z / share)[0]
        noise = SIGNIFICANT**2 * (part @ part) / share**2
        effects = np.where(shifts**2 > noise, shifts**2, 0) / np.mean(1 + components.edges**2)
        effects[varying[components.inputs]] = components.by_input(
            part @ faults / share if cut is None else cut
        )
        likeliest = np.argmax(np.where(part > 0, faults @ components.log_chances, -np.inf))
        example = run.inputs_of(rows[[likeliest]])[0]
        mode = _mode(run, share, effects / (effects.sum() or 1.0), example, shifts)
        found.append(Group(mode, rows[part > 0], part[part > 0] / share))
    return sorted(found, key=lambda group: -group.mode.share)


def _mode(run: RunRecord, share: float, effects: Array, example: Array, shifts: Array) -> Mode:
    names = run.inputs.names
    values, scores = (dict(zip(names, each.tolist(), strict=True)) for each in (example, shifts))
    return Mode(share, _ranked(names, effects), labelled(values, run.inputs.labels), scores)


def _separate(u: Array, weights: Array, rng: np.random.Generator) -> Indices:
    """Cut into many clusters, then join those that point the same way or have no gap between."""
    most = min(MOST_CLUSTERS, SPARE_CLUSTERS + CLUSTERS_PER_DIRECTION * u.shape[1])
    count = int(np.clip(weights.sum() ** 2 / (weights @ weights) / DRAWS_PER_CLUSTER, 1, most))
    centres, labels = WeightedPoints(u, weights).kmeans(count, rng, rounds=KMEANS_ROUNDS)
    unit = centres / (np.linalg.norm(centres, axis=1, keepdims=True) + 1e-30)
    cosines = unit @ unit.T
    alike = np.zeros(count)
    if count > 1:  # average linkage, so that one stray cluster cannot chain two modes together
        tree = linkage(squareform(np.maximum(1 - cosines, 0), checks=False), "average")
        alike = fcluster(tree, 1 - SAME_DIRECTION, "distance")
    joined = alike == alike[:, None]
    sizes = np.bincount(labels, minlength=count)
    for a, b in combinations(range(count), 2):
        if (
            not joined[a, b]
            and cosines[a, b] > NEIGHBOURING
            and min(sizes[a], sizes[b]) >= DRAWS_PER_CLUSTER
        ):
            rows, line = (labels == a) | (labels == b), centres[b] - centres[a]
            along = (u[rows] - centres[a]) @ line / (line @ line)
            start, middle, end = (np.abs(along - [[0], [0.5], [1]]) < WINDOW) @ weights[rows]
            joined[a, b] = middle > VALLEY * max(start, end)
    return connected_components(joined, directed=False)[1][labels]


def _sway(loadings: Array | None) -> Array | None:
    """A, which turns a gradient in z into the gradient in the inputs' own normal scores y = L z.

    It is L⁻ᵀ, with a ridge. An input that the simulator never reads moves with those that it is
    correlated with, but has no gradient (the γ importance of Der Kiureghian).
    """
    if loadings is None:
        return None
    gram = loadings.T @ loadings + RIDGE * np.eye(loadings.shape[1])
    return np.linalg.solve(gram, loadings.T).T


def _effects(
    z: Array, weights: Array, basis: Array, sway: Array | None, loadings: Array | None
) -> tuple[Array, Array]:
    """Each input's share of |diag A (E z zᵀ - I) Aᵀ| among the failures, and its mean score E y.

    For a flat boundary the first is its squared gradient in y, FORM's importance.
    Outside the subspace only a common variance is kept, which leaves out most of the noise.
    """
    d, k = basis.shape
    u, beyond = split(z, basis)
    along = basis if sway is None else sway @ basis
    excess = ((along @ ((u.T * weights) @ u - np.eye(k))) * along).sum(axis=1)
    if d > k:
        variance = if_significant(weights @ beyond / (d - k), 1.0, 1 / (weights @ weights), d - k)
        whole = 1.0 if sway is None else (sway**2).sum(axis=1)
        excess += (variance - 1) * (whole - (along**2).sum(axis=1))
    mean = basis @ (weights @ u)
    shifts = mean if loadings is None else loadings @ mean
    return np.abs(excess) / (np.abs(excess).sum() or 1.0), shifts


def _ranked(names: tuple[str, ...], shares: Array) -> dict[str, float]:
    return {names[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable")}


def drivers(run: RunRecord, threshold: float) -> dict[str, float]:
    """The modes' drivers, averaged by their shares; empty if no failure was seen."""
    found, names = modes(run, threshold), run.inputs.names
    if not found:
        return {}
    table = [[mode.drivers[name] for name in names] for mode in found]
    return _ranked(names, np.average(table, axis=0, weights=[mode.share for mode in found]))
