"""opencl.convert.rounding: with _sat, NaN converts to 0.

Expected 0. Seen on rusticl 22.3: the lowest int.
"""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
kernel = cl.Kernel(
    cl.Program(
        context, """kernel void run(global int *out, float x) { out[0] = convert_int_sat(x); }"""
    ).build(),
    "run",
)
seen = np.zeros(1, np.int32)
out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=seen)
kernel(queue, (1,), (1,), out, np.float32("nan"))
cl.enqueue_copy(queue, seen, out)
if seen.tolist() != [0]:
    sys.exit(f"expected [0], got {seen.tolist()}")
