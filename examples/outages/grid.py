"""The 30-bus test grid in pandapower, by its DC power flow."""

import numpy as np
import pandapower
import pandapower.networks

GRID = pandapower.networks.case30()
LOADS = GRID.load.p_mw.to_numpy().copy()


def highest_loading(x):
    """In percent. An outage that cuts off the slack bus leaves nothing to overload."""
    is_out, factors = x[: len(GRID.line)] > 0, x[len(GRID.line) :]
    GRID.line["in_service"] = ~is_out
    GRID.load["p_mw"] = LOADS * factors
    if not (GRID.line.in_service & (GRID.line.from_bus == GRID.ext_grid.bus[0])).any():
        return 0.0
    pandapower.rundcpp(GRID)
    return np.nanmax(GRID.res_line.loading_percent)
