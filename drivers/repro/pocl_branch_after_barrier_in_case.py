"""portable.barrier.placement: after a barrier, each work-item takes its own branch.

Seen on PoCL 3.1 and 7.1: the second stores as the first does.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

CODE = """
kernel void run(global const uint4 *given, global uint *seen) {
    uint4 own = given[get_global_id(0)];
    switch (own.x) {
    case 0: case 2:
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (own.y == 0) {
            uint turn = 0;
            while (turn < given[get_global_id(0)].z) {
                turn = given[get_global_id(0)].w;
                seen[get_global_id(0)] = 1;
            }
        }
    }
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
given, seen = np.uint32([[0, 0, 2, 2], [0, 1, 2, 2]]), np.uint32([7, 7])
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=it) for it in (given, seen)]
cl.Kernel(cl.Program(context, CODE).build(), "run")(queue, (2,), (2,), *buffers)
cl.enqueue_copy(queue, seen, buffers[1])
if seen.tolist() != [1, 7]:
    sys.exit(f"expected [1, 7], got {seen.tolist()}")
