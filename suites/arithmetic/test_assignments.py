"""Compound assignments, swizzles, and vectors that are built from parts."""

import itertools
from functools import partial

import numpy as np
import pytest

from gpuconform import Launch, Program, batched, check_kernel, rule, sweep
from gpuconform import kernels as k

ROWS = 32


def random(type, seed):
    scalar, chance = k.scalar_of(type), np.random.default_rng(seed)
    dtype, shape = f"{scalar.kind}{scalar.bits // 8}", (ROWS, *k.shape_of(type))
    if scalar.kind == "f":
        return chance.integers(1, 2000, shape).astype(dtype)
    return chance.integers(scalar.lowest, scalar.highest, shape, dtype)


def compound_launch(type):
    count = k.vector(k.u32, (*k.shape_of(type), 1)[0])

    def compound(a: k.Read[type], b: k.Read[type], n: k.Read[count], out: k.Write[type]):
        i = k.global_id.x
        y = b[i]
        x = a[i]
        for slot in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
            out[10 * i + slot] = x
        out[10 * i + 0] += y
        out[10 * i + 1] -= y
        out[10 * i + 2] *= y
        out[10 * i + 3] //= y
        out[10 * i + 4] %= y
        out[10 * i + 5] &= y
        out[10 * i + 6] |= y
        out[10 * i + 7] <<= n[i]
        out[10 * i + 8] >>= n[i]
        x ^= y
        x -= y + y
        x >>= n[i]
        out[10 * i + 9] ^= x

    # Small enough, and positive, for every language to define each of them.
    scalar = k.scalar_of(type)
    half = 1 << scalar.bits // 2 - 1
    a = random(type, 1) % half if scalar.kind == "i" else random(type, 1)
    b, n = random(type, 2) % half + 1, random(count, 3) % (scalar.bits // 2)
    return Launch(Program().kernel(compound), [a, b, n, 10 * ROWS], ROWS)


def compounds(gpu):
    vectors = map(k.vector, (k.i8, k.u16, k.u32, k.i32, k.u64), (4, 2, 2, 4, 2))
    types = [k.u8, k.i16, k.u32, k.i32, k.i64, *vectors]
    return batched(gpu, {str(it): partial(compound_launch, it) for it in types})


@rule("portable.int.compound")
@sweep(check=compounds)
def test_compound_assignment(check):
    """`x op= y` stores what `x op (y)` gives, in a buffer and in a variable."""
    check()


def swizzle_launch(scalar, length):
    """It reads and writes swizzles of each size, in a seeded order, and joins shorter vectors."""
    chance = np.random.default_rng([length, scalar.bits])
    sizes = [size for size in (2, 3, 4, 8, 16) if size <= max(length, 4)]
    reads = [tuple(chance.integers(0, length, size).tolist()) for size in sizes]
    writes = [tuple(chance.permutation(length)[:size].tolist()) for size in sizes if size <= length]
    type, lanes = k.vector(scalar, length), tuple(range(length))
    turned = (*lanes[1:], 0)
    starts = [0, *itertools.accumulate(map(len, reads))]
    total = starts[-1] + 2 * length

    def swizzles(a: k.Read[scalar], out: k.Write[scalar]):
        i = k.global_id.x
        v = type(*[a[length * i + lane] for lane in lanes])
        for start, read in zip(starts[:-1], reads, strict=True):
            for place in tuple(range(len(read))):
                out[total * i + start + place] = v[read][place]
        w = v
        w[turned] = w
        for write in writes:
            w[write] = v[lanes[-len(write) :]]
        if length <= 4:
            v = type(v[length - 1], v[lanes[:-1]] if length > 2 else w[0])
        else:
            v = type(w[lanes[1::2]], v[lanes[::2]])
        for lane in lanes:
            out[total * i + starts[-1] + lane] = w[lane]
            out[total * i + starts[-1] + length + lane] = v[lane]

    return Launch(Program().kernel(swizzles), [random(type, 4).ravel(), total * ROWS], ROWS)


def swizzles(gpu):
    shapes = [*zip(k.NUMBERS, itertools.cycle([2, 3, 4])), (k.f32, 4), (k.i32, 8), (k.u8, 16)]
    return batched(gpu, {f"{it[0]}x{it[1]}": partial(swizzle_launch, *it) for it in shapes})


@rule("portable.vector.swizzles")
@sweep(check=swizzles)
def test_swizzles(check):
    """A swizzle picks components in its order. As a target it changes those and no others."""
    check()


def choice_launch(scalar):
    pair = k.vector(scalar, 2)

    def chooses(a: k.Read[pair], flags: k.Read[k.u32], out: k.Write[scalar]):
        i = k.global_id.x
        out[i] = k.select(flags[i] != 0, 1, a[i].y)

    return Launch(Program().kernel(chooses), [random(pair, 5), np.arange(ROWS) % 2, ROWS], ROWS)


@rule("portable.vector.swizzles")
@sweep(check=lambda gpu: batched(gpu, {str(it): choice_launch(it) for it in k.SIGNED}))
def test_a_component_or_a_literal(check):
    """An optimiser may choose between whole vectors here, of which one is partly undefined."""
    check()


@rule("portable.int.operations")
@sweep(name=["less", "greater_equal"], number=[0, -5, 1 << 40])
def test_a_widened_int_is_compared(gpu, name, number):
    """A compiler may narrow the comparison again, and must keep the sign if it does."""
    compare = getattr(k, name)

    @Program().kernel
    def compared(ints: k.Read[k.i32], out: k.Write[k.u32]):
        out[k.global_id.x] = k.u32(compare(k.i64(ints[k.global_id.x]), number))

    check_kernel(gpu, compared, [-4194304, -5, 0, 16], 4, group_size=4)


@rule("portable.convert.values")
@sweep(name=["to_f32_up", "to_u16_saturated"])
def test_a_widened_int_is_converted(gpu, name):
    """A driver may build the conversion from comparisons, and narrow those again."""
    convert = getattr(k, name)
    result = k.f32 if "f32" in name else k.u16

    @Program().kernel
    def converted(ints: k.Read[k.i32], out: k.Write[result]):
        out[k.global_id.x] = convert(k.i64(ints[k.global_id.x]))

    check_kernel(gpu, converted, [-1179120, 32769], 2, group_size=2)


@rule("portable.int.operations")
@sweep(scalar=[k.f32, k.f64])
def test_the_leading_bit_of_a_converted_float(gpu, scalar):
    """An optimiser may take it from the exponent, which is one too many for -4 and its like."""

    @Program().kernel
    def leading(floats: k.Read[scalar], out: k.Write[k.i32]):
        out[k.global_id.x] = k.first_leading_bit(k.to_i32(floats[k.global_id.x]))

    check_kernel(gpu, leading, [-4.5, -1.0, -5.0, 4.5], 4, group_size=4)


@rule("portable.flow.nesting")
def test_a_byte_or_a_literal_from_two_branches(gpu):
    """A compiler may load the byte's whole word, and choose between vectors."""

    @Program().kernel
    def chooses(flags: k.Read[k.u32], data: k.Read[k.i8], out: k.Write[k.u32]):
        i, chosen = k.global_id.x, k.u32(0)
        if k.to_bool(flags[i]):  # noqa: SIM108
            chosen = 1
        else:
            chosen = k.to_u32(data[i])
        out[i] = chosen

    check_kernel(gpu, chooses, [1, 0, 1, 0], [5, 6, 7, -8], 4, group_size=4)


@rule("portable.int.operations")
def test_the_magnitude_of_a_shifted_magnitude(gpu):
    """That of the lowest int is negative where it wraps, so the outer abs must stay."""
    if gpu.kernel_target.language not in ("wgsl", "glsl"):
        pytest.skip("only WGSL and GLSL let abs of the lowest int wrap")

    @Program().kernel
    def twice(ints: k.Read[k.i32], counts: k.Read[k.u32], out: k.Write[k.i32]):
        i = k.global_id.x
        out[i] = k.abs(k.abs(ints[i]) >> counts[i])

    check_kernel(gpu, twice, [k.i32.lowest, -3], [5, 1], 2, group_size=2)
