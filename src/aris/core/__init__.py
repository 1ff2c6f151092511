"""What every other package builds on: arrays, checks, weights, the task and its ledger."""
