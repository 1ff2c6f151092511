"""The answers that are pandas tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aris.bayesnet.network import Network
from aris.bayesnet.posterior import NoEstimate
from aris.core.arrays import Array, Indices
from aris.core.weights import normalised

if TYPE_CHECKING:
    import pandas as pd


def joint_frame(
    network: Network, names: Sequence[str], probability: Array, error: Array
) -> pd.DataFrame:
    """The last node's state changes fastest."""
    import pandas as pd

    index = pd.MultiIndex.from_product([network[name].states for name in names], names=names)
    return pd.DataFrame({"probability": probability, "standard_error": error}, index)


def draws_frame(network: Network, states: dict[str, Indices], log_weight: Array) -> pd.DataFrame:
    """Those with any weight. If a node is named ``weight``, that column gets an underscore."""
    import pandas as pd

    rows, title = np.flatnonzero(log_weight > -np.inf), "weight"
    if len(rows) == 0:
        raise NoEstimate(
            f"none of {len(log_weight):,} draws agrees with the evidence; ask for more"
        )
    columns = {
        name: pd.Categorical.from_codes(states[name][rows], node.states)
        for name, node in network.items()
    }
    while title in columns:
        title += "_"
    return pd.DataFrame(columns | {title: normalised(log_weight[rows])})
