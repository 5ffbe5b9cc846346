"""File locks. The kernel frees one when its last holder ends, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from launcher import environment


def lock_path(name: str) -> Path:
    folder = environment.data_dir() / "locks"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / name


@contextmanager
def holding(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path, *, against: int = fcntl.LOCK_SH) -> bool:
    try:
        with holding(path, against | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
