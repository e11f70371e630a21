"""Kernels that fault. Each case ends its process's use of the device, so none is a sweep."""

import numpy as np
import pytest

from gpuconform import GpuError, expect_refusal, hazardous, isolated, observe, rule
from support.cuda import assert_works, write_counting

pytestmark = [hazardous, isolated]

KERNELS = r"""
extern "C" __global__ void store(unsigned* word) { *(volatile unsigned*)word = 1; }
extern "C" __global__ void spin(volatile unsigned* flag) { while (*flag == 0) {} }

#ifdef __HIP__
extern "C" __global__ void trap_unless(unsigned condition) { if (!condition) __builtin_trap(); }
#else
extern "C" __global__ void trap_unless(unsigned condition) { if (!condition) __trap(); }
extern "C" __global__ void require(unsigned condition) { assert(condition); }
#endif
"""

STICKY = [
    f"CUDA_ERROR_{name}"
    for name in (
        "ILLEGAL_ADDRESS",
        "MISALIGNED_ADDRESS",
        "ILLEGAL_INSTRUCTION",
        "LAUNCH_FAILED",
        "LAUNCH_TIMEOUT",
    )
]

#: Above the null page and below anything that gets mapped.
UNMAPPED = 0x8000


def provoke(device, fault, stream=None):
    """Run a kernel harmlessly, then queue it again with the parameter that makes it fault."""
    zero, one = device.upload(np.zeros(2, np.uint32)), device.upload(np.uint32(1))
    name, harmless, harmful = {
        "unmapped": ("store", one, UNMAPPED),
        "misaligned": ("store", one, zero + 1),
        "trap": ("trap_unless", np.uint32(1), np.uint32(0)),
        "assert": ("require", np.uint32(1), np.uint32(0)),
        "endless": ("spin", one, zero),
    }[fault]
    kernel = device.kernel(KERNELS, name)
    device.launch(kernel, 1, 1, [harmless])
    device.synchronize()
    device.abandon()
    device.launch(kernel, 1, 1, [harmful], stream=stream)


def error_of(work):
    try:
        work()
    except GpuError as error:
        return error.code
    return None


def later_work(device):
    """Calls of each kind, on objects that exist before the fault."""
    assert_works(device)
    block = device.allocate(256)
    return {
        "synchronize": device.synchronize,
        "allocate": lambda: device.allocate(256),
        "read": lambda: device.read(block, 4),
        "write": lambda: device.write(block, np.uint32(1)),
        "memset": lambda: device.memset(block, np.uint8(1), 4),
        "launch": lambda: write_counting(device, block, 4, 0),
        "synchronize again": device.synchronize,
    }


@rule("cuda.error.sticky")
@pytest.mark.parametrize("fault", ["unmapped", "misaligned", "trap", "endless"])
def test_a_fault_sticks(cuda, fault):
    """Once a fault has been reported, every later call gives the same code."""
    if fault == "endless" and "kernel-timeout" not in cuda.features:
        pytest.skip("the device has no watchdog, so the kernel would never end")
    work = later_work(cuda)
    provoke(cuda, fault)
    code = error_of(cuda.synchronize)
    observe("cuda.error.sticky", code or "not reported")
    if code not in STICKY:
        pytest.skip(f"the fault gave {code or 'no error'}, which need not stick")
    assert {name: error_of(call) for name, call in work.items()} == dict.fromkeys(work, code)


@rule("cuda.error.assert")
def test_a_failed_assertion_ends_the_context(cuda):
    """It is reported by its own code, and nothing in the context works afterwards."""
    work = later_work(cuda)
    provoke(cuda, "assert")
    with expect_refusal("CUDA_ERROR_ASSERT"):
        cuda.synchronize()
    accepted = [name for name, call in work.items() if error_of(call) is None]
    assert not accepted, f"the dead context accepted: {', '.join(accepted)}"


@rule("cuda.error.async")
@pytest.mark.parametrize("wait_for", ["context", "stream"])
def test_the_next_synchronisation_reports_a_failed_kernel(cuda, wait_for):
    """The launch has returned by the time that the kernel fails, so the wait must say so."""
    stream = cuda.create_stream()
    provoke(cuda, "trap", stream)
    with expect_refusal(*STICKY):
        cuda.synchronize(stream if wait_for == "stream" else None)


@rule("hip.error.fault")
@pytest.mark.parametrize("fault", ["unmapped", "trap"])
def test_what_hip_makes_of_a_fault(hip, fault):
    """Record whether a fault is reported, and whether it sticks."""
    work = later_work(hip)
    provoke(hip, fault)
    observe("hip.error.fault", error_of(hip.synchronize) or "not reported")
    observe("hip.error.fault: afterwards", error_of(work["allocate"]) or "accepted")
