"""The default estimator for small budgets: a model of the simulator, and an audit of it."""
