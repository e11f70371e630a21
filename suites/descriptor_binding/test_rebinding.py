"""One kernel dispatched again and again, while its bindings change."""

import random

from gpuconform import rule, sweep
from support.transfers import Mirror
from support.word_kernels import FOLD, folded

pytestmark = rule(
    "portable.binding.slots", "portable.queue.in-order", "opencl.arg.persists", "cuda.args.copied"
)
WORDS = 8
SIZE = 4 * WORDS


def fold(gpu, source, total):
    gpu.dispatch(FOLD, [source.buffer, total.buffer], WORDS)
    total.words()[:] = folded(total.words(), source.words())


def check_all(mirrors):
    __tracebackhide__ = True
    for number, mirror in enumerate(mirrors):
        mirror.check(f"buffer {number}")


#: The numbers of the buffers that each dispatch reads and writes.
SEQUENCES = {
    "nothing changes": [(0, 1)] * 3,
    "the source changes": [(0, 3), (1, 3), (2, 3)],
    "the target changes": [(0, 1), (0, 2), (0, 3)],
    "the slots trade buffers": [(0, 1), (1, 0), (0, 1), (1, 0)],
    "each result feeds the next": [(0, 1), (1, 2), (2, 3), (3, 0)],
    "an earlier pair returns": [(0, 1), (2, 3), (0, 1), (2, 1)],
}


@sweep(sequence=SEQUENCES, wait=[False, True])
def test_each_dispatch_uses_its_own_bindings(gpu, sequence, wait):
    """Neither the bindings before it nor those set while it is still queued take their place."""
    mirrors = [Mirror(gpu, SIZE, seed) for seed in range(4)]
    for source, total in sequence:
        fold(gpu, mirrors[source], mirrors[total])
        if wait:
            gpu.finish()
    check_all(mirrors)


@sweep(route=["host", "mapping", "copy"], read_only=[False, True])
def test_a_bound_buffer_changes_between_dispatches(gpu, route, read_only):
    """The binding is the same, but each dispatch sees the contents of its own moment."""
    source, total = Mirror(gpu, SIZE, 1, read_only=read_only), Mirror(gpu, SIZE, 2)
    for seed in (3, 4):
        fold(gpu, source, total)
        source.put(route, slice(0, SIZE), seed)
    fold(gpu, source, total)
    total.check()


def test_a_new_buffer_in_the_place_of_a_freed_one(gpu):
    """It may get the same handle or address, which must not bring the old binding back."""
    total = Mirror(gpu, SIZE)
    for turn in range(1, 21):
        with Mirror(gpu, SIZE, turn) as source:
            fold(gpu, source, total)
            if turn % 2:
                gpu.finish()
    total.check()


def test_a_long_run_of_dispatches_over_many_buffers(gpu):
    """More sets of bindings are in flight than a driver's first pool of them holds."""
    chance = random.Random(0)
    mirrors = [Mirror(gpu, SIZE, seed) for seed in range(40)]
    for _ in range(1100):
        fold(gpu, *chance.sample(mirrors, 2))
    check_all(mirrors)
