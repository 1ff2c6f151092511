"""Run one measurement's jobs, and write its tables.

    python -m benchmarks.measure NAME FOLDER [--cores N] [--tables TABLE...] [--figure FILE]

The module NAME has ``TABLES``: for each table, the jobs that return its rows. With ``ALONE``, each
job has the machine and a process to itself. Its ``draw`` makes the figure from the tables.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from tabulate import tabulate


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--figure", nargs="?")
    given = parser.parse_args()
    module, tables = import_module(f"benchmarks.{given.name}"), {}
    workers, jobs_each = (1, 1) if getattr(module, "ALONE", False) else (given.cores, None)
    given.folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=jobs_each) as pool:
        names = given.tables or module.TABLES
        futures = {name: [pool.submit(job) for job in module.TABLES[name]] for name in names}
        for name, own in futures.items():
            tables[name] = [row for future in own for row in future.result()]
            text = tabulate(tables[name], "keys", "github", floatfmt=".3g")
            (given.folder / f"{name}.md").write_text(text + "\n", "utf-8")
    if given.figure:
        module.draw(tables, given.figure)


if __name__ == "__main__":
    main()
