"""portable.flow.assignment: an assignment replaces every element of an array.

Seen on rusticl 22.3: an array of uint3 that is rebuilt in a loop gives no value to store.
"""

import os
import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
os.environ.setdefault("RUSTICL_ENABLE", "llvmpipe")
import numpy as np
import pyopencl as cl

SOURCE = """\
typedef struct { uint3 e[2]; } Array_u32x3_2;
kernel void moves(global const uint4 *given, global uint *out_) {
    uint4 rows = given[(uint)get_global_id(0)];
    Array_u32x3_2 pair = {{(uint3)(rows.x), (uint3)(rows.y)}};
    for (uint unused = 0u; unused < 2u; unused++) {
        pair = (Array_u32x3_2){{pair.e[1], (uint3)(rows.z)}};
    }
    out_[(uint)get_global_id(0)] = pair.e[0].x;
}"""

words = sys.argv[1:] or ["rusticl", "llvmpipe"]  # or name another as arguments
found = [a for p in cl.get_platforms() for a in p.get_devices() if all(w in repr(a) for w in words)]
assert found, f"no device is named {words}"
device = found[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
cl.enqueue_copy(queue, buffer, np.array([1, 2, 3, 4, 5, 6, 7, 8], np.uint32))
buffer2 = cl.Buffer(context, cl.mem_flags.READ_WRITE, 8)
cl.enqueue_copy(queue, buffer2, np.full(8, 205, np.uint8))
program = cl.Program(context, SOURCE)
program.build(cache_dir=False)
kernel = cl.Kernel(program, "moves")
kernel.set_arg(0, buffer)
kernel.set_arg(1, buffer2)
cl.enqueue_nd_range_kernel(queue, kernel, (2, 1, 1), (2, 1, 1))
result = np.full(8, 205, np.uint8)
cl.enqueue_copy(queue, result, buffer2)
if (seen := np.frombuffer(result, np.uint32)[:1][0]) != 3:
    sys.exit(f"expected 3, got {seen}, at index 0")
