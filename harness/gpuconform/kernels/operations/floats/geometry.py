"""Geometric functions. Shaders inherit their errors from formulas, and OpenCL states its own."""

from __future__ import annotations

from typing import Any

from gpuconform.kernels.operations.accuracy import inherited, ulps
from gpuconform.kernels.operations.floats.rows import shader_names, short, whole_row
from gpuconform.kernels.operations.vectors import folded, parts
from gpuconform.kernels.types import FLOATS, Scalar, Vector, f32


def _on_vectors(reference: Any) -> Any:
    """Lets a reference take scalars too, as vectors of one component."""

    def wrapped(c: Any, *arguments: Any) -> Any:
        if not isinstance(c.overload.generic, Scalar):
            return reference(c, *arguments)
        result = reference(c, *map(_column, arguments))
        return result.map(lambda it: it.reshape(arguments[0].low.shape))

    return wrapped


def _column(x: Any) -> Any:
    return x.map(lambda it: it[..., None])


def _is_open(c: Any) -> bool:
    """OpenCL's embedded profile bounds these functions only on doubles."""
    return "embedded" in c.target.options and c.scalar.bits < 64


def _are_points(c: Any, spans: Any) -> Any:
    return c.np.all([c.operand(span).is_one_value.all(-1) for span in spans], 0)


def _by_row(values: Any, like: Any) -> Any:
    return values.reshape(len(values), *[1] * (like.ndim - 1))


def _opencl_tolerance(c: Any, formula: Any, function: Any, count: int, x: Any, y: Any) -> Any:
    """Around the exact result, or where there is no finite one, around that of the formula.

    The specification has a float's epsilon for doubles too. Each of `count` steps may underflow.
    """
    if _is_open(c):
        return c.anything(formula.low.shape)
    np, exact = c.np, function(*(c.operand(it).low.astype(c.wide) for it in (x, y)))
    largest = np.maximum(c.magnitude(x), c.magnitude(y)).max(-1)
    error = count * (largest * largest * max(c.epsilon, 2.0**-23) + c.smallest_normal)
    is_exact = _by_row(_are_points(c, (x, y)), exact) & np.isfinite(c.magnitude(formula))
    centre = c.where(is_exact & ~formula.nan, c.exactly(exact), formula)
    return c.widened(centre, _by_row(error, exact))


def _or_factored(c: Any, total: Any, x: Any, y: Any) -> Any:
    """A shader's compiler may take a shared factor out of the products along the last axis.

    What is left of them is then added first, and that sum may be rounded, overflow or be flushed.
    """
    if not c.target.is_shader:
        return total
    np, sizes = c.np, c.np.broadcast_arrays(c.magnitude(x), c.magnitude(y))
    # Rounded to nearest, an inexact difference is one value too.
    is_nearest = c.scalar.bits in c.target.rounds_to_nearest
    unrounded = c.sum(c.f.multiply(x, y)) if is_nearest else total
    is_exact = unrounded.low == unrounded.high
    for factor, rest in (sizes, sizes[::-1]):
        alike = factor[..., :, None] == factor[..., None, :]
        is_shared = alike.sum(-1) > 1
        left = np.where(alike, rest[..., None, :], 0).sum(-1)
        overflows = (is_shared & (left > np.finfo(c.dtype).max)).any(-1)
        # Where the result is exact, so is that sum, unless it is tiny.
        rounded = np.where(is_exact[..., None], 0, alike.sum(-1) * c.epsilon * left)
        flushed = np.where(left * c.epsilon < c.smallest_normal, c.smallest_normal, 0) * (left > 0)
        error = np.where(is_shared, factor * (rounded + flushed), 0).sum(-1)
        widened = c.where(error > 0, c.widened(total, error), total)
        total = c.where(overflows, c.anything(()), widened)
    return total


def sum_of_products(c: Any, x: Any, y: Any) -> Any:
    return _or_factored(c, c.sum(c.f.multiply(x, y)), x, y)


def _dot(c: Any, x: Any, y: Any) -> Any:
    total = sum_of_products(c, x, y)
    if c.specification != "opencl":
        return total
    return _opencl_tolerance(c, total, lambda x, y: (x * y).sum(-1), 2 * x.low.shape[-1] - 1, x, y)


def expand_dot(b: Any, x: Any, y: Any) -> Any:
    if isinstance(x.type, Scalar):
        return b.apply("multiply", x, y)
    pairs = zip(parts(b, x), parts(b, y), strict=True)
    return folded(b, "add", (b.apply("multiply", *pair) for pair in pairs))


def _cross(c: Any, x: Any, y: Any) -> Any:
    """OpenCL's takes four components too, and gives 0 in the last."""

    def turned(value: Any, by: int) -> Any:
        return value.map(lambda it: c.np.roll(it[..., :3], -by, -1))

    f = c.f
    result = f.subtract(
        f.multiply(turned(x, 1), turned(y, 2)), f.multiply(turned(x, 2), turned(y, 1))
    )
    if c.specification != "opencl":
        x = x.map(lambda it: it[..., [[1, 2], [2, 0], [0, 1]]])
        return _or_factored(c, result, x, y.map(lambda it: it[..., [[2, 1], [0, 2], [1, 0]]]))
    result = _opencl_tolerance(c, result, c.np.cross, 3, turned(x, 0), turned(y, 0))
    spare = x.low.shape[-1] - 3
    return c.either_zero(result.map(lambda it: c.np.pad(it, ((0, 0), (0, spare)))))


def _measured(c: Any, spans: Any) -> tuple[Any, Any]:
    """The vector, or the difference of two, and its length."""
    vector = c.operand(spans[0]).low - (c.operand(spans[1]).low if len(spans) > 1 else 0)
    return vector, c.np.hypot.reduce(abs(vector), -1)


def _to_both_sides(c: Any, function: Any, formula: Any, spans: Any) -> Any:
    """Vulkan's, from a function of what `_measured` gives."""
    exact = function(c, *_measured(c, spans))
    result = c.real(lambda c, it: it, [c.exactly(exact)], inherited(lambda f, _: formula))
    return c.where(_by_row(_are_points(c, spans), exact), result, formula)


def _within_ulps(c: Any, function: Any, count: float, spans: Any, is_fast: bool) -> Any:
    """OpenCL's, likewise."""
    np, (vector, length) = c.np, _measured(c, spans)
    is_bounded = _are_points(c, spans) & (not _is_open(c))
    # With both an infinity and a NaN, it may be either.
    is_bounded &= ~(np.isinf(vector).any(-1) & np.isnan(vector).any(-1))
    if is_fast:  # whose squares may overflow, or be flushed
        is_usual = (abs(vector) > 2.0**-62) | (vector == 0)
        is_bounded &= is_usual.all(-1) & (length < 2.0**63)
    exact = function(c, vector, length)
    result = c.real(lambda c, it: it, [c.exactly(exact)], ulps(count))
    return c.where(_by_row(is_bounded, exact), c.either_zero(result), c.anything(()))


def _direction(c: Any, vector: Any, length: Any) -> Any:
    np = c.np
    limit = np.where(np.isinf(vector), np.sign(vector), 0 * vector)
    vector = np.where(np.isinf(length)[..., None], limit, vector)
    length = np.hypot.reduce(abs(vector), -1, keepdims=True)
    return np.where(length == 0, vector, vector / length)


def _size(c: Any, vector: Any, length: Any) -> Any:
    return length


def _length(c: Any, x: Any) -> Any:
    return c.f.sqrt(sum_of_products(c, x, x))


def _normalize(c: Any, x: Any) -> Any:
    square = _column(sum_of_products(c, x, x))
    product = c.f.multiply(x, c.f.rsqrt(square))
    if c.specification == "vulkan":
        return product
    return c.hull(c.f.divide(x, c.f.sqrt(square)), product)


def _measure(name: str, signature: str, formula: Any, exact: Any, counts: Any) -> None:
    """`counts` are OpenCL's ULP for a half, a float, a double and the fast form, as a + bn."""

    def reference(c: Any, *arguments: Any) -> Any:
        if c.specification == "vulkan":
            return _to_both_sides(c, exact, formula(c, *arguments), arguments)
        if c.specification != "opencl":
            return formula(c, *arguments)
        is_fast = c.overload.name != name
        constant, each = counts[-1 if is_fast else FLOATS.index(c.scalar)]
        count = constant + each * arguments[0].low.shape[-1]
        return _within_ulps(c, exact, count, arguments, is_fast)

    in_shaders = {"vector": name, "*": None if name == "normalize" else name}
    spellings = {"wgsl": in_shaders, "glsl": name, "slang": in_shaders, "opencl": short(name)}
    whole_row(name, signature, FLOATS, _on_vectors(reference), **spellings)
    fast = f"fast_{name}"
    whole_row(fast, signature, [f32], _on_vectors(reference), opencl=short(fast))


def _face_forward(c: Any, x: Any, y: Any, z: Any) -> Any:
    side = _column(sum_of_products(c, y, z))
    result = c.f.select(c.f.less(side, 0), x, c.negated(x))
    return c.unless_open(result, side, nan=True)


def _reflect(c: Any, x: Any, normal: Any) -> Any:
    f, along = c.f, _column(sum_of_products(c, x, normal))
    return f.subtract(x, f.multiply(f.multiply(2, along), normal))


def _refract(c: Any, x: Any, normal: Any, ratio: Any) -> Any:
    f, along, ratio = c.f, _column(sum_of_products(c, x, normal)), _column(ratio)
    k = f.subtract(1, f.multiply(f.multiply(ratio, ratio), f.subtract(1, f.multiply(along, along))))
    bend = f.add(f.multiply(ratio, along), f.sqrt(k))
    result = f.subtract(f.multiply(ratio, x), f.multiply(bend, normal))
    return c.unless_open(f.select(f.less(k, 0), 0, result), k, nan=True)


whole_row(
    "dot",
    "T, T -> S",
    FLOATS,
    _on_vectors(_dot),
    short("dot"),
    wgsl={"vector": "dot"},
    cuda=None,
    expansion=expand_dot,
)
whole_row(
    "cross",
    lambda s: [((Vector(s, size),) * 2, Vector(s, size)) for size in (3, 4)],
    FLOATS,
    _cross,
    lambda it: "cross" if it.generic.length == 3 else None,
    opencl="cross",
    cuda=None,
)
_measure("length", "T -> S", _length, _size, [(0.25, 0.5), (2.75, 0.5), (5.5, 1), (8191.5, 1)])
_measure(
    "distance",
    "T, T -> S",
    lambda c, x, y: _length(c, c.f.subtract(x, y)),
    _size,
    [(0, 2), (2.5, 2), (5.5, 2), (8191.5, 2)],
)
_measure("normalize", "T -> T", _normalize, _direction, [(1, 1), (2, 1), (4.5, 1), (8192, 1)])
whole_row(
    "face_forward",
    "V, V, V -> V",
    FLOATS,
    _face_forward,
    **shader_names("faceforward") | {"wgsl": "faceForward"},
)
whole_row("reflect", "V, V -> V", FLOATS, _reflect, **shader_names("reflect"))
whole_row("refract", "V, V, S -> V", FLOATS, _refract, **shader_names("refract"))
