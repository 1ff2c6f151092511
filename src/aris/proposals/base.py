"""The nominal law, and any law drawn without even spreading."""

from dataclasses import dataclass

import numpy as np

from aris.core.arrays import Array, Mask
from aris.core.proposal import Proposal, nominal_logpdf


@dataclass(frozen=True)
class Nominal(Proposal):
    """The inputs' own law, p = N(0, I)."""

    dimension: int

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((n, self.dimension))

    def logpdf(self, z: Array) -> Array:
        return nominal_logpdf(z)


@dataclass(frozen=True)
class Independent(Proposal):
    """``law``, with each batch drawn independently rather than spread evenly."""

    law: Proposal

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.law.sample(n, rng)

    def scatter(self, n: int, rng: np.random.Generator) -> tuple[Array, Mask]:
        return self.law.scatter(n, rng)

    @property
    def subspace(self) -> Array | None:
        return self.law.subspace

    def logpdf(self, z: Array) -> Array:
        return self.law.logpdf(z)
