"""Sizes that overflow in the driver's own arithmetic. No block that they give is ever touched."""

from gpuconform import expect_refusal, only_on, rule, sweep
from support.cuda import MIB, assert_works, need_pools

pytestmark = only_on("cuda", "hip")

#: Negative as signed numbers, and most wrap to nothing when rounded up to a block or a page.
NEAR_THE_TOP = {
    "2^63": 2**63,
    "2^64-2^21+1": 2**64 - 2**21 + 1,
    "2^64-511": 2**64 - 511,
    "2^64-1": 2**64 - 1,
}


@rule("cuda.oom.code", "hip.oom.code")
@sweep(size=NEAR_THE_TOP)
def test_a_size_does_not_wrap(gpu, size):
    """It is refused, with whichever code."""
    gpu.native.allocate(1)
    with expect_refusal():
        gpu.native.allocate(size)
    assert_works(gpu.native)


@rule("cuda.oom.code", "hip.oom.code")
@sweep(size=NEAR_THE_TOP)
def test_a_size_from_a_pool_does_not_wrap(gpu, size):
    """The stream-ordered allocator refuses it too."""
    device = gpu.native
    need_pools(device)
    # The cap keeps a pool that grows step by step from taking all the memory on its way.
    pool, stream = device.create_pool(64 * MIB), device.create_stream()
    device.allocate_async(1, stream, pool)
    with expect_refusal():
        device.allocate_async(size, stream, pool)
    assert_works(device)


@rule("cuda.pitch.layout", "hip.pitch.layout")
@sweep(width=NEAR_THE_TOP)
def test_a_padded_width_does_not_wrap(gpu, width):
    """A row that overflows when it is padded is refused."""
    gpu.native.allocate_pitched(1, 1)
    with expect_refusal():
        gpu.native.allocate_pitched(width, 1)
    assert_works(gpu.native)


@rule("cuda.pitch.layout", "hip.pitch.layout")
@sweep(height={"2^32+1": 2**32 + 1, "2^44": 2**44, "2^44+1": 2**44 + 1, "2^63+1": 2**63 + 1})
def test_pitch_times_height_does_not_wrap(gpu, height):
    """Rows of 1 MiB are refused in numbers that overflow 32 bits, or whose bytes overflow 64."""
    gpu.native.allocate_pitched(MIB, 1)
    with expect_refusal():
        gpu.native.allocate_pitched(MIB, height)
    assert_works(gpu.native)
