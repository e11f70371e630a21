"""Scores `explore --kernels` on planted miscompiles, with no hint of what they are.

One is caught if the first finding has a script that fails with the fault and holds without.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gpufaults.fault import Fault, all_faults

HERE = Path(__file__).resolve().parent
#: The kernel language has no `do`, no case that falls through, no async copy, and no texture.
INEXPRESSIBLE = (
    "opencl.continue_ends_a_do_loop",
    "opencl.case_does_not_fall_through",
    "opencl.async_copy_loses_an_odd_tail",
)


def score(fault: Fault, adapter: str, bounds: list[str], out: Path) -> bool:
    planted = {**os.environ, "PYTHONPATH": str(HERE), "GPU_FAULT": fault.name}
    command = [sys.executable, "-m", "gpuconform", "explore", "--kernels", "--maxfail", "1"]
    command += ["--adapter", adapter, "--out", str(out), *bounds]
    started = time.monotonic()
    done = subprocess.run(command, env=planted, capture_output=True, text=True, check=False)
    took = time.monotonic() - started
    if done.returncode not in (0, 1):
        sys.exit(f"{fault.name}: {done.stdout}{done.stderr}")
    records = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    results = {it["case"]: it for it in records if it["type"] == "result"}
    counts, outcome, is_caught = results["explore::kernels"]["observations"], "survived", False
    found = [(case, result) for case, result in results.items() if result["verdict"] == "new"]
    for case, result in found[:1]:
        if script := result["observations"].get("script"):
            endings = [
                subprocess.run(
                    [sys.executable, out / script], env=env, capture_output=True, check=False
                ).returncode
                for env in (planted, os.environ)
            ]
            is_caught = endings[0] not in (0, 125) and endings[1] == 0
            lines = (out / script).read_text("utf-8").count("\n")
            outcome = f"{case}, whose script of {lines} lines exits {endings} with and without"
        else:
            outcome = f"{case}, with no script"
    searched = f"{counts['kernels']} kernels in {int(counts['milliseconds']) / 1000:.0f} s"
    print(f"{fault.name}: {searched}, {took:.0f} s in all: {outcome}", flush=True)
    return is_caught


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the faults; by default all")
    parser.add_argument("--sample", type=int, metavar="N", help="a seeded random choice of them")
    parser.add_argument("--opencl", default="opencl/pocl@system", metavar="ADAPTER")
    parser.add_argument("--webgpu", default="wgpu-vulkan/lavapipe@system", metavar="ADAPTER")
    parser.add_argument("--max-time", type=float, default=120, metavar="SECONDS")
    parser.add_argument("--count", type=int, default=10**6, metavar="N", help="the most kernels")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep each search's folder")
    options = parser.parse_args()
    faults = [
        fault
        for name, fault in sorted(all_faults(["opencl", "webgpu"]).items())
        if fault.edit and fault.suite != "textures" and name not in INEXPRESSIBLE
    ]
    print(f"the language can express {len(faults)} miscompiles")
    faults = random.Random(1).sample(faults, options.sample) if options.sample else faults
    faults = [it for it in faults if any(fnmatch.fnmatch(it.name, p) for p in options.patterns)]
    bounds = ["--max-time", str(options.max_time), "--count", str(options.count)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.out or Path(scratch)).resolve()
        caught = sum(score(it, getattr(options, it.api), bounds, folder / it.name) for it in faults)
    print(f"caught {caught} of {len(faults)}")
    return int(not faults or caught < len(faults))


if __name__ == "__main__":
    sys.exit(main())
