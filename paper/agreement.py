"""Our figures beside the published ones, with a test of whether they could share a law.

    python -m paper.agreement FOLDER PUBLISHED METRICS...

Per-seed values get a two-sided Mann-Whitney rank test, and counts of seeds Fisher's exact test.
Random streams differ between the implementations, so seeds are never paired. With this many
comparisons some have p < 0.05 by chance; a figure *differs* if it survives Holm's correction.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import fisher_exact, mannwhitneyu

from aris.core.arrays import Array
from paper.files import Row, arms_of, read_json, write_table
from paper.labels import arm_label, number, seed_count

LEVEL = 0.05
HEADLINE = ("ile", "ratio")
RANKED = [*HEADLINE, "coverage", "evals", "gamma_min", "ess_at_grid_max", "ess_at_target"]
RANKED += ["draws_at_target", "ess_fraction_origin_all_draws"]
COUNTED = ("seeds_any", "seeds_all_three_lobes", "seeds_schedule_reached_0", "amplified", "locked")


@dataclass(frozen=True)
class Comparison:
    """One figure of one arm, in both implementations."""

    metric: str
    published: str
    ours: str
    p_value: float


def compare(ours: dict[str, Any], theirs: dict[str, Any], their_seeds: int) -> Iterator[Comparison]:
    """Every figure that can be tested. Those constant and equal on both sides are left out."""
    for metric in RANKED:
        if "per_seed" in theirs.get(metric, {}) and metric in ours:
            a, b = ours[metric]["per_seed"], theirs[metric]["per_seed"]
            a = [value for value in a if value is not None]  # undefined on that seed
            same = len({*a, *b}) == 1
            if a and (not same or metric in HEADLINE):
                p_value = 1.0 if same else mannwhitneyu(a, b).pvalue
                yield Comparison(metric, number(np.median(b)), number(np.median(a)), p_value)
    seeds = seed_count(ours)
    ours, theirs = ours | ours.get("regimes", {}), theirs | theirs.get("regimes", {})
    for metric in COUNTED:
        if metric in theirs and metric in ours:
            a, b = ours[metric], theirs[metric]
            if 0 < a + b < seeds + their_seeds:
                p_value = fisher_exact([[a, seeds - a], [b, their_seeds - b]]).pvalue
                yield Comparison(metric, f"{b}/{their_seeds}", f"{a}/{seeds}", p_value)


def holm(p_values: Array) -> Array:
    """Adjusted p-values: the running maximum of (n - rank) p, from the smallest up."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)[np.argsort(order)]


def table(published: dict[str, Any], experiments: dict[str, Any]) -> list[Row]:
    found = [
        (name, cell, arm, comparison)
        for name, metrics in experiments.items()
        for cell, arm, figures in arms_of(metrics)
        if (theirs := published[name]["cells"].get(cell, {}).get(arm))
        for comparison in compare(figures, theirs, len(published["seeds"]))
    ]
    adjusted = holm(np.array([comparison.p_value for *_, comparison in found]))
    return [
        {
            "Experiment": name,
            "Cell": cell,
            "Arm": arm_label(arm),
            "Figure": each.metric,
            "Published": each.published,
            "Ours": each.ours,
            "p": f"{each.p_value:.2g}",
            "Holm p": f"{corrected:.2g}",
            "Verdict": (
                "differs" if corrected < LEVEL else "doubtful" if each.p_value < LEVEL else "agrees"
            ),
        }
        for (name, cell, arm, each), corrected in zip(found, adjusted, strict=True)
    ]


def main(folder: str, published: str, *metrics: str) -> None:
    experiments = {Path(path).parent.name: read_json(path) for path in metrics}
    write_table(folder, "agreement", table(read_json(published), experiments))


if __name__ == "__main__":
    main(*sys.argv[1:])
