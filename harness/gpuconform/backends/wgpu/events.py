"""Each device's uncaptured errors and its loss, which wgpu-py would only write to a log."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from typing import Any

from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._ffi import ffi, lib

from gpuconform.backends.wgpu.native import reported_error
from gpuconform.testing.errors import GpuError


@dataclass
class Events:
    #: The thread that is inside a call on the device, if one is.
    caller: int | None = None
    #: Where errors go while a case is collecting them.
    collected: list[GpuError] | None = None
    #: Errors that came outside any call.
    unreported: list[GpuError] = field(default_factory=list)
    #: The reason that the loss callback gave: "destroyed" or "unknown".
    lost: str | None = None
    #: Any sign that the device no longer works, whether or not that callback came.
    gone: str = ""

    def subscribe(self, descriptor: Any) -> None:
        """Put our callbacks in a WGPUDeviceDescriptor."""
        key = ffi.cast("void *", len(_subscribers))
        _subscribers.append(self)
        descriptor.uncapturedErrorCallbackInfo.callback = _ERROR_CALLBACK
        descriptor.uncapturedErrorCallbackInfo.userdata1 = key
        descriptor.deviceLostCallbackInfo.callback = _LOSS_CALLBACK
        descriptor.deviceLostCallbackInfo.userdata1 = key


#: Never shortened: a native device lives, and may call back, as long as any of its objects.
_subscribers: list[Events] = []


def _on_error(_device: Any, error_type: int, message: Any, key: Any, _: Any) -> None:
    events = _subscribers[int(ffi.cast("uintptr_t", key))]
    error = reported_error(error_type, message)
    if "device is lost" in error.detail:  # wgpu reports a loss as a validation error
        events.gone = events.gone or error.detail
    if events.collected is not None:
        events.collected.append(error)
    elif events.caller == threading.get_ident():
        # wgpu-py then raises it, and so breaks off a call that has several steps.
        name = _api.enum_int2str["ErrorType"].get(error_type, "Unknown")
        _api.error_handler.handle_error(name, _api.from_c_string_view(message))
    else:
        events.unreported.append(error)


def _on_loss(_device: Any, reason: int, message: Any, key: Any, _: Any) -> None:
    events = _subscribers[int(ffi.cast("uintptr_t", key))]
    if events.lost is None:
        events.gone = " ".join(_api.from_c_string_view(message).split()) or "the device was lost"
        events.lost = "destroyed" if reason == lib.WGPUDeviceLostReason_Destroyed else "unknown"


_ERROR_CALLBACK = ffi.callback("WGPUUncapturedErrorCallback", _on_error)
_LOSS_CALLBACK = ffi.callback("WGPUDeviceLostCallback", _on_loss)
