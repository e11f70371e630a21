"""A vector with a run-time component is no const-expression, whatever its other components are."""

import numpy as np

from gpuconform import Program, check_kernel, only_on, rule, sweep
from gpuconform import kernels as k

pair = k.vector(k.u32, 2)


def check_with_component(gpu, operation, number):
    @Program().kernel
    def partly_constant(n: k.Read[k.u32], data: k.Write[pair]):
        data[0] = operation(data[0], pair(n[0], number))

    check_kernel(gpu, partly_constant, [3], np.array([[0x1234, 0x5678]]))


@only_on("webgpu")
@rule("wgsl.int.shift")
@sweep(name=["shift_left", "shift_right"], count=[31, 33])
def test_shift_by_a_partly_constant_count(gpu, name, count):
    """The count is taken modulo 32, as at run time."""
    check_with_component(gpu, getattr(k, name), count)


@only_on("webgpu")
@rule("wgsl.int.shift")
@sweep(count=[31, 33])
def test_shift_by_a_count_from_a_let(gpu, count):
    """A let is no const-expression, whatever its value."""

    @Program().kernel
    def shifts(data: k.Write[k.u32]):
        by = k.u32(count)
        data[0] = data[0] << by

    check_kernel(gpu, shifts, np.array([0x1234]))


@only_on("webgpu")
@rule("portable.int.operations")
@sweep(name=["bit_or", "bit_xor", "add", "max"])
def test_a_constant_and_a_variable_that_was_never_set(gpu, name):
    """The variable is zero, which only an optimiser behind the front end can fold."""
    operation = getattr(k, name)

    @Program().kernel
    def folded_late(out: k.Write[pair]):
        zero: k.u32
        out[k.global_id.x] = operation(pair(5), pair(zero))  # noqa: F821

    check_kernel(gpu, folded_late, 1)
