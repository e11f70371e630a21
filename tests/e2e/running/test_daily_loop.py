"""`--list`, `--failed-in`, `--repeat`, `--wrapper` and a project's defaults."""

import shlex
import shutil
import sys
from collections import Counter

import pytest

import helpers

SUITE = """
import os, time, pytest

def count(name):
    with open("runs", "a+") as file:
        print(name, file=file)
        file.seek(0)
        return file.read().split().count(name)

@pytest.mark.xfail
def test_known_then_worse():
    if count("worse") == 2:
        os.abort()
    assert False
def test_steady(): pass
def test_slow(): time.sleep(0.15 * (count("slow") == 1))
def test_third_time(): assert count("third") != 3
"""
POISON = """
state = []
def test_innocent(): pass
def test_culprit(): state.append(1)
def test_victim(): assert not state
def test_wrong(): assert False
"""


def test_one_bad_round_of_repeat_is_new(run_suite, tmp_path, pocl):
    run = run_suite({"test_it.py": SUITE}, "--repeat", "4", adapter=pocl)
    assert {case: result["verdict"] for case, result in run.results().items()} == {
        "test_it.py::test_steady": "ok",
        "test_it.py::test_slow": "ok",
        "test_it.py::test_third_time": "new",
        "test_it.py::test_known_then_worse": "new",
    }
    assert run["test_third_time"]["status"] == "flaky"
    assert "--repeat 4" in run["test_third_time"]["rerun"]
    starts = Counter(r["case"] for r in run.records if r["type"] == "start")
    assert starts["test_it.py::test_steady"] == 4
    assert "test_slow" in run.text.partition("Slowest cases:")[2].splitlines()[1]


def test_a_crash_while_a_known_failure_is_tried_outside_a_fork_is_new(run_suite, pocl):
    needs_another = """
        import pytest
        state = []
        def test_sets(): state.append(1)
        def test_skips_after_it():
            assert state
            pytest.skip("no need")
    """
    files = {"test_it.py": SUITE.partition("def test_steady")[0], "test_other.py": needs_another}
    run = run_suite(files, adapter=pocl)
    verdicts = {case.split("::")[1]: result["verdict"] for case, result in run.results().items()}
    assert verdicts == {
        "test_known_then_worse": "new",
        "test_sets": "ok",
        "test_skips_after_it": "ok",
    }
    assert run["test_known_then_worse"]["status"] == "crash"


def test_resume_makes_up_the_rounds_that_are_left(run_suite, tmp_path, pocl):
    files = {"test_it.py": "def test_it(): print(1, file=open('../runs', 'a'))"}
    run = run_suite(files, "--repeat", "4", adapter=pocl)
    journal = run.folder / "results.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    starts = [place for place, line in enumerate(lines) if b'"type":"start"' in line]
    journal.write_bytes(b"".join(lines[: starts[2] + 1]) + b'{"type":"end"}\n')
    (tmp_path / "runs").unlink()
    env = helpers.only_driver_of(pocl, tmp_path)
    assert helpers.gpuconform("resume", run.folder, "--no-replay", env=env).returncode == 0
    assert len((tmp_path / "runs").read_text().split()) == 2


def test_failed_in_needs_nothing_but_the_folder(run_suite, tmp_path, pocl):
    first = run_suite({"test_it.py": POISON}, adapter=pocl)
    again = helpers.run(tmp_path / "again", "--failed-in", first.folder, cwd=tmp_path)
    assert again.statuses() == {
        "test_culprit": "poison",
        "test_victim": "pass",
        "test_wrong": "fail",
    }


@pytest.mark.parametrize(
    ("selector", "status", "names"),
    [("*::test_*i*t*", 0, ["test_innocent", "test_culprit", "test_victim"]), ("*typo*", 5, [])],
)
def test_list_prints_ids_and_runs_nothing(selector, status, names, tmp_path, pocl):
    config = f"paths = ['tests']\nadapter = '{pocl}'"
    helpers.write_files(tmp_path, {"tests/test_it.py": POISON, "gpuconform.toml": config})
    done = helpers.gpuconform("run", "--list", "--case", selector, cwd=tmp_path)
    assert (done.returncode, [i.partition("::")[2] for i in done.stdout.split()]) == (status, names)
    assert not list(tmp_path.glob("gpuconform-results"))


def test_a_file_that_cannot_be_listed_is_not_passed_over(tmp_path, pocl):
    helpers.write_files(tmp_path, {"test_a.py": "def test_it(): pass", "test_b.py": "import nil"})
    done = helpers.gpuconform("run", ".", "--list", "--adapter", pocl, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "test_a.py::test_it\n")
    assert "test_b.py cannot be listed" in done.stderr


def test_a_debugger_as_the_wrapper_sees_the_worker_die(run_suite, pocl):
    helpers.require(sys.platform == "linux" and shutil.which("gdb"), "gdb")
    source = "import os\ndef test_dies(): os.abort()\ndef test_next(): pass"
    wrapper = "gdb -q -nx -batch -readnever -ex run -ex 'bt 5' --args"
    run = run_suite({"test_it.py": source}, "--wrapper", wrapper, adapter=pocl)
    assert run.statuses() == {"test_dies": "crash", "test_next": "pass"}
    assert "received signal SIGABRT" in run["test_dies"]["output"]
    assert wrapper in shlex.split(run["test_dies"]["rerun"])


@pytest.mark.parametrize("wrapper", ["no-such-program", f"{shlex.quote(sys.executable)} -V", "'"])
def test_no_case_is_blamed_for_a_broken_wrapper(wrapper, run_suite):
    run = run_suite({"test_it.py": "def test_it(): pass"}, "--wrapper", wrapper, adapter=None)
    assert (run.returncode, run.records) == (2, []) and "--wrapper" in run.text
