"""portable.int.operations: abs of the lowest int is itself, and abs of that shifted is positive.

Seen on Mesa 22.3: the outer abs is left out.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
import numpy as np
import wgpu

SOURCE = """\
@group(0) @binding(0) var<storage, read> ints: array<i32>;
@group(0) @binding(1) var<storage, read> counts: array<u32>;
@group(0) @binding(2) var<storage, read_write> out_: array<i32>;
@compute @workgroup_size(2, 1, 1)
fn main(@builtin(global_invocation_id) global_id: vec3u) {
    let i = global_id.x;
    out_[i] = abs(abs(ints[i]) >> counts[i]);
}"""

USAGE = "COPY_SRC|COPY_DST|STORAGE"
adapter = wgpu.gpu.request_adapter_sync()
device = adapter.request_device_sync()
buffer = device.create_buffer(size=8, usage=USAGE)
device.queue.write_buffer(buffer, 0, np.array([-2147483648, -3], np.int32))
buffer2 = device.create_buffer(size=8, usage=USAGE)
device.queue.write_buffer(buffer2, 0, np.array([5, 1], np.uint32))
buffer3 = device.create_buffer(size=8, usage=USAGE)
device.queue.write_buffer(buffer3, 0, np.full(8, 205, np.uint8))
layout = device.create_bind_group_layout(
    entries=[
        {"binding": 0, "visibility": "COMPUTE", "buffer": {"type": "read-only-storage"}},
        {"binding": 1, "visibility": "COMPUTE", "buffer": {"type": "read-only-storage"}},
        {"binding": 2, "visibility": "COMPUTE", "buffer": {"type": "storage"}},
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
        {"binding": 0, "resource": {"buffer": buffer, "offset": 0, "size": 8}},
        {"binding": 1, "resource": {"buffer": buffer2, "offset": 0, "size": 8}},
        {"binding": 2, "resource": {"buffer": buffer3, "offset": 0, "size": 8}},
    ],
)
encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
compute.dispatch_workgroups(1)
compute.end()
device.queue.submit([encoder.finish()])
result = device.queue.read_buffer(buffer3, 0, 8)
if (seen := np.frombuffer(result, np.int32)[:1][0]) != 67108864:
    sys.exit(f"expected 67108864, got {seen}, at index 0")
