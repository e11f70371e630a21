"""portable.int.operations: a uint is never negative as a long.

Seen on NVIDIA 580.178: 0xf0000001 shifted left by one is -536870910.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

CODE = """
kernel void run(global const uint4 *given, global long4 *seen) {
    *seen = convert_long4(*given) << (long4)(1);
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
given, seen = np.uint32([0xF0000001, 1, 2, 3]), np.zeros(4, np.int64)
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=it) for it in (given, seen)]
cl.Kernel(cl.Program(context, CODE).build(), "run")(queue, (1,), (1,), *buffers)
cl.enqueue_copy(queue, seen, buffers[1])
if seen[0] != 8053063682:
    sys.exit(f"expected 8053063682, got {seen[0]}")
