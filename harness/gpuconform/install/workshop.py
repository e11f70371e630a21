"""The folder where drivers are built and taken apart, out of discovery's sight."""

from __future__ import annotations

import contextlib
import errno
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from gpuconform.catalog.installed import drivers_folder
from gpuconform.catalog.locate import home_folder
from gpuconform.model.exits import CommandError


@contextlib.contextmanager
def workshop(waiting: Callable[[], None]) -> Iterator[Path]:
    """An empty folder, and the sole right to change the installed drivers.

    The system frees the lock however its holder ends, and the next holder clears what was left.
    """
    home = home_folder()
    scratch = home / "cache" / "unfinished"
    with contextlib.ExitStack() as stack:
        try:
            drivers_folder().mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((home / "drivers.lock").open("ab"))
            if not _try_lock(lock):
                waiting()
                while not _try_lock(lock):
                    time.sleep(0.2)
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(parents=True, exist_ok=True)
            stack.callback(_clear, scratch)
            folder = Path(tempfile.mkdtemp(dir=scratch))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise CommandError(
                f"cannot write to {home}: {error.strerror}; set GPUCONFORM_HOME to another folder"
            ) from None
        yield folder


def _clear(folder: Path) -> None:
    """After an interruption, rattler's threads go on unpacking for a moment."""
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


def _try_lock(file: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
