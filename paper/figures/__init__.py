"""One module per experiment: ``python -m paper.figures.NAME METRICS FIGURE...``."""
