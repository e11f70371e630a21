"""Memsets that the APIs forbid without naming an outcome. A driver may carry them out."""

import pytest

from gpuconform import GpuError, hazardous, isolated, observe, only_on, rule
from support.cuda import ELEMENTS

pytestmark = [hazardous, isolated]


def observe_memset(device, name, memset):
    """Record the outcome, which may well be the loss of the context."""
    pointer = device.allocate(4096)
    device.abandon()
    try:
        memset(pointer)
        device.synchronize()
    except GpuError as error:
        observe(name if device.api == "cuda" else "hip.memset.unspecified", error.code)
    else:
        observe(name if device.api == "cuda" else "hip.memset.unspecified", "accepted")


def misaligned(*offsets):
    return [
        pytest.param(bits, offset, marks=rule(f"cuda.memset.d{bits}-aligned"))
        for bits, offset in offsets
    ]


@only_on("cuda", "hip")
@rule("hip.memset.unspecified")
@pytest.mark.parametrize(("bits", "offset"), misaligned(("16", 1), ("32", 1), ("32", 2)))
def test_a_misaligned_pointer(gpu, bits, offset):
    """Record what a pointer off the element's size does."""
    observe_memset(
        gpu.native,
        f"cuda.memset.d{bits}-aligned",
        lambda pointer: gpu.native.memset(pointer + offset, ELEMENTS[bits], 16),
    )


@pytest.mark.parametrize(("bits", "offset"), misaligned(("16", 1), ("32", 2)))
@pytest.mark.parametrize("what", ["pointer", "pitch"])
def test_misaligned_rows(cuda, what, bits, offset):
    """Record what a pointer or a pitch off the element's size does to a two-dimensional memset."""
    shift, pitch = (offset, 128) if what == "pointer" else (0, 128 + offset)
    observe_memset(
        cuda,
        f"cuda.memset.d{bits}-aligned",
        lambda pointer: cuda.memset_2d(pointer + shift, pitch, ELEMENTS[bits], 16, 4),
    )


@only_on("cuda", "hip")
@rule("cuda.memset.range", "hip.memset.unspecified")
@pytest.mark.parametrize(
    ("bits", "count"), [("8", 4097), ("16", 2049), ("32", 1025), ("8", 2**28), ("32", 2**62 + 1)]
)
def test_a_range_past_the_allocation(gpu, bits, count):
    """Record what one element too many does, or far too many, or a byte count that wraps."""
    observe_memset(
        gpu.native,
        "cuda.memset.range",
        lambda pointer: gpu.native.memset(pointer, ELEMENTS[bits], count),
    )
