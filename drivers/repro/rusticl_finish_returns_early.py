"""opencl.order.host-waits: clFinish returns only when its queue's commands have completed.

Seen on rusticl 22.3: after clFlush it returns at once.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import os
import threading

os.environ.setdefault("RUSTICL_ENABLE", "llvmpipe")

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
gate = cl.UserEvent(context)
fill = cl.enqueue_fill_buffer(queue, buffer, np.uint32(1), 0, 4, wait_for=[gate])
opener = threading.Timer(1, gate.set_status, [0])
opener.start()
queue.flush()
queue.finish()
status = fill.command_execution_status
opener.join()
fill.wait()
if status != 0:
    sys.exit(f"expected CL_COMPLETE after clFinish, got status {status}")
