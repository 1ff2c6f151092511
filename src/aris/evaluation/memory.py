"""Refusing work that cannot fit in the memory that this job may use."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

BYTES_PER_VALUE = 24  # a draw's inputs in normal space, and two working copies
BYTES_PER_DRAW = 300  # its answer, weights and place in the sorted curve
WORKING_BYTES = 300_000_000  # numba's compiler, BLAS's buffers and the libraries loaded later
THREAD_BYTES = 2**23  # the stack that Linux sets aside for a thread, and that is hardly touched

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")

type Room = tuple[int, str]
"""The bytes that a limit leaves beyond what this process holds, and the limit's name."""


def check_memory(budget: int, dimension: int) -> None:
    needed = budget * (BYTES_PER_VALUE * dimension + BYTES_PER_DRAW) + WORKING_BYTES
    require_memory(f"a budget of {budget:,} with {dimension:,} inputs", needed)


def require_memory(what: str, needed: int) -> None:
    """Refuse ``what`` unless ``needed`` more bytes fit under every limit."""
    _require(what, needed, [*_physical_rooms(), *_address_rooms()])


def has_memory(needed: int) -> bool:
    return all(needed <= room for room, _ in (*_physical_rooms(), *_address_rooms()))


def require_threads(what: str, threads: int) -> None:
    _require(what, threads * THREAD_BYTES + WORKING_BYTES, list(_address_rooms()))


def _require(what: str, needed: int, rooms: list[Room]) -> None:
    room, limit = min(rooms, default=(needed, ""))
    if needed > room:
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.2f} GB of memory, "
            f"and {limit} leaves {max(room, 0) / 1e9:,.2f} GB"
        )


def _physical_rooms() -> Iterator[Room]:
    held = psutil.Process().memory_info().rss
    yield _installed() - held, "this machine"
    for limit in _cgroup_limits():
        yield limit - held, "the job's limit (cgroup)"


@cache
def _installed() -> int:
    return psutil.virtual_memory().total


def _address_rooms() -> Iterator[Room]:
    if not psutil.LINUX:
        return
    process = psutil.Process()
    for kind, measure, name in [
        (psutil.RLIMIT_AS, "vms", "the job's limit (ulimit -v)"),
        (psutil.RLIMIT_DATA, "data", "the job's limit (ulimit -d)"),
    ]:
        limit, _ = process.rlimit(kind)
        if limit != psutil.RLIM_INFINITY:
            yield limit - getattr(process.memory_info(), measure), name


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's group and of those above it, in cgroup v1 and v2.

    Slurm limits a group above the process's own. A container sees its own group at the root.
    """
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root, name = CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = CGROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            limit = _text(root / folder / name).strip()
            if limit.isdigit():  # v2 writes "max" for no limit
                yield int(limit)


def _text(path: Path) -> str:
    """A group that this process cannot see sets no limit that it can know."""
    try:
        return path.read_text()
    except OSError:
        return ""
