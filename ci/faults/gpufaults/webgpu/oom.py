from __future__ import annotations

from gpufaults import webgpu_layer as wg
from gpufaults.fault import GIB, MIB, fault
from gpufaults.webgpu_layer import CREATE_BUFFER, WebGpuCall


def runs_out(call: WebGpuCall) -> bool:
    """Whether a valid allocation failed. Its caller has not heard of that yet."""
    return bool(16 * MIB <= call.descriptor.size <= GIB and call.run_quietly(call.device))


@fault(CREATE_BUFFER)
def exhaustion_crashes(call: WebGpuCall) -> None:
    """An allocation that fails is a segfault."""
    if runs_out(call):
        call.crash()


@fault(CREATE_BUFFER)
def exhaustion_hands_out_a_live_buffer(call: WebGpuCall) -> None:
    """An allocation that fails gives the last large buffer once more, with no error."""
    size = call.descriptor.size
    if runs_out(call) and size in call.memory:
        call.lib.wgpuBufferAddRef(call.memory[size])
        call.answer(call.memory[size])
    elif call.result:
        call.lib.wgpuBufferAddRef(call.result)
        call.memory[size] = call.result


@fault(CREATE_BUFFER, "wgpuBufferDestroy", "wgpuBufferRelease")
def exhaustion_corrupts_a_small_buffer(call: WebGpuCall) -> None:
    """An allocation that fails is reported, but wipes a word of each small buffer."""
    live = call.memory.setdefault("live", set())
    if call.name != CREATE_BUFFER:
        live.discard(call.buffer)
    elif 4 <= call.descriptor.size < MIB and call.descriptor.usage & wg.STORAGE:
        if call.descriptor.usage & wg.COPY_DST:
            live.add(call.run())
    elif runs_out(call):
        call.fire()
        queue = call.lib.wgpuDeviceGetQueue(call.device)
        for buffer in live:
            call.lib.wgpuQueueWriteBuffer(queue, buffer, 0, call.ffi.new("int *"), 4)
        call.run()


@fault(CREATE_BUFFER)
def exhaustion_sticks(call: WebGpuCall) -> None:
    """After one allocation has failed, every later storage buffer is invalid too."""
    if call.memory and call.descriptor.usage & wg.STORAGE:
        call.edit(call.descriptor, usage=0)
    elif runs_out(call):
        call.memory["failed"] = True
        call.run()
