from __future__ import annotations

import ctypes

from gpufaults import opencl_layer as cl
from gpufaults.fault import fault
from gpufaults.opencl_layer import OpenClCall


@fault("clBuildProgram")
def build_failure_has_wrong_code(call: OpenClCall) -> None:
    """Source that does not compile is CL_INVALID_VALUE."""
    if call.status() == cl.BUILD_PROGRAM_FAILURE:
        call.refuse(cl.INVALID_VALUE)


@fault("clCreateKernel")
def kernel_names_ignore_case(call: OpenClCall) -> None:
    """A kernel is found under its name in capitals."""
    if call.kernel_name and call.status() == cl.INVALID_KERNEL_NAME:
        call.change(kernel_name=call.pointer_to(ctypes.string_at(call.kernel_name).lower()))
        call.run()


@fault("clEnqueueCopyBufferRect")
def one_command_skips_wait_list_check(call: OpenClCall) -> None:
    """A rectangular copy takes a wait list whose count is 0."""
    if call.wait_list and not call.wait_count:
        call.change(wait_list=0)


@fault("clEnqueueCopyBuffer")
def copy_checks_context_of_source_only(call: OpenClCall) -> None:
    """A copy whose target is from another context is not refused."""
    if call.status() == cl.INVALID_CONTEXT and not call.wait_count:
        own = [call.queue, call.source, call.source, 0, 0, call.size, 0, 0, 0]
        if call.driver["clEnqueueCopyBuffer"](*own) != cl.INVALID_CONTEXT:
            call.do_nothing()


@fault("clWaitForEvents")
def wait_reports_only_first_event(call: OpenClCall) -> None:
    """A wait for several events reports a failure only of the first."""
    if call.wait_count > 1 and call.status() == cl.ERROR_IN_WAIT_LIST:
        call.change(wait_count=1)
        call.run()


@fault("clCreateSubBuffer")
def success_leaves_errcode_unset(call: OpenClCall) -> None:
    """clCreateSubBuffer writes errcode_ret only when it fails."""
    if call.errcode:
        code = ctypes.c_int32.from_address(call.errcode)
        before = code.value
        if call.status() == 0:
            call.fire()
            code.value = before


@fault("clEnqueueWriteBuffer")
def refused_write_is_half_done(call: OpenClCall) -> None:
    """A write past the end is refused, but only after the part that fits was written."""
    room = call.about(call.buffer, "size") - call.offset
    if call.host and 0 < room < call.size <= room + 4096:
        call.fire()
        call.driver[call.name](call.queue, call.buffer, 1, call.offset, room, call.host, 0, 0, 0)
