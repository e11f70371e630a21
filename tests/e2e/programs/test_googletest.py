"""A real GoogleTest program, run directly and through CTest."""

import itertools
import shlex
import shutil
import signal
import subprocess

import pytest

import helpers
import test_programs
from gpuconform.protocol.endings import last_words

PLAIN = {
    "PlainDeathTest.Dies": "pass",
    "PlainDeathTest.DiesInANewProcess": "pass",
    "PlainDeathTest.Survives": "fail",
    "Plain.UsesTheDevice": "pass",
    "Plain.Fails": "fail",
    "Plain.Throws": "fail",
    "Plain.Skips": "skip",
    "Plain.DISABLED_Later": "skip",
    "Plain.LeavesALineOpen": "pass",
    "PlainBroken.Needs": "error",
    "Plain/Sized.IsSmall/0": "pass",
    "Plain/Sized.IsSmall/1": "fail",
}
PROJECT = r"""
cmake_minimum_required(VERSION 3.22)
project(tests NONE)
enable_testing()
include(GoogleTest)
add_executable(gpu_tests IMPORTED)
set_target_properties(gpu_tests PROPERTIES IMPORTED_LOCATION ${CMAKE_BINARY_DIR}/gpu_tests)
gtest_discover_tests(gpu_tests DISCOVERY_MODE PRE_TEST TEST_FILTER Plain* TEST_PREFIX prefix.)

function(shell name script)
  add_test(NAME ${name} COMMAND sh -c "${script}")
  set_tests_properties(${name} PROPERTIES LABELS shell ${ARGN})
endfunction()
set(data ${CMAKE_BINARY_DIR}/data)
file(MAKE_DIRECTORY ${data})
shell(clean "rm made-by-the-fixture" FIXTURES_CLEANUP files WORKING_DIRECTORY ${data})
shell(dies "kill -SEGV $$" FIXTURES_REQUIRED files)
add_test(NAME folder COMMAND gpu_tests --gtest_filter=Folder.*)
set_tests_properties(folder PROPERTIES FIXTURES_REQUIRED files WORKING_DIRECTORY ${data}
  ENVIRONMENT "FLAVOUR=mi;OCL_ICD_VENDORS=/nowhere"
  ENVIRONMENT_MODIFICATION FLAVOUR=string_append:ld)
shell(make "set -C && : >made-by-the-fixture" FIXTURES_SETUP files WORKING_DIRECTORY ${data})
shell(cannot_make "exit 1" FIXTURES_SETUP broken)
shell(blocked "true" FIXTURES_REQUIRED broken)
shell(pinned "test $OCL_ICD_VENDORS != /nowhere" ENVIRONMENT OCL_ICD_VENDORS=/nowhere)
shell(negative "exit 2" WILL_FAIL TRUE)
shell(negative_passes "true" WILL_FAIL TRUE)
shell(skips "exit 77" SKIP_RETURN_CODE 77)
shell(says_it "echo 'all {3} good' && exit 1" PASS_REGULAR_EXPRESSION "all {3} go+d")
shell(does_not_say_it "true" PASS_REGULAR_EXPRESSION "good")
shell(complains "echo Validation Error" FAIL_REGULAR_EXPRESSION "[Vv]alidation")
shell(off "false" DISABLED TRUE)
add_test(NAME slow COMMAND gpu_tests --gtest_filter=Slow.Sleeps)
set_tests_properties(slow PROPERTIES TIMEOUT 0.5)
add_test(NAME typo COMMAND gpu_tests --gtest_filter=Plian.*)
add_test(NAME unbuilt COMMAND ${CMAKE_BINARY_DIR}/never_built)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, header = tmp_path_factory.mktemp("project"), "/usr/include/gtest/gtest.h"
    test_programs.compile_program("googletest.cpp", header, folder / "build/gpu_tests", "-lgtest")
    return folder


@pytest.fixture(scope="module")
def run(project, pocl):
    numbers = itertools.count()

    def run(suites, *arguments, path="build/gpu_tests", adapter=pocl, env=None, **options):
        words = [*(["--adapter", adapter] if adapter else []), *arguments]
        words += ["--", f"--gtest_filter={suites}"] if suites else []
        env = {"GPUCONFORM_HOME": project / "home", **(env or {})}
        out = project / f"out{next(numbers)}"
        return helpers.run(out, path, *words, cwd=project, env=env, **options)

    return run


@pytest.fixture(scope="module")
def plain(run):
    env = {"GTEST_SHUFFLE": 1, "GTEST_BRIEF": 1, "GTEST_TOTAL_SHARDS": 2, "GTEST_SHARD_INDEX": 0}
    return run("Plain*", env=env, allow_untested=False)


def test_each_case_has_googletests_own_result(plain):
    assert (plain.returncode, plain.statuses()) == (1, PLAIN)
    assert all(case.startswith("build/gpu_tests::") for case in plain.results())
    assert "the wrong answer" in plain["Plain.Fails"]["message"]
    assert plain["Plain.Fails"]["confirmed"] is True
    assert plain["Plain.Skips"]["message"] == "no images here"
    assert "no queue" in plain["PlainBroken.Needs"]["message"]
    assert {r["worker"] for r in plain.records if r["type"] == "start"} == {1}


def test_the_rerun_line_and_repro_show_it_again(plain, project, tmp_path):
    words = shlex.split(plain["Plain.Fails"]["rerun"])[2:]
    again = helpers.run(tmp_path / "out", *words, cwd=tmp_path)
    assert again.statuses() == {"Plain.Fails": "fail"}
    case, script = "build/gpu_tests::Plain.Fails", tmp_path / "again.sh"
    assert helpers.gpuconform("repro", plain.folder, case, "--out", script).returncode == 0
    assert script.read_text().startswith("gpuconform run build/gpu_tests ")


def test_known_issues_and_shards_make_a_green_job(plain, run, project):
    helpers.gpuconform("expect", "update", plain.folder, "--file", project / "known.toml")
    shards = [run("Plain*", "--expect", "known.toml", "--shard", f"{n}/2") for n in (1, 2)]
    assert [shard.returncode for shard in shards] == [0, 0]
    assert shards[0].statuses() | shards[1].statuses() == PLAIN
    assert sum(len(shard.results()) for shard in shards) == len(PLAIN)


def test_the_twelve_ways_to_die(run):
    def is_too_short(done):
        return helpers.a_probe_timed_out(done) or done["Twelve.Floods"]["status"] != "pass"

    done = helpers.with_short_timeout(2, lambda *short: run("Twelve*", *short), is_too_short)
    assert done.statuses() == {
        "Twelve.Segfault": "crash",
        "Twelve.Abort": "crash",
        "Twelve.ExitsQuietly": "crash",
        "Twelve.SaysOkAndExits": "crash",
        "Twelve.Spins": "timeout",
        "Twelve.HangsWithSignalsBlocked": "timeout",
        "Twelve.LoopsInItsAbortHandler": "timeout",
        "Twelve.Innocent": "pass",
        "Twelve.Poisons": "poison",
        "Twelve.Bystander": "pass",
        "Twelve.Victim": "pass",
        "Twelve.LeavesAGrandchild": "pass",
        "Twelve.Floods": "pass",
        "Twelve.CrashesAtExit": "crash",  # though a later crash kept its process from the exit
        **{f"TwelveHalf.Dies/{n}": "crash" if n % 2 else "pass" for n in range(6)},
    }
    assert "SIGSEGV" in done["Twelve.Segfault"]["message"]
    for name in ("Segfault", "Spins"):  # in its native stack
        assert f"Twelve_{name}_Test" in done[f"Twelve.{name}"]["message"]
    assert "last words: the driver gives up" in done["Twelve.Abort"]["message"]
    assert done["Twelve.Poisons"]["victims"] == ["build/gpu_tests::Twelve.Victim"]
    assert (done.folder / "results.jsonl").stat().st_size < 200_000
    on_start = run("Twelve*", env={"MODE": "crash-on-start"})
    assert (on_start.returncode, on_start.statuses()) == (1, {"build/gpu_tests": "crash"})


def test_odd_names_and_output_change_no_result(run):
    assert run("Odd*", env={"MODE": "chatty"}).statuses() == {
        "OddTyped/long int.IsWide": "pass",
        "größe<a, b>.IsWide": "fail",  # after its `std::`
        "Odd.First": "pass",
        "Odd.CrashesAtExit": "crash",
        "Odd.CopyPasses": "fail",
        "Odd.CopyFails": "pass",
        "Odd.SaysOkAndFails": "error",
        "Odd.Last": "pass",
    }


def test_a_failed_teardown_lands_on_the_case_that_brings_it(run):
    done = run("Leaky.*")
    assert done.statuses() == {"Leaky.Tidy": "pass", "Leaky.Leaks": "error"}
    assert "a buffer is left" in done["Leaky.Leaks"]["message"]


def test_a_known_failure_does_not_cover_a_failing_exit(run, project):
    first = run("Audited.Fails")
    helpers.gpuconform("expect", "update", first.folder, "--file", project / "audited.toml")
    assert run("Audited.*:-*.Leaks", "--expect", "audited.toml").returncode == 0
    for mode, blamed in (
        ("", "Audited.Leaks"),
        ("needs-the-first", "Audited.Leaks"),
        ("each-leaks", "<exit>"),
    ):
        done = run("Audited.*", "--expect", "audited.toml", env={"MODE": mode})
        new = [case for case, result in done.results().items() if result["verdict"] == "new"]
        assert (done.returncode, [case.rpartition("::")[2] for case in new]) == (1, [blamed])


def test_a_case_that_a_known_failure_cleans_up_after_is_not_blamed(run, project):
    (project / "cleaned.toml").write_text('[[known]]\ncases = ["*Fails"]\nstatus = "fail"')
    for mode, blamed in (
        ("", []),
        ("audits-in-teardown", []),
        ("leaks", ["Cleaned.Allocates"]),
        ("both-leak", ["<exit>"]),
        ("misses-the-failure", ["<exit>"]),
        ("silent", ["<exit>"]),
    ):
        done = run("Cleaned.*:Host.Adds", "--expect", "cleaned.toml", env={"MODE": mode})
        new = [case for case, result in done.results().items() if result["verdict"] == "new"]
        assert [case.rpartition("::")[2] for case in new] == blamed
        assert done.returncode == bool(blamed)
    assert "Allocates" in done["<exit>"]["message"] and "FreesAndFails" in done["<exit>"]["message"]
    assert run("Prepared.*", "--expect", "cleaned.toml").returncode == 0


def test_a_late_death_is_laid_to_the_case_that_armed_it(run):
    assert run("Late.*").statuses() == {"Late.Arms": "poison", "Late.IsRunning": "pass"}


@pytest.mark.parametrize("mode", ["own-printer", "shuffles"])
def test_a_main_of_its_own_changes_no_result(run, mode):
    done = run("Plain.*", "-k", "not (device or throws)", env={"MODE": mode})
    wanted = ("Fails", "Skips", "DISABLED_Later", "LeavesALineOpen")
    assert done.statuses() == {f"Plain.{name}": PLAIN[f"Plain.{name}"] for name in wanted}


def test_nothing_run_is_never_green(run):
    done = run("Host.*", env={"MODE": "environment-fails"})
    assert set(done.statuses().values()) == {"error"}
    assert "no device at all" in done["Host.Adds"]["message"]
    assert run("Plian.*").returncode == 5
    done = run(None, path="build/gpu_tests::Host.Ads")
    assert done.returncode != 0 and done.statuses() == {"Host.Ads": "error"}


def test_a_column_is_untested_unless_a_case_that_ran_used_it(run):
    done = run("Host.*", allow_untested=False)
    assert done.returncode == 3 and "untested" in done.text


def test_only_the_case_that_used_another_driver_is_blamed(run, find_adapter):
    env = {"OTHER_DRIVER": "libpocl.so.2"}
    done = run("Strays.*", adapter=find_adapter("opencl/rusticl"), env=env)
    assert {c: s for c, s in done.statuses().items() if s != "pass"} == {
        "Strays.ToAnotherDriver": "error"
    }
    assert "another driver" in done["Strays.ToAnotherDriver"]["message"]


def test_validation_errors_land_on_their_case_and_each_api_gets_its_own(run, pocl, find_adapter):
    vulkan = find_adapter("vulkan/lavapipe")
    done = run("Vulkan.*:Plain.UsesTheDevice", "--adapter", vulkan, "--validate")
    assert done.statuses(pocl) == {"Plain.UsesTheDevice": "pass"}
    assert done.statuses(vulkan) == {
        "Vulkan.Before": "pass",
        "Vulkan.Misuses": "fail",
        "Vulkan.After": "pass",
    }
    assert "VUID-VkBufferCreateInfo-usage" in done["Vulkan.Misuses"]["message"]


def test_resume_ends_as_an_unbroken_run_does(project, pocl):
    out = project / "cut"
    words = ["run", "build/gpu_tests", "--adapter", pocl, "--allow-untested", "--sync"]
    command = [*helpers.COMMAND, *words, "--out", out, "-k", "Cut."]
    env = {"GPUCONFORM_HOME": project / "home"}
    with subprocess.Popen(command, cwd=project, env=helpers.environment(env)) as process:
        helpers.wait_for((project / "waiting").exists, "the second case")
        process.send_signal(signal.SIGKILL)
    assert helpers.read_journal(out)[-1]["case"] == "build/gpu_tests::Cut.Waits"
    (project / "go").touch()
    done = helpers.gpuconform("resume", out, env=env)
    assert helpers.Finished(out, done.returncode, "").statuses() == {
        "Cut.First": "poison",
        "Cut.Waits": "pass",
        "Cut.Last": "pass",
    }


def test_a_built_in_suite_runs_beside_a_program(run):
    ours = "clear/test_windows.py"
    done = run("Plain.Fails", "--suite", "clear", "--case", ours, "--case", "build/gpu_tests")
    assert done.statuses().pop("Plain.Fails") == "fail"
    assert {r["status"] for c, r in done.results().items() if c.startswith(ours)} == {"pass"}
    assert "--suite" not in done["Plain.Fails"]["rerun"]


@pytest.fixture(scope="module")
def build_folder(project):
    helpers.require(shutil.which("cmake"), "CMake")
    (project / "CMakeLists.txt").write_text(PROJECT)
    subprocess.run(["cmake", "-S", project, "-B", project / "build"], check=True)
    return project / "build"


def test_a_ctest_folder_keeps_its_ids_fixtures_and_properties(run, build_folder, plain):
    done = run(None, path="build", adapter="opencl")
    expected = {
        **PLAIN,
        **dict.fromkeys(["make", "clean", "pinned", "negative", "says_it"], "pass"),
        **dict.fromkeys(["cannot_make", "negative_passes", "does_not_say_it", "complains"], "fail"),
        **dict.fromkeys(["blocked", "typo", "unbuilt"], "error"),
        **dict.fromkeys(["skips", "off"], "skip"),
        "Folder.SeesItsSettings": "pass",
        "Slow.Sleeps": "timeout",
        "dies": "crash",
    }
    adapters = [r["adapter"] for r in done.records if r["type"] == "plan"]
    assert [done.statuses(adapter) for adapter in adapters] == [expected] * len(adapters)
    assert plain.results().keys() < done.results().keys() and "build::dies" in done.results()
    assert not (build_folder / "data/made-by-the-fixture").exists()


def test_ctests_rules_judge_each_case_and_the_exit(run, project):
    helpers.require(shutil.which("ctest"), "CMake")
    tests = f"""
    add_test(rules {project}/build/gpu_tests --gtest_filter=Rules.*)
    set_tests_properties(rules PROPERTIES SKIP_RETURN_CODE 77 SKIP_REGULAR_EXPRESSION "no GPU"
      FAIL_REGULAR_EXPRESSION "Leaked;FAILED")
    add_test(early {project}/build/gpu_tests --gtest_filter=Host.Adds)
    set_tests_properties(early PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT MODE=no-gpu)
    add_test(typo {project}/build/gpu_tests --gtest_filter=Plian.*)
    set_tests_properties(typo PROPERTIES PASS_REGULAR_EXPRESSION PASSED)
    add_test(wrapped_typo env {project}/build/gpu_tests --gtest_filter=Plian.*)
    add_test(wrapped env {project}/build/gpu_tests --gtest_filter=Host.*)
    """
    helpers.write_files(project, {"rules/CTestTestfile.cmake": tests})
    assert run(None, path="rules").statuses() == {
        **dict.fromkeys(["Rules.First", "Rules.HandlesLeaked", "wrapped"], "pass"),
        **dict.fromkeys(["Rules.Fails", "Rules.ComplainsAtExit"], "fail"),
        **dict.fromkeys(["Rules.ExitsWith77", "Rules.SaysItSkips", "Host.Adds"], "skip"),
        **dict.fromkeys(["typo", "wrapped_typo"], "error"),
    }


def test_one_ctest_case_gets_its_fixture(run, build_folder):
    done = run(None, "-k", "SeesItsSettings", path=build_folder)
    assert (done.returncode, done.statuses()) == (0, {"Folder.SeesItsSettings": "pass"})
    assert not (build_folder / "data/made-by-the-fixture").exists()


def test_the_daily_options_reach_a_program(run):
    words = ["--wrapper", "env FLAVOUR=hot", "--repeat", "2", "--variant", "v:MODE=own-printer"]
    done = run("Folder.*", *words)
    messages = {r.get("env"): r["message"] for r in done.records if r["type"] == "result"}
    assert messages.keys() == {None, "v"} and all('"hot"' in text for text in messages.values())


def test_an_unknown_program_is_refused_and_told_how_to_run(run):
    refused = run(None, path=shutil.which("false"))
    assert refused.returncode == 2 and "--framework command" in refused.text
    done = run(None, "--framework", "command", path=shutil.which("false"))
    assert (done.returncode, done.statuses()) == (1, {"false": "fail"})
    again = helpers.run(done.folder.with_name("again"), "--failed-in", done.folder)
    assert again.statuses() == {"false": "fail"}


def test_a_sanitizers_last_words_are_its_summary():
    summary = "SUMMARY: AddressSanitizer: heap-buffer-overflow a.cpp:2 in Overflows"
    legend = "Shadow bytes around the buggy address:\n" + "  Array cookie: ac\n" * 20
    assert last_words(f"{summary}\n{legend}==34==ABORTING\n") == summary
