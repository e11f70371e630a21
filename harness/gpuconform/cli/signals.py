"""SIGTERM, for commands that have no journal to finish."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator
from typing import NoReturn

from gpuconform.model.exits import CommandError, Exit


class _Terminated(KeyboardInterrupt):
    """asyncio would swallow an ordinary exception that a signal raised inside a callback."""


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


@contextlib.contextmanager
def ended_by_sigterm() -> Iterator[None]:
    """Unwind as for Ctrl-C, and exit with 143."""
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except _Terminated:
        raise CommandError("terminated", Exit.TERMINATED) from None
