"""The few portable kernels that move words about, in one program so that it compiles once."""

import numpy as np

from gpuconform import Program, nonzero_bytes

_program = Program()

COPY_WORDS = _program.kernel(
    "copy_words",
    {"span": "read", "source": "read", "result": "write"},
    wgsl="""
        let i = global_id.y * 32768u + global_id.x;
        if i < span[2] { result[span[1] + i] = source[span[0] + i]; }
    """,
    c="""
        uint i = (uint)GLOBAL_ID(y) * 32768u + (uint)GLOBAL_ID(x);
        if (i < span[2]) result[span[1] + i] = source[span[0] + i];
    """,
)

#: One word for each invocation. A step that is lost, repeated or out of order changes the result.
FOLD = _program.kernel(
    "fold",
    {"source": "read", "total": "write"},
    wgsl="total[global_id.x] = total[global_id.x] * 31u + source[global_id.x];",
    c="total[GLOBAL_ID(x)] = total[GLOBAL_ID(x)] * 31u + source[GLOBAL_ID(x)];",
)

#: One word for each invocation, between two writable bindings.
EXCHANGE = _program.kernel(
    "exchange",
    {"left": "write", "right": "write"},
    wgsl="let i = global_id.x; let kept = left[i]; left[i] = right[i]; right[i] = kept;",
    c="uint i = (uint)GLOBAL_ID(x); uint kept = left[i]; left[i] = right[i]; right[i] = kept;",
)


def random_words(count, seed=0):
    """Words with no zero byte."""
    return nonzero_bytes(4 * count, seed).view(np.uint32)


def read_words(gpu, buffer, window=None):
    return gpu.read(buffer, window).view(np.uint32)


def folded(total, source):
    """What FOLD makes of two arrays of words."""
    return total * np.uint32(31) + source


def copy_words(gpu, source, result, size, source_offset=0, result_offset=0):
    """Copy bytes between two bindings with a kernel. Every number is a multiple of 4."""
    count = size // 4
    span = gpu.upload(np.array([source_offset // 4, result_offset // 4, count], np.uint32))
    groups = (min(512, -(-count // 64)), -(-count // 32768))
    gpu.dispatch(COPY_WORDS, [span, source, result], groups, 64)
    gpu.free(span)
