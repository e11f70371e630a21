from __future__ import annotations

from typing import Any

from gpufaults.fault import fault
from gpufaults.webgpu_layer import CREATE_SHADER, SUBMIT, WebGpuCall

PUSH, POP = "wgpuDevicePushErrorScope", "wgpuDevicePopErrorScope"


@fault(PUSH)
def memory_scope_takes_validation_errors(call: WebGpuCall) -> None:
    """A scope for out-of-memory errors captures validation errors."""
    if call.filter == call.lib.WGPUErrorFilter_OutOfMemory:
        call.change(filter=call.lib.WGPUErrorFilter_Validation)


@fault(PUSH, POP)
def deep_scopes_capture_nothing(call: WebGpuCall) -> None:
    """A scope that is nested more than 16 deep lets validation errors through."""
    depth = call.memory[call.device] = call.memory.get(call.device, 0) + (call.name == PUSH) * 2 - 1
    if call.name == PUSH and depth > 16:
        call.change(filter=call.lib.WGPUErrorFilter_OutOfMemory)


@fault(SUBMIT)
def last_two_command_buffers_swap(call: WebGpuCall) -> None:
    """Of three or more command buffers in one submission, the last two run in the wrong order."""
    if call.commandCount > 2:
        commands = [call.commands[index] for index in range(call.commandCount)]
        call.change(commands=[*commands[:-2], commands[-1], commands[-2]])


@fault("wgpuCommandEncoderCopyBufferToBuffer", "wgpuBufferRelease", "wgpuDeviceCreateBuffer")
def invalid_copy_target_is_ignored(call: WebGpuCall) -> None:
    """A copy into an invalid buffer is dropped, with no error."""
    if call.name == "wgpuDeviceCreateBuffer":
        if call.descriptor.size < 1 << 20 and call.run_quietly(call.device):
            call.memory[call.run()] = "invalid"
    elif call.name == "wgpuBufferRelease":
        call.memory.pop(call.buffer, None)
    elif call.destination in call.memory:
        call.answer()


@fault("wgpuAdapterRequestDevice")
def limit_beyond_the_adapter_is_clamped(call: WebGpuCall) -> None:
    """A request for more bind groups than the adapter has is granted, with fewer."""
    wanted: Any = call.descriptor.requiredLimits
    own = call.ffi.new("WGPULimits *")
    call.lib.wgpuAdapterGetLimits(call.adapter, own)
    if wanted and own.maxBindGroups < wanted.maxBindGroups < 0xFFFFFFFF:
        call.edit(call.ffi.cast("WGPULimits *", wanted), maxBindGroups=own.maxBindGroups)


@fault(CREATE_SHADER)
def unknown_extension_is_ignored(call: WebGpuCall) -> None:
    """An `enable` of an extension that does not exist is not refused."""
    known = "f16|subgroups|clip_distances|dual_source_blending|primitive_index|wgpu_"
    call.substitute(rf"enable\s+(?!{known})\w+\s*;", "")
