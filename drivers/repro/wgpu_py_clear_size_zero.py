"""webgpu.clear.size-zero: clearing no bytes is valid.

Seen: clear_buffer refuses a size of 0.
"""

import sys

import wgpu

Usage = wgpu.BufferUsage
device = wgpu.gpu.request_adapter_sync().request_device_sync()
buffer = device.create_buffer_with_data(data=bytes([1] * 16), usage=Usage.COPY_SRC | Usage.COPY_DST)
encoder = device.create_command_encoder()
encoder.clear_buffer(buffer, 0, 4)
try:
    encoder.clear_buffer(buffer, 0, 0)
except ValueError as error:
    sys.exit(f"expected no error, got {error!r}")
