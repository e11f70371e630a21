"""Time gpuconform beside its peers on small wgpu tests, and print the ratios.

usage: python ci/benchmark.py [--tests N] [--aborts N] [--rounds N] [--adapter PATTERN]

Run it in an environment that has gpuconform. The contenders take turns within each round, so that
a change in the machine's load falls on all alike. Each is timed as a whole process, with a JUnit
report written, and must give the expected counts.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from junitparser import JUnitXml

from gpuconform.model.names import adapter_matches
from gpuconform.runner.discovery import discover
from gpuconform.runner.workspace import Workspace

SUITE = """
import os
import numpy as np
import pytest
import wgpu

@pytest.fixture(scope="session")
def device():
    return wgpu.gpu.request_adapter_sync().request_device_sync()

@pytest.mark.parametrize("n", range({tests}))
def test_round_trip(device, n):
    if n in {aborting}:
        os.abort()
    data = np.full(16, n, np.uint32)
    buffer = device.create_buffer_with_data(data=data, usage=wgpu.BufferUsage.COPY_SRC)
    assert bytes(device.queue.read_buffer(buffer)) == data.tobytes()
"""
PYTEST = ["-m", "pytest", "-q", "-p", "no:gpuconform", "--junitxml={out}/junit.xml"]
TUNED_XDIST = [
    *("-n1", "--max-worker-restart=100"),
    *("-o", "faulthandler_timeout=60", "-o", "faulthandler_exit_on_timeout=true"),
]


def pinned_environment(pattern: str) -> tuple[str, dict[str, str]]:
    """The adapter's id, and variables under which the peers see its driver alone, as we do."""
    with Workspace(60) as workspace:
        for finding in discover(workspace, [pattern]):
            target = finding.target
            if target and not target.source.label and adapter_matches(pattern, target.id):
                environ = {**os.environ, "WGPUPY_WGPU_ADAPTER_NAME": target.device.aliases[0]}
                target.source.apply_to(environ)
                return target.id, environ
    raise SystemExit(f"no driver of this system's own matches {pattern}")


def timed(
    command: list[str], suite: Path, environ: dict[str, str], counts: tuple[int, int]
) -> float:
    with tempfile.TemporaryDirectory() as out:
        words = [sys.executable, *(word.format(out=out) for word in command)]
        started = time.perf_counter()
        done = subprocess.run(words, cwd=suite, env=environ, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        cases = [case for part in JUnitXml.fromfile(f"{out}/junit.xml") for case in part]
        passed = sum(case.is_passed for case in cases)
    if (passed, len(cases) - passed) != counts:
        raise SystemExit(
            f"{' '.join(words)} passed {passed} of {len(cases)}:\n{done.stdout[-2000:]}"
        )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tests", type=int, default=5000)
    parser.add_argument("--aborts", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--adapter", default="wgpu-vulkan/lavapipe")
    options = parser.parse_args()
    adapter, environ = pinned_environment(options.adapter)
    contenders = {
        "gpuconform": ["-m", "gpuconform", "run", ".", "--adapter", adapter, "--out", "{out}"],
        "plain pytest": PYTEST,
        "tuned xdist": [*PYTEST, *TUNED_XDIST],
    }
    print("| load | peer | peer, s | gpuconform, s | our speed |\n|---|---|--:|--:|--:|")
    for aborts in dict.fromkeys((0, options.aborts)):
        aborting = {options.tests * (2 * i + 1) // (2 * aborts) for i in range(aborts)}
        times: dict[str, list[float]] = {
            n: [] for n in contenders if not aborts or n != "plain pytest"
        }
        with tempfile.TemporaryDirectory() as folder:
            suite = Path(folder)
            (suite / "test_load.py").write_text(
                SUITE.format(tests=options.tests, aborting=aborting)
            )
            environ["GPUCONFORM_HOME"] = str(suite / ".home")  # with no installed driver beside it
            for _ in range(options.rounds):
                for name, seconds in times.items():
                    counts = (options.tests - aborts, aborts)
                    seconds.append(timed(contenders[name], suite, environ, counts))
        ours = statistics.median(times.pop("gpuconform"))
        for name, seconds in times.items():
            theirs, load = statistics.median(seconds), f"{aborts or 'no'} aborts"
            print(
                f"| {load} | {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
