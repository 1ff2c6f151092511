"""Take back answers to the inputs that `aris ask` wrote, from CSV files."""

import argparse
from pathlib import Path

from aris.cli.arguments import add_study, results_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("answers", type=Path, nargs="+", help="each with an id and the outputs")


def run(arguments: argparse.Namespace) -> None:
    from aris.cli.exchange import open_run, read_answers
    from aris.cli.outputs import write_outputs

    folder = results_folder(arguments)
    run = open_run(arguments.study, folder)
    with run.held():
        ledger = run.journal.ledger
        answered, drawn = len(ledger.answered_ids()), len(ledger)
        run.tell(*read_answers(arguments.answers, run))
        print(f"Stored {len(ledger.answered_ids()) - answered:,} new answers.")
        waiting = run.ask().ids
        if len(waiting) and len(ledger) == drawn:
            print(f"{len(waiting):,} more complete this batch; `aris ask` lists them.")
            return
        result = run.result()
        write_outputs(result, folder)
    print(f"{result}\nWritten to {folder}")
    if len(waiting):
        print(f"`aris ask` lists the next {len(waiting):,} inputs.")
