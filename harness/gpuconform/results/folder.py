"""The folder of a run: claiming a new one, and keeping two writers out of one."""

from __future__ import annotations

import contextlib
import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from gpuconform.model.exits import CommandError
from gpuconform.results.journal import JOURNAL_NAME

DEFAULT_PARENT = "gpuconform-results"


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Make the folder with an empty journal, and hold that journal. Of two claims one wins."""
    if folder.exists() and not folder.is_dir():
        raise CommandError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    journal = folder / JOURNAL_NAME
    with contextlib.suppress(FileExistsError):
        journal.touch(exist_ok=False)
    # An empty one is what a run leaves that was cut off before its first record.
    if not journal.stat().st_size:
        with locked(journal):
            if not journal.stat().st_size:
                yield journal
                return
    raise CommandError(
        f"{folder} already holds a run; choose another --out, or 'gpuconform resume' it"
    )


def new_dated_folder() -> Path:
    parent = Path(DEFAULT_PARENT)
    parent.mkdir(exist_ok=True)
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    for number in itertools.count(1):
        folder = parent / (stamp if number == 1 else f"{stamp}_{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    (folder / ".gitignore").write_text("*\n")
    return folder


@contextlib.contextmanager
def locked(journal: Path) -> Iterator[None]:
    """Hold the run's lock, which the system releases however this process ends."""
    with journal.open("r+b") as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                # Windows locks bar readers too, so the byte is one that no journal reaches.
                file.seek((1 << 31) - 2)
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise CommandError(f"{journal.parent} is in use by another gpuconform") from None
        yield
