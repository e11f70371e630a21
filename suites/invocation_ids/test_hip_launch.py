"""Launches that HIP calls unsupported, without saying what becomes of them."""

import pytest

from gpuconform import hazardous, isolated, observe, observe_outcome, rule
from support.cuda import on_axis, threads_run

pytestmark = [hazardous, isolated, rule("hip.launch.limits")]


def observe_launch(hip, grid, block):
    with observe_outcome("hip.launch.limits"):
        observe("hip.launch.limits: threads run", threads_run(hip, grid, block))


@pytest.mark.parametrize("axis", "xyz")
def test_a_block_above_the_limit(hip, axis):
    """Record what one thread too many on an axis does."""
    limit = hip.limits[f"max_block_{axis}"]
    assert threads_run(hip, 1, on_axis(axis, limit)) == limit
    observe_launch(hip, 1, on_axis(axis, limit + 1))


@pytest.mark.parametrize("blocks", [2**22, 2**22 + 1])
def test_an_axis_of_2_to_the_32_threads(hip, blocks):
    """Record whether a thread count that overflows 32 bits is refused, or wraps."""
    observe_launch(hip, blocks, 1024)
