"""The time to read each of pgmpy's networks, and how far our tables are from pgmpy's own."""

import gzip
import time
from functools import partial

import numpy as np
from pgmpy.readwrite import BIFReader

from aris import bayesnet
from benchmarks.scoring import Row
from paper.bayesnet.networks import shipped


def rows(name: str) -> list[Row]:
    path, start = shipped()[name], time.process_time()
    network, middle = bayesnet.read(path), time.process_time()
    model = BIFReader(string=gzip.decompress(path.read_bytes()).decode()).get_model()
    end, theirs = time.process_time(), bayesnet.from_pgmpy(model)
    assert set(network) == set(theirs)
    for key, node in network.items():
        assert (node.states, node.parents) == (theirs[key].states, theirs[key].parents)
    gap = max(np.abs(node.table - theirs[key].table).max() for key, node in network.items())
    times = {"ARIS, CPU s": middle - start, "pgmpy, CPU s": end - middle}
    return [{"Network": name} | times | {"Largest difference": gap}]


TABLES = {"main": [partial(rows, name) for name in shipped()]}
