"""The paper's full-covariance mixture: k-means starts, weighted EM, a ridge, the best restart."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from aris.core import checks
from aris.core.arrays import Array, Indices
from aris.proposals.gaussian import FullGaussian, GaussianMixture
from aris.proposals.points import Parameters, WeightedPoints, moments

START_RIDGE = 1e-4
SMALL_SHARE = 0.01


@dataclass(frozen=True)
class FullCovariance:
    """Settings of the fit.

    Attributes:
        tolerance: EM stops when Σ u log q moves by less than this; u is not normalised.
        ridge: added after EM to a covariance whose determinant is under ``ridge_below``.
        partly_unweighted: ignore the weights in seeding, in the starting covariances and in
            the choice among restarts, as the authors' code does.
    """

    components: int = 2
    restarts: int = 5
    tolerance: float = 1e-3
    max_steps: int = 1000
    ridge: float = 1e-2
    ridge_below: float = 1e-3
    partly_unweighted: bool = False

    def __post_init__(self) -> None:
        checks.switches(self)
        for name in ("components", "restarts", "max_steps"):
            checks.whole_number(name, getattr(self, name))
        for name in ("tolerance", "ridge", "ridge_below"):
            checks.between(name, getattr(self, name), 0, np.inf)

    def fit(
        self, points: Array, weights: Array, rng: np.random.Generator
    ) -> tuple[GaussianMixture | None, Counter[str]]:
        """The mixture, or None if not even a start was valid, and counts of what happened.

        The counts are ``failed`` restarts, ``ridged`` and ``small_weight`` components over all
        restarts, and ``fallback`` when every restart failed.
        """
        if not weights.sum() > 0:
            return None, Counter(fallback=1)
        data = WeightedPoints(points, weights)
        judge = WeightedPoints(points, np.ones(len(points))) if self.partly_unweighted else data
        outcomes: dict[frozenset[bytes], tuple[float, Parameters | None, Counter[str]]] = {}
        counts: Counter[str] = Counter()
        for _ in range(self.restarts):
            centres, labels = data.kmeans(
                self.components, rng, weighted_seeding=not self.partly_unweighted
            )
            key = frozenset(centre.tobytes() for centre in centres)
            if key not in outcomes:  # the same clusters would give the same fit
                outcomes[key] = self._restart(data, judge, centres, labels)
            counts += outcomes[key][2]
        # Ties go to the latest restart, so with no survivor this is the last valid start.
        valid = [(score, best) for score, best, _ in reversed(outcomes.values()) if best]
        counts["fallback"] = int(counts["failed"] == self.restarts)
        return (_as_proposal(max(valid, key=lambda pair: pair[0])[1]) if valid else None), counts

    def _restart(
        self, data: WeightedPoints, judge: WeightedPoints, centres: Array, labels: Indices
    ) -> tuple[float, Parameters | None, Counter[str]]:
        """Score, mixture and counts. A broken restart scores -inf and offers its start."""
        start = _start(judge, centres, labels)
        if start is None:
            return -np.inf, None, Counter(failed=1)
        fitted, likelihood = data.em(start, self.tolerance, self.max_steps)
        if not np.isfinite(likelihood):
            usable = np.isfinite(data.log_likelihood(start))
            return -np.inf, start if usable else None, Counter(failed=1)
        thin = np.linalg.slogdet(fitted.covariances)[1] < np.log(self.ridge_below)
        ridges = self.ridge * thin[:, None, None] * np.eye(centres.shape[1])
        fitted = replace(fitted, covariances=fitted.covariances + ridges)
        small = int((fitted.shares < SMALL_SHARE).sum())
        counts = Counter(ridged=int(thin.sum()), small_weight=small)
        return judge.log_likelihood(fitted), fitted, counts


def _start(data: WeightedPoints, centres: Array, labels: Indices) -> Parameters | None:
    """Equal shares and each cluster's sample covariance; None if a cluster has under 2 points."""
    covariances = []
    for c in range(len(centres)):
        rows = np.flatnonzero((labels == c) & (data.weights > 0))
        if len(rows) < 2:
            return None
        _, covariance = moments(data.points.take(rows, axis=0), data.weights[rows])
        covariances.append(covariance * len(rows) / (len(rows) - 1))
    ridge = START_RIDGE * np.eye(centres.shape[1])
    return Parameters(np.full(len(centres), 1 / len(centres)), centres, covariances + ridge)


def _as_proposal(mixture: Parameters) -> GaussianMixture | None:
    try:
        roots = np.linalg.cholesky(mixture.covariances)
    except np.linalg.LinAlgError:  # definite only to within rounding
        return None
    components = map(FullGaussian, mixture.means, roots, strict=True)
    return GaussianMixture(mixture.shares, tuple(components))
