from __future__ import annotations

import re

from gpufaults.fault import fault
from gpufaults.opencl_layer import OpenClCall

COMPILE = "clCreateProgramWithSource"


@fault(COMPILE)
def packed_is_ignored(call: OpenClCall) -> None:
    """The attribute `packed` has no effect."""
    call.rewrite(lambda source: re.sub(r"__attribute__\s*\(\(\s*packed\s*\)\)", "", source))


@fault(COMPILE)
def alignment_capped_at_16(call: OpenClCall) -> None:
    """`aligned(n)` gives at most 16."""
    capped = r"aligned((\1) > 16 ? 16 : (\1))"
    call.rewrite(lambda source: re.sub(r"\baligned\s*\((\w+)\)", capped, source))


@fault(COMPILE)
def vstore3_strides_by_four(call: OpenClCall) -> None:
    """vstore3 steps over four elements for each offset."""
    call.redefine("vstore3", "v, i, p", "vstore3(v, 0, (p) + 4 * (i))")
