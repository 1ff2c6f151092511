"""The report's pictures, as SVG within the page."""

import io
import re
import warnings
from collections.abc import Callable

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aris.analysis import plot
from aris.analysis.history import history
from aris.analysis.record import RunRecord
from aris.analysis.report.markup import Html, tag

SIZE = (5.2, 3.1)  # inches; the text is still readable on a phone
MARGINS = {"left": 0.17, "right": 0.89, "bottom": 0.16, "top": 0.97}
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "aris", "font.size": 10.5}
METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
HISTORY_RANGE = 1e3  # how far from the final estimate the axis reaches, at most


def curve(run: RunRecord, caption: str) -> Html:
    """Over the swept values, or else over the output's own."""
    return _figure(lambda axes: plot.plot(run, axes), caption)


def convergence(run: RunRecord, caption: str) -> Html:
    return _figure(lambda axes: _draw_history(run, axes), caption)


def _draw_history(run: RunRecord, axes: Axes) -> None:
    (spent, estimates), at = history(run), run.read(np.array([run.rarest]))
    final, lower, upper = at.probability[0], at.lower[0], at.upper[0]
    is_model = run.table is not None and run.table.history is not None
    label = "The model, before its audit" if is_model else "From the draws so far"
    (line,) = axes.plot(spent, np.where(estimates > 0, estimates, np.nan), ".-", label=label)
    shown = np.r_[estimates, lower, upper].clip(final / HISTORY_RANGE, final * HISTORY_RANGE)
    axes.axhspan(
        max(lower, shown.min()),
        upper,
        color=line.get_color(),
        alpha=0.2,
        lw=0,
        label="Final interval",
    )
    if shown.max() > 10 * shown.min():
        axes.set(yscale="log", ylim=(shown.min() / 2, shown.max() * 2))
    else:
        axes.yaxis.set_major_formatter("{x:.3g}")
    axes.set_xlabel("Evaluations at this value" if run.swept else "Evaluations")
    axes.set_xlim(0, max(len(run.draws), spent.max(initial=1)) * 1.02)
    axes.set_ylabel("Probability")
    axes.grid(color="0.92")
    axes.legend(frameon=False)


def _figure(draw: Callable[[Axes], object], caption: str) -> Html:
    """The browser sets the text, so a letter that Matplotlib's font lacks is no concern."""
    text = io.StringIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(SIZE)
        draw(figure.subplots(gridspec_kw=MARGINS))
        figure.savefig(text, format="svg", metadata=METADATA, bbox_inches="tight")
    whole = text.getvalue()
    opening, rest = whole[whole.index("<svg") :].split(">", 1)
    (box,) = re.findall(r'viewBox="[^"]*"', opening)
    return tag("figure", Html(f'<svg role="img" {box}>{rest}'), tag("figcaption", caption))
