"""Commands take effect in the order of their calls, with no wait between them."""

import random

from gpuconform import assert_same_bytes, nonzero_bytes, rule, sweep
from support.boundaries import KIB, describe, round_down
from support.transfers import ROUTES, Mirror, get

WRITERS = (*ROUTES, "clear")


def change(mirror, writer, window, seed):
    if writer == "clear":
        mirror.clear(window)
    else:
        mirror.put(writer, window, seed)


@rule("portable.queue.in-order", "webgpu.write.snapshot")
@sweep(first=WRITERS, second=WRITERS)
def test_the_later_of_two_writes_wins(gpu, first, second):
    """Where two writes of any kinds overlap, the second one's bytes stay."""
    mirror = Mirror(gpu, 64 * KIB)
    change(mirror, first, slice(256, 40 * KIB), seed=1)
    change(mirror, second, slice(20 * KIB, 60 * KIB), seed=2)
    mirror.check()


@rule("portable.queue.in-order", "webgpu.map.contents", "opencl.map.contents")
@sweep(writer=WRITERS, reader=ROUTES)
def test_a_second_read_sees_the_write_between(gpu, writer, reader):
    """Nothing that a driver kept from the first read is given out again."""
    mirror = Mirror(gpu, 4 * KIB)
    assert_same_bytes(get(gpu, reader, mirror.buffer), mirror.expected, "before the write")
    change(mirror, writer, slice(16, 4 * KIB - 16), seed=1)
    assert_same_bytes(get(gpu, reader, mirror.buffer), mirror.expected, "after the write")


@rule("portable.queue.in-order")
@sweep(writer=WRITERS)
def test_a_copy_does_not_see_a_later_write(gpu, writer):
    """A write to a copy's source, made just after it, does not overtake it."""
    everything = slice(0, 256 * KIB)
    source, target = Mirror(gpu, everything.stop, seed=1), Mirror(gpu, everything.stop, seed=2)
    target.copy_from(source, everything, 0)
    change(source, writer, everything, seed=3)
    target.check("the target")
    source.check("the source")


@rule("portable.queue.in-order", "portable.buffer.holds-data", "portable.clear.exact")
@sweep(command=["write", "copy", "clear"])
def test_no_command_of_a_long_run_is_lost(gpu, command):
    """Over a thousand are queued, each for a word of its own, so that a ring of them wraps."""
    places = [slice(start, start + 4) for start in range(0, 1100 * 8, 8)]
    source, target = Mirror(gpu, 1100 * 8, seed=1), Mirror(gpu, 1100 * 8, seed=2)
    for place in places:
        if command == "copy":
            target.copy_from(source, place, place.start)
        else:
            change(target, "host" if command == "write" else "clear", place, seed=place.stop)
    target.check_windows(places)


def random_window(chance, size, unit):
    """Short and long windows are equally likely, and so are coarse and fine alignments."""
    step = unit << chance.choice((0, 0, 2, 4, 6))
    length = round_down(int(2 ** chance.uniform(0, size.bit_length() - 1)), step)
    length = max(length, unit)
    start = round_down(chance.randrange(size - length + 1), unit << chance.choice((0, 0, 3, 8)))
    return slice(start, start + length)


@rule("portable.queue.in-order", "portable.copy.exact", "portable.clear.exact")
@sweep(seed=range(8))
def test_a_random_sequence_matches_the_model(gpu, seed):
    """Writes, clears, fills, copies and reads of uneven windows give what the host computes."""
    chance, size, unit = random.Random(seed), 300_000, gpu.limits.copy_alignment
    mirrors = [Mirror(gpu, size, seed=number) for number in range(3)]
    commands = ["host", "mapping", "clear", "copy", "read"]
    commands += ["fill"] * bool(gpu.limits.pattern_sizes)
    for step in range(80):
        mirror, other = chance.sample(mirrors, 2)
        command, window = chance.choice(commands), random_window(chance, size, unit)
        if command == "read":
            seen = get(gpu, chance.choice(["host", "mapping"]), mirror.buffer, window)
            assert_same_bytes(seen, mirror.expected[window], f"step {step}, {describe(window)}")
        elif command == "copy":
            room = size - (window.stop - window.start)
            mirror.copy_from(other, window, round_down(chance.randrange(room + 1), unit))
        elif command == "fill":
            width = chance.choice(gpu.limits.pattern_sizes)
            mirror.fill(nonzero_bytes(width, step), random_window(chance, size, max(width, unit)))
        else:
            change(mirror, command, window, seed=10 + step)
    for number, mirror in enumerate(mirrors):
        mirror.check(f"buffer {number}")
