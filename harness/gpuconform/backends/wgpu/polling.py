"""Polls a device in the thread that waits for it, where wgpu-py would use a thread of its own.

That thread's polls overlap the caller's next call. On OpenGL they then abort the process now and
again, during whichever innocent case is running.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._ffi import ffi

#: The fixture's methods that wait for a promise.
WAITING_METHODS = ("sync_wait", "map_sync", "read_buffer", "on_submitted_work_done_sync")

_TOKEN = SimpleNamespace(set_done=lambda: None)
_NO_THREAD = SimpleNamespace(get_token=lambda: _TOKEN, stop=lambda: None)


def stop_thread(device: Any) -> None:
    device._poller.stop()
    device._poller = _NO_THREAD


def wait_until_idle(device: Any) -> None:
    _api.libf.wgpuDevicePoll(device._internal, True, ffi.NULL)


@contextlib.contextmanager
def polling(device: Any) -> Iterator[None]:
    """Within the block, waiting for a promise polls this device."""

    def wait(promise: Any) -> None:
        while not promise._thread_event.is_set():
            wait_until_idle(device)

    original, _api.GPUPromise._sync_wait = _api.GPUPromise._sync_wait, wait
    try:
        yield
    finally:
        _api.GPUPromise._sync_wait = original
