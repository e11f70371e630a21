"""portable.convert.values: a float converts to a double exactly.

Expected -0.005902035627514124. Seen on the CPU: -0.00590203562751412.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import slangpy as spy

SOURCE = """
RWStructuredBuffer<double> data;
[shader("compute")] [numthreads(1, 1, 1)]
void compute() {
    data[0] = double(-0.005902035627514124f);
}
"""

device = spy.create_device(spy.DeviceType.cpu)
buffer = device.create_buffer(
    data=np.array([1], np.float64), usage=spy.BufferUsage.unordered_access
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
seen = buffer.to_numpy().view(np.float64)[0]
if seen != -0.005902035627514124:
    sys.exit(f"expected -0.005902035627514124, got {seen}")
