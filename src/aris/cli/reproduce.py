"""Lay out the paper's workflow in a folder and run it with Snakemake."""

import argparse
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

FOLDERS = ("benchmarks", "config", "paper", "problems", "profiles", "rules")
WORKFLOW = ("Snakefile", "environment.yml", *FOLDERS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="files that are there already are kept")
    parser.add_argument(
        "snakemake", nargs=argparse.REMAINDER, help="Snakemake's arguments, such as: --cores 2 exp1"
    )


def _copy_if_missing(source: str | Path, target: str | Path) -> None:
    if not Path(target).exists():
        shutil.copyfile(source, target)


def run(arguments: argparse.Namespace) -> None:
    if not find_spec("snakemake"):
        raise ValueError('the workflow needs Snakemake: pip install ".[paper]" in a clone')
    package = Path(__file__).resolve().parents[1]
    home = package / "workflow" if (package / "workflow").is_dir() else package.parents[1]
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in WORKFLOW:
        if (home / name).is_dir():
            options = {"copy_function": _copy_if_missing, "dirs_exist_ok": True}
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(home / name, folder / name, ignore=ignored, **options)  # type: ignore[arg-type]
        else:
            _copy_if_missing(home / name, folder / name)
    # Snakemake takes the last --cores, so the user's wins.
    command = [sys.executable, "-m", "snakemake", "--cores", "all", *arguments.snakemake]
    if status := subprocess.run(command, cwd=folder).returncode:
        raise ValueError(f"Snakemake ended with status {status}; logs are in {folder}/scratch/logs")
