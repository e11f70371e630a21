"""opencl.float.accuracy: rootn(x, -1) is within 16 ULP of 1 / x.

Seen on rusticl 22.3: -0.0, where 1 / x is the normal float -1.48e-38.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void compute(global float *data) {
    data[0] = rootn(data[0], (int)data[1]);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
data = np.float32([-6.7616103e37, -1])
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
cl.Program(context, SOURCE).build().compute(queue, (1,), None, buffer)
cl.enqueue_copy(queue, data, buffer)
if not -1.4789398e-38 <= data[0] <= -1.4789354e-38:
    sys.exit(f"expected -1.478938e-38, got {data[0]}")
