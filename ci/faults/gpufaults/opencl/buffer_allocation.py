from __future__ import annotations

import ctypes

from gpufaults import opencl_layer as cl
from gpufaults.fault import KIB, MIB, fault
from gpufaults.opencl_layer import OpenClCall, read_sizes


@fault("clEnqueueWriteBuffer")
def inline_write_offset_16_bits(call: OpenClCall) -> None:
    """A write of up to 64 bytes keeps 16 bits of its offset."""
    if call.size <= 64 and call.offset + call.size <= call.about(call.buffer, "size"):
        call.change(offset=call.offset & 0xFFFF)


@fault("clEnqueueReadBuffer", "clEnqueueWriteBuffer")
def transfer_offset_32_bits(call: OpenClCall) -> None:
    """Reads and writes both keep 32 bits of their offset, so a round trip still works."""
    if call.offset + call.size <= call.about(call.buffer, "size"):
        call.change(offset=call.offset & 0xFFFFFFFF)


@fault("clEnqueueCopyBuffer")
def long_copy_drops_odd_tail(call: OpenClCall) -> None:
    """A copy of more than 2 MiB moves whole words only."""
    if 2 * MIB < call.size <= call.about(call.source, "size"):
        call.change(size=call.size & ~3)


@fault("clEnqueueCopyBuffer")
def copy_between_word_alignments(call: OpenClCall) -> None:
    """A copy of 1 KiB or more between offsets 8 bytes out of step loses its last word."""
    if call.size >= KIB and (call.source_offset - call.target_offset) % 16 == 8:
        call.change(size=call.size - 4)


@fault("clEnqueueCopyBuffer")
def overlap_of_one_byte_accepted(call: OpenClCall) -> None:
    """Ranges that share exactly one byte are not seen to overlap."""
    distance = abs(call.source_offset - call.target_offset)
    if call.size > 1 and distance == call.size - 1 and call.status() == cl.MEM_COPY_OVERLAP:
        call.do_nothing()


@fault("clEnqueueMapBuffer")
def far_read_map_starts_at_its_page(call: OpenClCall) -> None:
    """A read map past 1 MiB points to the start of its page."""
    if call.flags == 1 and MIB <= call.offset <= call.about(call.buffer, "size") - call.size:
        call.change(offset=call.offset & ~0xFFF)


@fault("clCreateBuffer")
def initial_data_loses_last_page(call: OpenClCall) -> None:
    """COPY_HOST_PTR of more than 64 KiB copies whole pages only."""
    tail = call.size % (4 * KIB)
    if call.flags & cl.COPY_HOST_PTR and call.host and 64 * KIB < call.size < 64 * MIB and tail:
        data = ctypes.string_at(call.host, call.size - tail) + bytes(tail)
        call.change(host=call.pointer_to(data))


@fault("clCreateBuffer")
def size_class_rounds_down(call: OpenClCall) -> None:
    """Buffers just over 8 KiB are cut from a slab at a stride of 8 KiB."""
    if 8 * KIB < call.size <= 8 * KIB + 64 and call.flags in (0, cl.READ_WRITE) and not call.host:
        slab = call.memory.setdefault("slab", ctypes.create_string_buffer(4 * MIB))
        start = (ctypes.addressof(slab) + 0xFFF & ~0xFFF) + call.tally() % 500 * 8 * KIB
        call.change(flags=cl.READ_WRITE | cl.USE_HOST_PTR, host=start)


@fault("clCreateBuffer", "clReleaseMemObject")
def handle_table_overflows(call: OpenClCall) -> None:
    """The 4,097th live buffer is a segfault."""
    live = call.memory.setdefault("live", set())
    if call.name == "clReleaseMemObject":
        live.discard(call.buffer)
    elif len(live) == 4096:
        call.crash()
    else:
        live.add(call.run())


@fault("clCreateBuffer")
def size_limit_checked_in_pages(call: OpenClCall) -> None:
    """A size that is past the limit by less than a page is granted."""
    if call.size > MIB and call.size % (4 * KIB) and call.status() == cl.INVALID_BUFFER_SIZE:
        call.change(size=call.size & ~0xFFF)
        call.run()


@fault("clCreateBuffer")
def contrary_host_flags_accepted(call: OpenClCall) -> None:
    """HOST_READ_ONLY with HOST_NO_ACCESS is not refused."""
    if call.flags & cl.HOST_READ_ONLY and call.flags & cl.HOST_NO_ACCESS:
        call.change(flags=call.flags & ~cl.HOST_READ_ONLY)


@fault("clCreateSubBuffer")
def alignment_taken_for_bits_twice(call: OpenClCall) -> None:
    """An origin that is a multiple of 16, an eighth of the alignment, is rounded down."""
    region = read_sizes(call.region, 2)
    if region and region[0] % 16 == 0 and call.status() == cl.MISALIGNED_SUB_BUFFER_OFFSET:
        call.change(region=call.pointer_to([0, region[1]]))
        call.run()


@fault("clEnqueueWriteBufferRect")
def rectangle_ignores_host_z_origin(call: OpenClCall) -> None:
    """A rectangular write starts at slice 0 of the host's memory."""
    origin = read_sizes(call.other_origin, 3)
    if origin and origin[2]:
        call.change(other_origin=call.pointer_to([*origin[:2], 0]))


@fault("clEnqueueReadBufferRect")
def rectangle_read_ignores_host_access(call: OpenClCall) -> None:
    """A rectangular read of a HOST_WRITE_ONLY buffer is not refused."""
    if (
        call.status() == cl.INVALID_OPERATION
        and call.about(call.buffer, "flags") & cl.HOST_WRITE_ONLY
    ):
        call.do_nothing()
