"""A suite's own checks, in hooks and shared fixtures, see what they would under plain pytest."""

import pytest

import helpers

KNOWN = '[[known]]\ncases = ["*::test_crash*"]\nstatus = "crash"'
TESTS = """
    import os, pytest, conftest
    def test_leaks(): conftest.LEAKS.append(1)
    def test_sound(): pass
    def test_crash(): os.abort()
    @pytest.mark.forked
    def test_apart(): pass
    def test_leaks_too(): conftest.LEAKS.append(2)
"""


def run_with(run_suite, pocl, conftest):
    files = {"conftest.py": conftest, "test_it.py": TESTS, "known.toml": KNOWN}
    return run_suite(files, "--expect", "known.toml", adapter=pocl)


def test_a_gate_on_totals_sees_the_whole_suite(run_suite, pocl):
    conftest = """
        LEAKS, ENDED = [], []
        def pytest_runtest_logfinish(nodeid): ENDED.append(nodeid)
        def pytest_sessionfinish(session):
            assert len(ENDED) == session.testscollected, "some did not run"
        def pytest_terminal_summary(terminalreporter):
            assert len(terminalreporter.stats["passed"]) == 4, "too few passed"
            assert len(LEAKS) < 2, "too many leaks"
    """
    run = run_with(run_suite, pocl, conftest)
    new = [case for case, result in run.results().items() if result["verdict"] == "new"]
    assert new == ["<session>"] and "too many leaks" in run["<session>"]["message"]
    assert "too few" not in run.text and "some did not" not in run.text


def test_a_lucky_rerun_overrules_no_verdict_and_its_entry_covers_no_other(run_suite, pocl):
    conftest = """
        import os
        LEAKS = []
        def pytest_sessionfinish(session):
            if 2 in LEAKS and not os.path.exists("warm"):
                os.mkdir("warm")
                print("==== pools ====\\nthe cold pool overflowed")
                session.exitstatus = 1
    """
    run = run_with(run_suite, pocl, conftest)
    assert (run.returncode, run["<session>"]["verdict"]) == (1, "new")
    known = run.folder / "known.toml"
    helpers.gpuconform("expect", "update", run.folder, "--file", known)
    assert 'signature = "the cold pool overflowed"' in known.read_text()


def test_a_known_crash_does_not_hide_a_shared_fixture_s_check(run_suite, pocl):
    conftest = """
        import pytest
        LEAKS = []
        @pytest.fixture(scope="session", autouse=True)
        def no_leaks():
            yield
            assert 1 not in LEAKS
    """
    run = run_with(run_suite, pocl, conftest)
    statuses = run.statuses()
    assert (run.returncode, statuses["test_leaks"], statuses["test_sound"]) == (1, "poison", "pass")


def test_a_teardown_that_always_fails_is_charged_once_and_where_pytest_would(run_suite, pocl):
    module = """
        import os, pytest
        @pytest.fixture(scope="module", autouse=True)
        def broken():
            yield
            assert HAS_HEALED, "the module's"
        HAS_HEALED = []
        def test_before(): pass
    """
    files = {
        "conftest.py": """
            import pytest
            @pytest.fixture(scope="session")
            def pool():
                yield
                raise OSError("the session's")
        """,
        "test_a.py": module
        + """
        @pytest.mark.forked
        def test_skips_apart(): pytest.skip("not here")
        @pytest.mark.forked
        def test_fails_apart(): assert 1 == 2
        def test_before_the_crash(): pass
        def test_crash(): os.abort()
        def test_last(): pass
        """,
        "test_b.py": module + "    def test_crash(): os.abort()",
        "test_c.py": module
        + """
        def test_crash(): os.abort()
        def test_heals(): HAS_HEALED.append(True)
        """,
        "test_d.py": """
            import os
            def test_takes(pool): pass
            def test_crash(): os.abort()
            def test_does_not_take(): pass
        """,
        "known.toml": KNOWN,
    }
    run = run_suite(files, "--expect", "known.toml", "--jobs=1", adapter=pocl)
    results = run.results()
    assert {c: r["status"] for c, r in results.items() if r["verdict"] == "new"} == {
        "test_a.py::test_fails_apart": "fail",
        "test_a.py::test_last": "error",
        "test_b.py::test_crash": "crash",
        "test_d.py::test_does_not_take": "error",
    }
    assert run["test_skips_apart"]["message"] == "not here"
    assert [c for c, r in results.items() if "the module's" in r.get("message", "")] == [
        "test_a.py::test_last",
        "test_b.py::test_crash",
    ]
    known = run.folder.parent / "suite" / "known.toml"
    helpers.gpuconform("expect", "update", run.folder, "--file", known)
    assert run_suite({}, "--expect", known, "--workers=2", adapter=pocl).returncode == 0


def test_a_teardown_is_cleared_by_any_test_that_puts_it_right_and_never_by_luck(run_suite, pocl):
    healed = """
        import os, pytest
        LAUNCHED = []
        @pytest.fixture(scope="module", autouse=True)
        def audit():
            yield
            assert LAUNCHED
        def test_before(): pass
        def test_crash(): os.abort()
        def test_launches(): LAUNCHED.append(True)
        def test_after(): pass
    """
    unsteady = """
        import pytest
        @pytest.fixture(scope="module", autouse=True)
        def race():
            yield
            with open("teardowns", "a") as file:
                file.write("x")
                assert file.tell() > 2
        @pytest.mark.forked
        def test_apart(): pass
        def test_last(): pass
    """
    files = {"test_a.py": healed, "test_b.py": unsteady, "known.toml": KNOWN}
    results = run_suite(files, "--expect", "known.toml", "--jobs=1", adapter=pocl).results()
    new = {case: it["status"] for case, it in results.items() if it["verdict"] == "new"}
    assert new == {"test_b.py::test_last": "error"}


def test_a_teardown_that_several_workers_met_gives_what_pytest_gives(run_suite, pocl):
    pool = """
        import pytest
        @pytest.fixture(scope="module")
        def pool():
            live = {"scratch"}
            yield live
            if live:
                raise OSError("buffers are left")
        def test_takes(pool): pass
        @pytest.mark.forked
        def test_apart(): pass
    """
    leaky = """
        def test_leaks(pool): pool.add("leak")
        @pytest.mark.forked
        def test_apart_again(): pass
        def test_frees(pool): pool.discard("scratch")
    """
    tidy = """
        def test_frees(pool): pool.clear()
        def test_fails(): assert 1 == 2
    """
    files = {"test_a.py": pool + leaky, "test_b.py": pool + tidy}
    results = run_suite(files, "--jobs=1", adapter=pocl).results()
    new = {case: it["status"] for case, it in results.items() if it["verdict"] == "new"}
    assert new == {"test_a.py::test_frees": "error", "test_b.py::test_fails": "fail"}


def test_a_shared_fixture_may_have_parameters_or_be_asked_for_at_run_time(run_suite, pocl):
    with_parameters = """
        import pytest
        @pytest.fixture(scope="module", params=["f16", "f32"])
        def pool(request):
            yield
            assert request.param != "f16"
        def test_one(pool): pass
        def test_two(pool): pass
    """
    asked_for = """
        import os, pytest
        @pytest.fixture(scope="module")
        def device():
            yield
            raise OSError("always")
        @pytest.fixture
        def queue(request): request.getfixturevalue("device")
        def test_takes(queue): pass
    """
    files = {
        "test_a.py": with_parameters,
        "test_b.py": asked_for + "    def test_last(): pass",
        "test_c.py": asked_for + "    def test_crash(): os.abort()",
        "known.toml": KNOWN,
    }
    results = run_suite(files, "--expect", "known.toml", "--jobs=1", adapter=pocl).results()
    assert {case: it["status"] for case, it in results.items() if it["verdict"] == "new"} == {
        "test_a.py::test_one[f32]": "error",
        "test_b.py::test_last": "error",
        "test_c.py::test_crash": "crash",
    }


@pytest.mark.parametrize(
    ("first", "body"),
    [
        ("pytest.param('f16', marks=pytest.mark.forked)", "pass"),
        ("'f16'", "pool == 'f16' and os.abort()"),
    ],
    ids=["isolated", "known-crash"],
)
def test_a_teardown_is_not_lost_where_workers_and_parameters_change(first, body, run_suite, pocl):
    source = f"""
        import os, pytest
        @pytest.fixture(scope="module", params=[{first}, "f32"])
        def pool(request):
            yield request.param
            assert request.param != "f16", "the pool is broken"
        def test_one(pool): pass
        def test_crash(pool): {body}
    """
    files = {"test_it.py": source, "known.toml": KNOWN}
    run = run_suite(files, "--expect", "known.toml", "--jobs=1", adapter=pocl)
    (new,) = (it for it in run.results().values() if it["verdict"] == "new")
    assert (run.returncode, new["status"]) == (1, "error") and "is broken" in new["message"]


def test_only_a_test_that_spoils_a_teardown_is_blamed_for_it(run_suite, pocl):
    source = """
        import pytest
        LEAKS = []
        @pytest.fixture(scope="module", autouse=True)
        def audit():
            yield
            assert not LEAKS
        @pytest.fixture
        def leaky(): LEAKS.append(1)
        def test_leaks(leaky): pass
        def test_sound(): pass
    """
    broken = """
        import pytest
        @pytest.fixture(scope="module")
        def broken():
            yield
            assert False
        def test_takes(broken): pass
        def test_last(): pass
    """
    assert run_suite({"test_a.py": source, "test_b.py": broken}, adapter=pocl).statuses() == {
        "test_leaks": "poison",
        "test_sound": "pass",
        "test_takes": "pass",
        "test_last": "error",
    }


@pytest.fixture(scope="module")
def run(run_shared_suite, pocl):
    pytest.importorskip("_pytest.subtests")
    files = {
        "conftest.py": """
            import pytest
            @pytest.hookimpl(wrapper=True)
            def pytest_runtest_makereport():
                report = yield
                if report.when == "call" and "Validation Error" in report.capstderr:
                    report.outcome, report.longrepr = "failed", "the layer complained"
                return report
        """,
        "test_it.py": """
            import os, unittest, pytest
            def test_complains(): os.write(2, b"Validation Error: 7")
            def test_quiet(): print("all is well")
            def test_last_words(): os.write(2, b"the heap is corrupt"); os.abort()
            def test_input():
                with pytest.raises(OSError, match="stdin"): input()
            def test_xfail_behind_a_subtest(subtests):
                with subtests.test(): assert False
                pytest.xfail("the rest is not written")
            class TestOld(unittest.TestCase):
                @pytest.mark.xfail(raises=KeyError)
                def test_xfail_of_another_kind(self):
                    with self.subTest(): assert False
        """,
    }
    return run_shared_suite(files, adapter=pocl)


def test_a_hook_may_judge_a_test_by_what_it_printed(run):
    assert run["test_complains"]["message"] == "the layer complained"
    assert run["test_complains"]["output"].count("Validation Error: 7") == 1
    assert run["test_quiet"]["output"].strip() == "all is well"
    assert "last words: the heap is corrupt" in run["test_last_words"]["message"]


def test_an_xfail_covers_no_subtest_that_pytest_fails(run):
    for name in ("test_xfail_behind_a_subtest", "test_xfail_of_another_kind"):
        assert run[name]["verdict"] == "new"


def test_reading_input_is_refused_unless_the_suite_turns_capture_off(run, run_suite, pocl):
    assert run["test_input"]["status"] == "pass"
    files = {
        "pytest.ini": "[pytest]\naddopts = -vs",
        "test_it.py": "import sys\ndef test_it(): assert sys.stdin.read() == ''",
    }
    assert run_suite(files, adapter=pocl).returncode == 0
