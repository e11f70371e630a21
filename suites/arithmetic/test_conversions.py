"""Conversions between all scalar types, bit casts, and numbers packed into words."""

from functools import partial

import numpy as np
import pytest

from gpuconform import batched, operation_launch, rule, sweep, thorough
from gpuconform import kernels as k
from support import integer_overloads, operations

FORMS = list(operations.FORMS)


def overloads():
    return [*k.overloads(family="conversion"), *k.overloads(family="packing")]


def usual(gpu, form):
    return integer_overloads.checks(gpu, integer_overloads.usual(gpu, overloads(), form), form)


def remaining(gpu, form):
    return integer_overloads.checks(gpu, integer_overloads.remaining(gpu, overloads(), form), form)


@rule("portable.convert.values", "portable.convert.bits", "portable.convert.packing")
@pytest.mark.parametrize("form", FORMS)
@sweep(check=usual)
def test_conversion(gpu, form, check):
    """It rounds and clamps as its name says, also at each tie and at both ends of its result."""
    check()


@thorough
@rule("portable.convert.values", "portable.convert.bits", "portable.convert.packing")
@pytest.mark.parametrize("form", FORMS)
@sweep(check=remaining)
def test_other_types_and_widths(gpu, form, check):
    """The same holds for each type and each width of vector that the default run leaves out."""
    check()


def beside_a_tie(gpu, overload):
    ties = np.array([0.5, 1.5, 2.5], f"f{overload.arguments[0].bits // 8}")
    values = np.concatenate([np.nextafter(ties, 0 * ties), np.nextafter(ties, 2 * ties)])
    return operation_launch(gpu, overload, [values], constant=True)


def nearest_integers(gpu):
    chosen = [
        it
        for it in operations.available(gpu, k.overloads(family="conversion"))
        if it.name.endswith("_nearest")
        and it.arguments[0] in (k.f32, k.f64)
        and it.result in (k.i32, k.u32, k.i64, k.u64)
    ]
    if not chosen:
        pytest.skip("its language has no conversion that rounds to the nearest integer")
    return batched(gpu, {str(it): partial(beside_a_tie, gpu, it) for it in chosen})


@rule("portable.convert.values")
@sweep(check=nearest_integers)
def test_a_constant_beside_a_tie(check):
    """A compiler that rounds by adding a half loses the bit that decides."""
    check()


def every_word():
    """Each half of the word takes every value."""
    low = np.arange(1 << 16, dtype=np.uint32)
    return low | (low * 40503 + 1) << 16


def packed_values(name):
    """Rows of what each field can hold, and of values a little to either side of that."""
    if name == "pack_f16x2":
        exact = every_word()[::61].copy().view(np.float16).reshape(-1, 2)
        exact = exact[np.isfinite(exact).all(1)].astype(np.float32)
        return np.concatenate([exact, exact * np.float32([1.0003, 1])])
    count, bits = (4, 8) if name.endswith("4x8") else (2, 16)
    top = (1 << bits - ("snorm" in name)) - 1
    steps = np.linspace(-top - 2, top + 2, 512).round()
    values = np.concatenate([steps + offset for offset in (-0.45, 0, 0.45)]) / top
    return np.random.default_rng(0).permutation(values).reshape(-1, count)


def packings(gpu):
    chosen = [it for it in k.overloads(family="packing") if it.name.startswith("pack_")]
    return batched(
        gpu,
        {
            str(it): lambda it=it: operation_launch(gpu, it, [packed_values(it.name)])
            for it in chosen
            if k.scalar_of(it.arguments[0]) == k.f32
        },
    )


@rule("portable.convert.packing")
@sweep(check=packings)
def test_packing_rounds_each_field(check):
    """A float goes to the nearest step over the field's whole range, and a half to a neighbour."""
    check()


def exhaustive_launch(gpu, overload):
    (source,) = overload.arguments
    if source.bits == 32:
        return operation_launch(gpu, overload, [every_word()])
    patterns = np.arange(1 << source.bits, dtype=f"u{source.bits // 8}")
    return operation_launch(gpu, overload, [patterns.view(f"{source.kind}{source.bits // 8}")])


def exhaustive(gpu):
    chosen = [
        it
        for it in operations.available(gpu, overloads())
        if it.name.startswith("unpack_")
        or (it.arguments[0] in k.NUMBERS and it.arguments[0].bits <= 16)
    ]
    return batched(gpu, {str(it): partial(exhaustive_launch, gpu, it) for it in chosen}, 32)


@thorough
@rule("portable.convert.values", "portable.convert.bits", "portable.convert.packing")
@sweep(check=exhaustive)
def test_every_narrow_value(check):
    """Every 8-bit and 16-bit number converts rightly, and every field unpacks rightly."""
    check()
