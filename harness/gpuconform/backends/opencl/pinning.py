"""Keeps pyopencl on one device, however a suite asks for it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from gpuconform.backends.base import WrongDevice
from gpuconform.model.device import Target


def pin_pyopencl(
    cl: Any, adapter: Target, choose: Callable[[list[Any]], Any], opened: Callable[[], None]
) -> Callable[[], Any]:
    """Hide every other platform and device. Return a function that gives the pinned device."""
    get_platforms, get_devices = cl.get_platforms, cl.Platform.get_devices
    make_context = cl.Context.__init__

    @functools.cache
    def pinned() -> Any:
        found = []
        with contextlib.suppress(cl.Error):
            for platform in dict.fromkeys(get_platforms()):
                with contextlib.suppress(cl.Error):
                    found += get_devices(platform)
        return choose(found)

    def only_pinned_device(platform: Any, *args: Any, **kwargs: Any) -> list[Any]:
        return [device for device in get_devices(platform, *args, **kwargs) if device == pinned()]

    def checked_context(
        context: Any, devices: Any = None, properties: Any = None, dev_type: Any = None
    ) -> None:
        device = pinned()
        if devices is None and (dev_type is None or dev_type & (device.type | 1)):  # 1 is DEFAULT
            devices, dev_type = [device], None
        make_context(context, devices, properties, dev_type)
        for member in context.devices:
            if _root(cl, member) != device:
                raise WrongDevice(f"pinned to {adapter.id}, but opened {member.name}")
        opened()

    cl.get_platforms = cl._cl.get_platforms = lambda: [pinned().platform]
    cl.Platform.get_devices = only_pinned_device
    cl.Context.__init__ = checked_context
    return pinned


def _root(cl: Any, device: Any) -> Any:
    """The device itself, or the one that it was partitioned from."""
    with contextlib.suppress(cl.Error, AttributeError):
        while device.parent_device is not None:
            device = device.parent_device
    return device
