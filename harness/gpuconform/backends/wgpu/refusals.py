"""Tells wgpu-py's refusals from the exceptions that a mistaken call causes in it."""

from __future__ import annotations

import dis
import re

from gpuconform.backends.webgpu.interface import UNKNOWN
from gpuconform.testing.errors import ErrorKind, GpuError

_KINDS: dict[str, ErrorKind] = {
    "GPUValidationError": "invalid",
    "GPUOutOfMemoryError": "out-of-memory",
    "GPUInternalError": "other",
    "GPUPipelineError": "invalid",
    "GPUError": "other",
}
#: wgpu-py passes on a native callback's bad status as a RuntimeError that starts like this.
_NATIVE_STATUSES = ("Could not map buffer", "Request device failed", "Queue work done status")
#: These check the form of an argument, such as a descriptor's keys, and not WebGPU's rules.
_FORM_CHECKS = ("check_struct", "_tuple_from_tuple_or_dict", "str_flag_to_int")


def native_error(code: str, message: str) -> GpuError:
    """An error of the native library, with its message on one line."""
    detail = re.sub(r"^Validation Error Caused by: ", "", " ".join(message.split()))
    return GpuError(_KINDS.get(code, "other"), code, detail)


def as_refusal(error: Exception) -> GpuError | None:
    """The refusal that an exception from wgpu-py stands for, or None if it is not one."""
    name, text = type(error).__name__, str(error)
    if isinstance(error, GpuError):
        return error
    if name in _KINDS:
        return native_error(name, text)
    if type(error) is RuntimeError and text.startswith(_NATIVE_STATUSES):
        return GpuError("invalid", "OperationError", " ".join(text.split()))
    if isinstance(error, MemoryError):
        return GpuError("out-of-memory", "MemoryError", text, "binding")
    if (
        isinstance(error, OverflowError)  # a number that the C type cannot hold
        or (isinstance(error, KeyError) and UNKNOWN in text)
        or (type(error) in (ValueError, RuntimeError) and _raised_on_purpose(error))
    ):
        return GpuError("invalid", name, text, "binding")
    return None


def _raised_on_purpose(error: Exception) -> bool:
    """Whether a `raise` in wgpu-py made it, and not a built-in that got the wrong thing."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return False
    code = last.tb_frame.f_code
    return (
        last.tb_frame.f_globals["__name__"].startswith("wgpu.")
        and code.co_name not in _FORM_CHECKS
        and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    )
