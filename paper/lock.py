"""Keeping two runs of the workflow out of one folder. The system lifts the lock when a run dies."""

import fcntl
from pathlib import Path
from typing import IO


def locked(folder: str) -> IO[bytes]:
    """It lasts as long as the file that is returned stays open."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    file = open(Path(folder, "lock"), "ab")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise ValueError(f"another run is writing to {folder}; wait for it, or stop it") from None
    return file
