"""The ``aris`` command. Each subcommand is a module with ``add_arguments`` and ``run``."""

import argparse
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from aris import __version__
from aris.cli import ask, bayesnet, reproduce, run, show, tell
from aris.cli.signals import Interrupted

COMMANDS = {
    "run": run,
    "ask": ask,
    "tell": tell,
    "show": show,
    "reproduce": reproduce,
    "bayesnet": bayesnet,
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -1e-3 is a value, not an option

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. A mistake becomes one line and exit status 1; signal n gives 128 + n."""
    parser = _Parser(prog="aris", description="Estimate how rarely a simulated system fails.")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--traceback", action="store_true", help="show where an error arose")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        purpose = str(module.__doc__).splitlines()[0]
        module.add_arguments(subparsers.add_parser(name, help=purpose, description=purpose))
    arguments = parser.parse_args(argv)
    try:
        COMMANDS[arguments.command].run(arguments)
    except KeyboardInterrupt as interrupt:
        advice = "; the same command resumes" if arguments.command in ("run", "reproduce") else ""
        print(f"aris: interrupted{advice}", file=sys.stderr)
        return 128 + (interrupt.number if isinstance(interrupt, Interrupted) else signal.SIGINT)
    except Exception as error:
        if arguments.traceback:
            traceback.print_exc()
        print("aris:", *(str(error) or repr(error)).split(), file=sys.stderr)
        return 1
    return 0
