"""The type of the IDs, and their conversion to signed integers and floats."""

import numpy as np
import pytest

from gpuconform import assert_same_values, rule, sweep
from support.id_kernels import ARE_UNSIGNED, CONVERT_IDS, grid_points, unwritten
from support.word_kernels import read_words

CONVERSIONS = rule(
    "portable.ids.convert",
    "wgsl.convert.int-int",
    "wgsl.convert.int-float",
    "opencl.convert.rounding",
)


def assert_converted(bits, integers, note):
    """A float equals its integer where it can. Otherwise it is one of the two neighbours."""
    __tracebackhide__ = True
    seen, nearest = bits.view(np.float32), integers.astype(np.float32)
    beyond = np.where(nearest.astype(np.int64) < integers, np.inf, -np.inf).astype(np.float32)
    other = np.where(nearest.astype(np.int64) == integers, nearest, np.nextafter(nearest, beyond))
    assert_same_values(seen, np.where(seen == other, other, nearest), note)


def check_conversions(gpu, groups, size, first, extent, bias):
    __tracebackhide__ = True
    ids = grid_points(extent).astype(np.int64) + np.array([first, 0, 0])
    place = gpu.upload(np.array([first, *extent, bias], np.uint32))
    with unwritten(gpu, 18 * len(ids)) as results:
        gpu.dispatch(CONVERT_IDS, [place, results], groups, size)
        seen = read_words(gpu, results).reshape(-1, 3, 6)
    for axis, name in enumerate("xyz"):
        moved, seventh, negative, moved_float, id_float, back = seen[:, axis].T
        expected = ids[:, axis] - bias
        assert_same_values(moved.view(np.int32), expected, f"signed {name} - {bias}")
        quotient = np.sign(expected) * (abs(expected) // 7)
        assert_same_values(seventh.view(np.int32), quotient, f"(signed {name} - {bias}) / 7")
        assert_same_values(negative, expected < 0, f"signed {name} - {bias} < 0")
        assert_converted(moved_float, expected, f"signed {name} - {bias} as a float")
        assert_converted(id_float, ids[:, axis], f"{name} as a float")
        from_the_end = ids[:, axis] - groups[axis] * size[axis]
        assert_same_values(back.view(np.int32), from_the_end, f"{name} from the signed group ID")


@CONVERSIONS
@sweep(bias=[0, 9, 1000])
def test_ids_convert_to_signed_and_float(gpu, bias):
    """The vector and each of its parts convert, and then behave as signed numbers."""
    check_conversions(gpu, (5, 7, 11), (4, 3, 2), 0, (20, 21, 22), bias)


@CONVERSIONS
@rule("portable.ids.values", "wgsl.ids.global-id", "opencl.ids.global-id")
@sweep(edge={"2^15": 1 << 15, "2^16": 1 << 16, "2^23": 1 << 23, "2^24": 1 << 24})
def test_large_ids_keep_every_bit(gpu, edge):
    """The IDs on both sides of an edge are exact, though a short or a float could not hold them."""
    size = min(512, gpu.limits.max_group_size[0], gpu.limits.max_group_invocations)
    groups = edge // size + 1
    if groups > gpu.limits.max_group_count[0]:
        pytest.skip("the grid is past the device's limit")
    check_conversions(gpu, (groups, 1, 1), (size, 1, 1), edge - 64, (128, 1, 1), bias=edge)


@rule("portable.ids.convert", "wgsl.ids.types", "opencl.ids.types", "cuda.ids.types")
def test_ids_are_unsigned(gpu):
    """Taking too much from any built-in wraps around."""
    with unwritten(gpu, 15) as results:
        gpu.dispatch(ARE_UNSIGNED, [results])
        note = "global ID, local ID, group ID, group count and group size, each on x, y and z"
        assert_same_values(read_words(gpu, results), 1, note)
