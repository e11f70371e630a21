"""opencl.printf.text: printf copies the ordinary characters of its format.

Seen on NVIDIA 580.178: those before a vector are missing.
"""

import ctypes
import os
import sys
import tempfile

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import pyopencl as cl

CODE = r"""
kernel void run() {
    printf("<<%v4hhd>>\n", (char4)(1, 2, 3, 4));
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, CODE).build(), "run")
with tempfile.TemporaryFile("w+") as output:
    os.dup2(output.fileno(), 1)
    kernel(queue, (1,), (1,))
    queue.finish()
    ctypes.CDLL(None).fflush(None)
    output.seek(0)
    seen = output.read().strip()
if seen != "<<1,2,3,4>>":
    sys.exit(f"expected <<1,2,3,4>>, got {seen}")
