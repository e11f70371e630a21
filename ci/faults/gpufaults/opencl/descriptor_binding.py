from __future__ import annotations

import ctypes

from gpufaults import opencl_layer as cl
from gpufaults.fault import MIB, fault
from gpufaults.opencl_layer import OpenClCall, read_sizes

SET, LAUNCH = "clSetKernelArg", "clEnqueueNDRangeKernel"


@fault(SET, "clCreateKernel")
def high_arguments_go_stale(call: OpenClCall) -> None:
    """The mask of changed arguments has 64 bits, so later ones keep their first value."""
    if call.name != SET:
        call.memory[call.run()] = set()
    elif call.index in (already_set := call.memory.setdefault(call.kernel, set())):
        call.do_nothing()
    elif call.index >= 64 and call.status() == 0:
        already_set.add(call.index)


@fault(SET)
def value_argument_cut_to_64_bytes(call: OpenClCall) -> None:
    """Only the first 64 bytes of an argument are copied."""
    if call.value and 64 < call.size <= 4096:
        data = ctypes.string_at(call.value, 64) + bytes(call.size - 64)
        call.change(value=call.pointer_to(data))


@fault(SET)
def short_argument_sign_lost(call: OpenClCall) -> None:
    """The top bit of a 2-byte argument is cleared."""
    if call.value and call.size == 2 and (data := ctypes.string_at(call.value, 2))[1] & 0x80:
        call.change(value=call.pointer_to(bytes([data[0], data[1] & 0x7F])))


@fault(SET)
def oversized_argument_accepted(call: OpenClCall) -> None:
    """A size of twice the argument's own is not refused."""
    if call.value and call.size % 2 == 0 and call.status() == cl.INVALID_ARG_SIZE:
        call.change(size=call.size // 2)
        call.run()


@fault(SET)
def pointer_to_null_buffer_crashes(call: OpenClCall) -> None:
    """A pointer to a null cl_mem is followed, though a null pointer is handled."""
    if call.size == 8 and call.index == 0 and read_sizes(call.value, 1) == [0]:
        call.crash()


@fault(SET)
def local_argument_rounded_down(call: OpenClCall) -> None:
    """Local memory of more than 1 KiB is halved, so that it overlaps the next argument's."""
    if not call.value and 1024 < call.size <= 64 * 1024:
        call.change(size=call.size // 2)


@fault(LAUNCH)
def unset_argument_has_wrong_code(call: OpenClCall) -> None:
    """A launch with an argument unset is CL_INVALID_VALUE."""
    if call.status() == cl.INVALID_KERNEL_ARGS:
        call.refuse(cl.INVALID_VALUE)


@fault(LAUNCH)
def argument_ring_wraps(call: OpenClCall) -> None:
    """Every 1,024th launch of a kernel is lost."""
    if call.tally(call.kernel) % 1024 == 0:
        call.do_nothing()


@fault("clCreateSubBuffer")
def sub_buffer_origin_24_bits(call: OpenClCall) -> None:
    """A sub-buffer keeps 24 bits of its origin."""
    region = read_sizes(call.region, 2)
    if region and region[0] >= 16 * MIB and sum(region) <= call.about(call.buffer, "size"):
        call.change(region=call.pointer_to([region[0] & 0xFFFFFF, region[1]]))
