"""Wraps functions of wgpu's native library, before wgpu-py takes hold of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from gpufaults.fault import Call, Fault

MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST = 1, 2, 4, 8
UNIFORM, STORAGE, INDIRECT = 64, 128, 256
WHOLE_SIZE = (1 << 64) - 1

CREATE_BUFFER = "wgpuDeviceCreateBuffer"
CREATE_SHADER = "wgpuDeviceCreateShaderModule"
CREATE_GROUP = "wgpuDeviceCreateBindGroup"
WRITE = "wgpuQueueWriteBuffer"
COPY = "wgpuCommandEncoderCopyBufferToBuffer"
CLEAR = "wgpuCommandEncoderClearBuffer"
DISPATCH = "wgpuComputePassEncoderDispatchWorkgroups"
SET_GROUP = "wgpuComputePassEncoderSetBindGroup"
SUBMIT = "wgpuQueueSubmit"


class WebGpuCall(Call):
    """Its arguments have the names that they have in webgpu.h."""

    ffi: Any
    #: The native library, with no fault.
    lib: Any

    def edit(self, struct: Any, **fields: Any) -> None:
        for name, value in fields.items():
            if getattr(struct, name) != value:
                self.fire()
                setattr(struct, name, value)

    def entries(self) -> list[Any]:
        return [self.descriptor.entries[index] for index in range(self.descriptor.entryCount)]

    def buffer_entries(self) -> list[Any]:
        return [entry for entry in self.entries() if entry.buffer]

    def run_quietly(self, device: Any) -> bool:
        """Make the real call, keep any error from its caller, and say whether there was one."""
        lib, errors = self.lib, []
        for name in ("OutOfMemory", "Validation"):
            lib.wgpuDevicePushErrorScope(device, getattr(lib, f"WGPUErrorFilter_{name}"))
        self.run()
        callback = self.ffi.callback("WGPUPopErrorScopeCallback", lambda *a: errors.append(a[1]))
        info = {"mode": lib.WGPUCallbackMode_AllowSpontaneous, "callback": callback}
        for _ in range(2):
            lib.wgpuDevicePopErrorScope(device, info)
        return any(error != lib.WGPUErrorType_NoError for error in errors)

    def create_dirty(self) -> None:
        """Create the buffer with something left in it."""
        descriptor, lib = self.descriptor, self.lib
        wanted_mapped, size = descriptor.mappedAtCreation, descriptor.size
        mappable = descriptor.usage & (MAP_READ | MAP_WRITE)
        valid = descriptor.usage in (MAP_READ | COPY_DST, MAP_WRITE | COPY_SRC) or (
            0 < descriptor.usage < 2 * INDIRECT and not mappable
        )
        if valid and size and size % 4 == 0:
            self.fire()
            descriptor.mappedAtCreation = True
            buffer = self.run()
            memory = self.ffi.buffer(lib.wgpuBufferGetMappedRange(buffer, 0, size), size)
            memory[size - 4 : size] = b"\xcd" * 4
            if not wanted_mapped:
                lib.wgpuBufferUnmap(buffer)

    def rewrite(self, edit: Callable[[str], str]) -> None:
        """Compile other WGSL than was given, as a compiler with a bug in effect does."""
        chain = self.descriptor.nextInChain
        if not chain or chain.sType != self.lib.WGPUSType_ShaderSourceWGSL:
            return
        code = self.ffi.cast("WGPUShaderSourceWGSL *", chain).code
        length = -1 if code.length == WHOLE_SIZE else code.length
        source = self.ffi.string(code.data, length).decode()
        if (edited := edit(source)) != source:
            self.fire()
            self.kept.append(self.ffi.new("char[]", edited.encode()))
            code.data, code.length = self.kept[-1], len(edited.encode())

    def substitute(self, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> None:
        self.rewrite(lambda source: re.sub(pattern, replacement, source))

    def distort_builtin(self, builtin: str, expression: str, *, only_if: str = "") -> None:
        """Give a parameter that is a built-in another value. `given` in `expression` is its own."""
        parameter = (
            rf"(fn \w+\((?:[^{{}}]*,)?\s*@builtin\({builtin}\)\s*)(\w+)"
            r"(\s*:\s*(?:vec3u|vec3<u32>|u32)[^{]*\{)"
        )
        replacement = rf"\1given\3 let \2 = {expression};"
        self.rewrite(lambda s: re.sub(parameter, replacement, s) if re.search(only_if, s) else s)


class _FaultyLibrary:
    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __dir__(self) -> list[str]:
        return dir(self._real)


def install(native: ModuleType, fault: Fault) -> None:
    ffi, lib, header = native.ffi, native.lib, native.get_wgpu_header()

    def wrap(name: str) -> Callable[..., Any]:
        declaration = re.findall(rf"\b{name}\((.*?)\);", header)[0]
        parameters = re.findall(r"(\w+)(?:,|$)", declaration)

        def function(*values: Any) -> Any:
            arguments = dict(zip(parameters, values, strict=True))
            call = WebGpuCall(fault, name, getattr(lib, name), arguments)
            call.ffi, call.lib = ffi, lib
            return call.carry_out()

        return function

    faulty = _FaultyLibrary(lib)
    vars(faulty).update({name: wrap(name) for name in fault.functions})
    vars(native)["lib"] = faulty
