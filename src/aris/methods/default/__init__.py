"""The default estimator."""
