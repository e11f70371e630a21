"""Operations on matrices."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from gpuconform.kernels.operations.floats.geometry import expand_dot, sum_of_products
from gpuconform.kernels.operations.floats.rows import shader_names
from gpuconform.kernels.operations.table import Family
from gpuconform.kernels.operations.vectors import parts
from gpuconform.kernels.types import FLOATS, Matrix, Scalar, Type, Vector, matrix

Signatures = Iterator[tuple[tuple[Type, ...], Type]]
_SIDES = (2, 3, 4)


def _matrices(scalar: Scalar) -> list[Matrix]:
    return [matrix(scalar, columns, rows) for columns in _SIDES for rows in _SIDES]


def _products(sides: tuple[type, type], scalar: Scalar) -> Signatures:
    for left in _matrices(scalar):
        across = Vector(scalar, left.length)
        if sides == (Matrix, Vector):
            yield (left, across), left.element
        elif sides == (Vector, Matrix):
            yield (left.element, left), across
        else:
            for columns in _SIDES:
                yield (left, Matrix(across, columns)), Matrix(left.element, columns)


def _transposed(type: Matrix) -> Matrix:
    return matrix(type.element.element, type.element.length, type.length)


def _expand_product(b: Any, x: Any, y: Any) -> Any:
    if isinstance(y.type, Vector):
        return expand_dot(b, x, y)
    # Not the language's own `dot`, whose error may be far larger.
    is_row = isinstance(x.type, Vector)
    found = [expand_dot(b, x, it) if is_row else b.apply("matmul", x, it) for it in parts(b, y)]
    return b.construct((Vector if is_row else Matrix)(found[0].type, len(found)), *found)


def _expand_transpose(b: Any, x: Any) -> Any:
    rows = zip(*(parts(b, column) for column in parts(b, x)), strict=True)
    return b.construct(_transposed(x.type), *rows)


def _by_column(name: str) -> Callable[..., Any]:
    def expand(b: Any, x: Any, y: Any) -> Any:
        others = parts(b, y) if isinstance(y.type, Matrix) else [y] * x.type.length
        return b.construct(x.type, *map(functools.partial(b.apply, name), parts(b, x), others))

    return expand


def _product(c: Any, x: Any, y: Any) -> Any:
    """A matrix's axes are its columns and then its rows."""
    left, right = c.overload.arguments
    if isinstance(left, Vector):
        return sum_of_products(c, x.map(lambda it: it[:, None]), y)
    rows = x.map(lambda it: it.swapaxes(-1, -2))
    if isinstance(right, Matrix):
        rows = rows.map(lambda it: it[:, None])
    return sum_of_products(c, rows, y.map(lambda it: it[..., None, :]))


# OpenCL C, CUDA and HIP have no matrices. There they are structures of columns.
matrix_row = Family("float", componentwise=False, opencl=None, cuda=None)
# Slang indexes a matrix by row, so its rows hold our columns, and a product's sides change places.
for _sides in ((Matrix, Vector), (Vector, Matrix), (Matrix, Matrix)):
    matrix_row(
        "matmul",
        functools.partial(_products, _sides),
        FLOATS,
        _product,
        "{0} * {1}",
        slang="mul({1}, {0})",
        expansion=_expand_product,
    )
matrix_row(
    "transpose",
    lambda s: [((it,), _transposed(it)) for it in _matrices(s)],
    FLOATS,
    lambda c, x: c.operand(x).map(lambda it: it.swapaxes(-1, -2)),
    "transpose",
    expansion=_expand_transpose,
)
for _name, _symbol in (("add", "+"), ("subtract", "-")):
    matrix_row(
        _name,
        lambda s: [((it, it), it) for it in _matrices(s)],
        FLOATS,
        lambda c, x, y, name=_name: getattr(c.f, name)(x, y),
        f"{{0}} {_symbol} {{1}}",
        expansion=_by_column(_name),
    )
matrix_row(
    "multiply",
    lambda s: [((it, s), it) for it in _matrices(s)],
    FLOATS,
    lambda c, x, y: c.f.multiply(x, y.map(lambda it: it[:, None, None])),
    "{0} * {1}",
    expansion=_by_column("multiply"),
)
matrix_row(
    "scalar_multiply",
    lambda s: [((s, it), it) for it in _matrices(s)],
    FLOATS,
    lambda c, x, y: c.f.multiply(x.map(lambda it: it[:, None, None]), y),
    "{0} * {1}",
)
matrix_row(
    "divide_scalar",
    lambda s: [((it, s), it) for it in _matrices(s)],
    FLOATS,
    lambda c, x, y: c.f.divide(x, y.map(lambda it: it[:, None, None])),
    "{0} / {1}",
    wgsl=None,
)
matrix_row(
    "negate",
    lambda s: [((it,), it) for it in _matrices(s)],
    FLOATS,
    lambda c, x: c.f.negate(x),
    "-{0}",
    wgsl=None,
)
matrix_row(
    "multiply_components",
    lambda s: [((it, it), it) for it in _matrices(s)],
    FLOATS,
    lambda c, x, y: c.f.multiply(x, y),
    glsl="matrixCompMult",
    slang="{0} * {1}",
)
matrix_row(
    "outer_product",
    lambda s: [((it.element, Vector(s, it.length)), it) for it in _matrices(s)],
    FLOATS,
    lambda c, x, y: c.f.multiply(x.map(lambda it: it[:, None]), y.map(lambda it: it[..., None])),
    glsl="outerProduct",
)


def _squares(scalar: Scalar) -> list[Matrix]:
    return [matrix(scalar, side, side) for side in _SIDES]


def _small_and_whole(c: Any, x: Any) -> tuple[Any, Any]:
    """No specification bounds a determinant or an inverse, though WGSL asks for a useful one. They
    are held only on whole numbers up to 3, where even a half holds every product and sum."""
    is_small = ((x.low == x.high) & (abs(x.low) <= 3) & (x.low % 1 == 0) & ~x.nan).all((-1, -2))
    return is_small, c.np.where(is_small[:, None, None], x.low, 0).astype(float)


def _determinant(c: Any, x: Any) -> Any:
    is_small, numbers = _small_and_whole(c, x)
    exact = c.point(c.np.rint(c.np.linalg.det(numbers)).astype(c.dtype))
    return c.where(is_small, c.widened(exact, 0.25), c.anything(()))


def _inverse(c: Any, x: Any) -> Any:
    np = c.np
    is_small, numbers = _small_and_whole(c, x)
    is_bounded = (is_small & (abs(np.linalg.det(numbers)) > 0.5))[:, None, None]
    exact = np.linalg.inv(np.where(is_bounded, numbers, np.eye(numbers.shape[-1])))
    error = abs(exact).max((-1, -2), keepdims=True) / 64
    return c.where(is_bounded, c.widened(c.exactly(exact.astype(c.wide)), error), c.anything(()))


matrix_row(
    "determinant",
    lambda s: [((it,), s) for it in _squares(s)],
    FLOATS,
    _determinant,
    **shader_names("determinant"),
)
matrix_row(
    "inverse", lambda s: [((it,), it) for it in _squares(s)], FLOATS, _inverse, glsl="inverse"
)
