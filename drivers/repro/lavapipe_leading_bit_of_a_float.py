"""portable.int.operations: the leading bit of -4 is bit 1.

Seen on lavapipe 26.2: it is 2, where -4 was converted from a float.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
import numpy as np
import wgpu

SOURCE = """\
@group(0) @binding(0) var<storage, read> floats: array<f32>;
@group(0) @binding(1) var<storage, read_write> out_: array<i32>;
@compute @workgroup_size(4, 1, 1)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    out_[global_id.x] = firstLeadingBit(i32(floats[global_id.x]));
}"""

adapter = next(it for it in wgpu.gpu.enumerate_adapters_sync() if "Vulkan" in it.summary)
device = adapter.request_device_sync()
buffer = device.create_buffer(size=16, usage="COPY_SRC|COPY_DST|STORAGE")
device.queue.write_buffer(buffer, 0, np.array([-4.5, -1.0, -5.0, 4.5], np.float32))
buffer2 = device.create_buffer(size=16, usage="COPY_SRC|COPY_DST|STORAGE")
device.queue.write_buffer(buffer2, 0, np.full(16, 205, np.uint8))
layout = device.create_bind_group_layout(
    entries=[
        {"binding": 0, "visibility": "COMPUTE", "buffer": {"type": "read-only-storage"}},
        {"binding": 1, "visibility": "COMPUTE", "buffer": {"type": "storage"}},
    ]
)
module = device.create_shader_module(code=SOURCE)
pipeline_layout = device.create_pipeline_layout(bind_group_layouts=[layout])
pipeline = device.create_compute_pipeline(
    layout=pipeline_layout, compute={"module": module, "entry_point": "main"}
)
group = device.create_bind_group(
    layout=layout,
    entries=[
        {"binding": 0, "resource": {"buffer": buffer, "offset": 0, "size": 16}},
        {"binding": 1, "resource": {"buffer": buffer2, "offset": 0, "size": 16}},
    ],
)
encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
compute.dispatch_workgroups(1)
compute.end()
device.queue.submit([encoder.finish()])
result = device.queue.read_buffer(buffer2, 0, 16)
if (seen := np.frombuffer(result, np.int32)[:1][0]) != 1:
    sys.exit(f"expected 1, got {seen}, at index 0")
