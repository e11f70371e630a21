"""A clear zeroes its window, and nothing else."""

import pytest

from gpuconform import assert_same_bytes, nonzero_bytes, rule, sweep
from support.boundaries import (
    KIB,
    MIB,
    boundary_sizes,
    boundary_windows,
    describe,
    packed_windows,
)
from support.transfers import ROUTES, Mirror, freeing, get

CLEAR_IS_EXACT = rule(
    "portable.clear.exact",
    "webgpu.clear.exact",
    "opencl.fill.exact",
    "cuda.memset.exact",
    "hip.memset.exact",
)


def aligned_windows(gpu, size):
    return boundary_windows(size, gpu.limits.copy_alignment)


@CLEAR_IS_EXACT
@pytest.mark.parametrize("size", [64, 4096, 1 << 20])
@sweep(window=aligned_windows)
def test_clear_touches_only_its_window(gpu, size, window):
    """Bytes inside the window become zero, and the others keep their value."""
    expected = nonzero_bytes(size)
    with freeing(gpu, gpu.upload(expected)) as buffer:
        gpu.clear(buffer, window)
        expected[window] = 0
        assert_same_bytes(gpu.read(buffer), expected, describe(window))


def small_offsets(gpu):
    unit = gpu.limits.copy_alignment
    return [count * unit for count in (*range(9), 15, 16, 17, 31, 63)]


@CLEAR_IS_EXACT
@sweep(offset=small_offsets)
def test_short_clears_at_every_alignment(gpu, offset):
    """The head and tail of a clear, which drivers handle apart from its body, are exact."""
    unit = gpu.limits.copy_alignment
    sizes = sorted({*range(unit, 18 * unit, unit), *boundary_sizes(KIB + unit, unit)})
    windows, size = packed_windows([offset], sizes)
    mirror = Mirror(gpu, size)
    for window in windows:
        mirror.clear(window)
    mirror.check_windows(windows)


@CLEAR_IS_EXACT
@sweep(offset=small_offsets)
def test_long_clears_at_every_alignment(gpu, offset):
    """A clear that is long enough for a driver's widest path still starts and ends exactly."""
    unit = gpu.limits.copy_alignment
    windows, size = packed_windows([offset], [4 * KIB + unit, 64 * KIB, 128 * KIB + 2 * unit])
    with Mirror(gpu, size) as mirror:
        for window in windows:
            mirror.clear(window)
        mirror.check_windows(windows)


def whole_sizes(gpu):
    unit = gpu.limits.copy_alignment
    return [*boundary_sizes(128 * KIB + unit, unit), 1000, 100_000, 2 * MIB + unit]


@CLEAR_IS_EXACT
@sweep(size=whole_sizes)
def test_clearing_a_whole_buffer_spares_its_neighbours(gpu, size):
    """The last byte is cleared, and the buffers allocated just before and after are not."""
    with Mirror(gpu, size, 1) as before, Mirror(gpu, size) as own, Mirror(gpu, size, 2) as after:
        own.clear(slice(0, size))
        own.check()
        before.check("the buffer before")
        after.check("the buffer after")


def long_windows(gpu):
    unit = gpu.limits.copy_alignment
    sizes = [MIB, 2 * MIB, 3 * MIB, 4 * MIB, 4 * MIB + unit, 8 * MIB, 16 * MIB, 16 * MIB + unit]
    return [*(slice(unit, unit + size) for size in sizes), slice(16 * MIB + unit, 16 * MIB + 128)]


@CLEAR_IS_EXACT
@sweep(window=long_windows)
def test_a_long_clear_has_no_gaps(gpu, window):
    """A clear that a driver splits into pieces covers the seams and the remainder."""
    with Mirror(gpu, window.stop + 256) as mirror:
        mirror.clear(window)
        mirror.check(describe(window))


@CLEAR_IS_EXACT
@sweep(route=ROUTES)
def test_clearing_again_clears_what_was_written_between(gpu, route):
    """A driver may not skip a clear because it remembers the range as zero."""
    mirror, everything = Mirror(gpu, 4 * KIB), slice(0, 4 * KIB)
    mirror.clear(everything)
    mirror.put(route, slice(256, 3 * KIB))
    mirror.check("after the write")
    mirror.clear(everything)
    mirror.check("after the second clear")


@rule("portable.clear.exact", "webgpu.clear.exact", "opencl.fill.ignores-access")
@sweep(size=[4, 256, 64 * KIB, MIB + 4], reader=["host", "kernel"])
def test_a_buffer_that_kernels_may_only_read_can_be_cleared(gpu, size, reader):
    """The restriction binds kernels, so the clear works and the device lives."""
    mirror = Mirror(gpu, size, read_only=True)
    for window in (slice(size // 8 * 4, size), slice(0, size)):
        mirror.clear(window)
        assert_same_bytes(get(gpu, reader, mirror.buffer), mirror.expected, describe(window))
    mirror.put("copy", slice(0, size))
    mirror.check("after a copy into it")
