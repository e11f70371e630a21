"""Built-ins at their edges, where the optimiser sees both into them and what is around them."""

import math
from functools import partial

import numpy as np

from gpuconform import Program, batched, check_kernel, only_on, operation_launch, rule, sweep
from gpuconform import kernels as k

PAIRS = [[2.5, math.nan], [math.inf, -2.5], [-3e9, 3e9]]


def roundings(gpu):
    overloads = k.overloads("trunc", "floor", "ceil", "round", "round_away")
    chosen = [it for it in overloads if it.generic in (k.vector(k.f32, 2), k.vector(k.f64, 2))]
    launches = {
        str(it): partial(operation_launch, gpu, it, [PAIRS], constant=True) for it in chosen
    }
    return batched(gpu, launches)


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(check=roundings)
def test_rounding_of_what_no_int_holds(check):
    check()


@only_on("opencl")
@rule("portable.int.operations")
@sweep(scalar=["i32", "i64"])
def test_abs_of_the_lowest_keeps_its_top_bit(gpu, scalar):
    """The result is unsigned, so nothing overflows, and as a signed number it is negative."""
    type = getattr(k, scalar)

    @Program().kernel
    def divided(pairs: k.Read[k.vector(type, 2)], out: k.Write[type]):
        out[0] = abs(pairs[0]).y // type.highest

    check_kernel(gpu, divided, [[type.lowest + 1, type.lowest]], 1)


@only_on("opencl")
@rule("opencl.convert.rounding")
@sweep(length=[1, 2, 16])
def test_constant_long_near_the_lowest_toward_zero(gpu, length):
    """To the nearest it is -2^63, and a correction must take that one step back."""
    type = k.vector(k.i64, length)
    (overload,) = (it for it in k.overloads("to_f64_toward_zero") if it.generic == type)
    longs = np.full((1, *k.shape_of(type)), k.i64.lowest + 1)
    launch = operation_launch(gpu, overload, [longs], constant=True)
    check_kernel(gpu, launch.kernel, *launch.buffers)


def check_alone(gpu, name, types, arguments, **options):
    (overload,) = (it for it in k.overloads(name) if it.arguments == types)
    batched(gpu, {name: partial(operation_launch, gpu, overload, arguments, **options)})[name]()


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(constant=[False, True])
def test_ldexp_by_the_ends_of_an_int(gpu, constant):
    """The sum of the two exponents does not fit an int, and must not wrap."""
    rows = [[1.0, 0.25, -4.0], [k.i32.highest, k.i32.lowest, k.i32.highest - 1]]
    check_alone(gpu, "ldexp", (k.f32, k.i32), rows, constant=constant)


@only_on("opencl")
@rule("opencl.float.accuracy")
def test_the_tail_of_erfc(gpu):
    """It is about exp(-x * x), which magnifies any rounding of the square."""
    check_alone(gpu, "erfc", (k.f32,), [[7.968266, *np.linspace(3.01, 9.1, 255)]])


@only_on("opencl")
@rule("portable.int.operations")
@sweep(name=["any_negative", "all_negative"])
def test_the_top_bit_of_a_widened_int(gpu, name):
    """The high word of the long is known to be copies of one bit."""
    test = getattr(k, name)

    @Program().kernel
    def top_bit(ints: k.Read[k.i32], out: k.Write[k.i32]):
        out[k.global_id.x] = test(k.i64(ints[k.global_id.x]))

    check_kernel(gpu, top_bit, [-16, 16], 2, group_size=2)


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(scalar=[k.f32, k.f64])
def test_a_root_of_degree_zero(gpu, scalar):
    """It is NaN. With a literal degree, an optimiser sees the library divide by zero."""
    check_alone(gpu, "rootn", (scalar, k.i32), [[2.0, -6.5], [0, 0]], literal=1)


@only_on("opencl")
@rule("opencl.float.accuracy")
@sweep(scalar=[k.f32, k.f64], length=[1, 4])
def test_ldexp_down_to_a_subnormal(gpu, scalar, length):
    """It is rounded once, though a library may scale in several steps."""
    types = k.vector(scalar, length), k.vector(k.i32, length)
    values = np.linspace(0.1, 1, 64).reshape(-1, *k.shape_of(types[0]))
    check_alone(
        gpu, "ldexp", types, [values, np.full(values.shape, -129 if scalar == k.f32 else -1025)]
    )


#: Each has a value that its routine would convert to an integer that cannot hold it.
UNCONVERTIBLE = {
    "rootn": ((k.vector(k.f32, 2), k.vector(k.i32, 2)), [[[-8.0, math.nan]], [[1, 1]]]),
    "tgamma": ((k.f64,), [[-2.5e78]]),
    "modf_whole": ((k.f64,), [[math.nan]]),
}


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(name=list(UNCONVERTIBLE))
def test_constants_whose_result_is_nan(gpu, name):
    check_alone(gpu, name, *UNCONVERTIBLE[name], constant=True)


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(name=["round_away", "ceil"])
def test_round_of_a_constant_nan_beside_a_variable(gpu, name):
    """With a second call the routine is inlined, and the constant reaches its conversion."""
    rounded = getattr(k, name)

    @Program().kernel
    def rounds(given: k.Read[k.f32], folded: k.Write[k.f32], out: k.Write[k.f32]):
        folded[k.global_id.x] = rounded(k.f32(math.nan))
        out[k.global_id.x] = rounded(given[k.global_id.x])

    check_kernel(gpu, rounds, [16.0], 1, 1)


ZEROS = {
    "remainder_nearest": ((k.f32, k.f32), [[0.0], [5.0]]),
    "multiply_scalar": ((k.vector(k.f32, 3), k.f32), [[[-1.5, -0.5, 11.0]], [0.0]]),
}


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(name=list(ZEROS))
def test_the_sign_of_a_folded_zero(gpu, name):
    check_alone(gpu, name, *ZEROS[name], constant=True)
