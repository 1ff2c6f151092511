"""The reproduction: drivers write bundles, metrics read bundles, the rest reads metrics."""
