"""One input's law, and its checked map from a standard normal score."""
