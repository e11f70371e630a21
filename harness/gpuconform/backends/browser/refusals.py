"""Tells the browser's refusals from the exceptions that a mistaken call causes in it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from gpuconform.backends.webgpu.interface import UNKNOWN
from gpuconform.testing.errors import ErrorKind, GpuError

_KINDS: dict[str, ErrorKind] = {
    "GPUValidationError": "invalid",
    "GPUOutOfMemoryError": "out-of-memory",
    "GPUInternalError": "other",
    "GPUPipelineError": "invalid",
    "OperationError": "invalid",
    "AbortError": "other",
    "RangeError": "invalid",
    "TypeError": "invalid",
}
#: The TypeErrors that WebGPU and Web IDL prescribe for a value of the right form.
_REFUSED_VALUE = re.compile(
    rf"{UNKNOWN}|outside the .* range|non-finite|Unsupported feature|requires the .* feature"
    r"|must have (at least|at most|no more)|^Failed to execute '\w+' on '\w+': Invalid"
)
_NO_MEMORY = re.compile(r"too large for the implementation|allocation failed|Failed to allocate")


def as_exception(report: Mapping[str, str]) -> Exception:
    """`report` has a JavaScript error's `name` and `message`, and `how` it came."""
    name, message = report["name"], " ".join(report["message"].split())
    if name not in _KINDS:
        return RuntimeError(f"{name} in the page: {message}")
    if name == "TypeError" and not _REFUSED_VALUE.search(message):
        return TypeError(message)
    kind = _KINDS[name]
    if name == "RangeError" and _NO_MEMORY.search(message):
        kind = "out-of-memory"
    if report.get("reason") == "internal":
        kind = "other"
    in_binding = report["how"] == "thrown" or name == "TypeError"
    return GpuError(kind, name, message, "binding" if in_binding else "driver")
