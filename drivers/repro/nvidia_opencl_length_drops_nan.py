"""opencl.float.accuracy: the distance between vectors with a NaN is NaN.

Seen on NVIDIA 580.178: 0, where the other components are equal.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

CODE = """
kernel void run(global const float4 *given, global float *seen) {
    *seen = distance(given[0].xyz, given[1].xyz);
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
given, seen = np.float32([[1, 2, np.nan, 0], [1, 2, 3, 0]]), np.float32([7])
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=it) for it in (given, seen)]
cl.Kernel(cl.Program(context, CODE).build(), "run")(queue, (1,), (1,), *buffers)
cl.enqueue_copy(queue, seen, buffers[1])
if not np.isnan(seen[0]):
    sys.exit(f"expected nan, got {seen[0]}")
