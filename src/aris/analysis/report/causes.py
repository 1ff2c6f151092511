"""The report's account of how the system fails: modes, drivers and design points."""

from aris.analysis.design_point import DesignPoint, design_point_of
from aris.analysis.modes import Group, Mode, groups
from aris.analysis.record import RunRecord
from aris.analysis.report.markup import Html, joined, number, table, tag
from aris.analysis.summary import MOST_MODES, causes

MOST_INPUTS = 12  # of a mode, the leading drivers
COLUMNS = ("Input", "Drives", "Design point", "95% interval", "Over its mean", "Score")
KEY = (
    "A mode is a group of failures that lies apart from the others. Its design point is the "
    "likeliest point at which it fails. A score is an input's distance from its median there, in "
    "deviations of a normal law."
)


def modes(run: RunRecord) -> Html:
    found = groups(run, run.rarest)
    parts = [tag("p", KEY), *(_mode(run, *each) for each in enumerate(found[:MOST_MODES], 1))]
    if rest := found[MOST_MODES:]:
        share = sum(group.mode.share for group in rest)
        parts.append(tag("p", f"{len(rest)} more modes hold {share:.1%}."))
    return joined(parts)


def _mode(run: RunRecord, rank: int, group: Group) -> Html:
    mode = group.mode
    parts = [tag("h3", f"Mode {rank}: {mode.share:.1%} of the probability")]
    parts.append(tag("p", f"Driven by {causes(mode)}."))
    if run.inputs.has_laws:
        point = design_point_of(run, run.rarest, group)
        random = {run.inputs.names[column] for column in run.inputs.varying}
        names = [name for name in mode.drivers if name in random][:MOST_INPUTS]
        parts.append(table(COLUMNS, (_row(name, mode, point) for name in names)))
        if len(random) > len(names):
            parts.append(
                tag("p", f"{len(random) - len(names)} inputs that drive less are left out.")
            )
    return tag("section", *parts)


def _row(name: str, mode: Mode, point: DesignPoint) -> list[str]:
    value, share = point[name], f"{mode.drivers[name]:.0%}"
    if isinstance(value, str):
        return [name, share, value, "", "", ""]
    interval = f"{number(value.lower)} to {number(value.upper)}"
    score = f"{round(point.scores[name], 2) + 0.0:+.2f}"
    return [name, share, number(value), interval, number(point.relative[name], 3), score]
