"""opencl.printf.text: printf returns 0 if it succeeds.

Seen on NVIDIA 580.178: the number of arguments after the format.
"""

import ctypes
import os
import sys
import tempfile

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import pyopencl as cl

CODE = r"""
kernel void run() {
    int status = printf("%d and %d", 7, 8);
    printf(" gave %d\n", status);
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
if seen != "7 and 8 gave 0":
    sys.exit(f"expected 7 and 8 gave 0, got {seen}")
