"""Networks from pgmpy and pyAgrum objects. Neither library is imported."""

from typing import Any

import numpy as np

from aris.bayesnet.network import Network, Node, require_room
from aris.core.arrays import Array

PYAGRUMS_ORDER = (
    "it seems to come from pyAgrum, which orders the rows of a table against this format's rule; "
    "save it as BIF or BIFXML, or use from_pyagrum"
)


def from_pgmpy(model: Any) -> Network:
    """Convert a ``DiscreteBayesianNetwork``. Names of nodes and states become strings."""
    if not hasattr(model, "get_cpds"):
        raise TypeError(f"expected a pgmpy DiscreteBayesianNetwork, not {type(model).__name__}")
    tables = {cpd.variable: cpd for cpd in model.get_cpds()}
    for name in model.nodes():
        if not hasattr(tables.get(name), "state_names"):
            raise ValueError(f"node {name!r} has no discrete table")
    nodes = []
    for name in model.nodes():
        cpd = tables[name]
        parents = cpd.variables[1:]
        if set(parents) != set(model.predecessors(name)):
            raise ValueError(f"the table of {name!r} is not conditioned on that node's parents")
        table = np.moveaxis(np.asarray(cpd.values), 0, -1)
        for axis, parent in enumerate(parents):  # a table may list its parents' states its own way
            here, declared = cpd.state_names[parent], tables[parent].state_names[parent]
            if set(here) != set(declared):
                raise ValueError(
                    f"the table of {name!r} gives {parent!r} the states {here}, not {declared}"
                )
            table = table.take([here.index(state) for state in declared], axis)
        states = [str(state) for state in cpd.state_names[name]]
        nodes.append(Node(str(name), states, table, [str(parent) for parent in parents]))
    return Network(nodes)


def from_pyagrum(model: Any) -> Network:
    """Convert a ``BayesNet``. Gates, aggregators and noisy models become full tables."""
    if not hasattr(model, "cpt"):
        raise TypeError(f"expected a pyAgrum BayesNet, not {type(model).__name__}")
    tables = {model.variable(number).name(): model.cpt(number) for number in sorted(model.nodes())}
    require_room({name: table.shape for name, table in tables.items()})
    nodes = []
    for name, table in tables.items():
        parents = table.names[:0:-1]  # the array's axes run against the order of the names
        nodes.append(Node(name, table.variable(0).labels(), _written_out(table), parents))
    return Network(nodes)


def _written_out(table: Any) -> Array:
    """A gate computes its entries on demand, and its ``toarray`` reads memory that holds none."""
    plain = type(table)()
    for variable in table.variablesSequence():
        plain.add(variable)
    plain.fillWith(table)
    return plain.toarray()
