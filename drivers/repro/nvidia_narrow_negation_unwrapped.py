"""portable.int.operations: a short never holds 32768.

Seen on NVIDIA 580.178: the negative of -32768, cast to a short and widened, is 32768.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

CODE = """
kernel void run(global const short *given, global int *seen) {
    *seen = (short)(-*given);
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
given, seen = np.int16([-32768]), np.int32([7])
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=it) for it in (given, seen)]
cl.Kernel(cl.Program(context, CODE).build(), "run")(queue, (1,), (1,), *buffers)
cl.enqueue_copy(queue, seen, buffers[1])
if seen[0] != -32768:
    sys.exit(f"expected -32768, got {seen[0]}")
