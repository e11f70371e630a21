"""Structures and arrays as whole values, which a compiler turns into fills and copies of bytes."""

import numpy as np

from gpuconform import Program, check_kernel, rule, sweep
from gpuconform import kernels as k

WHOLE = rule("portable.flow.assignment")


@WHOLE
def test_a_structure_of_bools_is_reset(gpu):
    """A bool may take a byte in the front end and a word behind it, and the fill must cover all."""
    Flags = k.struct("Flags", p=k.bool, q=k.bool)

    @Program().kernel
    def resets(given: k.Read[k.u32], out: k.Write[k.u32]):
        flags = Flags(True, k.to_bool(given[k.global_id.x]))
        flags = Flags()
        out[k.global_id.x] = k.to_u32(flags.q)

    check_kernel(gpu, resets, [1, 0], 2, group_size=2)


@WHOLE
@sweep(length=[2, 3, 4])
def test_an_array_is_rebuilt_from_itself_in_a_loop(gpu, length):
    """Each turn moves the second vector to the front. One of three components has padding."""
    vector, four = k.vector(k.u32, length), k.vector(k.u32, 4)
    Pair = k.array(vector, 2)

    @Program().kernel
    def moves(given: k.Read[four], out: k.Write[k.u32]):
        rows = given[k.global_id.x]
        pair = Pair(vector(rows.x), vector(rows.y))
        for _ in range(2):
            pair = Pair(pair[1], vector(rows.z))
        out[k.global_id.x] = pair[0].x

    check_kernel(gpu, moves, np.arange(8).reshape(2, 4) + 1, 2, group_size=2)


@rule("portable.index.dynamic")
@sweep(scalar=[k.u32, k.u64])
def test_an_element_of_an_array_of_literals(gpu, scalar):
    """A compiler may move the array to constant data, though it has no name."""
    Table = k.array(scalar, 4)

    @Program().kernel
    def looks_up(out: k.Write[scalar]):
        out[k.global_id.x] = Table(3, 5, 7, 11)[3]

    check_kernel(gpu, looks_up, 1)
