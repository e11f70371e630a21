"""The calls that wgpu-py lacks, made on the native library beneath its objects.

Each function takes wgpu-py's object first, and stands for the fixture's method of the same name.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._ffi import ffi, lib

from gpuconform.backends.webgpu.interface import UNKNOWN, MapMode
from gpuconform.backends.wgpu.polling import wait_until_idle
from gpuconform.backends.wgpu.refusals import native_error
from gpuconform.testing.errors import GpuError

#: What wgpu-py passes on as a null handle.
_NULL = SimpleNamespace(_internal=ffi.NULL)

FILTERS = {"validation": "Validation", "out-of-memory": "OutOfMemory", "internal": "Internal"}


@contextlib.contextmanager
def amended(function: str, edit: Callable[[Any], None]) -> Iterator[None]:
    """Edit the descriptor that wgpu-py hands to a native function, on its way there."""
    original = getattr(_api.libf, function)

    def call(owner: Any, descriptor: Any, *rest: Any) -> Any:
        edit(descriptor)
        return original(owner, descriptor, *rest)

    setattr(_api.libf, function, call)
    try:
        yield
    finally:
        setattr(_api.libf, function, original)


def reported_error(error_type: int, message: Any) -> GpuError:
    name = _api.enum_int2str["ErrorType"].get(error_type, "Unknown")
    return native_error(f"GPU{name}Error", _api.from_c_string_view(message))


def push_error_scope(device: Any, filter: str) -> None:
    if filter == UNKNOWN:
        raise GpuError("invalid", "KeyError", filter, "binding")
    value = getattr(lib, f"WGPUErrorFilter_{FILTERS[filter]}")
    _api.libf.wgpuDevicePushErrorScope(device._internal, value)


def pop_error_scope_sync(device: Any) -> GpuError | None:
    answers: list[tuple[int, GpuError | None]] = []

    def popped(status: int, error_type: int, message: Any, *_: Any) -> None:
        clean = error_type == lib.WGPUErrorType_NoError
        answers.append((status, None if clean else reported_error(error_type, message)))

    callback = ffi.callback("WGPUPopErrorScopeCallback", popped)
    info = {"mode": lib.WGPUCallbackMode_AllowSpontaneous, "callback": callback}
    _api.libf.wgpuDevicePopErrorScope(device._internal, info)
    while not answers:
        wait_until_idle(device)
    status, error = answers[0]
    if status != lib.WGPUPopErrorScopeStatus_Success:
        raise GpuError("invalid", "OperationError", f"popping a scope gave status {status}")
    return error


def get_mapped_range(buffer: Any, offset: int = 0, size: int | None = None) -> memoryview:
    size = max(0, buffer.size - offset) if size is None else size
    # The C API forbids writing to a read mapping, where JavaScript drops the edits.
    read_only = buffer._mapped_status[2] == MapMode.READ
    function = "wgpuBufferGetConstMappedRange" if read_only else "wgpuBufferGetMappedRange"
    address = getattr(_api.libf, function)(buffer._internal, offset, size)
    if address == ffi.NULL:
        raise GpuError("invalid", "OperationError", f"{function} returned null")
    view = memoryview(ffi.buffer(address, size))
    view = view.toreadonly() if read_only else view
    buffer._mapped_memoryviews.append(view)  # wgpu-py releases these when it unmaps
    return view


def set_bind_group(encoder: Any, index: int, bind_group: Any, *args: Any, **kwargs: Any) -> None:
    encoder.set_bind_group(index, bind_group or _NULL, *args, **kwargs)


def create_pipeline_layout(device: Any, *, bind_group_layouts: Sequence[Any], **rest: Any) -> Any:
    layouts = [layout or _NULL for layout in bind_group_layouts]
    return device.create_pipeline_layout(bind_group_layouts=layouts, **rest)


def create_bind_group_layout(device: Any, *, entries: Sequence[Any], **rest: Any) -> Any:
    """An entry with a `count` is an array of bindings."""
    extras = {
        index: ffi.new("WGPUBindGroupLayoutEntryExtras *", {"count": entry.pop("count")})
        for index, entry in enumerate(entries)
        if "count" in entry
    }
    with _chained("BindGroupLayout", extras):
        return device.create_bind_group_layout(entries=entries, **rest)


def create_bind_group(device: Any, *, entries: Sequence[Any], **rest: Any) -> Any:
    """A resource that is a list of buffers fills an array of bindings."""
    extras, arrays = {}, []
    for index, entry in enumerate(entries):
        if isinstance(buffers := entry["resource"], list):
            arrays.append(ffi.new("WGPUBuffer[]", [buffer._internal for buffer in buffers]))
            fields = {"buffers": arrays[-1], "bufferCount": len(buffers)}
            extras[index] = ffi.new("WGPUBindGroupEntryExtras *", fields)
            # The library takes one size for all of them, and it cannot be "the whole".
            entry["resource"] = {"buffer": _NULL, "size": min(buffer.size for buffer in buffers)}
    with _chained("BindGroup", extras):
        return device.create_bind_group(entries=entries, **rest)


def _chained(kind: str, extras: dict[int, Any]) -> contextlib.AbstractContextManager[None]:
    def chain(descriptor: Any) -> None:
        for index, extra in extras.items():
            extra.chain.sType = getattr(lib, f"WGPUSType_{kind}EntryExtras")
            descriptor.entries[index].nextInChain = ffi.addressof(extra, "chain")

    return amended(f"wgpuDeviceCreate{kind}", chain) if extras else contextlib.nullcontext()


METHODS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        push_error_scope,
        pop_error_scope_sync,
        get_mapped_range,
        set_bind_group,
        create_pipeline_layout,
        create_bind_group_layout,
        create_bind_group,
    )
}
