"""How arms and cells are named in tables and figures."""

from typing import Any

ARMS = {
    "amortized": "Amortized",
    "conditioned": "Conditioned",
    "unconditional": "Unconditional",
    "unconditional_cem": "Unconditional CEM",
    "per_threshold": "Per-threshold",
    "ams": "AMS",
    "pmc": "Population MC",
    "smoothed_005": "Smoothed, σ = 0.05",
    "smoothed_010": "Smoothed, σ = 0.1",
}


def arm_label(arm: str) -> str:
    return ARMS.get(arm, arm.replace("_", " ").capitalize())


def arms(metrics: dict[str, Any]) -> list[str]:
    """An experiment's arms, in the config's order."""
    return list(metrics["config"]["arms"])


def seed_count(figures: dict[str, Any]) -> int:
    """The number of seeds behind one arm's figures."""
    return len(figures["ile"]["per_seed"])


def number(value: float | None) -> str:
    """Three significant digits, or every digit of a large count; a dash for none."""
    if value is None or value != value:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
