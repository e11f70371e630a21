"""Operators and built-in functions on integers and bools."""

from functools import partial

import numpy as np
import pytest

from gpuconform import (
    Launch,
    Program,
    batched,
    edge_values,
    operation_launch,
    rule,
    sample_arguments,
    sweep,
    thorough,
)
from gpuconform import kernels as k
from support import integer_overloads, operations

FORMS = list(operations.FORMS)


def overloads():
    return k.overloads(family="integer")


def usual(gpu, form):
    return integer_overloads.checks(gpu, integer_overloads.usual(gpu, overloads(), form), form)


def remaining(gpu, form):
    return integer_overloads.checks(gpu, integer_overloads.remaining(gpu, overloads(), form), form)


@rule("portable.int.operations")
@pytest.mark.parametrize("form", FORMS)
@sweep(check=usual)
def test_operation(gpu, form, check):
    """It is exact on values from a buffer, on constants, and inside a larger expression."""
    check()


@thorough
@rule("portable.int.operations")
@pytest.mark.parametrize("form", FORMS)
@sweep(check=remaining)
def test_other_types_and_widths(gpu, form, check):
    """The same holds for each type and each width of vector that the default run leaves out."""
    check()


def literals(name, scalar):
    """Values for which compilers have rewrites: powers of two, their neighbours, and the ends."""
    if name.startswith("shift"):
        return [0, 1, scalar.bits // 2, scalar.bits - 1]
    half = 1 << scalar.bits // 2
    if name in ("divide", "remainder"):
        values = [1, 2, 3, 7, 10, half, half + 1, scalar.highest, scalar.highest // 2 + 1]
        values += [-1, -4, -7, scalar.lowest]
    else:
        values = [0, 1, half - 1, half, -1 if scalar.kind == "i" else scalar.highest]
    values = [it for it in values if it >= scalar.lowest]
    return [it for it in dict.fromkeys(values) if it or name not in ("divide", "remainder")]


def others(gpu, overload, known):
    """Values for the other side: the ends, and multiples of the literal with their neighbours."""
    scalar = overload.generic
    multiples = [known * (end // known) for end in (scalar.lowest, scalar.highest) if known]
    near = [it + step for it in (0, known, -known, *multiples) for step in (-1, 0, 1)]
    near = [it for it in near if scalar.lowest <= it <= scalar.highest]
    sampled = sample_arguments(overload, gpu.kernel_target, 48)[0].tolist()
    return [scalar.lowest, scalar.highest, *near, *sampled]


def literal_launch(gpu, overload, position):
    pairs = [
        (other, known)[:: 1 if position else -1]
        for known in literals(overload.name, overload.generic)
        for other in others(gpu, overload, known)
    ]
    return operation_launch(gpu, overload, list(zip(*pairs, strict=True)), literal=position)


def literal_checks(gpu, names, position):
    chosen = [it for it in k.overloads(*names) if it.generic in k.INTEGERS]
    launches = {str(it): partial(literal_launch, gpu, it, position) for it in chosen}
    return integer_overloads.merged(gpu, launches)


REWRITTEN = ("divide", "remainder", "multiply", "shift_left", "shift_right")
SIMPLIFIED = ("add", "subtract", "bit_and", "bit_or", "bit_xor", "min", "max", "less", "greater")


@rule("portable.int.operations")
@sweep(check=lambda gpu: literal_checks(gpu, REWRITTEN, 1))
def test_second_operand_is_a_literal(check):
    """A compiler turns these into products, shifts and masks, which must give the same."""
    check()


@thorough
@rule("portable.int.operations")
@pytest.mark.parametrize("position", [0, 1])
@sweep(check=lambda gpu, position: literal_checks(gpu, SIMPLIFIED, position))
def test_either_operand_is_a_literal(position, check):
    """So must what it makes of `x + 0`, `0 - x`, `x & -1` and their like."""
    check()


def exhaustive_launch(gpu, overload):
    """Two bytes are crossed. Otherwise each narrow argument takes every value, in its own order."""
    chance = np.random.default_rng(0)
    sampled = sample_arguments(overload, gpu.kernel_target, 1024)
    columns = [np.resize(it, 1 << 16) for it in sampled]
    narrow = [n for n, type in enumerate(overload.arguments) if type.bits in (8, 16)]
    octets = [n for n in narrow if overload.arguments[n].bits == 8][:2]
    for n in narrow:
        columns[n] = chance.permutation(1 << 16).astype(columns[n].dtype)
    for n, values in zip(octets, divmod(np.arange(1 << 16), 256), strict=False):
        columns[n] = values.astype(columns[n].dtype)
    return operation_launch(gpu, overload, columns)


def exhaustive(gpu):
    scalars = filter(operations.is_scalar, operations.available(gpu, overloads()))
    chosen = [it for it in scalars if it.generic.bits in (8, 16)]
    return batched(gpu, {str(it): partial(exhaustive_launch, gpu, it) for it in chosen}, 32)


@thorough
@rule("portable.int.operations")
@sweep(check=exhaustive)
def test_every_narrow_value(check):
    """Each operation is exact on every pair of 8-bit values, and on every 16-bit value."""
    check()


def widening_launch(scalar):
    def widened(a: k.Read[scalar], b: k.Read[scalar], out: k.Write[k.u32]):
        i = k.global_id.x
        out[8 * i] = k.u32(a[i] + b[i])
        out[8 * i + 1] = k.u32(a[i] - b[i])
        out[8 * i + 2] = k.u32(a[i] * (b[i] >> 1))
        out[8 * i + 3] = k.u32(~a[i])
        out[8 * i + 4] = k.u32(a[i] << 3)
        out[8 * i + 5] = k.u32((a[i] + b[i]) >> 1)
        out[8 * i + 6] = k.u32((a[i] - b[i]) // 3)
        out[8 * i + 7] = k.u32(a[i] + b[i] < a[i])

    a, b = (it.ravel() for it in np.meshgrid(*[edge_values(scalar)[::-2]] * 2))
    return Launch(Program().kernel(widened), [a, b, 8 * len(a)], len(a))


@rule("portable.int.operations")
@sweep(check=lambda gpu: batched(gpu, {str(it): widening_launch(it) for it in (k.u8, k.u16)}))
def test_a_narrow_result_wraps_before_it_is_used(check):
    """A translator to C must undo the promotion to int, which a store alone would hide."""
    check()


def lowest_launch(operation, scalar):
    def widened(a: k.Read[scalar], out: k.Write[k.u32]):
        out[k.global_id.x] = k.to_u32(operation(a[k.global_id.x]))

    return Launch(Program().kernel(widened), [[scalar.lowest, -1, scalar.highest], 3], 3)


def lowest_beside_an_atomic():
    """The other statement changes how one compiler selects the instructions of the first."""

    def widened(a: k.Read[k.i16], b: k.Read[k.i64], out: k.Write[k.u32], sums: k.Write[k.i64]):
        i = k.global_id.x
        out[i] = k.to_u32(k.abs(a[i]))
        sums[i] = b[i]
        k.atomic_add(sums[i], b[i + 1] % b[i + 2])

    return Launch(Program().kernel(widened), [[k.i16.lowest], [5, 17, 7], 1, 1])


def lowest_launches(gpu):
    launches = {
        f"{name}({scalar})": partial(lowest_launch, getattr(k, name), scalar)
        for name in ("negate", "abs")
        for scalar in (k.i8, k.i16)
    }
    return batched(gpu, {**launches, "beside-an-atomic": lowest_beside_an_atomic}, 1)


@rule("portable.int.operations")
@sweep(check=lowest_launches)
def test_the_lowest_narrow_value_is_its_own_negative(check):
    """A device that computes it in 32 bits must wrap it before it is widened."""
    check()


def doubling_launch(narrow):
    wide = k.vector(k.i64, 4) if k.shape_of(narrow) else k.i64

    def doubled(a: k.Read[narrow], out: k.Write[wide]):
        out[k.global_id.x] = k.to_i64(a[k.global_id.x]) << narrow(1)

    count = 1 if k.shape_of(narrow) else 4
    return Launch(Program().kernel(doubled), [[0xF0000001, 1 << 31, 0, 25], count], count)


def doublings(gpu):
    types = k.u32, k.vector(k.u32, 4)
    return batched(gpu, {str(it): partial(doubling_launch, it) for it in types}, 1)


@rule("portable.int.operations")
@sweep(check=doublings)
def test_a_widened_unsigned_value_is_doubled(check):
    """A compiler that makes one widening product of both steps must keep it unsigned."""
    check()
