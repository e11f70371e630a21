"""Offsets past 2^24, 2^31 and 2^32, and buffers at the device's limit."""

from gpuconform import assert_same_bytes, isolated, nonzero_bytes, rule, sweep
from support.boundaries import describe
from support.large_buffers import check_probes, large_buffer, large_sizes, parts
from support.transfers import get, put


@rule("portable.buffer.holds-data", "portable.copy.exact", "webgpu.copy.exact")
@isolated
@sweep(size=large_sizes)
def test_transfers_reach_every_part_of_a_large_buffer(gpu, size):
    """An offset that lost its high bits would land in another of the probed windows."""
    with large_buffer(gpu, size) as (buffer, probes):
        for turn, route in enumerate(("host", "copy", "mapping")):
            for window, expected in parts(probes):
                expected[:] = nonzero_bytes(expected.size, seed=window.start + turn)
                put(gpu, route, buffer, expected, window.start)
            check_probes(gpu, buffer, probes, f"written by {route}")
            for window, expected in parts(probes):
                note = f"{describe(window)} read by {route}"
                assert_same_bytes(get(gpu, route, buffer, window), expected, note)
