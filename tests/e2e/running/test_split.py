"""Two workers on one adapter give what one gives. lavapipe stands in for a real GPU."""

import json
import subprocess
import sys
from collections import defaultdict

import pytest

import helpers

FILES = ("buffer_allocation/test_webgpu_create.py", "buffer_allocation/test_webgpu_map.py")
AS_ON_A_GPU = """
import sys
from gpuconform.cli.main import main
from gpuconform.runner.per_adapter import split

split.is_worth_it = lambda *_: True
sys.exit(main(sys.argv[1:]))
"""


def as_on_a_gpu(adapter, out, *words):
    done = subprocess.run(
        [sys.executable, "-c", AS_ON_A_GPU, *words],
        env=helpers.environment(helpers.only_driver_of(adapter, out.parent)),
        capture_output=True,
        text=True,
    )
    return helpers.Finished(out, done.returncode, done.stdout + done.stderr)


def run(adapter, out, *words):
    cases = (f"--case={file}" for file in FILES)
    return as_on_a_gpu(adapter, out, "run", "--adapter", adapter, "--out", out, *cases, *words)


def starts(records):
    return [r for r in records if r["type"] == "start" and not r.get("replay")]


def first_starts(records):
    return [start["case"] for start in starts(records) if start.get("after") is None]


def histories(records):
    """For each case, those that began before it in its process."""
    began, before = defaultdict(list), {}
    for start in starts(records):
        if start.get("after") is None:
            before[start["case"]] = began[start["worker"]].copy()
            began[start["worker"]].append(start["case"])
    return before


def findings(finished):
    return {
        case: (r["status"], r["verdict"], r.get("subcase_counts"))
        for case, r in finished.results().items()
    }


@pytest.fixture(scope="module")
def one(lavapipe, tmp_path_factory):
    return run(lavapipe, tmp_path_factory.mktemp("one") / "out", "--jobs=1")


@pytest.fixture(scope="module")
def two(lavapipe, tmp_path_factory):
    return run(lavapipe, tmp_path_factory.mktemp("two") / "out", "--jobs=4")


def test_each_case_has_the_same_result_after_the_same_cases(one, two):
    assert first_starts(two.records) != first_starts(one.records) == list(one.results())
    assert (findings(two), two.returncode) == (findings(one), 0), two.text
    assert histories(two.records) == histories(one.records)


def test_a_failure_in_each_half_is_confirmed_alone(one, lavapipe, tmp_path):
    cases = list(one.results())
    cut = next(case for case in cases[4:] if one[case]["status"] == "crash")
    (tmp_path / "known.toml").write_text(
        f'[[known]]\ncases = ["{cut}"]\nadapters = ["wgpu-*"]\nstatus = "crash"\nwhy = "It does."\n'
    )
    expect = ["--no-builtin-expect", "--expect", tmp_path / "known.toml"]
    done = run(lavapipe, tmp_path / "out", "--jobs=4", *expect)
    assert done.statuses() == one.statuses(), done.text
    new = [cases.index(c) for c, r in done.results().items() if r["verdict"] == "new"]
    assert min(new) < cases.index(cut) < max(new)
    assert all(done[cases[place]]["confirmed"] for place in new)


@pytest.mark.parametrize("flag", ["--sync", "--maxfail=1"])
def test_one_worker_where_the_order_matters(flag, one, lavapipe, tmp_path):
    done = run(lavapipe, tmp_path / "out", "--jobs=4", flag)
    assert first_starts(done.records) == first_starts(one.records)


def test_a_resumed_run_replays_the_broken_worker_of_each_half(one, two, lavapipe, tmp_path):
    cases, before = list(one.results()), histories(one.records)
    crashes = [place for place, case in enumerate(cases, 1) if one[case]["status"] == "crash"]
    cut = min(crashes, key=lambda place: abs(place - len(cases) // 2))
    stops = [next(case for case in half if before[case]) for half in (cases[:cut], cases[cut:])]
    kept = {*cases[: cases.index(stops[0])], *cases[cut : cases.index(stops[1])]}
    lines = [r for r in two.records if r["type"] != "end" and r.get("case", cases[0]) in kept]
    out = tmp_path / "out"
    helpers.write_files(out, {"results.jsonl": "".join(json.dumps(r) + "\n" for r in lines)})
    done = as_on_a_gpu(lavapipe, out, "resume", "--replay", out)
    assert (findings(done), done.returncode) == (findings(one), 0), done.text
    resumed = histories(done.records[len(lines) :])
    assert [resumed[case] for case in stops] == [before[case] for case in stops]


def test_a_user_s_suite_is_spread_on_request(run_suite, pocl):
    source = """
        import os, time, pytest
        def test_meets_the_other_worker():
            open(__name__ + ".here", "w").close()
            while not (os.path.exists("test_a.here") and os.path.exists("test_b.here")):
                time.sleep(0.01)
        def test_poisons(): os.environ["POISON"] = "1"
        def test_victim(): assert "POISON" not in os.environ
        def test_crash(): os.abort()
    """
    done = run_suite({"test_a.py": source, "test_b.py": source}, "--workers=2", adapter=pocl)
    statuses = [result["status"] for result in done.results().values()]
    assert statuses == ["pass", "poison", "pass", "crash"] * 2


def test_a_crash_does_not_hold_its_part_up_and_linked_tests_stay_together(run_suite, pocl):
    first = """
        import os, pytest
        @pytest.mark.xdist_group("state")
        def test_sets(): os.environ["STATE"] = "1"
        def test_crash(): os.abort()
        def test_goes_on(): open("went on", "w").close()
    """
    second = """
        import os, time, pytest
        @pytest.mark.xdist_group("state")
        def test_needs(): assert os.environ["STATE"]
        def test_other(): pass
        @pytest.mark.timeout(20)
        def test_waits():
            while not os.path.exists("went on"): time.sleep(0.01)
    """
    run = run_suite({"test_a.py": first, "test_b.py": second}, "--workers=2", adapter=pocl)
    assert {name for name, status in run.statuses().items() if status != "pass"} == {"test_crash"}
    assert run["test_crash"]["confirmed"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what an import holds")
def test_a_suite_that_cannot_be_imported_twice_is_not_spread(run_suite, pocl):
    source = """
        import fcntl
        LOCK = open("lock", "w")
        fcntl.flock(LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB)
        def test_one(): pass
        def test_two(): pass
    """
    run = run_suite({"test_it.py": source}, "--workers=2", adapter=pocl)
    assert run.statuses() == {"test_one": "pass", "test_two": "pass"}
    assert "is not spread" in run.text
