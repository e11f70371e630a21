"""opencl.convert.rounding: with _sat, NaN converts to 0.

Expected 0. Seen on NVIDIA 580.178: the lowest long.
"""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
source = "kernel void run(global long *out, float x) { out[0] = convert_long_sat(x); }"
kernel = cl.Kernel(cl.Program(context, source).build(), "run")
seen = np.ones(1, np.int64)
out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=seen)
kernel(queue, (1,), (1,), out, np.float32("nan"))
cl.enqueue_copy(queue, seen, out)
if seen[0] != 0:
    sys.exit(f"expected 0, got {seen[0]}")
