"""Asks Vulkan for what SlangPy does not tell: the driver, its version, and its buffer limits."""

from __future__ import annotations

import ctypes
import struct
import sys
from dataclasses import dataclass

_VERSION_1_2 = 1 << 22 | 2 << 12
_TYPE_CPU = 4

# Values of VkStructureType.
_APPLICATION_INFO, _INSTANCE_CREATE_INFO = 0, 1
_PROPERTIES_2, _IDS, _MAINTENANCE_3, _DRIVER = 1000059001, 1000071004, 1000168000, 1000196000

#: More than the largest of those structures.
_ROOM = 1024
_HEADER = struct.Struct("IP")
_EXTENSION = struct.Struct("256s4x")


@dataclass(frozen=True)
class VulkanDevice:
    driver: str
    driver_info: str
    is_cpu: bool
    limits: dict[str, int]
    extensions: frozenset[str]


def vulkan_devices() -> dict[bytes, VulkanDevice]:
    """The loader's devices, by the 16 bytes that SlangPy calls their LUID."""
    loader = ctypes.CDLL("vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1")
    application = _structure(struct.pack("IPPIPII", _APPLICATION_INFO, 0, 0, 0, 0, 0, _VERSION_1_2))
    request = struct.pack("IPIP", _INSTANCE_CREATE_INFO, 0, 0, ctypes.addressof(application))
    instance = ctypes.c_void_p()
    if loader.vkCreateInstance(_structure(request), None, ctypes.byref(instance)):
        return {}
    try:
        handles = (ctypes.c_void_p * 64)()
        count = ctypes.c_uint32(len(handles))
        if loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0:
            return {}
        return dict(_describe(loader, handle) for handle in handles[: count.value])
    finally:
        loader.vkDestroyInstance(instance, None)


def _structure(start: bytes) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(start, _ROOM)


def _describe(loader: ctypes.CDLL, handle: int | None) -> tuple[bytes, VulkanDevice]:
    chain: list[ctypes.Array[ctypes.c_char]] = []
    for kind in (_DRIVER, _MAINTENANCE_3, _IDS, _PROPERTIES_2):
        chain.append(_structure(_HEADER.pack(kind, ctypes.addressof(chain[-1]) if chain else 0)))
    loader.vkGetPhysicalDeviceProperties2(ctypes.c_void_p(handle), chain[-1])
    driver, maintenance, ids, properties = (link.raw[_HEADER.size :] for link in chain)

    name, info = struct.unpack_from("4x256s256s", driver)
    uuid, luid, has_luid = struct.unpack_from("16s16x8s4xI", ids)
    # deviceType, then maxStorageBufferRange and maxPerStageDescriptorStorageBuffers of the limits.
    kind, binding_size, bindings = struct.unpack_from("16xI304xI44xI", properties)
    limits = {
        "max-memory-allocation-size": struct.unpack_from("8xQ", maintenance)[0],
        "max-storage-buffer-range": binding_size,
        "max-storage-buffers": bindings,
    }
    device = VulkanDevice(
        _text(name), _text(info), kind == _TYPE_CPU, limits, _extensions(loader, handle)
    )
    return luid.ljust(16, b"\0") if has_luid else uuid, device


def _extensions(loader: ctypes.CDLL, handle: int | None) -> frozenset[str]:
    count = ctypes.c_uint32(1024)
    found = ctypes.create_string_buffer(count.value * _EXTENSION.size)
    loader.vkEnumerateDeviceExtensionProperties(
        ctypes.c_void_p(handle), None, ctypes.byref(count), found
    )
    return frozenset(_text(name) for (name,) in _EXTENSION.iter_unpack(found.raw)) - {""}


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
