"""hipMemset, which CUDA's driver API lacks."""

import numpy as np

from gpuconform import rule, sweep
from support.cuda import assert_sets_only


@rule("hip.memset.exact")
@sweep(value=[0, 0x7F, 0xC4], start=[0, 1, 7], size=[1, 3, 4, 255, 256, 257, 65537])
def test_hip_memset_counts_bytes(hip, value, start, size):
    """Though its value is an int, it sets bytes, and counts them."""

    def memset(pointer):
        hip.call("hipMemset", pointer + start, value, size)

    assert_sets_only(hip, start + size, [(start, start + size)], np.uint8(value), memset)
