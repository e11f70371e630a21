"""The script that starts a child process, in whichever Python the user chose.

That Python need not have gpuconform. This package alone is lent to it, and nothing that is
installed beside it.
"""

import importlib.util
import os
import sys


def _boot() -> int:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]
    package = os.path.join(os.path.dirname(here), "__init__.py")
    spec = importlib.util.spec_from_file_location("gpuconform", package)
    assert spec is not None and spec.loader is not None
    sys.modules["gpuconform"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["gpuconform"])
    from gpuconform.worker.main import main

    return main(sys.argv.pop(1))


if __name__ == "__main__":
    sys.exit(_boot())
