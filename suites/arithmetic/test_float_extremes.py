"""Functions of floats on arguments that a sample seldom has."""

from functools import partial

import numpy as np

from gpuconform import batched, only_on, operation_launch, rule, sweep, thorough
from gpuconform import kernels as k
from support.floats import IS_ACCURATE, ROUNDINGS, launch, overloads_on, size_of
from support.operations import available, is_scalar

#: Where a formula that is good elsewhere cancels.
NEAR_ONE = [0.9963362812995911, 1 - 2.0**-12, 1 - 2.0**-20]
ENDS = {
    **{name: [*(-it for it in NEAR_ONE), *NEAR_ONE] for name in ("atanh", "acos")},
    "acosh": [2 - it for it in NEAR_ONE],
    "log": NEAR_ONE,
}


def domain_ends(gpu):
    chosen = [it for it in overloads_on(gpu, k.f32) if it.name in ENDS and is_scalar(it)]
    launch_of = partial(operation_launch, gpu, constant=True)
    return batched(
        gpu, {str(it): partial(launch_of, it, [ENDS[it.name]]) for it in available(gpu, chosen)}
    )


@IS_ACCURATE
@sweep(check=domain_ends)
def test_constants_near_one(check):
    """A compiler folds with its host's library, which may be less accurate than the device's."""
    check()


def long_vectors(gpu):
    found = [it for scalar in (k.f32, k.f64) for it in overloads_on(gpu, scalar)]
    names = ("remainder", "remainder_nearest", "pow", "pown", "powr", "rootn")
    chosen = [it for it in found if it.name in names and size_of(it) == 8]
    launches = {str(it): partial(launch, gpu, "buffer", 1, it) for it in chosen}
    return batched(gpu, launches, 1)


@thorough
@IS_ACCURATE
@only_on("opencl")
@sweep(check=long_vectors)
def test_remainders_and_powers_of_long_vectors(check):
    """A library has a routine for each SIMD width, whose components may each need other steps."""
    check()


def large_roundings(gpu):
    chosen = [it for it in overloads_on(gpu, k.f32) if it.name in ROUNDINGS and is_scalar(it)]
    values = [[2.0**23 + 1, -(2.0**31), 3e9, 1.25e18, -1e30]]
    launch_of = partial(operation_launch, gpu, arguments=values, constant=True)
    return batched(gpu, {str(it): partial(launch_of, it) for it in available(gpu, chosen)}, 1)


@thorough
@IS_ACCURATE
@sweep(check=large_roundings)
def test_rounding_of_large_constants(check):
    """One that no integer holds is whole already, so folding must not convert it to one."""
    check()


def infinite_directions(gpu):
    found = [it for it in overloads_on(gpu, k.f32) if it.name == "normalize"]
    rows = np.float32([[4.5, -2.5, -np.inf, 1], [np.inf, 1, 2, 3], [np.inf, -np.inf, 0, 1e30]])
    launches = {
        str(it): partial(operation_launch, gpu, it, [rows[:, : size_of(it)]])
        for it in found
        if not is_scalar(it)
    }
    return batched(gpu, launches)


@thorough
@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(check=infinite_directions)
def test_normalize_with_an_infinity(check):
    """Each infinite component counts as 1 with its sign, and the others as 0."""
    check()


def nans_beside_zeros(gpu):
    found = [it for scalar in (k.f32, k.f64) for it in overloads_on(gpu, scalar)]
    rows = [[0, 0, np.nan], [np.nan, 0, 0]], np.zeros((2, 3))
    launches = {
        str(it): partial(operation_launch, gpu, it, rows[: len(it.arguments)])
        for it in found
        if it.name in ("length", "distance") and size_of(it) == 3
    }
    return batched(gpu, launches)


@only_on("opencl")
@rule("opencl.float.accuracy")
@sweep(check=nans_beside_zeros)
def test_the_length_of_a_nan_beside_zeros(check):
    """It is NaN, though a routine that scales by the largest component may take it for zero."""
    check()


def exponentials(gpu):
    doubles = [it for it in k.overloads(family="float") if it.generic == k.f64]
    chosen = [it for it in (*overloads_on(gpu, k.f32), *doubles) if is_scalar(it)]
    chosen = [it for it in chosen if it.name.removeprefix("half_").startswith("exp")]
    launch_of = partial(operation_launch, gpu, arguments=[[np.nan]], constant=True)
    return batched(gpu, {str(it): partial(launch_of, it) for it in chosen}, 1)


@only_on("opencl")
@rule("opencl.float.edge-cases")
@sweep(check=exponentials)
def test_the_exponential_of_a_constant_nan(check):
    """A library may convert it to an integer, which its optimiser takes for undefined."""
    check()
