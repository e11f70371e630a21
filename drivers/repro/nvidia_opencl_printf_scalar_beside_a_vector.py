"""opencl.printf.text: each conversion prints its own argument.

Seen on NVIDIA 580.178: 0 in place of the scalar.
"""

import ctypes
import os
import sys
import tempfile

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import pyopencl as cl

CODE = r"""
kernel void run() {
    printf("%3v3hld %d\n", (int3)(100, 200, 300), 4);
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
if seen != "100,200,300 4":
    sys.exit(f"expected 100,200,300 4, got {seen}")
