"""However a run is cut off, nothing of it survives, and `resume` finishes it."""

import json
import resource
import signal
import subprocess
import time

import psutil
import pytest

import helpers

SUITE = """
import os, subprocess, time
state = []

def log(name):
    with open("../ran", "a") as file: print(name, file=file)

def test_done(): log("done")
def test_culprit(): state.append(1)
def test_victim(): assert not state

def test_waits():
    if os.path.exists("../go"): return
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open("../pids.new", "w") as file: print(os.getpid(), os.getppid(), child.pid, file=file)
    os.rename("../pids.new", "../pids")
    time.sleep(600)

def test_crashes(): os.abort()
def test_last(): pass
"""
UNBROKEN = {
    "test_done": "pass",
    "test_culprit": "poison",
    "test_victim": "pass",
    "test_waits": "pass",
    "test_crashes": "crash",
    "test_last": "pass",
}


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Lab:
    def __init__(self, folder, adapter):
        self.folder, self.out = folder, folder / "out"
        self.suite = helpers.write_files(folder / "suite", {"test_it.py": SUITE})
        (folder / "tmp").mkdir()
        self.env = {"TMPDIR": folder / "tmp", **helpers.only_driver_of(adapter, folder)}
        self.first = ["run", ".", "--allow-untested", "--adapter", adapter, "--out", self.out]

    def start(self, *arguments):
        """Returns once the case that waits has its `start` in the journal."""
        (self.folder / "pids").unlink(missing_ok=True)
        starts = self._starts()
        command = [*helpers.COMMAND, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=self.suite, env=helpers.environment(self.env))
        helpers.wait_for(lambda: (self.folder / "pids").exists() and self._starts() > starts, "it")
        return process

    def _starts(self):
        return sum(
            "waits" in r["case"] for r in helpers.read_journal(self.out) if r["type"] == "start"
        )

    def cut_off(self, process, number):
        process.send_signal(number)
        process.wait()
        pids = list(map(int, (self.folder / "pids").read_text().split()))
        helpers.wait_for(lambda: not any(map(is_running, pids)), "the workers to end", 20)
        helpers.wait_for(lambda: not any((self.folder / "tmp").iterdir()), "the clean-up", 20)
        return process.returncode

    def resume(self):
        (self.folder / "go").touch()
        done = helpers.gpuconform("resume", self.out, env=self.env)
        return helpers.Finished(self.out, done.returncode, done.stdout + done.stderr)


@pytest.fixture
def lab(tmp_path, lavapipe):
    return Lab(tmp_path, lavapipe)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_resume_gives_the_results_of_an_unbroken_run(lab, number, status):
    assert lab.cut_off(lab.start(*lab.first), number) == status
    if number != signal.SIGKILL:
        stopped = helpers.Finished(lab.out, status, "")
        assert stopped["test_last"]["status"] == "notrun" and not stopped.records[-1]["complete"]
    with (lab.out / "results.jsonl").open("a") as journal:
        journal.write('{"type": "result", "adapter": "torn')
    report = helpers.gpuconform("report", lab.out, "--format", "csv", "--out", lab.folder / "r.csv")
    assert report.returncode == 0
    resumed = lab.resume()
    assert (resumed.statuses(), resumed.returncode) == (UNBROKEN, 1)
    assert resumed.records[-1]["complete"]
    assert bool(resumed.records[-1].get("seconds")) == (number != signal.SIGKILL)
    assert lab.resume().returncode == 1


def test_a_resumed_run_took_the_time_of_all_its_parts(lab):
    lab.cut_off(lab.start(*lab.first), signal.SIGTERM)
    *records, end = helpers.read_journal(lab.out)
    lines = map(json.dumps, [*records, end | {"seconds": 100_000}])
    (lab.out / "results.jsonl").write_text("\n".join(lines) + "\n")
    assert lab.resume().records[-1]["seconds"] > 100_000


def test_a_case_that_takes_the_run_down_gets_one_more_try(lab):
    lab.cut_off(lab.start(*lab.first, "--sync", "-k", "done or waits or last"), signal.SIGKILL)
    second = lab.start("resume", lab.out)
    rival = helpers.gpuconform("resume", lab.out)
    assert rival.returncode == 2 and "in use" in rival.stderr
    lab.cut_off(second, signal.SIGKILL)
    assert list(lab.resume().statuses().values()) == ["pass", "crash", "pass"]
    assert (lab.folder / "ran").read_text() == "done\n"


def test_only_the_case_that_takes_the_machine_down_alone_is_blamed(lab):
    source = """
        import os, pathlib, time
        def test_sound(): time.sleep(0.3)
        def test_takes_it_down():
            os.kill(int(pathlib.Path("../supervisor").read_text()), 9)
            time.sleep(600)
        def test_last(): pass
    """
    helpers.write_files(lab.suite, {"test_it.py": source})
    for arguments in [lab.first, *[["resume", lab.out]] * 3]:
        command = [*helpers.COMMAND, *map(str, arguments)]
        with subprocess.Popen(command, cwd=lab.suite, env=helpers.environment(lab.env)) as process:
            (lab.folder / "supervisor").write_text(str(process.pid))
        if process.returncode != -signal.SIGKILL:
            break
    done = helpers.Finished(lab.out, process.returncode, "")
    assert (list(done.statuses().values()), done.returncode) == (["pass", "crash", "pass"], 1)
    assert [r["case"] for r in done.records if r.get("alone")][-1].endswith("takes_it_down")


def test_resume_replays_the_broken_worker_outside_max_time(lab):
    source = """
        import os, time
        state = []
        def test_culprit():
            state.append(1)
            if os.path.exists("../go"):
                os.remove("../go")
                time.sleep(21)
        def test_waits():
            if not os.path.exists("../pids"):
                open("../pids", "w").write(str(os.getpid()))
                time.sleep(600)
        def test_victim(): assert not state
    """
    helpers.write_files(lab.suite, {"test_it.py": source})
    lab.cut_off(lab.start(*lab.first, "--max-time=20"), signal.SIGTERM)
    resumed = lab.resume()
    assert "first replaying 1 case" in resumed.text
    assert (list(resumed.statuses().values()), resumed.returncode) == (
        ["poison", "pass", "pass"],
        1,
    )


def test_resume_refuses_a_changed_suite_or_driver(lab):
    (lab.suite / "add.cl").write_text("// a kernel")
    lab.cut_off(lab.start(*lab.first), signal.SIGINT)
    journal = lab.out / "results.jsonl"
    before = journal.read_text()
    (lab.suite / "test_it.py").write_text(SUITE.replace("state.append(1)", "pass"))
    refused = lab.resume()
    assert refused.returncode == 2 and "suite has changed" in refused.text
    assert journal.read_text() == before

    helpers.write_files(lab.suite, {"test_it.py": SUITE})
    (lab.suite / "add.cl").write_text("// edited")
    refused = lab.resume()
    assert refused.returncode == 2 and "add.cl" in refused.text

    (lab.suite / "add.cl").write_text("// a kernel")
    version = next(r for r in refused.records if r["type"] == "adapter")["driver_version"]
    journal.write_text(before.replace(json.dumps(version), '"1.0"'))
    refused = lab.resume()
    assert refused.returncode == 2 and f"from 1.0 to {version}" in refused.text


def test_a_full_disk_is_incomplete_and_can_be_resumed(tmp_path, pocl):
    lab = Lab(tmp_path, pocl)  # lavapipe 26 keeps its memory in files, which the limit would stop
    many = (
        "import pytest\n@pytest.mark.parametrize('n', range(300))\ndef test_it(n): print('x' * 999)"
    )
    (lab.suite / "test_it.py").write_text(many)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    command = [*helpers.COMMAND, *map(str, lab.first)]
    done = subprocess.run(
        command,
        cwd=lab.suite,
        env=helpers.environment(lab.env),
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3 and "disk is full" in done.stderr
    assert list(lab.resume().statuses().values()) == ["pass"] * 300


def test_a_run_stopped_in_a_hang_at_exit_does_not_resume_green(lab):
    source = """
        import atexit, os, time
        def hang():
            open("../pids", "w").write(str(os.getpid()))
            if os.path.exists("../go"): os.abort()
            time.sleep(600)
        def test_waits(): atexit.register(hang)
    """
    helpers.write_files(lab.suite, {"test_it.py": source})
    process = lab.start(*lab.first)
    helpers.wait_for(lambda: helpers.Finished(lab.out, 0, "").statuses(), "its result")
    lab.cut_off(process, signal.SIGINT)
    assert lab.resume().statuses() == {"test_waits": "crash"}


def test_a_pause_of_the_whole_run_is_no_case_s_timeout(pocl, tmp_path):
    source = """
        import os
        def test_it():
            with open("new", "w") as file: print(os.getpid(), file=file)
            os.mkfifo("go")
            os.rename("new", "pid")
            os.open("go", os.O_RDONLY)
    """
    suite, out = helpers.write_files(tmp_path / "suite", {"test_it.py": source}), tmp_path / "out"
    command = [*helpers.COMMAND, "run", ".", "--adapter", pocl, "--timeout=6", "--out", out]
    env = helpers.environment(helpers.only_driver_of(pocl, tmp_path))
    with subprocess.Popen(command, cwd=suite, env=env) as process:
        helpers.wait_for(lambda: any(r["type"] == "start" for r in helpers.read_journal(out)), "it")
        helpers.wait_for((suite / "pid").exists, "the case to begin")
        supervisor, worker = map(psutil.Process, (process.pid, int((suite / "pid").read_text())))
        supervisor.suspend()
        worker.suspend()
        time.sleep(7)
        supervisor.resume()
        time.sleep(0.3)  # for it to look at its clock
        worker.resume()
        time.sleep(0.3)  # faulthandler's watchdog can crash on a stack that changes as it reads
        (suite / "go").write_bytes(b"")
    assert helpers.Finished(out, process.returncode, "").statuses() == {"test_it": "pass"}
