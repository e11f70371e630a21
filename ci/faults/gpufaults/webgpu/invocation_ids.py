from __future__ import annotations

import re

from gpufaults.fault import fault
from gpufaults.webgpu_layer import CREATE_SHADER, DISPATCH, WebGpuCall

INDIRECT = "wgpuComputePassEncoderDispatchWorkgroupsIndirect"


@fault(DISPATCH)
def largest_z_count_is_one_short(call: WebGpuCall) -> None:
    """A count of 65,535 on z runs one group fewer."""
    if call.workgroupCountZ == 0xFFFF:
        call.change(workgroupCountZ=0xFFFE)


@fault(DISPATCH)
def zero_y_count_taken_for_one(call: WebGpuCall) -> None:
    """A count of 0 on y is taken for the default, which is 1."""
    call.change(workgroupCountY=call.workgroupCountY or 1)


@fault(DISPATCH)
def count_checked_as_signed(call: WebGpuCall) -> None:
    """A count of 2^31 or more on y passes the limit check, and runs nothing."""
    if call.workgroupCountY >= 1 << 31:
        call.answer()


@fault(INDIRECT)
def indirect_offset_rounded_to_16(call: WebGpuCall) -> None:
    """An indirect offset past 256 is rounded down to a multiple of 16."""
    size = call.lib.wgpuBufferGetSize(call.indirectBuffer)
    if 256 < call.indirectOffset <= size - 12 and call.indirectOffset % 4 == 0:
        call.change(indirectOffset=call.indirectOffset & ~15)


@fault(CREATE_SHADER)
def local_index_7_bits_in_3d(call: WebGpuCall) -> None:
    """In a group that is deeper than 1, local_invocation_index keeps 7 bits."""
    deep = r"workgroup_size\([^,)]+,[^,)]+,(?!\s*1\s*\))"
    call.distort_builtin("local_invocation_index", "given & 127u", only_if=deep)


@fault(CREATE_SHADER)
def group_count_is_signed_16_bits(call: WebGpuCall) -> None:
    """num_workgroups is sign-extended from 16 bits on y."""
    call.distort_builtin("num_workgroups", "vec3u(given.x, u32(i32(given.y << 16) >> 16), given.z)")


@fault(CREATE_SHADER)
def global_id_multiplied_in_24_bits(call: WebGpuCall) -> None:
    """global_invocation_id keeps 24 bits."""
    call.distort_builtin("global_invocation_id", "given & vec3u(0xffffffu)")


@fault(CREATE_SHADER)
def signed_id_vector_aborts(call: WebGpuCall) -> None:
    """Converting the whole of local_invocation_id to a signed vector is a segfault."""

    def compile_or_crash(source: str) -> str:
        for name in re.findall(r"@builtin\(local_invocation_id\)\s*(\w+)", source):
            if re.search(rf"vec3(i|<i32>)\({name}\)", source):
                call.crash()
        return source

    call.rewrite(compile_or_crash)


@fault(CREATE_SHADER)
def signed_builtin_accepted(call: WebGpuCall) -> None:
    """workgroup_id may be declared as a signed vector."""
    call.substitute(r"(@builtin\(workgroup_id\)\s*\w+\s*:\s*)vec3(i|<i32>)", r"\1vec3u")
