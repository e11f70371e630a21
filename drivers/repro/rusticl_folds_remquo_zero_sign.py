"""opencl.float.edge-cases: a zero that remquo gives has the sign of the dividend.

Seen on rusticl 22.3: 0.0, if the arguments are constants.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void compute(global float *data) {
    int quotient;
    data[0] = remquo(-0.0f, 0.1f, &quotient);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
data = np.ones(1, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
cl.Program(context, SOURCE).build().compute(queue, (1,), None, buffer)
cl.enqueue_copy(queue, data, buffer)
if str(data[0]) != "-0.0":
    sys.exit(f"expected -0.0, got {data[0]}")
