"""A device whose buffers are numpy arrays. Probes and workers import this file."""

from collections.abc import Sequence

import numpy as np
import pytest
from numpy.typing import NDArray

from gpuconform import Buffer, Gpu, GpuError, Limits
from gpuconform.backends.base import DeviceInfo, Runtime, Target

Bytes = NDArray[np.uint8]

LIMITS = Limits(
    max_buffer_size=1 << 26,
    max_binding_size=1 << 26,
    max_bindings=0,
    binding_alignment=1,
    copy_alignment=1,
    pattern_sizes=(),
    max_group_size=(1, 1, 1),
    max_group_invocations=1,
    max_group_count=(1, 1, 1),
)


class HostRuntime(Runtime):
    def list_devices(self) -> list[DeviceInfo]:
        return [DeviceInfo("host memory", "numpy", np.__version__, is_cpu=True)]

    def open(self, adapter: Target) -> Gpu:
        return HostGpu(adapter, LIMITS)


def _window(buffer: Buffer, offset: int, size: int) -> Bytes:
    if offset + size > buffer.size:
        raise GpuError("invalid", "OUT_OF_RANGE")
    window: Bytes = buffer.handle[offset : offset + size]
    return window


class HostGpu(Gpu):
    api = "hostmem"

    def finish(self) -> None:
        """Every call has finished when it returns."""

    def _allocate(self, size: int, read_only: bool) -> Bytes:
        if size > LIMITS.max_binding_size:
            raise GpuError("invalid", "TOO_LARGE")
        return np.empty(size, np.uint8)

    def _free(self, buffer: Buffer) -> None:
        buffer.handle = None

    def _write(self, buffer: Buffer, offset: int, data: Bytes) -> None:
        _window(buffer, offset, data.size)[:] = data

    def _read(self, buffer: Buffer, offset: int, size: int) -> Bytes:
        return _window(buffer, offset, size).copy()

    _write_mapped = _write
    _read_mapped = _read

    def _copy(
        self, source: Buffer, source_offset: int, target: Buffer, target_offset: int, size: int
    ) -> None:
        self._write(target, target_offset, self._read(source, source_offset, size))

    def _clear(self, buffer: Buffer, offset: int, size: int) -> None:
        _window(buffer, offset, size)[:] = 0

    def _dispatch(self, kernel: object, views: Sequence[object], *extents: object) -> None:
        pytest.skip("host memory runs no kernels")
