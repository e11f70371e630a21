"""Pitched allocations."""

import numpy as np

from gpuconform import assert_same_values, observe_outcome, only_on, rule, sweep

KERNELS = r"""
extern "C" __global__ void mark_rows(
    unsigned char* base, size_t pitch, unsigned width, unsigned tag) {
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column < width) base[blockIdx.y * pitch + column] = tag + 31 * blockIdx.y + column;
}
"""

WIDTHS = [1, 4, 31, 32, 33, 127, 128, 129, 511, 512, 513, 4097, 65537]


def check_rows(device, width, height, element_size):
    """Fill two allocations row by row, read both back, and return their pitches."""
    blocks = [device.allocate_pitched(width, height, element_size) for _ in range(2)]
    for base, pitch in blocks:
        assert base, "the pointer is null"
        assert pitch >= width, f"a pitch of {pitch} is below the width"
    kernel = device.kernel(KERNELS, "mark_rows")
    for tag, (base, pitch) in enumerate(blocks):
        parameters = [base, np.uint64(pitch), np.uint32(width), np.uint32(tag)]
        device.launch(kernel, (-(-width // 64), height), 64, parameters)
    for tag, (base, pitch) in enumerate(blocks):
        rows = [device.read(base + row * pitch, width) for row in range(height)]
        expected = (tag + 31 * np.arange(height)[:, None] + np.arange(width)) % 256
        assert_same_values(rows, expected, f"row, column of block {tag}, with pitch {pitch}")
        device.free(base)
    return [pitch for _, pitch in blocks]


@only_on("cuda", "hip")
@rule("cuda.pitch.layout", "hip.pitch.layout")
@sweep(width=WIDTHS, height=[1, 2, 17], element_size=[4, 8, 16])
def test_each_row_starts_a_pitch_after_the_last(gpu, width, height, element_size):
    """Every row holds its own bytes, and on CUDA the pitch suits a texture."""
    pitches = check_rows(gpu.native, width, height, element_size)
    if gpu.api == "cuda":
        alignment = gpu.native.limits["texture_pitch_alignment"]
        assert pitches[0] % alignment == 0, f"a pitch of {pitches[0]} is off {alignment} bytes"


@rule("hip.pitch.layout")
@sweep(width=WIDTHS, height=[1, 2, 17])
def test_rows_without_an_element_size(hip, width, height):
    """hipMallocPitch lays rows out as hipMemAllocPitch does."""
    check_rows(hip, width, height, None)


@rule("cuda.pitch.element-size")
@sweep(element_size=[0, 1, 2, 12, 32, 2**32 - 1])
def test_other_element_sizes(cuda, element_size):
    """Record what becomes of an element size other than 4, 8 and 16."""
    cuda.allocate_pitched(96, 2, 4)
    with observe_outcome("cuda.pitch.element-size"):
        cuda.allocate_pitched(96, 2, element_size)
