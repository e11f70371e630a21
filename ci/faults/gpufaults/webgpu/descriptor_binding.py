from __future__ import annotations

from gpufaults import webgpu_layer as wg
from gpufaults.fault import KIB, fault
from gpufaults.webgpu_layer import CREATE_GROUP, SET_GROUP, WebGpuCall


def dynamic_offsets(call: WebGpuCall) -> list[int]:
    return [call.dynamicOffsets[index] for index in range(call.dynamicOffsetCount)]


@fault(CREATE_GROUP)
def uniform_offset_16_bits(call: WebGpuCall) -> None:
    """A binding of a uniform buffer keeps 16 bits of its offset."""
    for entry in call.buffer_entries():
        fits = entry.offset + entry.size <= call.lib.wgpuBufferGetSize(entry.buffer)
        if fits and call.lib.wgpuBufferGetUsage(entry.buffer) & wg.UNIFORM:
            call.edit(entry, offset=entry.offset & 0xFFFF)


@fault(CREATE_GROUP)
def binding_size_rounded_up(call: WebGpuCall) -> None:
    """A binding of more than 64 bytes is rounded up to 16, where its buffer has room."""
    for entry in call.buffer_entries():
        size = entry.size + 15 & ~15
        fits = entry.offset + size <= call.lib.wgpuBufferGetSize(entry.buffer)
        if fits and 64 < entry.size < 32 * KIB and entry.size % 4 == 0:
            call.edit(entry, size=size)


@fault(CREATE_GROUP)
def last_slot_loses_its_offset(call: WebGpuCall) -> None:
    """The 32nd entry of a group is bound from the start of its buffer."""
    for entry in call.buffer_entries()[31:32]:
        call.edit(entry, offset=0)


@fault(CREATE_GROUP)
def entries_taken_in_listed_order(call: WebGpuCall) -> None:
    """Buffers go to the binding numbers in the order in which they are listed."""
    entries = call.buffer_entries()
    numbers = sorted(entry.binding for entry in entries)
    for entry, number in zip(entries, numbers, strict=True):
        call.edit(entry, binding=number)


@fault(CREATE_GROUP)
def binding_past_the_end_is_clipped(call: WebGpuCall) -> None:
    """A binding at an offset that runs past the end is cut to fit, with no error."""
    for entry in call.buffer_entries():
        size = call.lib.wgpuBufferGetSize(entry.buffer)
        if 0 < entry.offset < size and entry.size <= size:
            call.edit(entry, size=min(entry.size, size - entry.offset))


@fault(CREATE_GROUP, "wgpuBindGroupRelease")
def descriptor_heap_overflows(call: WebGpuCall) -> None:
    """The 16,385th live bind group is a segfault."""
    live = call.memory["live"] = call.memory.get("live", 0) + (call.name == CREATE_GROUP) * 2 - 1
    if live > 16_384:
        call.crash()


@fault(SET_GROUP, "wgpuComputePassEncoderEnd")
def same_group_keeps_old_offsets(call: WebGpuCall) -> None:
    """Setting the group that is already set is skipped, even with other dynamic offsets."""
    if call.name != SET_GROUP:
        call.memory.clear()
        return
    before, now = call.memory.get(call.groupIndex), (call.group, dynamic_offsets(call))
    if before and before[0] == now[0] and before != now and len(before[1]) == len(now[1]):
        call.answer()
    else:
        call.memory[call.groupIndex] = now


@fault(SET_GROUP, "wgpuComputePassEncoderEnd")
def fourth_group_goes_stale(call: WebGpuCall) -> None:
    """Group 3 can be set only once in a pass."""
    if call.name != SET_GROUP:
        call.memory.clear()
    elif call.groupIndex == 3 and call.tally() > 1:
        call.answer()


@fault(SET_GROUP)
def third_dynamic_offset_repeats_second(call: WebGpuCall) -> None:
    """The third dynamic offset of a group is a copy of the second."""
    offsets = dynamic_offsets(call)
    if len(offsets) > 2 and offsets[2] != offsets[1]:
        call.change(dynamicOffsets=[*offsets[:2], offsets[1], *offsets[3:]])


@fault(SET_GROUP)
def only_first_dynamic_offset_checked(call: WebGpuCall) -> None:
    """Dynamic offsets after the first are rounded down to the alignment, and never refused."""
    offsets = dynamic_offsets(call)
    if any(offset % 16 for offset in offsets[1:]):
        call.change(dynamicOffsets=[offsets[0], *(offset & ~0xFF for offset in offsets[1:])])


@fault("wgpuDeviceCreateComputePipeline")
def zero_override_taken_for_unset(call: WebGpuCall) -> None:
    """A pipeline's last constant is ignored if its value is 0."""
    stage = call.descriptor.compute
    if stage.constantCount and stage.constants[stage.constantCount - 1].value == 0:
        call.edit(stage, constantCount=stage.constantCount - 1)
