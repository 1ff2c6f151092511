"""The failures of a system of components, grouped by the cut sets that they hold."""

import numpy as np

from aris.core.arrays import Array, Mask
from aris.core.components import containing
from aris.core.proposal import Proposal
from aris.proposals.base import Independent
from aris.proposals.blend import Blend
from aris.proposals.faults import Faults

LEAST_CLAIM = 0.01  # a cut set claims 1 of a draw, and so about does one with its stress


def fault_laws(proposal: Proposal | None) -> list[Faults]:
    """The parts of a proposal that draw faults directly."""
    if isinstance(proposal, Blend):
        return [law for part in proposal.parts for law in fault_laws(part)]
    if isinstance(proposal, Independent):
        return fault_laws(proposal.law)
    return [proposal] if isinstance(proposal, Faults) else []


def are_the_modes(laws: list[Faults], z: Array, weights: Array) -> bool:
    """Whether the components, rather than the other inputs alone, account for most failures."""
    components, cuts = laws[0].components, np.vstack([law.cuts for law in laws])
    held = containing(components.faults(z), cuts[cuts.any(axis=1)]).any(axis=1)
    return len(components.inputs) == laws[0].dimension or bool(weights @ held > 0.5)


def groups(
    laws: list[Faults], z: Array, weights: Array, safe: Array, least: float
) -> list[tuple[Array, Mask | None]]:
    """Each cut set with at least this share, and its part of each draw's weight; then the rest.

    A draw that holds several is shared among them. One that needs the other inputs' help counts
    as far as they lie its way. ``safe`` draws rule out the cut sets of higher thresholds.
    """
    components = laws[0].components
    cuts, place = np.unique(np.vstack([law.cuts for law in laws]), axis=0, return_inverse=True)
    claims = np.zeros((len(cuts), len(z)))
    np.maximum.at(claims, place, np.vstack([law.in_each_cut(z) for law in laws]))
    if len(components.inputs) == laws[0].dimension:
        states = components.faults(safe)
        claims[(containing(states, cuts) & containing(cuts, states).T).any(axis=0)] = 0
    claims[claims < LEAST_CLAIM] = 0
    parts = claims * weights / np.maximum(claims.sum(axis=0), LEAST_CLAIM)
    listed = np.flatnonzero(parts.sum(axis=1) >= least)
    rest = np.maximum(weights - parts[listed].sum(axis=0), 0)
    return [*((parts[cut], cuts[cut]) for cut in listed), (rest, None)]
