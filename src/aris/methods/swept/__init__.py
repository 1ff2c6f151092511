"""A run with a swept input: one model across its values, or else a run for each."""
