"""Weighted k-means and weighted EM for full-covariance Gaussian mixtures.

Points come as ``(blocks, d, WIDTH)`` and their weights as ``(blocks, WIDTH)``; see
`lanes.to_blocks`. The caller centres the points, since moments are taken about 0.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from aris.core.arrays import Array
from aris.core.compiling import compiled
from aris.proposals.kernels.lanes import (
    FOLDED,
    WIDTH,
    add_product,
    aligned_zeros,
    exp,
    fill,
    load,
    log,
    maximum,
    store,
    total,
    where_less,
)

LEAST_WIDE = 8  # coordinates; with fewer, the exponentials cost more than the quadratic forms
HARMLESS_ROUNDING = 1e-3  # of the tolerance on the likelihood
EPSILON = np.finfo(float).eps

_kernel = compiled(error_model="numpy")
_summing = compiled(error_model="numpy", fastmath={"reassoc", "contract"})


@_summing
def _assign(points: Array, weights: Array, centres: Array, labels: Array, sums: Array) -> float:
    """Label each point with its nearest centre and return the weighted squared distance.

    ``sums``, ``(C, d + 1, FOLDED)``, receives each cluster's Σuz followed by its Σu.
    """
    count, d = centres.shape
    sums.fill(0.0)
    cost = fill(0.0)
    for block in range(len(points)):
        nearest, label = fill(np.inf), fill(0.0)
        for c in range(count):
            distance = fill(0.0)
            for i in range(d):
                gap = load(points, block * d + i) - centres[c, i]
                distance = distance + gap * gap
            label = where_less(distance, nearest, c, label)
            nearest = where_less(distance, nearest, distance, nearest)
        weight = load(weights, block)
        cost = cost + weight * nearest
        store(labels, block, label)
        for c in range(count):
            share = where_less((label - c) * (label - c), 0.5, weight, 0.0)
            for i in range(d):
                add_product(sums, c * (d + 1) + i, share, load(points, block * d + i))
            add_product(sums, c * (d + 1) + d, share, fill(1.0))
    return total(cost)


@_kernel
def lloyd(
    points: Array, weights: Array, centres: Array, labels: Array, rounds: int, tolerance: float
) -> tuple[int, Array]:
    """Move the centres in place until the cost settles or a cluster is empty.

    Returns the rounds that are left, and each cluster's weight.
    """
    count, d = centres.shape
    folded = aligned_zeros(count * (d + 1) * FOLDED).reshape(count, d + 1, FOLDED)
    masses, previous = np.zeros(count), np.inf
    while rounds > 0:
        rounds -= 1
        cost = _assign(points, weights, centres, labels, folded)
        for c in range(count):
            masses[c] = folded[c, d].sum()
            if masses[c] > 0:
                for i in range(d):
                    centres[c, i] = folded[c, i].sum() / masses[c]
        if not masses.min() > 0 or abs(cost - previous) < tolerance:
            break
        previous = cost
    return rounds, masses


@_summing
def whiten(shares: Array, means: Array, covariances: Array, maps: Array, lower: Array) -> bool:
    """Write log πN(z) as ``maps[c, d, d] - |maps[c, :d] @ (z, 1)|²``; False if not definite."""
    count, d = means.shape
    for c in range(count):
        constant = math.log(shares[c]) - 0.5 * d * math.log(2 * math.pi)
        for i in range(d):
            for j in range(i + 1):  # Cholesky factor, a row at a time
                rest = covariances[c, i, j]
                for k in range(j):
                    rest -= lower[i, k] * lower[j, k]
                if j < i:
                    lower[i, j] = rest / lower[j, j]
                elif rest > 0:
                    lower[i, i] = math.sqrt(rest)
                else:
                    return False
            constant -= math.log(lower[i, i])
            row = maps[c, i]  # row i of its inverse, over √2
            row.fill(0.0)
            row[i] = math.sqrt(0.5)
            for k in range(i):
                factor, earlier = lower[i, k], maps[c, k]
                for j in range(k + 1):
                    row[j] -= factor * earlier[j]
            offset = 0.0
            for j in range(i + 1):
                row[j] /= lower[i, i]
                offset -= row[j] * means[c, j]
            row[d] = offset
        maps[c, d, d] = constant
    return True


@njit(inline="always")
def _log_term(points: Array, first: int, maps: Array, c: int) -> Any:
    """log π_c N(z; μ_c, Σ_c) for the block whose first row is ``first``."""
    d = points.shape[1]
    term = fill(maps[c, d, d])
    for i in range(d):
        white = fill(maps[c, i, d])
        for j in range(i + 1):
            white = white + maps[c, i, j] * load(points, first + j)
        term = term - white * white
    return term


@_summing
def _expand(maps: Array, totals: Array, forms: Array) -> float:
    """Write log π_c N(z) as Σ_{j ≤ i} ``forms[c, i, j]`` x_i x_j, for x = (z, 1).

    Returns about the rounding error of its weighted sum, which grows as a Gaussian gets thin.
    """
    d, size = maps.shape[1] - 1, 0.0
    for c in range(len(maps)):
        products = maps[c, :d].T @ maps[c, :d]
        for i in range(d + 1):
            for j in range(i):
                forms[c, i, j] = -2 * products[i, j]
            forms[c, i, i] = -products[i, i]
            size += products[i, i] * totals[i, i]
        forms[c, d, d] += maps[c, d, d]
    return EPSILON * size


@njit(inline="always")
def _form(points: Array, first: int, forms: Array, c: int) -> Any:
    """The value of ``forms[c]`` for the block whose first row is ``first``."""
    d = points.shape[1]
    value = fill(forms[c, d, d])
    for i in range(d):
        factor = fill(forms[c, d, i])
        for j in range(i + 1):
            factor = factor + forms[c, i, j] * load(points, first + j)
        value = value + factor * load(points, first + i)
    return value


@njit(inline="always")
def _exponentiate(terms: Array, count: int) -> tuple[Any, Any]:
    """Divide the terms by the largest and undo their logarithm; return that log and their sum."""
    peak, density = fill(-np.inf), fill(0.0)
    for c in range(count):
        peak = maximum(peak, load(terms, c))
    for c in range(count):
        term = exp(load(terms, c) - peak)
        store(terms, c, term)
        density = density + term
    return peak, density


@njit(inline="always")
def _fill_block(block: Array, rows: Array, start: int) -> None:
    """Make ``block`` that of the rows from ``start``. Lanes past their end keep what they held."""
    for lane in range(min(WIDTH, len(rows) - start)):
        for i in range(rows.shape[1]):
            block[0, i, lane] = rows[start + lane, i]


@_kernel
def log_density(points: Array, maps: Array, extra: Array, slopes: Array) -> Array:
    """log Σ_c π_c N(z; μ_c, Σ_c) exp(slopes[c] · extra), with ``maps`` from `whiten`.

    ``points`` and ``extra`` have a row for each point. A single pass would not repay `to_blocks`.
    """
    (n, d), extras = points.shape, extra.shape[1]
    point_block = aligned_zeros(d * WIDTH).reshape(1, d, WIDTH)
    extra_block = aligned_zeros(extras * WIDTH).reshape(1, extras, WIDTH)
    terms, result = aligned_zeros(len(maps) * WIDTH), np.empty(n + WIDTH)
    for start in range(0, n, WIDTH):
        _fill_block(point_block, points, start)
        _fill_block(extra_block, extra, start)
        for c in range(len(maps)):
            term = _log_term(point_block, 0, maps, c)
            for j in range(extras):
                term = term + slopes[c, j] * load(extra_block, j)
            store(terms, c, term)
        peak, density = _exponentiate(terms, len(maps))
        store(result, start // WIDTH, peak + log(density))
    return result[:n]


@_summing
def _sweep(
    points: Array, weights: Array, maps: Array, is_relative: bool, skip: int, moments: Array
) -> float:
    """One pass over the data: return Σ u log q(z), and gather moments for the next M step.

    ``moments[c]`` becomes the lower triangle of Σ u r_c (z, 1)(z, 1)ᵀ, where r_c is the
    responsibility, for every component but ``skip``. If ``is_relative``, ``maps`` holds the forms
    of `_expand` less that of ``skip``, whose own term is then left out of the sum too.
    """
    count, d = len(maps), points.shape[1]
    size = (d + 1) * (d + 2) // 2
    sums = aligned_zeros(count * size * FOLDED)
    terms = aligned_zeros(count * WIDTH)
    likelihood = fill(0.0)
    for block in range(len(points)):
        first = block * d
        if is_relative:
            store(terms, skip, fill(0.0))
            for c in range(count):
                if c != skip:
                    store(terms, c, _form(points, first, maps, c))
        else:
            for c in range(count):
                store(terms, c, _log_term(points, first, maps, c))
        peak, density = _exponentiate(terms, count)
        weight = load(weights, block)
        likelihood = likelihood + weight * (peak + log(density))
        weight = weight / density
        for c in range(count):
            if c == skip:
                continue
            share, entry = weight * load(terms, c), c * size
            for i in range(d):
                point = load(points, first + i)
                add_product(sums, (c + 1) * size - d - 1 + i, share, point)
                scaled = share * point
                for j in range(i + 1):
                    add_product(sums, entry + j, scaled, load(points, first + j))
                entry += i + 1
            add_product(sums, entry + d, share, fill(1.0))
    entry = 0
    for c in range(count):
        for i in range(d + 1):
            for j in range(i + 1):
                moment = 0.0
                for k in range(FOLDED):
                    moment += sums[entry * FOLDED + k]
                moments[c, i, j] = moment
                entry += 1
    return total(likelihood)


@_kernel
def expectation_maximisation(
    points: Array,
    weights: Array,
    totals: Array,
    shares: Array,
    means: Array,
    covariances: Array,
    floor: float,
    prior: float,
    tolerance: float,
    max_steps: int,
) -> tuple[float, int]:
    """Improve the mixture in place; return its Σ u log q(z), NaN if it broke, and the steps.

    ``totals`` is Σ u (z, 1)(z, 1)ᵀ. The heaviest component's moments are the totals less the
    others', which spares their sums and loses no digits that matter. Its log density is summed
    from the totals too, unless a Gaussian is too thin for that. Each covariance gets ``floor``
    on its diagonal, and is drawn toward I as by points of total weight ``prior``.
    """
    count, d = means.shape
    maps, moments = np.empty((count, d + 1, d + 1)), np.empty((count, d + 1, d + 1))
    lower, forms = np.empty((d, d)), np.zeros_like(maps)
    may_expand = d >= LEAST_WIDE and tolerance > 0
    previous, heaviest, step = np.inf, 0 * count, 0
    while whiten(shares, means, covariances, maps, lower):
        if may_expand and _expand(maps, totals, forms) < HARMLESS_ROUNDING * tolerance:
            own = forms[heaviest]
            likelihood = (own * totals).sum()
            likelihood += _sweep(points, weights, forms - own, True, heaviest, moments)
        else:
            may_expand = False
            likelihood = _sweep(points, weights, maps, False, heaviest, moments)
        if step == max_steps or not abs(likelihood - previous) >= tolerance:
            return likelihood, step
        skipped = heaviest
        for c in range(count):
            if c != skipped:
                for i in range(d + 1):
                    for j in range(i + 1):
                        moments[skipped, i, j] -= moments[c, i, j]
        for i in range(d + 1):
            for j in range(i + 1):
                moments[skipped, i, j] += totals[i, j]
        for c in range(count):
            if moments[c, d, d] > moments[heaviest, d, d]:
                heaviest = c
        if moments[skipped, d, d] < 0.01 * moments[heaviest, d, d]:
            continue  # the difference was too small to trust: sweep again
        for c in range(count):
            mass = moments[c, d, d]
            if not mass > 0:
                return np.nan, step
            shares[c] = mass / totals[d, d]
            for i in range(d):
                means[c, i] = moments[c, d, i] / mass
                for j in range(i + 1):
                    spread = moments[c, i, j] / mass - means[c, i] * means[c, j]
                    covariances[c, i, j] = covariances[c, j, i] = spread * mass / (mass + prior)
                covariances[c, i, i] += floor + prior / (mass + prior)
        previous = likelihood
        step += 1
    return np.nan, step
