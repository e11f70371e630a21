"""`gpuconform explore` on real drivers, sound and with planted faults."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

import helpers
from gpuconform.explore.exploration import in_rounds

HELD = "explore::sequences"
LOST_WRITE = "explore::wrong-data[dispatch,offset,dynamic,new-memory]"

#: No planted fault dies at a call so common that a short search must meet it.
DEADLY_FAULT = """
from gpufaults.fault import fault
from gpufaults.planting import plant

def deadly(call):
    if call.width == 8:
        call.{death}()

deadly.__module__ = "gpufaults.opencl.clear"
fault("clEnqueueFillBuffer")(deadly)
plant("opencl.deadly")
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="faults are planted on Linux")


def explore(folder, adapter, *arguments, env=None):
    """A count of sequences bounds it, so that a slow machine does the same work."""
    env = {**helpers.only_driver_of(adapter, folder), **(env or {})}
    out = folder / "out"
    options = ["--adapter", adapter, "--out", out, "--max-time", 3000, *arguments]
    done = helpers.gpuconform("explore", *options, env=env)
    assert "Traceback" not in done.stderr, done.stderr
    print(done.stdout, done.stderr)
    return helpers.Finished(out, done.returncode, done.stdout + done.stderr)


def with_deadly_fault(folder, death):
    helpers.write_files(folder, {"fault/sitecustomize.py": DEADLY_FAULT.format(death=death)})
    return {"PYTHONPATH": os.pathsep.join([f"{folder}/fault", f"{helpers.ROOT}/ci/faults"])}


def test_it_finds_the_lost_write_and_leaves_a_test_that_fails(lavapipe, tmp_path):
    run = explore(tmp_path, lavapipe, "--no-builtin-expect", "--sequences", 300, "--maxfail", 1)
    assert run.returncode == 1
    finding = run[LOST_WRITE]
    assert (finding["status"], finding["verdict"], finding["confirmed"]) == ("fail", "new", True)
    assert finding["message"].startswith("4 of 4 bytes differ, first at 0: expected 01, got 00")
    for name in ("junit.xml", "index.html", finding["observations"]["script"]):
        assert (run.folder / name).stat().st_size
    test = run.folder / finding["observations"]["test"]
    env = helpers.only_driver_of(lavapipe, tmp_path)
    again = helpers.run(tmp_path / "again", test, "--adapter", lavapipe, env=env)
    assert list(again.statuses().values()) == ["fail"]
    assert "explore again" in helpers.gpuconform("resume", run.folder).stderr


def test_the_known_issue_is_set_aside(lavapipe, tmp_path):
    run = explore(tmp_path, lavapipe, "--sequences", 60)
    assert {case: r["verdict"] for case, r in run.results().items()} == {
        HELD: "ok",
        LOST_WRITE: "known",
    }
    counts = run[HELD]["observations"]
    assert counts["sequences"] == "60"
    assert counts["went wrong"] == run[LOST_WRITE]["observations"]["sequences that met it"]
    assert run.returncode == 0


@linux_only
def test_a_crash_is_shrunk_and_its_script_crashes_only_with_the_fault(pocl, tmp_path):
    env = with_deadly_fault(tmp_path, "crash")
    run = explore(tmp_path, pocl, "--sequences", 100, "--maxfail", 1, env=env)
    finding = run["explore::crash[fill]"]
    assert (finding["status"], run.returncode) == ("crash", 1)
    assert "SIGSEGV" in finding["message"]
    assert "a = gpu.allocate(8)\n" in finding["message"]
    script = [sys.executable, run.folder / finding["observations"]["script"]]
    assert subprocess.run(script, env=helpers.environment(env)).returncode == -signal.SIGSEGV
    assert subprocess.run(script).returncode == 0


@linux_only
def test_a_hang_is_kept_though_the_run_is_interrupted(pocl, tmp_path):
    log, out = tmp_path / "fired", tmp_path / "out"
    env = {**with_deadly_fault(tmp_path, "hang"), "GPU_FAULT_LOG": log}
    env |= helpers.only_driver_of(pocl, tmp_path)
    options = ["--adapter", pocl, "--out", out, "--timeout", "5", "--max-time", "3000"]
    with subprocess.Popen(
        [*helpers.COMMAND, "explore", *options], env=helpers.environment(env)
    ) as it:
        try:
            helpers.wait_for(lambda: log.exists() and log.read_text().count("fired") > 1, "a rerun")
        finally:
            it.send_signal(signal.SIGINT)
    run = helpers.Finished(out, it.returncode, "")
    finding = run["explore::timeout[unexplained]"]
    assert (finding["verdict"], finding["confirmed"], run.returncode) == ("new", False, 130)
    last_call = (out / finding["observations"]["test"]).read_text().splitlines()[-2]
    assert "gpu.fill(" in last_call


def test_with_no_time_for_one_sequence_nothing_was_tested(pocl, tmp_path):
    run = explore(tmp_path, pocl, "--max-time", 0.001)
    assert (run.statuses(), run.returncode) == ({"sequences": "notrun"}, 5)


@pytest.mark.parametrize("arguments", [("--seed", "-1"), ("--sequences", "0"), ("--expect", "no")])
def test_bad_input_is_refused_before_a_folder_is_made(arguments, tmp_path):
    run = explore(tmp_path, "opencl", *arguments)
    assert (run.returncode, run.folder.exists()) == (2, False)


def test_two_adapters_of_one_gpu_take_turns():
    def adapter(device):
        return SimpleNamespace(
            physical_device=device, record=SimpleNamespace(is_cpu=device == "cpu")
        )

    rounds = in_rounds([adapter(name) for name in ("gpu", "gpu", "cpu", "cpu", "cpu")], jobs=3)
    assert [[a.physical_device for a in company] for company in rounds] == [
        ["gpu", "cpu", "cpu"],
        ["gpu", "cpu"],
    ]
