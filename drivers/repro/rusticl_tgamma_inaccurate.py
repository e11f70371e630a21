"""opencl.float.accuracy: tgamma is within 16 ULP.

Seen on rusticl 22.3: 4.2444395e+22 for 24.15688, where 4.244424e+22 is right.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void compute(global float *data) {
    data[0] = tgamma(data[0]);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
data = np.float32([24.15688])
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
cl.Program(context, SOURCE).build().compute(queue, (1,), None, buffer)
cl.enqueue_copy(queue, data, buffer)
if not 4.244417e22 <= data[0] <= 4.244431e22:
    sys.exit(f"expected 4.244424e+22, got {data[0]}")
