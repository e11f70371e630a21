"""The references of the wider library of float functions, against mpmath and prescribed values."""

import math
from dataclasses import replace

import mpmath
import numpy as np
import pytest

from gpuconform import kernels as k
from gpuconform.kernels.interpreter import floats, numpy_type, reals
from gpuconform.kernels.interpreter.evaluation import Evaluation
from gpuconform.kernels.interpreter.values import point
from gpuconform.kernels.operations import find

mp = mpmath.mp.clone()
mp.prec = 200
CUDA = k.TARGETS["cuda"]
TARGETS = k.TARGETS | {"opencl": replace(CUDA, language="opencl", specification="opencl")}
TARGETS["vulkan-preserving"] = replace(TARGETS["vulkan"], keeps_special_values=frozenset({32}))
TARGETS["vulkan-nearest"] = replace(TARGETS["vulkan"], rounds_to_nearest=frozenset({32}))
INF, NAN = math.inf, math.nan
pytestmark = pytest.mark.skipif(not reals.HAS_LONG_DOUBLE, reason="doubles have leeway here")


def allowed(name, target, *arrays):
    types = [k.vector(point(it).scalar, (*it.shape, 1)[1]) for it in arrays]
    with np.errstate(all="ignore"):
        evaluation = Evaluation(find(name, tuple(types)), TARGETS[target], lambda _: False)
        return floats.settled(evaluation.run(*map(point, arrays)))


def gap(x, dtype):
    return mp.ldexp(1, mp.frexp(x)[1] - 1 - np.finfo(dtype).nmant)


#: Its target, the function, the range of each argument, and its bounds for a float and a double.
BOUNDS = {
    "cbrt": ("opencl", mp.cbrt, [(0.1, 90)], 2, 2),
    "hypot": ("opencl", mp.hypot, [(-9, 9)] * 2, 4, 4),
    "exp10": ("opencl", lambda x: 10**x, [(-9, 9)], 3, 3),
    "expm1": ("opencl", mp.expm1, [(-1, 1)], 3, 3),
    "log10": ("opencl", mp.log10, [(0.1, 90)], 3, 3),
    "log1p": ("opencl", mp.log1p, [(-0.9, 9)], 2, 2),
    "powr": ("opencl", mp.power, [(0.1, 9), (-9, 9)], 16, 16),
    "sinpi": ("opencl", mp.sinpi, [(-99, 99)], 4, 4),
    "cospi": ("opencl", mp.cospi, [(-99, 99)], 4, 4),
    "tanpi": ("opencl", lambda x: mp.sinpi(x) / mp.cospi(x), [(-99, 99)], 6, 6),
    "asinpi": ("opencl", lambda x: mp.asin(x) / mp.pi, [(-1, 1)], 5, 5),
    "acospi": ("opencl", lambda x: mp.acos(x) / mp.pi, [(-1, 1)], 5, 5),
    "atanpi": ("opencl", lambda x: mp.atan(x) / mp.pi, [(-9, 9)], 5, 5),
    "atan2pi": ("opencl", lambda y, x: mp.atan2(y, x) / mp.pi, [(-9, 9)] * 2, 6, 6),
    "degrees": ("opencl", mp.degrees, [(-9, 9)], 2, 2),
    "radians": ("opencl", mp.radians, [(-900, 900)], 2, 2),
    # The table takes these from mpmath too, so here they come from other functions.
    "erf": ("opencl", lambda x: 2 * mp.ncdf(x * mp.sqrt(2)) - 1, [(-2, 2)], 16, 16),
    "erfc": ("opencl", lambda x: 2 * mp.ncdf(-x * mp.sqrt(2)), [(-1, 6)], 16, 16),
    "tgamma": ("opencl", lambda x: mp.factorial(x - 1), [(-9, 20)], 16, 16),
    "erfcinv": ("cuda", lambda x: mp.erfinv(1 - x), [(1e-5, 2e-3)], 4.5, 6.5),
    "normcdfinv": ("cuda", lambda x: mp.sqrt(2) * mp.erfinv(2 * x - 1), [(0, 1)], 5.5, 8.5),
    "erfcx": ("cuda", lambda x: mp.exp(x * x) * (1 - mp.erf(x)), [(-5, 5)], 4.5, 4.5),
    "rnorm3d": ("cuda", lambda *it: 1 / mp.norm(it), [(-9, 9)] * 3, 2.5, 1.5),
}


@pytest.mark.parametrize("scalar", [k.f32, k.f64], ids=str)
@pytest.mark.parametrize("name", BOUNDS)
def test_an_interval_is_the_stated_bound(name, scalar):
    target, function, ranges, *bounds = BOUNDS[name]
    chance, dtype = np.random.default_rng(0), numpy_type(scalar)
    columns = [chance.uniform(*ends, 12).astype(dtype) for ends in ranges]
    result, bound = allowed(name, target, *columns), bounds[scalar == k.f64]
    for *row, low, high in zip(*columns, result.low, result.high, strict=True):
        exact = function(*(mp.mpf(float(it)) for it in row))
        for distance in (exact - float(low), float(high) - exact):
            assert bound - 2 < distance / gap(exact, dtype) < bound + 0.01, row


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "count", "function"),
    [
        ("add", 2, mp.fadd),
        ("multiply", 2, mp.fmul),
        ("divide", 2, mp.fdiv),
        ("fma", 3, lambda x, y, z: x * y + z),
        ("reciprocal", 1, lambda x: 1 / x),
    ],
)
def test_directed_rounding_allows_one_value(name, count, function, dtype):
    columns = np.random.default_rng(0).standard_normal((count, 20)).astype(dtype)
    columns[:, 0] = 1 + np.finfo(dtype).eps  # whose results are only just inexact
    for mode, way in {"ru": "c", "rd": "f", "rz": "d", "rn": "n"}.items():
        result = allowed(f"{name}_{mode}", "cuda", *columns)
        for *row, low, high in zip(*columns, result.low, result.high, strict=True):
            exact = function(*(mp.mpf(float(it)) for it in row))
            wanted = mp.fadd(exact, 0, prec=np.finfo(dtype).nmant + 1, rounding=way)
            assert low == high == float(wanted), (mode, row)


def test_the_nearest_remainder_is_that_of_ieee_754():
    x, y = np.random.default_rng(0).integers(-999, 999, (2, 500)) / [[2], [1]] + [[0], [0.5]]
    result = allowed("remainder_nearest", "opencl", x, y)
    assert result.low.tolist() == result.high.tolist() == list(map(math.remainder, x, y))


@pytest.mark.parametrize("target", ["wgsl", "vulkan", "opencl"])
def test_geometric_functions_allow_the_exact_result_and_little_else(target):
    x, y = np.random.default_rng(0).uniform(1, 2, (2, 50, 3)).astype(np.float32)
    a, b = x.astype(float), -y.astype(float)
    for name, arguments, exact in [
        ("length", [x], np.linalg.norm(a, axis=1)),
        ("distance", [x, -y], np.linalg.norm(a - b, axis=1)),
        ("normalize", [x], a / np.linalg.norm(a, axis=1, keepdims=True)),
        ("cross", [x, -y], np.cross(a, b)),
        ("reflect", [x, -y], a - 2 * (a * b).sum(1, keepdims=True) * b),
    ]:
        result = allowed(name, target, *arguments)
        assert ((result.low <= exact) & (exact <= result.high)).all(), name
        assert (result.high - result.low < 1e-4).all(), name


@pytest.mark.parametrize("name", ["dot", "cross"])
def test_a_shader_may_take_a_shared_factor_out_of_a_sum(name):
    def may_overflow(target, factors):
        large = np.float32([[3e38, 3e38 if name == "dot" else -3e38, 0]])
        return np.isinf(allowed(name, target, large, np.float32([factors])).high).any()

    assert may_overflow("vulkan", [0.25, 0.25, 1]) and may_overflow("wgsl", [0.25, 0.25, 1])
    assert not may_overflow("vulkan", [0.25, 0.375, 1])


@pytest.mark.parametrize("target", ["vulkan", "vulkan-nearest"])
@pytest.mark.parametrize("name", ["dot", "cross"])
def test_the_factored_sum_is_allowed_and_whole_numbers_stay_exact(name, target):
    x = np.random.default_rng(0).uniform(-2, 2, (2000, 3)).astype(np.float32)
    factor = np.float32(0.33605978)
    sums = x.sum(1) if name == "dot" else np.roll(x, -1, 1) - np.roll(x, -2, 1)
    result = allowed(name, target, x, np.full_like(x, factor))
    assert ((result.low <= factor * sums) & (factor * sums <= result.high)).all()
    whole = allowed(name, target, np.float32([[1, 2, 4]]), np.float32([[3, 3, 3]]))
    assert (whole.low == whole.high).all()


@pytest.mark.parametrize(("name", "count"), [("dot", 5), ("cross", 3)])
def test_opencl_s_tolerance_lies_around_the_exact_result(name, count):
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 50, 3)).astype(np.float32)
    a, b, result = x.astype(float), y.astype(float), allowed(name, "opencl", x, y)
    exact = np.cross(a, b) if name == "cross" else (a * b).sum(1)
    unit = np.maximum(abs(a), abs(b)).max(1) ** 2 * 2.0**-23
    for distance in (exact - result.low, result.high - exact):
        assert (abs(distance.T / unit - count) < 1.5).all()


@pytest.mark.parametrize(
    ("name", "arguments", "target", "below", "above"),
    [
        ("divide", (3, 3), "wgsl", 2, 1),
        ("divide", (3, 3), "opencl", 2, 1),
        ("sqrt", (1,), "opencl", 3, 1),
        ("rsqrt", (1,), "vulkan", 2, 1),
        ("cbrt", (1,), "opencl", 2, 1),
        ("rsqrt", (1,), "cuda", 5, 2),
        ("exp", (1e-30,), "opencl", 6, 3),  # which is just above 1
    ],
)
def test_at_a_power_of_two_a_ulp_is_the_gap_below(name, arguments, target, below, above):
    result = allowed(name, target, *(np.float32([value]) for value in arguments))
    assert (result.low[0], result.high[0]) == (1 - below * 2.0**-24, 1 + above * 2.0**-23)


def test_only_vulkan_bounds_atan2_on_the_axes():
    y, x = np.float32([[1, 0, 0, 0], [0, 1, -1, 0]])
    assert allowed("atan2", "vulkan", y, x).nan.tolist() == [False, False, True, True]
    assert allowed("atan2", "wgsl", y, x).nan.all()


@pytest.mark.parametrize(
    ("name", "arguments", "target", "wanted"),
    [
        ("sinpi", (-3,), "opencl", "-0.0"),
        ("cospi", (1.5,), "opencl", "0.0"),
        ("tanpi", (1.5,), "opencl", "-inf"),
        ("atan2pi", (-INF, -INF), "opencl", "-0.75"),
        ("powr", (1, INF), "opencl", "nan"),
        ("pow", (1, NAN), "opencl", "1.0"),
        ("fract", (-1e-30,), "opencl", "0.99999994"),
        ("sign", (NAN,), "opencl", "0.0"),
        ("tgamma", (-0.0,), "opencl", "-inf"),
        ("lgamma", (2,), "opencl", "0.0"),
        ("lgamma", (2.5,), "opencl", "[-inf, inf] or nan"),
        ("remquo_quotient", (-1000, 3), "opencl", "-77"),
        ("remquo_quotient", (-1000, 3), "cuda", "-5"),
        ("ilogb", (0,), "opencl", "[-2147483648, -2147483647]"),
        ("frexp_exponent", (8,), "wgsl", "4"),
        ("max_magnitude", (-3, 2), "opencl", "-3.0"),
        ("add_rd", (1, -1), "cuda", "-0.0"),
        ("multiply_rz", (3e38, 2), "cuda", "3.4028235e+38"),
        ("round_either", (2.5,), "vulkan", "[2.0, 3.0]"),
        ("divide", (-3, 0), "vulkan-preserving", "-inf"),
        ("divide", (0, 0), "vulkan-preserving", "[-inf, inf] or nan"),
        ("step", (1, INF), "wgsl", "[-inf, inf] or nan"),
    ],
)
def test_special_values(name, arguments, target, wanted):
    arrays = [np.float32([value]) for value in arguments]
    assert allowed(name, target, *arrays).describe(0) == wanted
