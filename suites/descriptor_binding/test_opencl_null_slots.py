"""A null buffer in each position of an argument list."""

import numpy as np

from gpuconform import assert_same_values, rule, sweep

SOURCE = """
kernel void nulls(global uint *first, global uint *middle, global uint *last) {
    uint seen = (first == 0) | (middle == 0) << 1 | (last == 0) << 2;
    if (first) *first = seen;
    if (middle) *middle = seen;
    if (last) *last = seen;
}"""


@rule("opencl.arg.null-buffer")
@sweep(slot=[0, 1, 2], null={"value": None, "pointee": np.uintp(0)})
def test_any_slot_takes_a_null_buffer(opencl, slot, null):
    """The first and the last do too, and the buffers beside it keep their places."""
    kernel = opencl.kernel(SOURCE, "nulls")
    buffers = [opencl.upload(np.uint32([99])) for _ in range(3)]
    opencl.set_args(kernel, *buffers[:slot], null, *buffers[slot + 1 :])
    opencl.launch(kernel, [1], [1])
    seen = [opencl.read(buffer).view(np.uint32)[0] for buffer in buffers]
    assert_same_values(seen, [99 if n == slot else 1 << slot for n in range(3)], "by slot")
