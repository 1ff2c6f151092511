"""The defensive mixture q = (1 - η) q_model + η p, which bounds every weight by 1/η."""

import math
from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array, Mask
from aris.core.proposal import Proposal, nominal_logpdf


@dataclass(frozen=True)
class Defensive(Proposal):
    """``model``, with each draw taken from the nominal law instead with probability ``share``."""

    model: Proposal
    share: float

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        z, defensive = self.model.sample(n, rng), rng.random(n) < self.share
        z[defensive] = rng.standard_normal(z[defensive].shape)
        return z, defensive

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.scatter(n, rng)[0]

    def logpdf(self, z: Array) -> Array:
        return np.logaddexp(
            math.log1p(-self.share) + self.model.logpdf(z), math.log(self.share) + nominal_logpdf(z)
        )

    def aimed_at(self, threshold: float) -> Proposal | None:
        model = self.model.aimed_at(threshold)
        return model and Defensive(model, self.share)
