"""The experiment on Bayesian networks: cases, runs, metrics, tables and figures."""
