"""Real programs of Catch2 2, Catch2 3 and doctest, built from one source."""

import shutil
import sys

import pytest

import helpers
from test_programs import compile_program, provide_catch3

ODD_NAME = 'a, b [c] "d" <e> & \\ ~f'
COMMON = {
    "uses the device": "pass",
    "fails": "fail",
    "throws": "fail",
    "segfaults": "crash",
    ODD_NAME: "pass",
    "exits quietly": "crash",
    "poisons": "poison",
    "victim": "pass",
    "fail*": "pass",
    "größe": "pass",
    "its fork dies": "pass",
    "audited: allocates": "pass",
    "audited: frees and fails": "fail",
    "audited: leaks and fails": "fail",
    "may fail": "fail",
    "should fail": "fail",
}
#: Catch2 2 cannot run that name without the case before it, which dies.
OLDER = {"segf*": "error", "Twin": "pass", "twin": "fail"}
NEWER = {"segf*": "pass", "skips": "skip", "twin": "pass", "twin#2": "fail"}
#: Two cases, as each framework's CMake module gives them to CTest.
CTEST_WORDS = {
    "catch2": ["fails", '[=[uses the device]=] "--reporter junit"'],
    "doctest": ["--test-case=fails", "[=[--test-case=uses the device]=] --reporters=junit"],
}


def build(framework, program):
    helpers.require(sys.platform == "linux", "Linux")
    if framework == "catch2-3":
        prefix = provide_catch3()
        header, libraries = prefix / "include/catch2", prefix / "lib"
        flags = [f"-I{prefix}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
        flags += ["-lCatch2Main", "-lCatch2"]
    elif framework == "catch2-2":
        header, flags = "/usr/include/catch2/catch.hpp", ["-DCATCH2", "-lCatch2WithMain"]
    else:
        header, flags = "/usr/include/doctest/doctest.h", ["-DDOCTEST"]
    compile_program("catch2_and_doctest.cpp", header, program, *flags)


@pytest.fixture(scope="module", params=["catch2-2", "catch2-3", "doctest"])
def project(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / request.param
    build(request.param, folder / "build/tests")
    return folder


def run(project, pocl, out, path, *arguments):
    words, env = [path, "--adapter", pocl, *arguments], {"GPUCONFORM_HOME": project / "home"}
    return helpers.run(project / out, *words, cwd=project, env=env, allow_untested=False)


def test_each_case_has_the_frameworks_own_result(project, pocl):
    done = run(project, pocl, "all", "build/tests")
    assert done.statuses() == COMMON | (OLDER if project.name == "catch2-2" else NEWER)
    assert (
        done["fails"]["message"].startswith("CHECK( 6 * 7 < 41 )\nwith expansion: 42 <")
        and "at the edge" in done["fails"]["message"]
    )
    assert "out of the blue" in done["throws"]["message"]
    crash = done["segfaults"]["message"]
    assert "SIGSEGV" in crash and "the driver gives up" in crash and "<Test" not in crash
    assert done["poisons"]["victims"] == ["build/tests::victim"]
    assert (done["may fail"]["verdict"], done["should fail"]["verdict"]) == ("known", "new")


def test_a_known_failure_neither_hides_its_own_exit_nor_is_missed_by_others(project, pocl):
    (project / "known.toml").write_text('[[known]]\ncases = ["*fails"]\nstatus = "fail"')
    # Only doctest can be told to leave its own code to others.
    code = 1 if project.name == "doctest" else 7
    words = ["--expect", "known.toml", "--allow-untested", "--wrapper", f"env AUDIT={code}", "-k"]
    cleaned = run(project, pocl, "cleaned", "build/tests", *words, "allocates or frees")
    assert cleaned.returncode == 0
    leaked = run(project, pocl, "leaked", "build/tests", *words, "leaks or größe")
    new = [case for case, result in leaked.results().items() if result["verdict"] == "new"]
    assert (leaked.returncode, new) == (1, ["build/tests::audited: leaks and fails"])


def test_ctest_gives_the_same_ids(project, pocl):
    helpers.require(shutil.which("ctest"), "CMake")
    words = CTEST_WORDS[project.name.partition("-")[0]]
    lines = (f"add_test(t{n} {project}/build/tests {each})\n" for n, each in enumerate(words))
    pattern = 'set_tests_properties(t1 PROPERTIES FAIL_REGULAR_EXPRESSION "failures|device")'
    (project / "build/CTestTestfile.cmake").write_text("".join(lines) + pattern)
    done = run(project, pocl, "ctest", "build")
    assert {case: result["status"] for case, result in done.results().items()} == {
        "build/tests::fails": "fail",
        "build/tests::uses the device": "pass",
    }


def test_a_twin_that_is_left_out_does_not_answer_for_a_case(project, pocl):
    words = "-ts=two" if project.name == "doctest" else "[two]"
    assert run(project, pocl, "twin", "build/tests", "--", words).statuses() == {"twin": "fail"}


def test_the_users_own_filter_selects(project, pocl):
    words = "-tc=uses*,poisons" if project.name == "doctest" else "uses*,poisons"
    done = run(project, pocl, "some", "build/tests", "--", words)
    assert (done.returncode, done.statuses()) == (0, {"uses the device": "pass", "poisons": "pass"})
