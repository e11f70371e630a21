"""webgpu.unmap.noop: unmapping an unmapped buffer does nothing.

Seen: unmap raises unless the buffer is mapped, so it cannot cancel a pending map either.
"""

import sys

import wgpu

Usage = wgpu.BufferUsage
device = wgpu.gpu.request_adapter_sync().request_device_sync()
buffer = device.create_buffer(size=16, usage=Usage.MAP_READ)
try:
    buffer.unmap()
except RuntimeError as error:
    sys.exit(f"expected no error, got {error!r}")
