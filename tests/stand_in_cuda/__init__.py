"""Builds stand-ins for the CUDA and HIP libraries, so that the real bindings run with no GPU."""

import ctypes
import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import helpers

HERE = Path(__file__).parent


def require(api):
    helpers.require(sys.platform == "linux" and shutil.which("g++"), "Linux and g++")
    helpers.require(importlib.util.find_spec(api), f"gpuconform[{api}]")


def variables(api, tmp_path_factory):
    """The variables that make a process find two stand-in devices of that API."""
    require(api)
    return build(api, tmp_path_factory.getbasetemp() / f"stand-in-{api}")


@functools.cache
def build(api, folder):
    (folder / "modules").mkdir(parents=True)
    environment = {
        "LD_LIBRARY_PATH": os.pathsep.join(
            [str(folder), os.environ.get("LD_LIBRARY_PATH", "/lib")]
        ),
        "STAND_IN_MODULES": folder / "modules",
    }
    if api == "cuda":
        from cuda.bindings import __version__

        driver, compiler, flags = "libcuda.so.1", f"libnvrtc.so.{__version__.split('.')[0]}", []
        # cuda-bindings prefers the NVRTC in site-packages to any but one that is loaded.
        environment["LD_PRELOAD"] = str(folder / compiler)
    else:
        driver, compiler, flags = "libamdhip64.so", "libhiprtc.so", _hip_layout()
        environment["ROCM_PATH"] = str(folder)
        (folder / "lib").symlink_to(folder)
    flags += ["-O1", "-std=c++17", f'-DSTAND_IN_FOLDER="{HERE}"']
    _link(["g++", *flags, HERE / f"{api}.cpp"], folder / driver)
    _link(["gcc", HERE / "compiler.c"], folder / compiler)
    return environment


def _link(command, library):
    flags = ["-w", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library]
    subprocess.run([*command, *flags], check=True)


def _hip_layout():
    """Numbers from HIP's header, read from the binding that was generated from it."""
    from hip import hip

    size = hip.hipDeviceProp_t().c_sizeof()
    # Each group of four bytes spells its own number, so a field's text tells where it lies.
    numbered = ctypes.create_string_buffer(b"".join(b"%04d" % word for word in range(size // 4)))
    offset = 4 * int(hip.hipDeviceProp_t.fromObj(ctypes.addressof(numbered)).gcnArchName[:4])
    names = re.findall(r"\{([A-Z]\w+), ", (HERE / "hip.cpp").read_text())
    attributes = {name: hip.hipDeviceAttribute_t[f"hipDeviceAttribute{name}"] for name in names}
    return [f"-DARCH_NAME_OFFSET={offset}", *(f"-D{k}={v.value}" for k, v in attributes.items())]
