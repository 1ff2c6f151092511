"""A law that draws the faults of components directly. Other inputs are nominal, or shifted.

Its parts are the nominal law; *strata*, which have exactly k faults, chosen in proportion to the
product of some odds; and the known *cut sets*, one of which is forced while the other components
are nominal (Karp and Luby, 1983).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from aris.core.arrays import Array, Indices, Mask
from aris.core.components import Components, containing
from aris.core.proposal import Proposal, nominal_logpdf
from aris.core.weights import log_sum, normalised
from aris.proposals.gaussian import choose, choose_evenly

INSIDE = 1e-9  # of a value's range of z is left out at each end, so that rounding cannot flip it


@dataclass(frozen=True)
class Faults(Proposal):
    """The mixture above.

    Attributes:
        log_odds: ``(T, m)``, for each family of strata.
        cuts: ``(C, m)``.
        nominal, forced: the shares of those two parts.
        strata: ``(T, K + 1)``, the share of each family's stratum of k faults.
        log_boosts: a cut set is forced in proportion to its probability times its boost.
        shifts: ``(T + C, d)``, the mean of the other inputs in each family and each cut set.
    """

    dimension: int
    components: Components
    log_odds: Array
    cuts: Mask
    nominal: float
    forced: float
    strata: Array
    log_boosts: Array | float = 0.0
    shifts: Array | None = None

    @cached_property
    def _log_input_odds(self) -> Array:
        """``(T, inputs)``: the odds of any fault."""
        return np.logaddexp.reduceat(self.log_odds, self.components.firsts, axis=1)

    @cached_property
    def _log_sums(self) -> Array:
        """``[j, t, k]``: log Σ Π odds, over the sets of k faults among the inputs from j on."""
        count = len(self.components.inputs)
        sums = np.full((count + 1, *self.strata.shape), -np.inf)
        sums[:, :, 0] = 0
        for j in reversed(range(count)):
            with_this = self._log_input_odds[:, j, None] + sums[j + 1, :, :-1]
            sums[j, :, 1:] = np.logaddexp(sums[j + 1, :, 1:], with_this)
        return sums

    @cached_property
    def log_cut_masses(self) -> Array:
        """Each cut set's probability times its boost."""
        return self.cuts @ self.components.log_chances + self.log_boosts

    def _log_tilts(self, z: Array, parts: slice) -> Array | float:
        """``(parts, n)``: log q/p of the other inputs, which is μ·z - ‖μ‖²/2."""
        if self.shifts is None:
            return 0.0
        shifts = self.shifts[parts]
        return shifts @ z.T - 0.5 * (shifts**2).sum(axis=1)[:, None]

    def in_each_cut(self, z: Array) -> Array:
        """``(C, n)``: each cut set's term of q/p in the forced part, times Σ `log_cut_masses`."""
        held = containing(self.components.faults(z), self.cuts).T
        tilts = self._log_tilts(z, slice(len(self.strata), None))
        return held * np.exp(np.reshape(self.log_boosts, (-1, 1)) + tilts)

    def log_ratios(self, z: Array) -> tuple[Indices, Array, Array]:
        """Each row's stratum k, log q/p in each family's stratum k, and in the cut sets."""
        faults, most = self.components.faults(z), self.strata.shape[1] - 1
        count = faults.sum(axis=1)
        k = np.minimum(count, most)
        log_nominal = faults @ self.components.log_odds + self.components.log_working.sum()
        in_strata = self.log_odds @ faults.T - self._log_sums[0][:, k] - log_nominal
        in_strata += self._log_tilts(z, slice(len(self.strata)))
        in_strata[:, count > most] = -np.inf
        if len(self.cuts) == 0:
            return k, in_strata, np.full(len(z), -np.inf)
        with np.errstate(divide="ignore"):
            held = np.log(self.in_each_cut(z).sum(axis=0))
        return k, in_strata, held - log_sum(self.log_cut_masses)

    def logpdf(self, z: Array) -> Array:
        k, in_strata, in_cuts = self.log_ratios(z)
        with np.errstate(divide="ignore"):
            others = [np.full(len(z), np.log(self.nominal)), in_cuts + np.log(self.forced)]
            terms = np.vstack([in_strata + np.log(self.strata)[:, k], others])
        return nominal_logpdf(z) + log_sum(terms, axis=0)

    @property
    def _shares(self) -> Array:
        return np.r_[self.strata.ravel(), self.forced, self.nominal]

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._place(choose(self._shares, rng.random(n)), rng, even=False)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        return self._place(choose_evenly(self._shares, n, rng), rng, even=True), np.zeros(n, bool)

    def _place(self, parts: Indices, rng: np.random.Generator, even: bool) -> Array:
        z = rng.standard_normal((len(parts), self.dimension))
        in_strata = np.flatnonzero(parts < self.strata.size)
        families, counts = np.divmod(parts[in_strata], self.strata.shape[1])
        self._mend(z, in_strata, rng)
        self._break(z, in_strata, self._in_strata(families, counts, rng), rng)

        forced = np.flatnonzero(parts == self.strata.size)
        cuts = np.zeros(0, int)
        if count := len(forced):
            shares = normalised(self.log_cut_masses)
            cuts = choose_evenly(shares, count, rng) if even else choose(shares, rng.random(count))
            self._break(z, forced, self.cuts[cuts], rng)
        if self.shifts is not None:
            z[in_strata] += self.shifts[families]
            z[forced] += self.shifts[len(self.strata) + cuts]
        return z

    def _mend(self, z: Array, rows: Indices, rng: np.random.Generator) -> None:
        """Draw every component of these rows again, given that it works."""
        components = self.components
        uniform = rng.uniform(INSIDE, 1 - INSIDE, (len(rows), len(components.inputs)))
        below = components.below_working + uniform * np.exp(components.log_working)
        z[np.ix_(rows, components.inputs)] = ndtri(below)

    def _break(self, z: Array, rows: Indices, faults: Mask, rng: np.random.Generator) -> None:
        """Draw the components that have these faults again, given that they do."""
        components, (row, fault) = self.components, np.nonzero(faults)
        uniform = rng.uniform(INSIDE, 1 - INSIDE, len(fault))
        tail = ndtr(-components.far_edges[fault]) + uniform * np.exp(components.log_chances[fault])
        z[rows[row], components.columns[fault]] = -components.signs[fault] * ndtri(tail)

    def _in_strata(self, family: Indices, left: Indices, rng: np.random.Generator) -> Mask:
        """Input by input, given the number of faults that are still to be placed."""
        components = self.components
        is_faulty = np.zeros((len(left), len(components.inputs)), bool)
        for j in range(len(components.inputs)):
            log_without = self._log_sums[j + 1, family, left] - self._log_sums[j, family, left]
            is_faulty[:, j] = rng.random(len(left)) >= np.exp(log_without)
            left = left - is_faulty[:, j]
        # Among an input's faults, the largest of log odds plus Gumbel noise is chosen by its odds.
        score = self.log_odds[family] + rng.gumbel(size=(len(family), len(components)))
        best = np.maximum.reduceat(score, components.firsts, axis=1)
        return is_faulty[:, components.owners] & (score == best[:, components.owners])
