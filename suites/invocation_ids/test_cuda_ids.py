"""threadIdx, blockIdx, blockDim, gridDim and warpSize."""

import math

import numpy as np

from gpuconform import assert_same_values, only_on, rule, sweep
from support.cuda import on_axis, read_words

KERNELS = r"""
extern "C" __global__ void record_ids(unsigned* out, unsigned threads) {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    unsigned slot = block * blockDim.x * blockDim.y * blockDim.z + thread;
    unsigned* row = out + 13 * (slot < threads ? slot : threads);
    atomicAdd(&row[0], 1u);
    row[1] = threadIdx.x; row[2] = threadIdx.y; row[3] = threadIdx.z;
    row[4] = blockIdx.x; row[5] = blockIdx.y; row[6] = blockIdx.z;
    row[7] = blockDim.x; row[8] = blockDim.y; row[9] = blockDim.z;
    row[10] = gridDim.x; row[11] = gridDim.y; row[12] = gridDim.z;
}

__device__ unsigned kind(unsigned) { return 1; }
__device__ unsigned kind(int) { return 2; }
__device__ unsigned kind(uint3) { return 3; }
__device__ unsigned kind(dim3) { return 4; }
template <class T> __device__ unsigned kind(T) { return 0; }

// HIP's built-ins are objects that convert to numbers, which the unary plus makes them do.
#define COMPONENTS(id) *out++ = kind(+id.x); *out++ = kind(+id.y); *out++ = kind(+id.z);

extern "C" __global__ void record_component_types(unsigned* out) {
    *out++ = warpSize;
    *out++ = kind(+warpSize);
    COMPONENTS(threadIdx) COMPONENTS(blockIdx) COMPONENTS(blockDim) COMPONENTS(gridDim)
}

extern "C" __global__ void record_types(unsigned* out) {
#ifndef __HIP__
    *out++ = kind(threadIdx); *out++ = kind(blockIdx);
    *out++ = kind(blockDim); *out++ = kind(gridDim); *out++ = kind(warpSize);
#endif
}
"""

KINDS = ["another type", "unsigned", "int", "uint3", "dim3"]


def launches(gpu):
    """Pairs of grid and block: odd shapes, partial warps, and each axis at its limit."""
    limits = gpu.native.limits
    most = limits["max_threads_per_block"]
    return [
        ((1, 1, 1), (1, 1, 1)),
        ((2, 3, 5), (7, 3, 2)),
        ((5, 3, 2), (2, 3, 7)),
        *(((3, 1, 1), (size, 1, 1)) for size in (31, 32, 33, 63, 64, 65, 255, 257)),
        ((2, 2, 2), (most // 32, 8, 4)),
        *(((2, 1, 2), on_axis(axis, min(most, limits[f"max_block_{axis}"]))) for axis in "xyz"),
        *((on_axis(axis, size), (1, 1, 1)) for axis in "xyz" for size in (257, 65535)),
        ((65537, 1, 1), (2, 1, 1)),
    ]


def coordinates(extent):
    """Each x, y, z within an extent, with x running fastest."""
    return np.indices(extent[::-1]).reshape(3, -1)[::-1].T


@only_on("cuda", "hip")
@rule("cuda.ids.values", "hip.ids.values")
@sweep(launch=launches)
def test_each_thread_runs_once_with_its_own_ids(gpu, launch):
    """Every pair of block and thread runs once, none other does, and all see the launch's sizes."""
    device, (grid, block) = gpu.native, launch
    threads = math.prod(grid) * math.prod(block)
    expected = np.zeros((threads + 1, 13), np.uint32)
    out = device.upload(expected)
    device.launch(device.kernel(KERNELS, "record_ids"), grid, block, [out, np.uint32(threads)])
    expected[:-1, 0] = 1
    expected[:-1, 1:4] = np.tile(coordinates(block), (math.prod(grid), 1))
    expected[:-1, 4:7] = np.repeat(coordinates(grid), math.prod(block), axis=0)
    expected[:-1, 7:] = *block, *grid
    seen = read_words(device, out, expected.size).reshape(expected.shape)
    assert_same_values(seen, expected, "the columns are runs, threadIdx, blockIdx and the sizes")


def recorded(device, name, count):
    out = device.upload(np.zeros(count, np.uint32))
    device.launch(device.kernel(KERNELS, name), 1, 1, [out])
    return read_words(device, out, count).tolist()


@only_on("cuda", "hip")
@rule("cuda.ids.types", "hip.ids.values")
def test_components_are_unsigned_and_the_warp_size_is_an_int(gpu):
    """Each component is a 32-bit unsigned number. warpSize is an int, and the device's."""
    warp_size, *kinds = recorded(gpu.native, "record_component_types", 14)
    assert [KINDS[kind] for kind in kinds] == ["int", *["unsigned"] * 12]
    assert warp_size == gpu.native.limits["warp_size"]
    if gpu.api == "hip":
        assert warp_size in (32, 64)


@rule("cuda.ids.types")
def test_indices_are_uint3_and_sizes_dim3(cuda):
    """Overloads on the built-ins' types pick the declared ones."""
    kinds = [KINDS[kind] for kind in recorded(cuda, "record_types", 5)]
    assert kinds == ["uint3", "uint3", "dim3", "dim3", "int"]
