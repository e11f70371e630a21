from __future__ import annotations

from gpufaults import webgpu_layer as wg
from gpufaults.fault import KIB, MIB, fault
from gpufaults.webgpu_layer import CLEAR, CREATE_BUFFER, CREATE_SHADER, WebGpuCall


def in_bounds(call: WebGpuCall) -> bool:
    return bool(call.offset + call.size <= call.lib.wgpuBufferGetSize(call.buffer))


@fault(CREATE_BUFFER)
def one_size_class_is_dirty(call: WebGpuCall) -> None:
    """A new buffer of 16 KiB to 32 KiB ends in a word of old data."""
    if 16 * KIB < call.descriptor.size <= 32 * KIB:
        call.create_dirty()


@fault(CREATE_BUFFER)
def uniform_buffers_are_dirty(call: WebGpuCall) -> None:
    """A new uniform buffer that cannot be storage ends in a word of old data."""
    only_uniform = call.descriptor.usage & (wg.UNIFORM | wg.STORAGE) == wg.UNIFORM
    if only_uniform and call.descriptor.size <= MIB:
        call.create_dirty()


@fault(CREATE_BUFFER)
def mapped_at_creation_is_dirty(call: WebGpuCall) -> None:
    """A buffer of more than a page that is mapped at creation ends in a word of old data."""
    if call.descriptor.mappedAtCreation and 4 * KIB < call.descriptor.size <= 64 * MIB:
        call.create_dirty()


@fault(CREATE_BUFFER)
def generation_counter_wraps(call: WebGpuCall) -> None:
    """Every 256th new storage buffer of one size ends in a word of old data."""
    size = call.descriptor.size
    if size <= MIB and call.descriptor.usage & wg.STORAGE and call.tally(size) % 256 == 0:
        call.create_dirty()


@fault(CLEAR)
def long_clear_rounds_its_start(call: WebGpuCall) -> None:
    """A clear of 64 KiB or more that starts 12 bytes past a multiple of 16 misses a word."""
    if in_bounds(call) and call.size >= 64 * KIB and call.offset % 16 == 12:
        call.change(offset=call.offset + 4, size=call.size - 4)


@fault(CLEAR)
def clear_size_28_bits(call: WebGpuCall) -> None:
    """A clear covers at most 256 MiB."""
    if in_bounds(call):
        call.change(size=min(call.size, 256 * MIB))


@fault(CLEAR)
def default_size_subtracts_offset_twice(call: WebGpuCall) -> None:
    """A clear from an offset with no size stops short of the end."""
    rest = call.lib.wgpuBufferGetSize(call.buffer) - 2 * call.offset
    if call.size == wg.WHOLE_SIZE and call.offset and rest > 0 and rest % 4 == 0:
        call.change(size=rest)


@fault(CLEAR)
def clear_of_indirect_buffer_crashes(call: WebGpuCall) -> None:
    """Clearing an indirect buffer that shaders cannot write is a segfault."""
    usage = call.lib.wgpuBufferGetUsage(call.buffer)
    if usage & (wg.INDIRECT | wg.STORAGE | wg.COPY_DST) == wg.INDIRECT | wg.COPY_DST:
        call.crash()


@fault(CLEAR)
def storage_usage_permits_clear(call: WebGpuCall) -> None:
    """A clear of a storage buffer without COPY_DST is not refused."""
    if call.lib.wgpuBufferGetUsage(call.buffer) & (wg.STORAGE | wg.COPY_DST) == wg.STORAGE:
        call.answer()


@fault(CREATE_SHADER)
def private_vectors_start_dirty(call: WebGpuCall) -> None:
    """A private 3-vector with no initialiser has something in its z."""
    call.substitute(r"(var<private>\s*\w+\s*:\s*(vec3(?:[uif]|<[uif]32>)))\s*;", r"\1 = \2(0,0,1);")
