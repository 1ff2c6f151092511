"""The answer to a query, and the ways in which there may be none."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from aris.core.arrays import Array

if TYPE_CHECKING:
    import pandas as pd


class NoEstimate(ValueError):
    """No sample had a positive weight."""


class ImpossibleEvidence(NoEstimate):
    """The evidence is proved to have probability 0."""


class UnreliableWarning(UserWarning):
    """The estimate and its standard errors may both be far off."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """What `infer` estimated."""

    marginals: dict[str, dict[str, float]] = field(repr=False)
    """P(node = state | evidence), by node and state. An observed node has 1 and 0s."""
    standard_errors: dict[str, dict[str, float]] = field(repr=False)
    """Of the marginals. They allow for rare states that no sample reached."""
    log_evidence: float
    """The natural logarithm of the estimate of P(evidence)."""
    log_evidence_error: float
    """Its standard error. Where few samples count, half the way to the upper bound."""
    log_evidence_bounds: tuple[float, float]
    """However few samples count, the lower holds with a chance of 97.5%, and the upper always."""
    exact: bool
    """Whether nothing was sampled for the marginals, so that every error is 0."""
    ess: float
    """The effective size (Σw)² / Σw² of the samples in the estimate."""
    samples: int
    """As asked for. The published samplers' learning is included."""
    method: str
    evidence: dict[str, Any] = field(repr=False)
    tables: dict[str, Array] = field(repr=False)
    """The learned table of each unobserved ancestor of the evidence, shaped as its own."""
    history: tuple[dict[str, Array], ...] = field(repr=False)
    """AIS-BN's tables at the start and after each stage; empty for the other samplers."""
    joint: pd.DataFrame | None = field(repr=False)
    """If asked for: ``probability`` and ``standard_error``, indexed by those nodes' states."""
    draws: pd.DataFrame | None = field(repr=False)
    """If asked for: a column for each node, and a last one of weights that sum to 1."""
    warnings: tuple[str, ...]
    """Reasons to distrust this answer."""
