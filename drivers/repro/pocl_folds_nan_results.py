"""opencl.float.edge-cases: a root of NaN is NaN.

Seen on PoCL 7.1: in a constant vector it is 0.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
import numpy as np
import pyopencl as cl

SOURCE = """\
kernel void rootn_f32x2(global float2 *result) {
    result[0] = rootn((float2)(-8.0f, as_float(2143289344u)), (int2)(1, 1));
}"""

kind = cl.device_type.ALL if sys.argv[1:] else cl.device_type.CPU
words = sys.argv[1:] or ["Portable Computing Language"]  # or name another as arguments
found = [
    a for p in cl.get_platforms() for a in p.get_devices(kind) if all(w in repr(a) for w in words)
]
assert found, f"no device is named {words}"
device = found[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 8)
cl.enqueue_copy(queue, buffer, np.full(8, 205, np.uint8))
program = cl.Program(context, SOURCE)
program.build(cache_dir=False)
kernel = cl.Kernel(program, "rootn_f32x2")
kernel.set_arg(0, buffer)
cl.enqueue_nd_range_kernel(queue, kernel, (1, 1, 1), (1, 1, 1))
result = np.full(8, 205, np.uint8)
cl.enqueue_copy(queue, result, buffer)
if not np.isnan(seen := np.frombuffer(result, np.float32)[1:2][0]):
    sys.exit(f"expected NaN, got {seen}")
