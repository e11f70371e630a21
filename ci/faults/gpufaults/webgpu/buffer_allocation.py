from __future__ import annotations

from gpufaults import webgpu_layer as wg
from gpufaults.fault import KIB, MIB, fault
from gpufaults.webgpu_layer import COPY, CREATE_BUFFER, SUBMIT, WRITE, WebGpuCall


@fault(WRITE)
def write_offset_24_bits(call: WebGpuCall) -> None:
    """A queue write keeps 24 bits of its offset."""
    if call.bufferOffset + call.size <= call.lib.wgpuBufferGetSize(call.buffer):
        call.change(bufferOffset=call.bufferOffset & 0xFFFFFF)


@fault(WRITE)
def staged_write_drops_last_chunk(call: WebGpuCall) -> None:
    """A write of 4 MiB to 8 MiB at an offset loses what is left after whole chunks of 1 MiB."""
    if 4 * MIB < call.size < 8 * MIB and call.bufferOffset:
        call.change(size=call.size // MIB * MIB)


@fault(WRITE)
def write_needs_no_copy_usage(call: WebGpuCall) -> None:
    """A write to a uniform buffer without COPY_DST is dropped, with no error."""
    usage = call.lib.wgpuBufferGetUsage(call.buffer)
    if usage & wg.UNIFORM and not usage & wg.COPY_DST:
        call.answer()


@fault(COPY)
def copy_source_offset_16_bits(call: WebGpuCall) -> None:
    """A copy of 12 bytes or fewer keeps 16 bits of its source offset."""
    if call.size <= 12 and call.sourceOffset + call.size <= call.lib.wgpuBufferGetSize(call.source):
        call.change(sourceOffset=call.sourceOffset & 0xFFFF)


@fault(COPY)
def copy_of_whole_chunks_is_short(call: WebGpuCall) -> None:
    """A copy of 3 or more whole chunks of 64 KiB, to an offset, loses its last."""
    if 3 * 64 * KIB <= call.size < 1 << 32 and call.size % (64 * KIB) == 0:
        call.change(size=call.size - 64 * KIB * bool(call.destinationOffset))


@fault(COPY)
def copy_within_a_buffer_accepted(call: WebGpuCall) -> None:
    """A copy between disjoint ranges of one buffer is not refused."""
    disjoint = abs(call.sourceOffset - call.destinationOffset) >= call.size > 0
    if call.source == call.destination and disjoint:
        call.answer()


@fault("wgpuBufferGetMappedRange", "wgpuBufferMapAsync")
def range_offset_relative_to_mapping(call: WebGpuCall) -> None:
    """In a mapping that does not start at 0, every range starts where the mapping does."""
    if call.name == "wgpuBufferMapAsync":
        call.memory[call.buffer] = call.offset
    elif 0 < call.memory.get(call.buffer, 0) < call.offset:
        call.change(offset=call.memory[call.buffer])


@fault(CREATE_BUFFER)
def map_write_with_uniform_accepted(call: WebGpuCall) -> None:
    """MAP_WRITE together with UNIFORM is not refused."""
    if call.descriptor.usage & ~wg.COPY_SRC == wg.MAP_WRITE | wg.UNIFORM:
        call.edit(call.descriptor, usage=call.descriptor.usage & ~wg.UNIFORM)


@fault(CREATE_BUFFER)
def size_limit_checked_in_32_bits(call: WebGpuCall) -> None:
    """A size above 2^32 is cut to 32 bits before it is checked."""
    if 0 < call.descriptor.size & 0xFFFFFFFF < MIB:
        call.edit(call.descriptor, size=call.descriptor.size & 0xFFFFFFFF)


@fault("wgpuBufferDestroy", "wgpuBufferRelease")
def second_destroy_crashes(call: WebGpuCall) -> None:
    """Destroying a mappable buffer twice is a segfault."""
    if call.name == "wgpuBufferRelease":
        call.memory.pop(("tally", call.buffer), None)
    elif call.tally(call.buffer) == 2 and call.lib.wgpuBufferGetUsage(call.buffer) & wg.MAP_READ:
        call.crash()


@fault(SUBMIT, "wgpuDevicePoll")
def submission_ring_overflows(call: WebGpuCall) -> None:
    """The 1,024th submission with no poll of the device between is lost."""
    if call.name != SUBMIT:
        call.memory.clear()
    elif call.commandCount and call.tally() == 1024:
        call.answer()
