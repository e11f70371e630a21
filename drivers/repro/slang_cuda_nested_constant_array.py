"""portable.index.dynamic: a constant array of arrays takes indices at run time.

Seen on CUDA: dynamic initialization is not supported for a __device__ variable.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import slangpy as spy

SOURCE = """
RWStructuredBuffer<uint> data;
static const int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
[shader("compute")] [numthreads(1, 1, 1)]
void compute() {
    data[0] = uint(table[data[0]][data[1]]);
}
"""

device = spy.create_device(spy.DeviceType.cuda)
buffer = device.create_buffer(
    data=np.array([1, 2], np.uint32), usage=spy.BufferUsage.unordered_access
)
try:
    module = device.load_module_from_source("example", SOURCE)
    program = device.link_program([module], [module.entry_point("compute")])
    pipeline = device.create_compute_pipeline(program)
    encoder = device.create_command_encoder()
    with encoder.begin_compute_pass() as commands:
        spy.ShaderCursor(commands.bind_pipeline(pipeline))["data"] = buffer
        commands.dispatch_compute(spy.uint3(1, 1, 1))
except RuntimeError as error:
    sys.exit(f"expected a pipeline, got {error}")
device.submit_command_buffer(encoder.finish())
seen = buffer.to_numpy().view(np.uint32)[0]
if seen != 6:
    sys.exit(f"expected 6, got {seen}")
