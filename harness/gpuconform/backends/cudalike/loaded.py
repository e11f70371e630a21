"""Reaches a driver that somebody else has loaded, whichever binding they used."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterable


def loaded_library(names: Iterable[str]) -> ctypes.CDLL | None:
    """The first of these libraries that is already in the process. This loads none."""
    for name in names:
        if sys.platform == "win32":
            if ctypes.WinDLL("kernel32").GetModuleHandleW(name):
                return ctypes.CDLL(name, winmode=0)
        else:
            with contextlib.suppress(OSError):
                return ctypes.CDLL(name, mode=os.RTLD_NOLOAD)
    return None
