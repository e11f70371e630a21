"""opencl.rect.pitch: a slice pitch is a whole number of rows.

Expected CL_INVALID_VALUE. Seen on NVIDIA 580.178: it is accepted.
"""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1024)
host = np.zeros(24, np.uint8)
shape = {"buffer_origin": (0, 0, 0), "host_origin": (0, 0, 0), "region": (4, 3, 2)}
cl.enqueue_copy(queue, host, buffer, buffer_pitches=(4, 12), **shape)
try:
    cl.enqueue_copy(queue, host, buffer, buffer_pitches=(4, 13), **shape)
except cl.Error as error:
    if error.code != cl.status_code.INVALID_VALUE:
        sys.exit(f"expected CL_INVALID_VALUE, got {error}")
else:
    sys.exit("expected CL_INVALID_VALUE, got CL_SUCCESS")
