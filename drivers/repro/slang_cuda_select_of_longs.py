"""portable.int.operations: select takes vectors of 64-bit integers.

Seen on CUDA: no instance of _slang_select matches.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import slangpy as spy

SOURCE = """
RWStructuredBuffer<uint> data;
[shader("compute")] [numthreads(1, 1, 1)]
void compute() {
    uint64_t2 pair = uint64_t2(data[0], data[1]);
    uint64_t2 chosen = select(bool2(data[0] > 1, data[1] > 1), pair, pair.yx);
    data[0] = uint(chosen.x + chosen.y);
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
if seen != 4:
    sys.exit(f"expected 4, got {seen}")
