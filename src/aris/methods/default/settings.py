"""The default estimator's switches."""

from dataclasses import dataclass

from aris.core import checks


@dataclass(frozen=True, kw_only=True)
class Switches:
    """Each switches a part off, to measure it.

    Attributes:
        model: where the budget is small, learn a model of the simulator and audit it.
        survey: look for causes of failure by trials, and draw the faults of components directly.
        regression: above 10 inputs, take the subspace from a regression network. Without it,
            only the direction of the weighted mean is used.
        time_series: let that network see the inputs' cosine transform if that is sparser.
        probes: above 10 inputs, search outside the subspace.
        guards: add twins and the explorer to the fitted mixture.
        sobol: spread each batch evenly.
        curved: try curved components when few draws fail.
    """

    model: bool = True
    survey: bool = True
    regression: bool = True
    time_series: bool = True
    probes: bool = True
    guards: bool = True
    sobol: bool = True
    curved: bool = True

    def __post_init__(self) -> None:
        checks.switches(self)
