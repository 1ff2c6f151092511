"""A spline flow as the proposal. Only `splines` imports torch at once."""
