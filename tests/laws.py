"""Laws that users define themselves, and ways to read a map."""

from types import SimpleNamespace

import numpy as np
from scipy import stats
from scipy.special import ndtr

from aris.model.arguments import as_inputs
from aris.model.density import InputProposal


def law_from(*, low=-np.inf, high=np.inf, **functions):
    """An `rv_continuous` with only these of ``pdf``, ``cdf``, ``sf`` and ``ppf``."""

    def as_method(function):
        return lambda self, x: function(x)

    methods = {f"_{name}": as_method(function) for name, function in functions.items()}
    return type("Custom", (stats.rv_continuous,), methods)(a=low, b=high)()


def sometimes_absent(chance, given=("cdf", "pdf", "ppf")):
    """A load that is 0 with this chance, and else Gumbel."""
    load = stats.gumbel_r(10, 2)
    functions = {
        "cdf": lambda x: chance + (1 - chance) * load.cdf(x),
        "pdf": lambda x: (1 - chance) * load.pdf(x),
        "ppf": lambda q: np.where(q <= chance, 0, load.ppf((q - chance) / (1 - chance))),
    }
    return law_from(low=0, **{name: functions[name] for name in given})


def map_of(distribution):
    space = as_inputs([distribution])
    return lambda z: space.from_normal(np.asarray(z, float).reshape(-1, 1))[:, 0]


def _first_score(condition):
    low, high = -14.0, 14.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if condition(middle) else (middle, high)
    return high


def at_least(values, x):
    """The exact P(X ≥ x) of what a map sends to the simulator."""
    return ndtr(-_first_score(lambda z: values(z)[0] >= x))


def at_most(values, x):
    return ndtr(_first_score(lambda z: values(z)[0] > x))


def shifted(space, by=1):
    """The proposal under which each z has this mean."""
    law = SimpleNamespace(
        sample=lambda n, rng: by + rng.standard_normal((n, space.dimension)),
        logpdf=lambda z: stats.norm.logpdf(z, by).sum(axis=1),
    )
    return InputProposal(0, law, space)
