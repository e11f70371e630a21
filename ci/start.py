"""Install gpuconform in .venv, get software drivers if there are none, and run the suites.

usage: python3 ci/start.py [arguments for `gpuconform run`]
"""

from __future__ import annotations

import os
import shutil
import sys

from bootstrap import GPUCONFORM, call, prepare_environment, provide_drivers


def has_nvidia_driver() -> bool:
    signs = (
        "/proc/driver/nvidia/version",
        "/usr/lib/wsl/lib/libcuda.so.1",
        os.path.expandvars(r"%SystemRoot%\System32\nvcuda.dll"),
    )
    return any(map(os.path.exists, signs)) or shutil.which("nvidia-smi") is not None


def main(arguments: list[str]) -> int:
    prepare_environment(["drivers", "cuda"] if has_nvidia_driver() else ["drivers"])
    if not {"-h", "--help"}.intersection(arguments):
        provide_drivers()
    command = [*GPUCONFORM, "run", *arguments]
    if os.name == "posix":  # so that a signal for this process reaches the supervisor itself
        os.execv(command[0], command)
    return call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
