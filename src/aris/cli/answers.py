"""The further questions of ``aris show``, each answered as plain data and as text."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from aris.analysis.design_point import DesignPoint
from aris.analysis.summary import quantile_line
from aris.estimation.sample import Bounded
from aris.result import Result


class Answer(NamedTuple):
    data: Any
    lines: list[str]


def finite(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity and no NaN, so such entries are left out."""
    return {k: v for k, v in row.items() if not isinstance(v, float) or math.isfinite(v)}


def _with_ends(value: Bounded, name: str) -> dict[str, float]:
    return finite({name: float(value), "lower": value.lower, "upper": value.upper})


def quantiles(result: Result, probabilities: Sequence[float]) -> Answer:
    found = [(p, cast(Bounded, result.quantile(p))) for p in probabilities]
    data = [{"p": p} | _with_ends(value, "threshold") for p, value in found]
    return Answer(data, [quantile_line(*each) for each in found])


def shortfalls(result: Result, probabilities: Sequence[float]) -> Answer:
    found = [(p, cast(Bounded, result.shortfall(p))) for p in probabilities]
    lines = [
        f"Beyond P = {p:g} the mean is {m:.6g}, 95% interval [{m.lower:.6g}, {m.upper:.6g}]"
        for p, m in found
    ]
    return Answer([{"p": p} | _with_ends(mean, "shortfall") for p, mean in found], lines)


def sensitivities(result: Result) -> Answer:
    frame = result.sensitivities()
    data = {str(name): finite(row.to_dict()) for name, row in frame.iterrows()}
    text = frame.to_string(float_format="{:.4g}".format, na_rep="", index_names=False)
    return Answer(data, ["Derivatives of ln P by each input's mean and deviation:", text])


def design_points(result: Result) -> Answer:
    import pandas as pd

    result.require_failures(result.rarest)
    data, lines = [], []
    for point in result.design_points():
        rows = {name: _entry(point, name) for name in point}
        index, share = point.reliability_index, point.share
        data.append({"share": share, "reliability_index": index, "inputs": rows})
        lines.append(f"Design point of the mode with {share:.1%}, at a distance of {index:.3f}:")
        frame = pd.DataFrame.from_dict(rows, orient="index")
        lines.append(frame.to_string(float_format="{:.5g}".format, na_rep=""))
    return Answer(data, lines)


def _entry(point: DesignPoint, name: str) -> dict[str, Any]:
    if isinstance(value := point[name], str):
        return {"value": value}
    place = {"relative": point.relative[name], "score": point.scores[name]}
    return _with_ends(value, "value") | finite(place)
