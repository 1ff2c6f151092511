"""How the probability changes with the inputs' laws, with no further simulation."""
