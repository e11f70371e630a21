"""The operations on floats, and arguments for them that are the same in every run."""

import math
import zlib
from functools import partial

import numpy as np
import pytest

from gpuconform import batched, edge_values, operation_launch, rule
from gpuconform import kernels as k
from support.operations import FORMS, is_rusticl

EACH_TYPE = pytest.mark.parametrize("scalar", k.FLOATS, ids=str)
IS_ACCURATE = rule(
    "portable.float.accuracy",
    "wgsl.float.accuracy",
    "vulkan.float.accuracy",
    "opencl.float.accuracy",
    "opencl.float.edge-cases",
    "cuda.float.accuracy",
)
NEEDS = {k.f16: ["float16"], k.f32: [], k.f64: ["float64"]}
#: Operations that are a few instructions on every device.
QUICK = {"add", "subtract", "multiply", "divide", "negate", "abs", "min", "max", "clamp", "select"}
QUICK |= {"floor", "round", "less", "equal", "is_nan", "sign_bit", "sqrt", "multiply_scalar"}
ROUNDINGS = {"round", "round_away", "round_either", "nearby_int", "floor", "ceil", "trunc"}
_TRIGONOMETRIC = {"sin", "cos", "tan", "sincos_sin", "sincos_cos"}
#: Exponents and degrees, around those at which each width overflows or vanishes.
WHOLE = [0, 1, -1, 2, -2, 3, -3, 7, 15, 16, -14, -24, 127, 128, -126, -149, 300, 1024, -1074]
WHOLE += [2**31 - 1, -(2**31)]


def dtype_of(type):
    scalar = k.scalar_of(type)
    return np.dtype(bool if scalar == k.bool else f"{scalar.kind}{scalar.bits // 8}")


def _around(values, dtype):
    values = np.array(values).astype(dtype)
    return [np.nextafter(values, dtype.type(way)) for way in (-np.inf, np.inf)] + [values]


def hard_values(scalar):
    """Edge values, and the floats around each place where a function changes its method."""
    dtype = dtype_of(scalar)
    limits = np.finfo(dtype)
    top, least = float(limits.max), float(limits.smallest_normal)
    places = [0.5, 1, 1.5, 2, 3.5, least, 2.0**limits.nmant - 0.5, 2.0 ** (limits.nmant + 1)]
    places += [math.pi * turn for turn in (0.25, 0.5, 1, 2, 1000)]
    places += [math.log(top), -math.log(least), limits.maxexp, math.sqrt(top)]
    places += [it for it in (2.0**31, 2.0**32, 2.0**63, 1e22) if it < top]
    sizes = np.concatenate(_around(places, dtype))
    return np.concatenate([edge_values(scalar), sizes, -sizes])


def _edges(scalar, among):
    """Fewer, the more arguments they are crossed among."""
    if scalar not in k.FLOATS:
        return np.array(WHOLE if scalar == k.i32 else [False, True], dtype_of(scalar))
    if among <= 2:
        return (edge_values if among == 2 else hard_values)(scalar)
    limits = np.finfo(dtype_of(scalar))
    values = [0, 1, -limits.max, np.inf, np.nan]
    values += [-0.0, 0.5, -1 - limits.eps, limits.smallest_subnormal, -np.inf] * (among == 3)
    return np.array(values, limits.dtype)


#: Between them, these meet every function's domain, and the ties of rounding.
_ORDINARY = [
    lambda chance, shape: chance.uniform(0.05, 0.95, shape),
    lambda chance, shape: chance.uniform(-3, 3, shape),
    lambda chance, shape: chance.uniform(1, 3, shape),
    lambda chance, shape: chance.integers(-4, 4, shape) + 0.5,
    lambda chance, shape: chance.uniform(-1, 0, shape),
    lambda chance, shape: chance.integers(-3, 4, shape),
]
_WIDE = [
    lambda chance, shape: chance.uniform(-100, 100, shape),
    lambda chance, shape: chance.standard_normal(shape) * 2.0 ** chance.integers(-12, 13, shape),
]


def _drawn(chance, type, rows, kinds):
    """Row n is of kind n, in turn."""
    scalar, shape = k.scalar_of(type), (rows, *k.shape_of(type))
    if scalar not in k.FLOATS:
        ends = (-9, 10) if scalar == k.i32 else (0, 2)
        return chance.integers(*ends, shape).astype(dtype_of(type))
    values = np.empty(shape, dtype_of(type))
    for position, kind in enumerate(kinds):
        share = values[position :: len(kinds)]
        share[:] = kind(chance, share.shape)
    return values


def _any_bits(chance, type, rows):
    if k.scalar_of(type) not in k.FLOATS:
        return _drawn(chance, type, rows, ())
    shape, dtype = (rows, *k.shape_of(type)), dtype_of(type)
    values = np.frombuffer(chance.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    return np.where(np.isnan(values), dtype.type(np.nan), values)  # never a signalling one


def _at_edges(chance, overload, rows):
    """On scalars, every crossing. On others, `rows` of them, with ordinary values between."""
    types = overload.arguments
    edges = [_edges(k.scalar_of(type), len(types)) for type in types]
    if not any(map(k.shape_of, types)):
        return [it.reshape(-1) for it in np.meshgrid(*edges, indexing="ij")]
    share = 1 if overload.operation.componentwise else 0.3
    columns = [_drawn(chance, type, rows, _ORDINARY) for type in types]
    return [
        np.where(chance.random(it.shape) < share, chance.choice(own, it.shape), it)
        for it, own in zip(columns, edges, strict=True)
    ]


@np.errstate(all="ignore")
def _suited(overload, columns):
    """With bounds in order, and normals of about unit length, or few rows would be defined."""
    if overload.name in ("clamp", "clamp_scalar", "smoothstep", "scalar_smoothstep"):
        first = int(overload.name.startswith("clamp"))
        low, high = columns[first : first + 2]
        columns[first : first + 2] = np.fmin(low, high), np.fmax(low, high)
        if overload.name == "smoothstep":  # which WGSL lets descend
            columns[0][7::8], columns[1][7::8] = columns[1][7::8].copy(), columns[0][7::8].copy()
    if overload.name.startswith("lgamma"):  # which OpenCL bounds only at a few such values
        columns[0][0] = 2
    if overload.name in ROUNDINGS:  # so that a few constants tell each way of rounding apart
        columns[0].flat[:2] = 2.5, -1.5
    if overload.name == "refract":
        columns[:2] = (it / it.dtype.type(3) for it in columns[:2])
    return columns


def _chance(overload):
    return np.random.default_rng(zlib.crc32(str(overload).encode()))


def _kinds(overload, others=()):
    return _ORDINARY[-1:] if overload.name in ("determinant", "inverse") else [*_ORDINARY, *others]


@np.errstate(all="ignore")
def many_arguments(overload, rows):
    """Edge values, and `rows` random ones."""
    chance, kinds = _chance(overload), _kinds(overload, _WIDE)
    pools = zip(overload.arguments, _at_edges(chance, overload, rows // 2), strict=True)
    return [
        np.concatenate([_drawn(chance, it, rows, kinds), edges, _any_bits(chance, it, rows // 4)])
        for it, edges in pools
    ]


@np.errstate(all="ignore")
def few_arguments(overload, ordinary, edges):
    """For constants, of which each row is a statement."""
    chance = _chance(overload)
    crossed = _at_edges(chance, overload, edges)
    picked = chance.permutation(len(crossed[0]))[:edges]
    return [
        np.concatenate([_drawn(chance, type, ordinary, _kinds(overload)), pool[picked]])
        for type, pool in zip(overload.arguments, crossed, strict=True)
    ]


def is_open(gpu, overload):
    """Whether the specification allows it any result."""
    target, name, scalar = gpu.kernel_target, overload.name, k.scalar_of(overload.result)
    if target.specification != "opencl":
        return False
    loose = {"mad"} | ({"mix", "smoothstep"} if scalar == k.f16 else set())
    if "embedded" in target.options:
        loose |= {"mix", "smoothstep", "dot", "cross", "length", "distance", "normalize"}
    elif scalar == k.f32:
        loose = set()
    return name.startswith("native_") or bool(loose & set(name.split("_")))


def has_matrix(overload):
    return any(len(k.shape_of(type)) > 1 for type in (*overload.arguments, overload.result))


def require(gpu, scalar):
    if gpu.kernel_target is None:
        pytest.skip(f"the {gpu.api} backend takes no kernel of the kernel language")
    if reason := gpu.capabilities.why_skipped(NEEDS[scalar]):
        pytest.skip(reason)


def overloads_on(gpu, scalar):
    require(gpu, scalar)
    found = [*k.overloads(family="float"), *k.overloads("select")]
    if gpu.kernel_target.language in ("opencl", "cuda", "hip"):
        found = [it for it in found if not has_matrix(it)]  # which would be our own code there
    return [it for it in found if k.scalar_of(it.generic) == scalar and not is_open(gpu, it)]


def size_of(overload):
    return max(math.prod(k.shape_of(type)) for type in (*overload.arguments, overload.result))


def is_slow(gpu, overload):
    """OpenCL's drivers inline long routines from a library, once for each component and row."""
    return gpu.api == "opencl" and overload.name not in QUICK


def launch(gpu, form, depth, overload):
    size, target = size_of(overload), gpu.kernel_target
    if form == "constant":
        counts = (5, 3) if size == 1 else (3, 1) if size <= 4 else (2, 0)
        counts = (2, 1) if is_slow(gpu, overload) else counts
        if is_rusticl(gpu) and size == 16 and overload.name in _TRIGONOMETRIC:
            counts = (0, 1)  # three rows can outlast the timeout
        arguments = few_arguments(overload, *(depth * count for count in counts))
    else:
        arguments = many_arguments(overload, depth * (256 if size == 1 else 36))
    if target.is_shader and not target.keeps_special_values:
        # An infinity or NaN would allow any result there, so a number takes its place.
        arguments = [np.nan_to_num(it, nan=0.75, posinf=7, neginf=-7) for it in arguments]
    return operation_launch(gpu, overload, _suited(overload, arguments), **FORMS[form])


def checks(gpu, overloads, form, depth=1, parts=32, size=128):
    launches = {str(it): partial(launch, gpu, form, depth, it) for it in overloads}
    # Slang refuses the one on the CPU and dies of the other, and would take the batch with them.
    apart = [
        str(it)
        for it in overloads
        if gpu.kernel_target.language == "slang"
        and ((it.name == "negate" and has_matrix(it)) or (it.name, form) == ("select", "constant"))
    ]
    alone = {name: launches.pop(name) for name in apart}
    return batched(gpu, launches, size=size, parts=parts) | batched(gpu, alone, size=1)
