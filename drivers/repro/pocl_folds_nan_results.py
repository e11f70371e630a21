"""opencl.float.edge-cases: the whole part of a NaN is NaN.

Seen on PoCL 3.1 and 7.1: for a constant double, the result is never stored.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

CODE = """
kernel void run(global double *seen) {
    double whole;
    modf((double)NAN, &whole);
    seen[get_global_id(0)] = whole;
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
seen = np.float64([7])
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=seen)
cl.Kernel(cl.Program(context, CODE).build(), "run")(queue, (1,), (1,), buffer)
cl.enqueue_copy(queue, seen, buffer)
if not np.isnan(seen[0]):
    sys.exit(f"expected nan, got {seen[0]}")
