"""Every operator and built-in function on floats, within the error that is allowed."""

import zlib
from functools import partial

import numpy as np
import pytest

from gpuconform import batched, edge_values, operation_launch, sweep, thorough
from gpuconform import kernels as k
from support.floats import (
    EACH_TYPE,
    IS_ACCURATE,
    QUICK,
    checks,
    dtype_of,
    has_matrix,
    is_slow,
    overloads_on,
    size_of,
)
from support.operations import FORMS, available, is_rusticl, is_scalar, shapes


def rank(*keys):
    return zlib.crc32(" ".join(map(str, keys)).encode())


def is_square(overload, side):
    return all(set(k.shape_of(type)) == {side} for type in overload.arguments)


def usual(gpu, scalar, form):
    """One shape of each operation for a default run, chosen by a hash, so that all shapes occur.

    From a buffer it is the scalar, and nested a vector. Compiling takes too long for every form on
    every type, so on halves and doubles an operation is either nested or constant.

    Products of floats have the two usual squares, where a row can be taken for a column. WGSL
    folds scalars here, since its const declarations have the vectors.
    """
    chosen = []
    for alike in shapes(gpu, overloads_on(gpu, scalar)):
        name = alike[0].name
        other = "nested" if rank(name, scalar) % 3 else "constant"
        if scalar != k.f32 and form not in ("buffer", other):
            continue
        if name == "matmul" and (scalar, form) == (k.f32, "buffer"):
            chosen += [it for it in alike if is_square(it, 3) or is_square(it, 4)]
            continue
        if name == "matmul" and (scalar, form) == (k.f64, "nested"):
            continue  # the dearest to compile
        is_long = form == "nested" and (name in QUICK or has_matrix(alike[0]))
        fitting = [it for it in alike if is_long or size_of(it) <= 6] or alike
        if form != "constant":
            fitting = [it for it in fitting if is_scalar(it) == (form == "buffer")] or fitting
        elif gpu.api == "webgpu" and scalar == k.f32:
            fitting = [it for it in fitting if is_scalar(it)] or fitting
        is_least = is_slow(gpu, alike[0]) and form != "buffer"
        chosen.append(min(fitting, key=size_of if is_least else partial(rank, form)))
    return chosen


def in_form(form):
    def axis(gpu, scalar):
        # rusticl's time grows far faster than the number of library calls in a kernel.
        parts = 12 if gpu.api == "opencl" and form != "buffer" else 32
        return checks(gpu, usual(gpu, scalar, form), form, parts=parts)

    return axis


@IS_ACCURATE
@EACH_TYPE
@sweep(check=in_form("buffer"))
def test_on_values_from_a_buffer(scalar, check):
    """Edge values, crossed with each other, and random ones give results within the bounds."""
    check()


@IS_ACCURATE
@EACH_TYPE
@sweep(check=in_form("constant"))
def test_on_constants(scalar, check):
    """What a compiler folds has the same bounds as what the device computes."""
    check()


@IS_ACCURATE
@EACH_TYPE
@sweep(check=in_form("nested"))
def test_inside_an_expression(scalar, check):
    """An operation takes the results of other operators, and gives its own to another."""
    check()


#: Compilers have rules of their own for these, such as x * 2 into x + x, or pow(x, 0.5) into sqrt.
LITERALS = [0.0, -0.0, 1, -1, 2, 0.5, 3, 0.1]
REWRITTEN = ["add", "subtract", "multiply", "divide", "remainder", "modulo", "pow", "min", "max"]
REWRITTEN += ["less", "greater_equal", "equal", "step", "copy_sign"]


def with_literal(gpu, overload, position):
    target, dtype = gpu.kernel_target, dtype_of(overload.generic)
    literals = np.array(LITERALS, dtype)
    is_divisor = position and overload.name in ("divide", "remainder", "modulo")
    if target.simplifies_zero or (target.is_shader and is_divisor):
        literals = literals[literals != 0]
    others = np.array([*edge_values(overload.generic), *np.linspace(-3.3, 9.7, 31)], dtype)
    columns = [it.reshape(-1) for it in np.meshgrid(literals, others, indexing="ij")]
    return operation_launch(gpu, overload, columns[:: -1 if position else 1], literal=position)


def one_literal(gpu, scalar):
    chosen = [it for it in overloads_on(gpu, scalar) if it.name in REWRITTEN and is_scalar(it)]
    launches = {
        f"{it}-{side}": partial(with_literal, gpu, it, position)
        for it in available(gpu, chosen)
        for position, side in enumerate(["left", "right"])
    }
    return batched(gpu, launches)


@IS_ACCURATE
@pytest.mark.parametrize(
    "scalar", [it if it == k.f32 else pytest.param(it, marks=thorough) for it in k.FLOATS], ids=str
)
@sweep(check=one_literal)
def test_with_one_literal(scalar, check):
    """A compiler that knows one operand may simplify only as far as the bounds allow."""
    check()


def in_other_shapes(gpu, scalar, form):
    tried, parts = usual(gpu, scalar, form), 2 if gpu.api == "opencl" else 32
    found = [it for alike in shapes(gpu, overloads_on(gpu, scalar)) for it in alike]
    others = [it for it in found if it not in tried]
    return checks(gpu, others, form, parts=parts, size=1 if is_rusticl(gpu) else 128)


@thorough
@IS_ACCURATE
@EACH_TYPE
@pytest.mark.parametrize("form", FORMS)
@sweep(check=in_other_shapes)
def test_in_every_shape(scalar, form, check):
    """Each width of vector and each size of matrix, in each form."""
    check()


def on_many_values(gpu, scalar):
    scalars = available(gpu, filter(is_scalar, overloads_on(gpu, scalar)))
    return checks(gpu, scalars, "buffer", depth=32)


@thorough
@IS_ACCURATE
@EACH_TYPE
@sweep(check=on_many_values)
def test_on_many_values(scalar, check):
    """Thousands of random arguments meet errors that are rare."""
    check()


def on_every_half(gpu, overload):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = np.where(np.isnan(halves), np.float16("nan"), halves)
    chance = np.random.default_rng(zlib.crc32(overload.name.encode()))
    others = [
        chance.permutation(halves) if type == k.f16 else chance.integers(-40, 40, len(halves))
        for type in overload.arguments
    ]
    return operation_launch(gpu, overload, others)


def every_half(gpu):
    scalars = [it for it in overloads_on(gpu, k.f16) if is_scalar(it) and it.name != "select"]
    return batched(
        gpu, {str(it): partial(on_every_half, gpu, it) for it in available(gpu, scalars)}, 8
    )


@thorough
@IS_ACCURATE
@sweep(check=every_half)
def test_on_every_half(check):
    """Each argument takes every value of 16 bits."""
    check()
