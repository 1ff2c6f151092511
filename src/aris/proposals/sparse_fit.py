"""A fit that departs from N(0, I) only in the few inputs and frequencies where it clearly must.

It needs no gradients, so it serves where the robustness is too rough for a regression. A single
input can get a step, or a mean and a variance. A band of the other inputs' cosine transform can get
a variance: noise that drives a system to failure has more power near its resonance, with either
sign.
"""

import math

import numpy as np
from scipy import fft
from scipy.special import ndtr, rel_entr

from aris.core.arrays import Array, Indices
from aris.proposals.stepped import Stepped
from aris.proposals.subspace import SubspaceMixture
from aris.proposals.subspace_fit import with_leftover_mean

EVIDENCE = 3.0  # in log-likelihood, beyond the log of the number of inputs, which chance gives
STEP_EVIDENCE = 3.0  # more for a step, whose cut is chosen as well
MOST_SINGLES = 6  # fewer than the inputs of any problem that has a regression
MOST_BANDS = 3
WIDTHS = (2, 4, 8, 16)  # of a band
SMOOTHING = 1.5  # in frequencies: neighbours within a band lend each other their variance
PRIOR_DRAWS = 2  # of the nominal law, in each variance
LEAST_VARIANCE = 0.3  # a tail is longer than a Gaussian's of the same variance
WIDENING = 0.7  # a power on variances above 1, for the failures that need no large swing
LEAST_CHANCE = 0.04  # of either side of a step, which bounds the weights
CUT_MARGIN = 0.05  # before the draw that marks a step, since the step itself lies a little earlier
LEAST_SIDE = 1e-15  # nominal chance of either side of a cut; less would round to none


def fit_sparse(z: Array, weights: Array, deep_weights: Array) -> Stepped | None:
    """One Gaussian with steps, or None if these weighted draws show no clear departure.

    The chances at a step take few draws to learn, so they follow the ``deep_weights``, of a lower
    level. Both kinds of weights sum to 1.
    """
    dimension, noise = z.shape[1], weights @ weights
    least = (math.log(dimension) + EVIDENCE) * noise
    spread = math.sqrt(max(1.0, np.median(weights @ z**2)))  # a band widens every input a little
    cuts, step_gains = _steps(z / spread, weights)
    cuts *= spread
    step_gains -= STEP_EVIDENCE * noise
    smooth_gains = _gaussian_gains(z / spread, weights)
    gains = np.maximum(step_gains, smooth_gains)
    best = np.argsort(-gains)[: min(MOST_SINGLES, dimension - 1)]
    singles = best[gains[best] >= least]
    others = np.setdiff1d(np.arange(dimension), singles)
    bands = _bands(fft.dct(z[:, others], norm="ortho"), weights, least)
    if len(singles) == 0 and not bands:
        return None

    is_step = step_gains[singles] > smooth_gains[singles]
    steps = singles[is_step]
    chances = np.clip(deep_weights @ (z[:, steps] > cuts[steps]), LEAST_CHANCE, 1 - LEAST_CHANCE)
    groups = [np.eye(1, dimension, k=column) for column in singles[~is_step]]
    groups += [_waves(band, others, dimension) for band in bands or [range(1)]]
    smooth = z.copy()
    smooth[:, steps] = 0
    return Stepped(_gaussian(groups, smooth, weights), steps, cuts[steps], chances)


def _steps(z: Array, weights: Array) -> tuple[Array, Array]:
    """Each column's best cut, and what a step there gains in mean log-density."""
    order = np.argsort(z, axis=0)
    values = np.take_along_axis(z, order, axis=0)
    below = np.cumsum(weights[order], axis=0)
    cuts = np.vstack([values, values])  # just before each draw, and just after it
    above = np.clip(1 - np.vstack([below - weights[order], below]), 0, 1)
    nominal = np.clip(ndtr(-cuts), LEAST_SIDE, 1 - LEAST_SIDE)
    gains = rel_entr(above, nominal) + rel_entr(1 - above, 1 - nominal)
    best = gains.argmax(axis=0), np.arange(z.shape[1])
    favoured = np.sign(above[best] - nominal[best])
    return cuts[best] - favoured * CUT_MARGIN, gains[best]


def _gaussian_gains(z: Array, weights: Array) -> Array:
    """What each column gains in mean log-density from a mean and a variance of its own."""
    squares = weights @ z**2
    variances = squares - (weights @ z) ** 2
    allowed = np.maximum(variances, LEAST_VARIANCE)
    return (squares - variances / allowed - np.log(allowed)) / 2


def _bands(spectra: Array, weights: Array, least: float) -> list[range]:
    """Disjoint runs of frequencies, each of which gains at least this in mean log-density."""
    squares, gains = weights @ spectra**2, {1: _gaussian_gains(spectra, weights)}
    for width in WIDTHS:
        if width <= len(squares):
            shared = np.convolve(squares, np.ones(width) / width, "valid")
            gains[width] = width * (shared - 1 - np.log(shared)) / 2
    bands: list[range] = []
    while len(bands) < MOST_BANDS:
        width = max(gains, key=lambda each: gains[each].max())
        start = int(gains[width].argmax())
        if gains[width][start] < least:
            break
        bands.append(range(start, start + width))
        for other, gain in gains.items():
            gain[max(0, start - other + 1) : start + width] = -np.inf
    return bands


def _waves(band: range, columns: Indices, dimension: int) -> Array:
    """The band's cosines over these ``columns``, as rows."""
    waves = np.zeros((len(band), dimension))
    waves[:, columns] = fft.idct(np.eye(len(band), len(columns), k=band.start), norm="ortho")
    return waves


def _gaussian(groups: list[Array], z: Array, weights: Array) -> SubspaceMixture:
    """Its directions, the rows of the ``groups``, are independent. Only a lone one has a mean."""
    basis = with_leftover_mean(np.vstack(groups).T, z, weights)
    widths = np.array([len(group) for group in groups])
    widths = np.r_[widths, np.ones(basis.shape[1] - widths.sum(), int)]
    group = np.repeat(np.arange(len(widths)), widths)
    u = z @ basis
    mean = np.where(widths[group] == 1, weights @ u, 0.0)
    apart = np.subtract.outer(np.arange(len(group)), np.arange(len(group)))
    lent = np.exp(-((apart / SMOOTHING) ** 2) / 2) * (group[:, None] == group) / (weights @ weights)
    seen = lent @ (weights @ (u - mean) ** 2)
    variances = (seen + PRIOR_DRAWS) / (lent.sum(axis=1) + PRIOR_DRAWS)
    variances = np.minimum(variances, variances**WIDENING)
    root = np.diag(np.sqrt(np.maximum(variances, LEAST_VARIANCE)))
    return SubspaceMixture(basis, np.ones(1), mean[None], root[None], np.ones(1), np.zeros(1, bool))
