"""opencl.oom.kernel-memory: a kernel gets its local memory, or an error.

Expected an error for 2^64 - 4 bytes. Seen on PoCL 3.1, PoCL 7.1 and rusticl 22.3: the kernel runs.
"""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
kernel = cl.Kernel(
    cl.Program(
        context,
        """
kernel void run(global uint *out, local uint *shared) {
    shared[out[0]] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[1] = shared[out[0]];
}""",
    ).build(),
    "run",
)
seen = np.zeros(2, np.uint32)
out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=seen)
try:
    kernel(queue, (1,), (1,), out, cl.LocalMemory(2**64 - 4)).wait()
except cl.Error:
    sys.exit(0)
sys.exit("expected an error, got CL_SUCCESS")
