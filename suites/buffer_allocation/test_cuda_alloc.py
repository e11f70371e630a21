"""cuMemAlloc and cuMemFree, and what HIP's allocator shares with them."""

import random
from itertools import pairwise

import numpy as np

from gpuconform import (
    assert_same_bytes,
    assert_same_values,
    expect_refusal,
    isolated,
    nonzero_bytes,
    observe,
    observe_outcome,
    only_on,
    rule,
    sweep,
)
from support.cuda import GUARD, MIB, assert_works, need_pools

#: Allocators keep a list of free blocks for each size class, and the classes end at such sizes.
SIZES = [
    1,
    2,
    3,
    *((1 << bits) + step for bits in (4, 8, 9, 12, 16, 20, 21) for step in (-1, 0, 1)),
]

#: That of double4_32a, the most strictly aligned built-in type.
STRICTEST_ALIGNMENT = 32


def allocator(device, kind):
    """A pair of functions that allocate and free, and return when the memory is ready."""
    if kind == "plain":
        return device.allocate, device.free
    need_pools(device)
    stream = device.create_stream()
    pool = device.create_pool() if kind == "own-pool" else None
    if pool:
        device.set_pool_attribute(pool, "release_threshold", 2**64 - 1)

    def allocate(size):
        pointer = device.allocate_async(size, stream, pool)
        device.synchronize(stream)
        return pointer

    return allocate, lambda pointer: device.free_async(pointer, stream)


@rule("cuda.alloc.size-zero")
def test_size_zero_is_refused(cuda):
    """One byte can be allocated, and none cannot."""
    assert cuda.allocate(1)
    with expect_refusal("CUDA_ERROR_INVALID_VALUE"):
        cuda.allocate(0)
    assert_works(cuda)


@rule("cuda.alloc.aligned")
@sweep(size=[*SIZES, 16 * MIB + 1])
def test_pointers_suit_every_type(cuda, size):
    """Blocks of an odd size, which a packing allocator would misalign, stay aligned."""
    pointers = [cuda.allocate(size) for _ in range(5)]
    assert_same_values([pointer % STRICTEST_ALIGNMENT for pointer in pointers], 0, "misalignment")
    for pointer in pointers:
        cuda.free(pointer)


@only_on("cuda", "hip")
@rule("cuda.alloc.distinct", "hip.alloc.distinct")
@sweep(kind=["plain", "default-pool", "own-pool"])
def test_live_blocks_never_overlap(gpu, kind):
    """Through 400 allocations and frees of mixed sizes, each block keeps all of its own bytes."""
    device, chance, live = gpu.native, random.Random(1), {}
    allocate, free = allocator(device, kind)

    def check_and_free(pointer):
        size, tag = live.pop(pointer)
        assert_same_values(device.read(pointer, size), tag, f"a block of {size} bytes")
        free(pointer)

    for step in range(400):
        if live and chance.random() < 0.45:
            check_and_free(chance.choice(list(live)))
            continue
        size, tag = chance.choice(SIZES), np.uint8(step % 255 + 1)
        pointer = allocate(size)
        spans = sorted([(pointer, size), *((start, block[0]) for start, block in live.items())])
        for (start, length), (following, _) in pairwise(spans):
            assert start + length <= following, f"step {step}: a block of {length} bytes overlaps"
        device.memset(pointer, tag, size)
        live[pointer] = size, tag
    for pointer in list(live):
        check_and_free(pointer)


@only_on("cuda", "hip")
@rule("cuda.alloc.distinct", "hip.alloc.distinct")
@sweep(kind=["plain", "own-pool"], size=[512, 65536, 2 * MIB], growth=[-1, 0, 1, 513])
def test_a_freed_gap_is_reused_only_where_it_fits(gpu, kind, size, growth):
    """A block allocated after one was freed between two others spares those neighbours."""
    device = gpu.native
    allocate, free = allocator(device, kind)
    before, gap, after = (allocate(size) for _ in range(3))
    data = nonzero_bytes(size)
    device.write(before, data)
    device.write(after, data)
    free(gap)
    newcomer = allocate(size + growth)
    device.memset(newcomer, np.uint8(0), size + growth)
    assert_same_values(device.read(newcomer, size + growth), 0, "the new block")
    assert_same_bytes(device.read(before, size), data, "the block before the gap")
    assert_same_bytes(device.read(after, size), data, "the block after the gap")


@only_on("cuda", "hip")
@rule("cuda.copy.exact", "hip.copy.exact")
@sweep(size=[1, 17, 65537, MIB + 3], source_offset=[0, 1, 4], target_offset=[0, 3, 16])
def test_a_copy_on_a_stream_moves_only_its_bytes(gpu, size, source_offset, target_offset):
    """However source and target are misaligned, the named bytes arrive and no others change."""
    device = gpu.native
    data, expected = nonzero_bytes(size + GUARD, 1), nonzero_bytes(size + 2 * GUARD, 2)
    source, target, stream = device.upload(data), device.upload(expected), device.create_stream()
    start = GUARD + target_offset
    device.copy(target + start, source + source_offset, size, stream)
    device.synchronize(stream)
    expected[start : start + size] = data[source_offset : source_offset + size]
    assert_same_bytes(device.read(target, expected.size), expected)


@isolated
@rule("cuda.free.bad-pointer")
@sweep(pointer=["null", "freed", "interior", "host", "never-allocated"])
def test_freeing_a_bad_pointer(cuda, pointer):
    """Record what cuMemFree makes of a pointer that it may not be given."""
    # The fixture must not hold these, since one may be gone by the end.
    block = int(cuda.call("cuMemAlloc", 4096))
    if pointer == "freed":
        cuda.free(block)
    host = int(cuda.call("cuMemAllocHost", 4096))
    bad = {"null": 0, "freed": block, "interior": block + 512, "host": host}.get(pointer, 4096)
    with observe_outcome("cuda.free.bad-pointer"):
        cuda.free(bad)


@rule("cuda.alloc.aligned")
def test_alignment_in_practice(cuda):
    """Record the alignment that small blocks really get, on which much code relies."""
    pointers = [cuda.allocate(1) for _ in range(16)]
    alignment = min(pointer & -pointer for pointer in pointers)
    observe("cuda.alloc.aligned", f"{alignment} bytes")
    assert alignment >= STRICTEST_ALIGNMENT
