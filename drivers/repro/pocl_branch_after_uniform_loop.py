"""portable.flow.nesting: each work-item takes the branch that its own value chooses.

Seen on PoCL 7.1: after a uniform loop and a divergent one, the last work-item's store is lost.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run
import numpy as np
import pyopencl as cl

SOURCE = """\
kernel void a_branch_after_loops_in_a_case(global const uint *seeds,
global const int *turns, global const uint *others, global uint *out_) {
    uint trail = seeds[(uint)get_global_id(0)];
    switch ((uint)get_group_id(0)) {
        case 0u: case 2u: {
            for (uint unused = 0u; unused < 3u; unused++) {
                trail *= 2654435761u;
            }
            for (int unused = turns[(uint)get_global_id(0)]; unused > 0; unused -= 1) {
                trail = others[(uint)get_global_id(0)];
            }
            break;
        }
        default: {
            break;
        }
    }
    switch (trail % 7u) {
        case 0u: case 1000u: case 6000u: {
            out_[(uint)get_global_id(0)] = 1u; break;
        }
        default: {
            break;
        }
    }
}"""

kind = cl.device_type.ALL if sys.argv[1:] else cl.device_type.CPU
words = sys.argv[1:] or ["Portable Computing Language"]  # or name another as arguments
found = [
    a for p in cl.get_platforms() for a in p.get_devices(kind) if all(w in repr(a) for w in words)
]
assert found, f"no device is named {words}"
device = found[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
data = np.array([657241938, 3187051274, 2433499498, 2851180483], np.uint32)
cl.enqueue_copy(queue, buffer, data)
buffer2 = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
cl.enqueue_copy(queue, buffer2, np.full(2, 3, np.uint64))
buffer3 = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
cl.enqueue_copy(queue, buffer3, np.full(4, 1, np.uint32))
buffer4 = cl.Buffer(context, cl.mem_flags.READ_WRITE, 16)
cl.enqueue_copy(queue, buffer4, np.full(16, 205, np.uint8))
program = cl.Program(context, SOURCE)
program.build(cache_dir=False)
kernel = cl.Kernel(program, "a_branch_after_loops_in_a_case")
kernel.set_arg(0, buffer)
kernel.set_arg(1, buffer2)
kernel.set_arg(2, buffer3)
kernel.set_arg(3, buffer4)
cl.enqueue_nd_range_kernel(queue, kernel, (4, 1, 1), (4, 1, 1))
result = np.full(16, 205, np.uint8)
cl.enqueue_copy(queue, result, buffer4)
if (seen := np.frombuffer(result, np.uint32)[3:4][0]) != 1:
    sys.exit(f"expected 1, got {seen}, at index 0")
