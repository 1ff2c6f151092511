"""Estimate the failure curve that a study file describes."""

import argparse
from dataclasses import replace

from aris.cli.arguments import CHECKPOINT, add_study, results_folder
from aris.cli.signals import interruptible
from aris.core import checks

MOST_WORKERS = 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, default=1, help="evaluations to run at once")
    where.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to run them on")
    parser.add_argument(
        "--same-simulator",
        action="store_true",
        help="trust the stored answers although the simulator was edited, and rerun its crashes",
    )


def run(arguments: argparse.Namespace) -> None:
    from aris.api import estimate
    from aris.cli.outputs import write_outputs
    from aris.cli.simulator_record import checked_files, digests
    from aris.cli.study import read_study
    from aris.cli.workers import executor_for

    checks.whole_number("--workers", arguments.workers, 1, MOST_WORKERS)
    study = read_study(arguments.study)
    study_digest = digests([arguments.study], arguments.study.parent)
    simulator, folder = study.simulator, results_folder(arguments)
    if simulator is None:
        raise ValueError(f"{arguments.study} needs a simulator to run; or use aris ask and tell")
    print(study.options["inputs"].summary(), end="\n\n", flush=True)
    with (
        interruptible(),
        executor_for(simulator, arguments.workers, arguments.scheduler) as executor,
    ):
        files = checked_files(simulator, folder / CHECKPOINT, arguments.same_simulator)
        result = estimate(
            simulator,
            vectorized=study.vectorized,
            executor=executor,
            checkpoint=folder / CHECKPOINT,
            same_simulator=arguments.same_simulator,
            **study.options,
        )
    source = {f"SHA-256 of {name}": digest for name, digest in (study_digest | files).items()}
    write_outputs(replace(result, provenance=source | dict(result.provenance)), folder)
    print(f"{result}\nWritten to {folder}")
