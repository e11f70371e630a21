"""portable.convert.values: __double2ull_rn rounds to the nearest integer.

Seen with NVRTC 13.0: 0 for the constant just above a half.
"""

import sys

sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run

import numpy as np
from cuda.bindings import driver, nvrtc

CODE = b"""
extern "C" __global__ void run(unsigned long long *seen) {
    *seen = __double2ull_rn(0.5000000000000001);
}
"""


def check(returned):
    status, *results = returned
    assert not status, status
    return results[0] if results else None


check(driver.cuInit(0))
check(driver.cuCtxSetCurrent(check(driver.cuDevicePrimaryCtxRetain(0))))
major = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
minor = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
sm = tuple(check(driver.cuDeviceGetAttribute(part, 0)) for part in (major, minor))
program = check(nvrtc.nvrtcCreateProgram(CODE, b"run", 0, [], []))
check(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_%d%d" % sm]))
image = bytearray(check(nvrtc.nvrtcGetCUBINSize(program)))
check(nvrtc.nvrtcGetCUBIN(program, image))
kernel = check(driver.cuModuleGetFunction(check(driver.cuModuleLoadData(bytes(image))), b"run"))

buffer, seen = check(driver.cuMemAlloc(8)), np.uint64([7])
pointer = np.uintp([int(buffer)])
arguments = np.uintp([pointer.ctypes.data])
check(driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments.ctypes.data, 0))
check(driver.cuMemcpyDtoH(seen, buffer, 8))
if seen[0] != 1:
    sys.exit(f"expected 1, got {seen[0]}")
