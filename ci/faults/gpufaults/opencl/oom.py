"""These give the device less memory than the host has, so that it is they who run out."""

from __future__ import annotations

import ctypes

from gpufaults import opencl_layer as cl
from gpufaults.fault import MIB, fault
from gpufaults.opencl_layer import OpenClCall

ALLOCATOR = ("clCreateBuffer", "clReleaseMemObject")
DEVICE_MEMORY = 768 * MIB


def runs_out(call: OpenClCall) -> bool:
    """Keep count of live memory, and grant what fits. One large buffer alone always does."""
    live = call.memory.setdefault("live", {})
    if call.name == "clReleaseMemObject":
        live.pop(call.buffer, None)
        return False
    if call.size >= MIB and DEVICE_MEMORY - call.size < sum(live.values()) > DEVICE_MEMORY // 2:
        return True
    if buffer := call.run():
        live[buffer] = call.size
    return False


@fault(*ALLOCATOR)
def exhaustion_called_invalid_size(call: OpenClCall) -> None:
    """Running out is CL_INVALID_BUFFER_SIZE."""
    if runs_out(call):
        call.refuse(cl.INVALID_BUFFER_SIZE)


@fault(*ALLOCATOR)
def exhaustion_returns_null_quietly(call: OpenClCall) -> None:
    """Running out gives a null buffer and CL_SUCCESS."""
    if runs_out(call):
        call.refuse(0)


@fault(*ALLOCATOR, "clEnqueueReadBuffer")
def eviction_loses_a_buffer(call: OpenClCall) -> None:
    """Running out is reported properly, but the oldest large buffer then reads as zeros."""
    if call.name == "clEnqueueReadBuffer":
        if call.buffer == call.memory.get("evicted") and call.blocking and call.status() == 0:
            call.fire()
            ctypes.memset(call.host, 0, call.size)
    elif runs_out(call):
        call.memory["evicted"] = next(b for b, size in call.memory["live"].items() if size >= MIB)
        call.refuse(cl.ALLOCATION_FAILURE)


@fault(*ALLOCATOR)
def second_exhaustion_hangs(call: OpenClCall) -> None:
    """The error path keeps a lock, so a second allocation that fails never returns."""
    if runs_out(call):
        if call.tally() > 1:
            call.hang()
        call.refuse(cl.ALLOCATION_FAILURE)


@fault("clGetDeviceInfo")
def largest_allocation_below_the_floor(call: OpenClCall) -> None:
    """CL_DEVICE_MAX_MEM_ALLOC_SIZE is 128 MiB, the floor of OpenCL 1.0."""
    if call.query == 0x1010 and call.value and call.status() == 0:
        call.fire()
        ctypes.c_uint64.from_address(call.value).value = 128 * MIB
