"""The sizes and alignments of CUDA's vector types."""

import numpy as np

from gpuconform import assert_same_bytes, assert_same_values, nonzero_bytes, rule, sweep
from support.cuda import read_words

SCALARS = {"uchar": 1, "short": 2, "int": 4, "uint": 4, "float": 4, "double": 8}

#: Each type's component size and count. double4 is left out: CUDA 13 deprecates it.
VECTORS = {
    f"{scalar}{count}": (size, count)
    for scalar, size in SCALARS.items()
    for count in (1, 2, 3, 4)
    if size * count < 32
}

KERNELS = r"""
template <class T> struct Padded { unsigned char before; T vector; unsigned char after; };

#define KERNELS_FOR(T) \
    extern "C" __global__ void measure_##T(unsigned* out) { \
        out[0] = alignof(T); out[1] = sizeof(T); out[2] = sizeof(Padded<T>); \
    } \
    extern "C" __global__ void scatter_##T(const T* vectors, Padded<T>* padded) { \
        padded[threadIdx.x].vector = vectors[threadIdx.x]; \
    }
""" + "".join(f"KERNELS_FOR({name})\n" for name in VECTORS)


def layout(vector):
    """Alignment, size, and the size of Padded. Only 2 and 4 components align to the whole."""
    component, count = VECTORS[vector]
    size = component * count
    alignment = size if count in (2, 4) else component
    return alignment, size, size + 2 * alignment


@rule("cuda.layout.vectors")
@sweep(vector=list(VECTORS))
def test_the_compiler_reports_the_layout(cuda, vector):
    """alignof and sizeof give the documented values, so three floats take 12 bytes."""
    out = cuda.upload(np.zeros(3, np.uint32))
    cuda.launch(cuda.kernel(KERNELS, f"measure_{vector}"), 1, 1, [out])
    assert_same_values(read_words(cuda, out, 3), layout(vector), "alignment, size, in a struct")


@rule("cuda.layout.vectors")
@sweep(vector=list(VECTORS))
def test_loads_and_stores_follow_the_layout(cuda, vector):
    """Vectors read from a tight array land at their offset in structs, sparing the other bytes."""
    (alignment, size, stride), count = layout(vector), 5
    # Room for twice the data, so that a wider layout gives wrong bytes and no fault.
    vectors, expected = nonzero_bytes(2 * count * size, 1), nonzero_bytes(4 * count * stride, 2)
    padded = cuda.upload(expected)
    cuda.launch(cuda.kernel(KERNELS, f"scatter_{vector}"), 1, count, [cuda.upload(vectors), padded])
    rows = expected.reshape(-1, stride)[:count]
    rows[:, alignment : alignment + size] = vectors.reshape(-1, size)[:count]
    assert_same_bytes(cuda.read(padded, expected.size), expected)
