"""`expect update` on journals written by hand: what it adds, what it drops, what it leaves."""

import json
import random
import tomllib

import pytest

from gpuconform.catalog.known import read_known_issues
from gpuconform.model.records import Subcase
from gpuconform.protocol.status import Status
from gpuconform.results.run import load_run
from gpuconform.results.signature import marks
from gpuconform.results.verdicts import Judge
from made_runs import LAVAPIPE, POCL, command, make_run

ABORT = "killed by SIGABRT (signal 6)"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "known.toml"


@pytest.fixture
def run_of(tmp_path):
    return lambda columns, **more: make_run(
        tmp_path / f"run{len(list(tmp_path.iterdir()))}", columns, **more
    )


def update(run, file):
    """Update twice, since the second time must change nothing."""
    assert command("expect", "update", run, "--file", file).status == 0
    first = file.read_bytes()
    assert "unchanged" in command("expect", "update", run, "--file", file).out
    assert file.read_bytes() == first
    return read_known_issues(file)


def verdicts(folder, file):
    run, issues = load_run(folder), read_known_issues(file)
    return [Judge(issues, run.adapters[r.column]).judge(r).verdict for r in run.all_results()]


def failure(message, status="fail", **more):
    return {"status": status, "message": message} | more


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("expected 1, got 0", "expected 1, got 0"),
        ("AssertionError: assert 1 == 2\n + where", "AssertionError: assert 1 == 2"),
        ("stale handle in <Buffer at 0x7f3a2c1b9e50>", "stale handle in <Buffer at"),
        ("pid 812: the fence never signalled after 0.53s", ": the fence never signalled after"),
        ("cannot load the kernel ~/.cache/tmpab12cd/k.so", "cannot load the kernel"),
        ("size 1048576 refused, request 8812347", "size 1048576 refused, request"),
        (
            "3 of 64 bytes differ, first at 4: expected 00, got 7f; " + "the window " * 9,
            "of 64 bytes differ, first at 4: expected 00, got",
        ),
        ("RuntimeError:\nqueue is wedged", "queue is wedged"),
        (f"{ABORT}\nlast words: double free\nstack:\n  t.py:3", "double free"),
        (f"{ABORT}\nlast words: a long line of the test's log\nbad heap", "bad heap"),
        ("killed by SIGSEGV (signal 11)\nlast words: queue made", "killed by SIGSEGV (signal 11)"),
        ("\nArrays are not equal\n\nMismatched elements: 1 / 9", "Mismatched elements: 1 / 9"),
        ("Tensor-likes are not close!\n\nMismatched elements: 2", "Mismatched elements: 2"),
        ("RuntimeError: build failed\nk.cl:3:5: error: no 'foo'", ": error: no 'foo'"),
        ("GpuError: Validation Error\n\nCaused by:\n  In submit\n    It is gone", "It is gone"),
        (f"{ABORT}\nlast words: noise\nheap is corrupt at 0x55aa01f0", "heap is corrupt at"),
        (f"{ABORT}\nstack:\n  t.py:3 in test", ABORT),
        ("still running after 5 s, and killed\nlast words: step seven", "still running after"),
        ("", ""),
    ],
)
def test_a_signature_leaves_out_what_varies(message, expected):
    status = {"kille": Status.CRASH, "still": Status.TIMEOUT}.get(message[:5], Status.FAIL)
    assert marks([Subcase("", status, message)]).signature == expected


def test_a_star_in_an_id_is_no_wildcard(run_of, file):
    wrong = failure("wrong", subcases=[{"id": "op=*", "message": "expected 6, got 5"}])
    other = failure("wrong", subcases=[{"id": "op=+", "message": "expected 6, got 5"}])
    update(run_of({POCL: {"t.py::a[*]": wrong}}), file)
    assert verdicts(run_of({POCL: {"t.py::a[*]": wrong, "t.py::a[+]": wrong}}), file) == [
        "known",
        "new",
    ]
    assert verdicts(run_of({POCL: {"t.py::a[*]": other}}), file) == ["new"]
    assert update(run_of({POCL: {"t.py::a[*]": {"status": "pass"}}}), file) == []


def test_an_entry_covers_its_own_failure_and_no_other(run_of, file):
    wrong = failure('expected "1",\tgot \\0 \x7f')
    update(run_of({POCL: {"t.py::a[x]": wrong}}, env="linux"), file)
    assert verdicts(run_of({POCL: {"t.py::a[x]": wrong}}, env="linux"), file) == ["known"]
    others = {
        POCL: {"t.py::a[x]": failure("device lost"), "t.py::a[y]": wrong},
        LAVAPIPE: {"t.py::a[x]": wrong},
    }
    assert verdicts(run_of(others, env="linux"), file) == ["new"] * 3
    assert verdicts(run_of({POCL: {"t.py::a[x]": wrong}}, env="macos"), file) == ["new"]


@pytest.mark.parametrize(
    "message", ["1 of 2 values differ, first at 1: expected 8, got {}; k", "the total is {}"]
)
def test_an_entry_beside_one_with_values_covers_no_further_value(run_of, file, message):
    def run(value):
        return run_of({POCL: {"t.py::a": failure(message.format(value))}})

    file.write_text('[[known]]\ncases = ["t.py::a"]\nstatus = "fail"\nvalues = ["-8"]\n')
    assert len(update(run(-80), file)) == 2
    assert [verdicts(run(it), file) for it in (-8, -80, -800)] == [["known"], ["known"], ["new"]]


def test_a_sweep_gets_an_entry_for_each_kind_of_failure(run_of, file):
    parts = [{"id": f"n={n}", "message": f"lane {n} holds a stale value"} for n in (1, 2)]
    parts.append({"id": "n=3", "status": "crash", "message": "killed by SIGSEGV"})
    run = run_of({POCL: {"t.py::a": failure("", "crash", subcases=parts)}})
    assert [(i.status, i.subcases, i.signature) for i in update(run, file)] == [
        ("fail", ["n=1", "n=2"], "holds a stale value"),
        ("crash", ["n=3"], "killed by SIGSEGV"),
    ]


def test_a_flaky_crash_is_covered_however_it_goes_next_time(run_of, file):
    attempts = [{"status": "crash", "message": "killed by SIGABRT"}, {"status": "pass"}]
    flaky = failure("it crashed once", "flaky", attempts=attempts)
    update(run_of({POCL: {"t.py::a": flaky}}), file)
    nights = [flaky, failure("killed by SIGABRT", "crash"), "pass"]
    assert [verdicts(run_of({POCL: {"t.py::a": n}}), file)[0] for n in nights] == [
        "known",
        "known",
        "ok",
    ]


def test_a_driver_without_label_is_told_from_those_with_one(run_of, file, tmp_path):
    system = run_of({POCL: {"t.py::a": failure("wrong sum")}})
    newer = run_of({"opencl/pocl@7.1/cpu": {"t.py::a": "pass"}}, version="7.1")
    command("merge", system, newer, "--out", tmp_path / "both")
    update(tmp_path / "both", file)
    assert verdicts(tmp_path / "both", file) == ["known", "ok"]


def test_what_a_built_in_entry_explains_is_not_added(run_of, file):
    known = [{"status": "fail", "subcases": ["n=1"], "origin": "gpuconform/drivers/pocl.toml:20"}]
    parts = [{"id": "n=1", "message": "old news"}, {"id": "n=2", "message": "fresh news"}]
    run = run_of({POCL: {"t.py::a": failure("", subcases=parts, known=known)}})
    assert [issue.subcases for issue in update(run, file)] == [["n=2"]]


ENTRY = '[[known]]\ncases = ["t.py::a"]\nstatus = "fail"\n'
EVERY = ENTRY.replace("::a", "::*")
PASSES = {POCL: {"t.py::a": "pass"}}
SWEEP = failure("", subcases=[{"id": "n=2"}], subcase_counts={"pass": 1, "fail": 1})


@pytest.mark.parametrize(
    ("entry", "columns", "more"),
    [
        (ENTRY, PASSES, {}),
        (ENTRY, PASSES, {"args": ["-k", "a"]}),
        (EVERY, PASSES, {}),
        (ENTRY + 'subcases = ["n=1"]', {POCL: {"t.py::a": SWEEP}}, {}),
        (ENTRY.replace("::a", ""), PASSES, {}),
        (ENTRY + "[known.versions]\ndriver = '<7'", PASSES, {}),
    ],
)
def test_a_fixed_entry_is_dropped(run_of, file, entry, columns, more):
    file.write_text(entry + "\n")
    (old,) = read_known_issues(file)
    left = update(run_of(columns, **more), file)
    assert [issue for issue in left if issue.subcases == old.subcases] == []


@pytest.mark.parametrize(
    ("entry", "columns", "more"),
    [
        (ENTRY, {POCL: {"t.py::b": "pass"}}, {}),
        (ENTRY, {POCL: {"t.py::a": "skip"}}, {}),
        (ENTRY, {POCL: {"t.py::a": "notrun"}}, {}),
        (ENTRY, {POCL: {"t.py::a": {"status": "pass", "subcase_counts": {"skip": 1}}}}, {}),
        (ENTRY, PASSES | {LAVAPIPE: {"t.py::a": "fail"}}, {}),
        (ENTRY, PASSES, {"args": ["--subcase=n=1"]}),
        (ENTRY + "intermittent = true", PASSES, {}),
        (ENTRY.replace("fail", "poison"), PASSES, {}),
        (ENTRY + 'adapters = ["cuda"]', PASSES, {}),
        (ENTRY + 'adapters = ["opencl"]', PASSES, {"untested": ["opencl/rusticl/cpu"]}),
        (ENTRY + 'envs = ["windows"]', PASSES, {}),
        (ENTRY + 'versions = { driver = "<3" }', PASSES, {}),
        (EVERY, {POCL: {"t.py::a": "pass", "t.py::b": "fail"}}, {}),
        (EVERY, PASSES, {"args": ["-k", "a"]}),
        (EVERY, PASSES, {"args": ["import", "some.xml"]}),
        (EVERY, PASSES, {"shard": "1/2"}),
        (EVERY, PASSES, {"end": False}),
        (ENTRY.replace("t.py", "*"), PASSES, {"args": ["--suite", "oom"]}),
    ],
)
def test_an_entry_stays_unless_the_run_shows_that_it_is_fixed(run_of, file, entry, columns, more):
    file.write_text(entry + "\n")
    update(run_of(columns, **more), file)
    assert file.read_text() == entry + "\n"


@pytest.mark.parametrize(
    ("pattern", "arguments", "cwd", "is_dropped"),
    [
        ("tests/*::a", "tests", "/p", True),
        ("tests/*::a", "--strict ./tests/ --adapter opencl", None, True),
        ("tests/unit/*::a", "tests/unit", "/p", True),
        ("tests/unit/t.py::*", "/p/tests/unit/t.py", "/p", True),
        ("tests/unit/*", "tests\\unit", "C:\\p", True),
        ("*::a", ".", "/p", True),
        ("tests/*::a", "tests/unit", "/p", False),
        ("tests/*::a", "tests/unit --out tests", None, False),
        ("tests/*::a", "Tests/Unit", "/p", False),
        ("tests/*::a", ".", "/p/tests/unit", False),
        ("tests/*::a", ".", None, False),
        ("tests/unit*::a", "tests/unit", "/p", False),
        ("tests/unit/*::a", "tests/unit/t.py", "/p", False),
        ("*::a", "tests/unit tests/empty", "/p", False),
        ("tests/*::a", "tests -- --last-failed", "/p", False),
        ("tests/*::a", "tests --failed-in old", "/p", False),
    ],
)
def test_a_wildcard_goes_only_if_all_that_it_could_name_ran(
    run_of, file, pattern, arguments, cwd, is_dropped
):
    file.write_text(ENTRY.replace("t.py::a", pattern))
    header = {"args": ["run", *arguments.split()], "settings": {"run": {"cwd": cwd}}}
    run = run_of({POCL: {"tests/unit/t.py::a": "pass"}}, **header)
    assert (update(run, file) == []) == is_dropped


def test_an_adapter_that_no_case_opened_disproves_nothing(run_of, file):
    file.write_text(ENTRY)
    run = run_of(PASSES)
    with (run / "results.jsonl").open("a") as journal:
        print(json.dumps({"type": "adapter", "id": POCL, "tested": False}), file=journal)
    assert len(update(run, file)) == 1


BEFORE = '''\
# Ours. Größe matters.

[[known]]
cases = [
  "t.py::a",
  "t.py::still",  # the bad one
]
status = 'fail'
why = """
[[known]]
# not a comment
"""

[[known]]  # from March
cases = ["t.py::a"]
status = "fail"

# About the next one.
[[Known]]
cases = "t.py::a"
adapters = ["cuda", "opencl/pocl"]
status = "crash"'''
AFTER = '''\
# Ours. Größe matters.

[[known]]
cases = [
  "t.py::still",  # the bad one
]
status = 'fail'
why = """
[[known]]
# not a comment
"""

# from March
# About the next one.
[[Known]]
cases = "t.py::a"
adapters = ["cuda"]
status = "crash"

[[known]]
cases = ["t.py::fresh"]
adapters = ["opencl/pocl/cpu"]
status = "fail"
signature = "wrong sum"
why = "Not explained yet: fail in t.py::fresh"
'''


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_comments_order_line_ends_and_encoding_stay(run_of, file, encoding, newline):
    file.write_text(BEFORE, encoding, newline=newline)
    cases = {"t.py::a": "pass", "t.py::still": "fail", "t.py::fresh": failure("wrong sum")}
    update(run_of({POCL: cases}), file)
    assert file.read_bytes() == AFTER.replace("\n", newline).encode(encoding)


def test_lists_in_any_layout_lose_just_their_fixed_items(run_of, file):
    chance = random.Random(1)
    names = [f"t.py::{letter}" for letter in "abcd"]
    for _ in range(100):
        gaps = iter(chance.choices(["", " ", "\n", ' # "x",\n  '], k=12))
        quote = chance.choice(['"', "'", '"""'])
        items = ",".join(f"{next(gaps)}{quote}{name}{quote}{next(gaps)}" for name in names)
        text = f'[[known]]\nstatus = "fail"\ncases = [{items}{chance.choice(["", ","])}]\n'
        file.write_text(text)
        failing = sorted(chance.sample(names, chance.randint(1, 3)))
        update(run_of({POCL: {n: "fail" if n in failing else "pass" for n in names}}), file)
        assert tomllib.loads(file.read_text())["known"][0]["cases"] == failing, text
        assert file.read_text().count("#") == text.count("#")


@pytest.mark.parametrize("text", ["[[known]\n", ENTRY + "typo = 1\n", "known = []\n"])
def test_a_file_that_cannot_be_edited_is_left_alone(run_of, file, text):
    file.write_text(text)
    done = command("expect", "update", run_of({POCL: {"t.py::b": "fail"}}), "--file", file)
    assert (done.status, file.read_text()) == (2, text)
