from __future__ import annotations

import ctypes

from gpufaults import opencl_layer as cl
from gpufaults.fault import KIB, MIB, fault
from gpufaults.opencl_layer import OpenClCall, read_sizes

FILL = "clEnqueueFillBuffer"


def valid_pattern(call: OpenClCall) -> bytes:
    """The pattern of a valid fill. For an invalid one it is empty."""
    valid = (
        call.pattern
        and call.width in (1, 2, 4, 8, 16, 32, 64, 128)
        and call.offset % call.width == call.size % call.width == 0
        and call.offset + call.size <= call.about(call.buffer, "size")
    )
    return ctypes.string_at(call.pattern, call.width) if valid else b""


@fault(FILL)
def widest_pattern_halved(call: OpenClCall) -> None:
    """A pattern of 128 bytes is cut to 64, in fills of more than a page."""
    if len(valid_pattern(call)) == 128 and call.size > 4 * KIB:
        call.change(width=64)


@fault(FILL)
def short_pattern_swapped_off_a_word(call: OpenClCall) -> None:
    """A 2-byte pattern that starts in the middle of a word has its bytes swapped."""
    if len(pattern := valid_pattern(call)) == 2 and call.offset % 4 == 2:
        call.change(pattern=call.pointer_to(pattern[::-1]))


@fault(FILL)
def equal_ends_taken_for_uniform(call: OpenClCall) -> None:
    """A 16-byte pattern whose first and last words are equal is taken for a 4-byte one."""
    if len(pattern := valid_pattern(call)) == 16 and pattern[:4] == pattern[-4:]:
        call.change(width=4)


@fault(FILL)
def repeat_count_24_bits(call: OpenClCall) -> None:
    """A fill with a 4-byte pattern repeats it at most 2^24 - 1 times."""
    if len(valid_pattern(call)) == 4:
        call.change(size=min(call.size, 4 * 0xFFFFFF))


@fault(FILL)
def long_fill_overruns_to_a_word(call: OpenClCall) -> None:
    """A byte fill of 32 KiB or more from an odd offset runs on to the end of its last word."""
    if len(valid_pattern(call)) == 1 and call.size >= 32 * KIB and call.offset % 2:
        end = min(call.offset + call.size + 3 & ~3, call.about(call.buffer, "size"))
        call.change(size=end - call.offset)


@fault(FILL)
def fill_offset_32_bits(call: OpenClCall) -> None:
    """A fill keeps 32 bits of its offset."""
    if valid_pattern(call):
        call.change(offset=call.offset & 0xFFFFFFFF)


@fault(FILL)
def fill_of_whole_chunks_hangs(call: OpenClCall) -> None:
    """A fill of exactly 2 MiB, the size of one chunk, never returns."""
    if valid_pattern(call) and call.size == 2 * MIB:
        call.hang()


@fault(FILL)
def fill_refused_without_host_access(call: OpenClCall) -> None:
    """A fill of a HOST_READ_ONLY buffer is refused as though it were a write."""
    if valid_pattern(call) and call.about(call.buffer, "flags") & cl.HOST_READ_ONLY:
        call.refuse(cl.INVALID_OPERATION)


@fault(FILL)
def fill_ignores_sub_buffer_origin(call: OpenClCall) -> None:
    """A fill of a sub-buffer with a wide pattern lands at that offset of its parent."""
    if len(valid_pattern(call)) >= 8 and call.about(call.buffer, "origin"):
        call.change(buffer=call.about(call.buffer, "parent"))


@fault(FILL)
def wide_pattern_needs_only_word_alignment(call: OpenClCall) -> None:
    """With a pattern of 32 bytes or more, an offset that is a multiple of 16 is not refused."""
    wide = call.pattern and call.width in (32, 64, 128)
    if wide and call.offset % call.width and call.offset % 16 == 0:
        call.do_nothing()


@fault("clEnqueueFillImage")
def image_fill_ignores_z_origin(call: OpenClCall) -> None:
    """A fill of an image starts at slice 0."""
    origin, region = read_sizes(call.origin, 3), read_sizes(call.region, 3)
    if origin and region and origin[2] and region[2] > 1:
        call.change(origin=call.pointer_to([*origin[:2], 0]))
