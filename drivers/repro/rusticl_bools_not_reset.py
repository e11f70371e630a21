"""portable.flow.assignment: an assignment replaces every member of a structure.

Seen on rusticl 22.3: the second bool keeps its value when zeros are assigned.
"""

import os
import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
os.environ.setdefault("RUSTICL_ENABLE", "llvmpipe")
import numpy as np
import pyopencl as cl

SOURCE = """\
typedef struct {
    bool p;
    bool q;
} Flags;
kernel void resets(global const uint *given, global uint *out_) {
    Flags flags = {true, (bool)given[(uint)get_global_id(0)]};
    flags = (Flags){0};
    out_[(uint)get_global_id(0)] = (uint)flags.q;
}"""

words = sys.argv[1:] or ["rusticl", "llvmpipe"]  # or name another as arguments
found = [a for p in cl.get_platforms() for a in p.get_devices() if all(w in repr(a) for w in words)]
assert found, f"no device is named {words}"
device = found[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 8)
cl.enqueue_copy(queue, buffer, np.array([1, 0], np.uint32))
buffer2 = cl.Buffer(context, cl.mem_flags.READ_WRITE, 8)
cl.enqueue_copy(queue, buffer2, np.full(8, 205, np.uint8))
program = cl.Program(context, SOURCE)
program.build(cache_dir=False)
kernel = cl.Kernel(program, "resets")
kernel.set_arg(0, buffer)
kernel.set_arg(1, buffer2)
cl.enqueue_nd_range_kernel(queue, kernel, (2, 1, 1), (2, 1, 1))
result = np.full(8, 205, np.uint8)
cl.enqueue_copy(queue, result, buffer2)
if (seen := np.frombuffer(result, np.uint32)[:1][0]) != 0:
    sys.exit(f"expected 0, got {seen}, at index 0")
