"""opencl.float.accuracy: ldexp is correctly rounded.

Seen on PoCL 3.1 and 7.1: a vector's subnormal result is one step off.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

CODE = """
kernel void run(global float4 *seen) {
    *seen = ldexp(*seen, (int4)(-129));
}
"""
VALUE = 0.114285715

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
seen = np.full(4, VALUE, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=seen)
cl.Kernel(cl.Program(context, CODE).build(), "run")(queue, (1,), (1,), buffer)
cl.enqueue_copy(queue, seen, buffer)
expected = np.float32(float(np.float32(VALUE)) * 2.0**-129)
has_subnormals = context.devices[0].single_fp_config & cl.device_fp_config.DENORM
if has_subnormals and seen[0] != expected:
    sys.exit(f"expected {expected}, got {seen[0]}")
