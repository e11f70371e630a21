"""Writes a report so that a reader finds either the old file or the whole new one."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterable
from pathlib import Path


def remove_partial_files(folder: Path) -> None:
    """Those of a writer that was killed. The caller knows that no other is at work."""
    for path in folder.glob(f".{'[0-9a-f]' * 12}.partial"):
        path.unlink(missing_ok=True)


def write_atomically(path: Path, pieces: Iterable[bytes]) -> None:
    if path.is_dir():
        raise IsADirectoryError(
            errno.EISDIR, "it is a folder, and this format is a file", str(path)
        )
    # A pipe cannot be replaced, and /dev/stdout must not be, even where it leads to a file.
    if path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
        with path.open("ab") as stream:
            stream.writelines(pieces)
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            file.writelines(pieces)
        if target.exists():
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
