"""webgpu.pipeline.async-error: a failed asynchronous pipeline rejects its promise, and gives no
other error.

Seen: create_compute_pipeline_async is the synchronous call, whose error goes to the error scopes
and not to the promise.
"""

import sys

import wgpu

device = wgpu.gpu.request_adapter_sync().request_device_sync()
module = device.create_shader_module(code="@compute @workgroup_size(1) fn main() {}")
try:
    device.create_compute_pipeline_async(
        layout="auto", compute={"module": module, "entry_point": "absent"}
    )
except wgpu.GPUError as error:
    sys.exit(f"expected no error, got {error!r}")
