"""Answer new questions from a saved run, without simulating."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from aris.cli.arguments import CHECKPOINT, SAVED_RUN

if TYPE_CHECKING:
    from aris.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, help=f"a saved run, or the folder that holds {SAVED_RUN}")
    add("--thresholds", type=float, nargs="+", metavar="T", help="default: the run's")
    add("--quantiles", type=float, nargs="+", default=[], metavar="P", help="failure probabilities")
    add("--shortfall", type=float, nargs="+", metavar="P", help="the mean beyond these quantiles")
    add("--of", metavar="OUTPUT", help="one named output, in its own units")
    add("--tail", choices=("lower", "upper"), help="of that output")
    add("--given", type=float, metavar="VALUE", help="one value of the swept input")
    add(
        "--what-if",
        action="append",
        metavar="'NAME: LAW'",
        help="another law for an input, written as in a study; may be repeated",
    )
    add("--design-points", action="store_true", help="the likeliest failing point of each mode")
    add("--sensitivities", action="store_true", help="to each input's mean and deviation")
    add("--report", type=Path, metavar="FILE", help="write the HTML report of what is shown")
    add("--json", action="store_true", help="print JSON instead of a table")


def run(arguments: argparse.Namespace) -> None:
    from aris.cli import answers
    from aris.cli.outputs import as_json

    result = _chosen(arguments)
    found = {"quantiles": answers.quantiles(result, arguments.quantiles)}
    if arguments.shortfall:
        found["shortfall"] = answers.shortfalls(result, arguments.shortfall)
    if arguments.design_points:
        found["design_points"] = answers.design_points(result)
    if arguments.sensitivities:
        found["sensitivities"] = answers.sensitivities(result)
    if arguments.report:
        result.report(arguments.report)
    if arguments.json:
        data = as_json(result) | {name: answer.data for name, answer in found.items()}
        print(json.dumps(data, indent=1))
    else:
        print(result, *(line for answer in found.values() for line in answer.lines), sep="\n")


def _chosen(arguments: argparse.Namespace) -> Result:
    from aris.result import load

    path = arguments.run / SAVED_RUN if arguments.run.is_dir() else arguments.run
    if not path.exists() and (arguments.run / CHECKPOINT).exists():
        raise ValueError(
            f"the run in {arguments.run} is not finished; repeat aris run, or tell its answers"
        )
    result = load(path)
    if arguments.given is not None:
        result = result.given(arguments.given)
    if arguments.what_if:
        from aris.cli.study import read_laws

        result = result.what_if(read_laws(arguments.what_if))
    asks_of_one = arguments.thresholds or arguments.quantiles or arguments.shortfall
    if arguments.of:
        result = result.output(arguments.of, arguments.tail)
    elif arguments.tail or (result.event.is_system and asks_of_one):
        raise ValueError(f"name an output with --of, such as --of {result.event.names[0]!r}")
    return result.at(arguments.thresholds) if arguments.thresholds else result
