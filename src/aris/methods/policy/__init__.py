"""A neural policy as the proposal, for sequential systems."""
