"""Scripts on hip-python and HIPRTC."""

from __future__ import annotations

from dataclasses import replace

from gpuconform.backends.cudalike.script import CHECK, DeviceDialect, DeviceWriter, launch_helpers
from gpuconform.backends.hip.binding import POOL_ATTRIBUTES, HipBinding
from gpuconform.scripting.dialect import Style
from gpuconform.scripting.trace import Trace

_UNPROVEN = (
    "gpuconform's HIP backend was written without AMD hardware, so check this script's own calls "
    "before you blame the driver."
)

_HELPERS = {
    **launch_helpers("hip", HipBinding),
    "build(": """
def build(source):
    try:
        properties = check(hip.hipGetDeviceProperties(device))
    except TypeError:  # before hip-python 10
        check(hip.hipGetDeviceProperties(properties := hip.hipDeviceProp_t(), device))
    name = properties.gcnArchName
    name = name.encode() if isinstance(name, str) else bytes(name).partition(b"\\0")[0]
    program = check(hiprtc.hiprtcCreateProgram(source.encode(), b"kernels", 0, [], []))
    check(hiprtc.hiprtcCompileProgram(program, 1, [b"--gpu-architecture=" + name]))
    image = bytearray(check(hiprtc.hiprtcGetCodeSize(program)))
    check(hiprtc.hiprtcGetCode(program, image))
    return bytes(image)
""",
    "create_pool(": """
def create_pool(device, max_size):
    properties = hip.hipMemPoolProps()
    properties.allocType = hip.hipMemAllocationType.hipMemAllocationTypePinned
    properties.location.type = hip.hipMemLocationType.hipMemLocationTypeDevice
    properties.location.id, properties.maxSize = device, max_size
    return check(hip.hipMemPoolCreate(properties))
""",
    "pool_attribute(": """
def pool_attribute(pool, attribute):
    check(hip.hipMemPoolGetAttribute(pool, attribute, value := ctypes.c_uint64()))
    return value.value
""",
    "set_pool_attribute(": """
def set_pool_attribute(pool, attribute, value):
    check(hip.hipMemPoolSetAttribute(pool, attribute, ctypes.c_uint64(value)))
""",
    "check(": CHECK,
}


class HipWriter(DeviceWriter):
    imports = {  # noqa: RUF012
        "ThreadPoolExecutor": "from concurrent.futures import ThreadPoolExecutor",
        "hip.": "from hip import hip",
        "hiprtc.": "from hip import hiprtc",
    }
    helpers = _HELPERS
    binding = HipBinding
    module = "hip"
    entering = ("check(hip.hipSetDevice(device))",)
    out_of_memory = "hipErrorOutOfMemory"
    pool_attributes = POOL_ATTRIBUTES


class HipDialect(DeviceDialect):
    writer = HipWriter

    def write(self, trace: Trace, style: Style) -> str:
        return super().write(trace, replace(style, head=[*style.head, _UNPROVEN]))
