"""Workers are forked from the latest point that is safe, and a fork changes no test's result."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

#: Each process that imports it leaves a line.
LIBRARY = """
    import ctypes, os, time
    with open("imports", "a") as file: print("imported", file=file)
    IMPORTER = ctypes.CDLL(None).getpid()
    def is_fork(): return ctypes.CDLL(None).getpid() != IMPORTER
"""
ABORTS = """
    @pytest.mark.parametrize("n", range(8))
    def test_it(n):
        if n % 2: os.abort()
        assert cl.get_platforms()
"""
STATUSES = {f"test_it[{n}]": "crash" if n % 2 else "pass" for n in range(8)}


def imports(run):
    return len((run.folder.parent / "suite" / "imports").read_text().split())


def test_a_driver_that_is_loaded_and_not_started_is_forked(run_suite, find_adapter):
    source = """
    import ctypes, os, pytest, library
    ctypes.CDLL("libvulkan.so.1")
    @pytest.mark.parametrize("n", range(8))
    def test_it(n):
        if n % 2: os.abort()
    """
    files = {"library.py": LIBRARY, "test_it.py": source}
    run = run_suite(files, "--jobs=1", adapter=find_adapter("wgpu-vulkan/lavapipe"))
    assert (run.statuses(), imports(run)) == (STATUSES, 1)


def test_a_suite_that_starts_its_driver_is_forked_after_its_slow_import(run_suite, pocl):
    source = """
    import os, pytest, pyopencl as cl, library
    CONTEXT = cl.create_some_context(False)
    print("collecting")
    def test_queue(): cl.CommandQueue(CONTEXT).finish()
    """
    files = {"library.py": LIBRARY + "    time.sleep(0.6)", "test_it.py": source + ABORTS}
    run = run_suite(files, "--jobs=1", adapter=pocl)
    assert (run.statuses(), imports(run)) == (STATUSES | {"test_queue": "pass"}, 2)
    assert all(r["confirmed"] for r in run.results().values() if r["status"] == "crash")
    assert not any("collecting" in r.get("output", "") for r in run.results().values())


def test_a_fork_that_cannot_collect_the_rest_gives_way_to_a_fresh_process(run_suite, pocl):
    source = """
    import os, pytest, pyopencl as cl, library
    cl.get_platforms()
    if library.is_fork(): os.abort()
    def test_crash(): os.abort()
    def test_after(): pass
    """
    files = {"library.py": LIBRARY + "    time.sleep(0.6)", "test_it.py": source}
    run = run_suite(files, "--jobs=1", adapter=pocl)
    assert run.statuses() == {"test_crash": "crash", "test_after": "pass"}


def test_what_goes_wrong_only_in_a_fork_counts_against_no_test(run_suite, pocl):
    source = """
    import os, library
    def test_cold():
        was_there = os.path.exists("warm"); open("warm", "w").close()
        assert was_there
    def test_fails_in_a_fork(): assert not library.is_fork()
    def test_fails_anywhere(): assert 1 == 2
    def test_dies_in_a_fork(): library.is_fork() and os.abort()
    """
    run = run_suite({"library.py": LIBRARY, "test_it.py": source}, "--jobs=1", adapter=pocl)
    assert run.statuses() == {
        "test_cold": "flaky",
        "test_fails_in_a_fork": "pass",
        "test_fails_anywhere": "fail",
        "test_dies_in_a_fork": "pass",
    }
    assert "only in forked workers" in run.text


@pytest.mark.parametrize(
    ("test", "status", "verdict"),
    [
        ("def test_it(): IN_A_FORK() and pytest.skip('no GPU'); assert False", "fail", "new"),
        ("@pytest.mark.skipif('IN_A_FORK()')\ndef test_it(): pass", "pass", "ok"),
        ("def test_it(): IN_A_FORK() and pytest.xfail('no GPU'); assert False", "fail", "new"),
        ("def test_it(): IN_A_FORK() and os.abort()", "pass", "fixed"),
    ],
    ids=["skip", "skipif", "xfail", "known"],
)
def test_what_leaves_a_run_green_only_in_a_fork_counts_for_no_test(
    test, status, verdict, run_suite, pocl
):
    head = "import os, pytest\nfrom library import is_fork as IN_A_FORK\n"
    honest = "def test_honest(): pytest.skip('no GPU')\n"
    files = {"library.py": LIBRARY, "test_it.py": head + honest + test}
    files["known.toml"] = '[[known]]\ncases = ["*::test_it"]\nstatus = "crash"'
    known = ["--expect", "known.toml"] * (verdict == "fixed")
    run = run_suite(files, *known, adapter=pocl)
    assert run.statuses() == {"test_honest": "skip", "test_it": status}
    assert run["test_it"]["verdict"] == verdict and "only in forked workers" in run.text


@pytest.mark.parametrize("bad_run", [1, 2])
def test_a_failure_met_while_forks_are_given_up_is_not_lost(bad_run, run_suite, pocl):
    source = f"""
    import pytest, library
    def test_race():
        if library.is_fork(): pytest.skip("no GPU")
        with open("runs", "a") as file:
            file.write("x")
            assert file.tell() != {bad_run}
    """
    run = run_suite({"library.py": LIBRARY, "test_it.py": source}, adapter=pocl)
    assert (run.returncode, run["test_race"]["verdict"]) == (1, "new")


def test_honest_skips_cost_no_import_and_slow_ones_are_not_all_repeated(run_suite, pocl):
    source = """
    import os, time, pytest, library
    @pytest.mark.parametrize("n", [1, 2])
    def test_slow(n): time.sleep(1); pytest.skip(f"{n} is too large")
    @pytest.mark.xfail
    def test_xfail(): assert False
    def test_fails(): assert False
    def test_crash(): os.abort()
    @pytest.mark.skipif(True, reason="marked")
    def test_marked(): pass
    """
    run = run_suite({"library.py": LIBRARY, "test_it.py": source}, "--sync", adapter=pocl)
    assert (imports(run), run["test_slow[2]"]["status"]) == (1, "skip")
    replayed = [r["case"] for r in run.records if r["type"] == "start" and r.get("replay")]
    assert [case for case in replayed if "slow" in case or "marked" in case] == [
        "test_it.py::test_slow[1]"
    ]


def test_a_skip_that_an_earlier_test_brings_is_not_laid_to_the_fork(run_suite, pocl):
    source = """
    import pytest
    DONE = []
    def test_first(): DONE.append(1)
    def test_second(): DONE and pytest.skip("done already"); assert False
    """
    run = run_suite({"test_it.py": source}, adapter=pocl)
    assert run.statuses() == {"test_first": "pass", "test_second": "skip"}
    assert "forked" not in run.text


def test_a_mark_that_a_fork_would_decide_otherwise_gives_up_the_fork_point(run_suite, pocl):
    source = """
    import os, pytest, pyopencl as cl, library
    cl.get_platforms()
    def test_crash(): os.abort()
    @pytest.mark.skipif(library.is_fork(), reason="no GPU")
    def test_after(): pass
    """
    files = {"library.py": LIBRARY + "    time.sleep(0.6)", "test_it.py": source}
    run = run_suite(files, "--jobs=1", adapter=pocl)
    assert run.statuses() == {"test_crash": "crash", "test_after": "pass"}


@pytest.mark.parametrize("cleans_up", [False, True])
def test_the_suite_is_imported_again_only_if_its_exit_changed_something(cleans_up, run_suite, pocl):
    source = f"""
    import atexit, os, library
    open("made", "w").close()
    atexit.register(os.remove if {cleans_up} else len, "made")
    def test_poisons(): os.environ["POISON"] = "1"
    def test_victim(): assert os.path.exists("made") and "POISON" not in os.environ
    """
    run = run_suite({"library.py": LIBRARY, "test_it.py": source}, "--jobs=1", adapter=pocl)
    assert run.statuses() == {"test_poisons": "poison", "test_victim": "pass"}
    assert imports(run) == 1 + cleans_up


@pytest.mark.parametrize("making", ["tempfile.mkdtemp", "tempfile.TemporaryDirectory"])
def test_a_folder_that_the_import_makes_is_not_shared_by_forks(making, run_suite, pocl):
    source = f"""
    import os, tempfile
    MADE = {making}(dir=".")
    FILE = getattr(MADE, "name", MADE) + "/file"
    def test_writes(): open(FILE, "w").close(); os.abort()
    def test_in_the_next_worker(): assert not os.path.exists(FILE)
    """
    run = run_suite({"test_it.py": source}, "--jobs=1", adapter=pocl)
    assert run.statuses() == {"test_writes": "crash", "test_in_the_next_worker": "pass"}
