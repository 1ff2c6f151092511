"""Sampling laws in standard normal space. Each can sample and give its exact log-density."""
