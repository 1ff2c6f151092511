"""From draws to estimates with intervals."""
