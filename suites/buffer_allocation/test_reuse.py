"""Many buffers, alive together and in turn: what an allocator that hands back blocks gets wrong."""

import random

import numpy as np

from gpuconform import assert_same_bytes, assert_same_values, rule, sweep
from support.boundaries import KIB, MIB, boundary_sizes, size_classes
from support.transfers import Mirror
from support.word_kernels import FOLD, folded, random_words, read_words


@rule("portable.buffer.disjoint")
@sweep(size=[4, 252, 256, 4 * KIB, *size_classes(2 * MIB + 4, 4)])
def test_buffers_of_one_size_do_not_overlap(gpu, size):
    """Neighbours in a size class each keep their own bytes, to the last."""
    mirrors = [Mirror(gpu, size, seed) for seed in range(40 if size <= 260 else 4)]
    for number, mirror in enumerate(mirrors):
        with mirror:
            mirror.check(f"buffer {number}")


@rule("portable.buffer.disjoint")
def test_thousands_of_live_buffers_do_not_overlap(gpu):
    """There are more than the 4,096 allocations that many Vulkan drivers allow."""
    data = random_words(4200 * 4).reshape(-1, 4)
    buffers = [gpu.upload(row) for row in data]
    # Each is read once all exist. A step with no factor in common with 2 meets every residue.
    for number in (*range(0, len(buffers), 7), 255, 256, 1023, 1024, 4095, 4096, 4199):
        assert_same_bytes(gpu.read(buffers[number]), data[number], f"buffer {number}")


@rule("portable.buffer.disjoint")
@sweep(growth=[-4, 0, 4, 256], size=[256, 4 * KIB, 64 * KIB, MIB])
def test_a_freed_block_is_reused_within_its_bounds(gpu, growth, size):
    """A request near the size of a hole harms neither of the hole's neighbours."""
    with Mirror(gpu, size, seed=1) as before:
        hole = Mirror(gpu, size, seed=2)
        with Mirror(gpu, size, seed=3) as after:
            gpu.free(hole.buffer)
            with Mirror(gpu, size + growth, 4) as first, Mirror(gpu, size + growth, 5) as second:
                first.check("the first new buffer")
                second.check("the second new buffer")
            before.check("the buffer before the hole")
            after.check("the buffer after the hole")


@rule("portable.buffer.disjoint", "portable.buffer.holds-data")
def test_one_size_allocated_and_freed_again_and_again(gpu):
    """The block works on every reuse, past 256 and 1,024 of them, beside one that stays."""
    resident = Mirror(gpu, KIB, seed=5000)
    for turn in range(1100):
        with Mirror(gpu, KIB, turn) as mirror:
            mirror.check(f"turn {turn}")
    resident.check("the buffer that stayed")


@rule("portable.buffer.disjoint")
@sweep(seed=range(3))
def test_mixed_sizes_freed_in_any_order(gpu, seed):
    """While blocks are split and merged, each buffer holds its bytes until it is freed."""
    chance = random.Random(seed)
    sizes = boundary_sizes(256 * KIB, gpu.limits.copy_alignment)
    live = []
    for step in range(200):
        if len(live) > 30 or (live and chance.random() < 0.4):
            with live.pop(chance.randrange(len(live))) as mirror:
                mirror.check(f"{mirror.buffer.size} bytes, at step {step}")
        else:
            live.append(Mirror(gpu, chance.choice(sizes), step, read_only=chance.random() < 0.3))
    for mirror in live:
        with mirror:
            mirror.check(f"{mirror.buffer.size} bytes, at the end")


@rule("portable.queue.in-order", "webgpu.destroy.in-flight", "opencl.release.deferred")
@sweep(use=["copy", "kernel"], words=[1, 1024, 60_000])
def test_work_on_a_freed_buffer_completes(gpu, use, words):
    """A buffer that is freed while in use keeps its bytes, though its memory is wanted at once."""
    data, start = random_words(words, seed=1), random_words(words, seed=2)
    source, result = gpu.upload(data), gpu.upload(start)
    if use == "copy":
        gpu.copy(source, result)
    else:
        gpu.dispatch(FOLD, [source, result], words)
    gpu.free(source)
    gpu.upload(np.zeros_like(data))
    assert_same_values(read_words(gpu, result), data if use == "copy" else folded(start, data))
