"""The arguments that the commands on a study share."""

import argparse
from pathlib import Path

CHECKPOINT = "checkpoint.sqlite"
SAVED_RUN = "run.npz"


def add_study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, help="the study's YAML file")
    parser.add_argument("--output", type=Path, help="the folder to write (default: STUDY-results)")


def results_folder(arguments: argparse.Namespace) -> Path:
    return arguments.output or arguments.study.with_name(f"{arguments.study.stem}-results")
