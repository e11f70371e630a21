"""Transfers that are long enough for a driver to split them, or to take its widest path."""

import pytest

from gpuconform import assert_same_bytes, rule, sweep
from support.boundaries import KIB, MIB, describe, packed_windows
from support.transfers import Mirror, get

pytestmark = rule("portable.buffer.holds-data", "portable.copy.exact", "webgpu.copy.exact")


def chunked_sizes(gpu):
    """Whole numbers of the usual chunks, and the same with a remainder."""
    unit = gpu.limits.copy_alignment
    whole = [3 * 4 * KIB, 64 * KIB, 3 * 64 * KIB, MIB, 2 * MIB]
    return [*whole, *(size + 3 * unit for size in whole[:3]), 5 * MIB + 3 * unit]


@pytest.mark.parametrize("route", ["host", "mapping", "copy"])
@sweep(size=chunked_sizes)
def test_a_long_transfer_at_an_offset(gpu, route, size):
    """Each chunk lands at its place, the last one too, and nothing lands past it."""
    start = 256 + 3 * gpu.limits.copy_alignment
    window = slice(start, start + size)
    with Mirror(gpu, window.stop + 256) as mirror:
        mirror.put(route, window)
        mirror.check(describe(window))
        seen = get(gpu, route, mirror.buffer, window)
        assert_same_bytes(seen, mirror.expected[window], f"reading {describe(window)}")


def residues(gpu):
    """Offsets from a boundary of 16 bytes or more."""
    return [n for n in (0, 1, 2, 3, 4, 8, 12, 16, 32) if n % gpu.limits.copy_alignment == 0]


@sweep(source_offset=residues)
def test_long_copies_between_unequal_alignments(gpu, source_offset):
    """A copy in wide vectors shifts its data rightly, and finishes its tail."""
    sizes = [4 * KIB, 64 * KIB + 5 * gpu.limits.copy_alignment]
    places, size = packed_windows(residues(gpu), sizes)
    with Mirror(gpu, 65 * KIB, seed=1) as source, Mirror(gpu, size, seed=2) as target:
        for place in places:
            window = slice(source_offset, source_offset + place.stop - place.start)
            target.copy_from(source, window, place.start)
        target.check_windows(places)
