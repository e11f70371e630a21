"""Scripts on cuda-bindings and NVRTC."""

from __future__ import annotations

from gpuconform.backends.cuda.binding import POOL_ATTRIBUTES, CudaBinding
from gpuconform.backends.cudalike.script import CHECK, DeviceDialect, DeviceWriter, launch_helpers

_HELPERS = {
    **launch_helpers("cu", CudaBinding),
    "build(": """
def build(source):
    major = cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
    minor = cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
    sm = tuple(check(cu.cuDeviceGetAttribute(part, device)) for part in (major, minor))
    program = check(nvrtc.nvrtcCreateProgram(source.encode(), b"kernels", 0, [], []))
    check(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_%d%d" % sm]))
    check(nvrtc.nvrtcGetCUBIN(program, image := bytearray(check(nvrtc.nvrtcGetCUBINSize(program)))))
    return bytes(image)
""",
    "create_pool(": """
def create_pool(device, max_size):
    properties = cu.CUmemPoolProps()
    properties.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    properties.location.id, properties.maxSize = device, max_size
    return check(cu.cuMemPoolCreate(properties))
""",
    "pool_attribute(": """
def pool_attribute(pool, attribute):
    return int(check(cu.cuMemPoolGetAttribute(pool, attribute)))
""",
    "set_pool_attribute(": """
def set_pool_attribute(pool, attribute, value):
    check(cu.cuMemPoolSetAttribute(pool, attribute, cu.cuuint64_t(value)))
""",
    "check(": CHECK,
}


class CudaWriter(DeviceWriter):
    imports = {  # noqa: RUF012
        "ThreadPoolExecutor": "from concurrent.futures import ThreadPoolExecutor",
        "cu.": "from cuda.bindings import driver as cu",
        "nvrtc.": "from cuda.bindings import nvrtc",
    }
    helpers = _HELPERS
    binding = CudaBinding
    module = "cu"
    entering = (
        "check(cu.cuInit(0))",
        "check(cu.cuCtxSetCurrent(check(cu.cuDevicePrimaryCtxRetain(device))))",
    )
    out_of_memory = "CUDA_ERROR_OUT_OF_MEMORY"
    pool_attributes = POOL_ATTRIBUTES


class CudaDialect(DeviceDialect):
    writer = CudaWriter
