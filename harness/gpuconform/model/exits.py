"""Exit statuses, and the error that ends a command with one clear line."""

import errno
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    NEW_RESULTS = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERNAL_ERROR = 4
    NOTHING_TESTED = 5
    INTERRUPTED = 130
    TERMINATED = 143


class CommandError(Exception):
    """Something that the user can put right. It is shown without a traceback."""

    def __init__(self, message: str, status: Exit = Exit.BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
