from __future__ import annotations

from gpufaults.fault import fault
from gpufaults.webgpu_layer import CREATE_SHADER, WebGpuCall


@fault(CREATE_SHADER)
def vec3_tail_is_not_shared(call: WebGpuCall) -> None:
    """A scalar member does not fit in the tail of a signed 3-vector."""
    member = r"([{,]\s*)(\w+\s*:\s*vec3(?:i|<i32>)\s*,\s*\w+\s*:\s*[uif]32\s*[,}])"
    call.substitute(member, r"\1@size(16) \2")


@fault(CREATE_SHADER)
def member_size_rounded_to_16(call: WebGpuCall) -> None:
    """@size above 16 is rounded up to a multiple of 16."""
    call.substitute(
        r"@size\((\d+)\)", lambda m: f"@size({int(m[1]) + 15 & ~15})" if int(m[1]) > 16 else m[0]
    )


@fault(CREATE_SHADER)
def member_alignment_capped_at_64(call: WebGpuCall) -> None:
    """@align gives at most 64."""
    call.substitute(r"@align\((128|256|512|1024)\)", "@align(64)")


@fault(CREATE_SHADER)
def two_row_matrix_aligned_as_four(call: WebGpuCall) -> None:
    """A mat3x2 member is aligned to 16 bytes."""
    call.substitute(r"([{,]\s*)(\w+\s*:\s*mat3x2(?:f|<f32>)\s*[,}])", r"\1@align(16) \2")


@fault(CREATE_SHADER)
def odd_alignment_accepted(call: WebGpuCall) -> None:
    """An @align that is a multiple of 4 need not be a power of two."""
    call.substitute(r"@align\((12|20|24|48)\)", "@align(16)")
