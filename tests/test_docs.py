"""The manual's commands run, and it names what the product has."""

import re
import shlex

import pytest

import gpuconform
import helpers
from gpuconform.cli.main import COMMANDS

PAGES = [helpers.ROOT / "README.md", *sorted((helpers.ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def block(page, language):
    text = (helpers.ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_walk_from_a_segfault_to_a_green_job(tmp_path, pocl):
    source = "import ctypes, pyopencl\ndef test_a(): ctypes.string_at(0)\ndef test_b(): pass"
    helpers.write_files(tmp_path, {"tests/test_it.py": source})
    commands = [shlex.split(line)[1:] for line in block("your-suite.md", "sh").splitlines()]
    statuses = [helpers.gpuconform(*words, cwd=tmp_path).returncode for words in commands]
    assert statuses == [0, 1, 0, 0]


def test_the_example_case_passes(run_suite):
    run = run_suite({"test_it.py": block("your-suite.md", "python")})
    assert run.statuses() == {"test_round_trip": "pass"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_and_flag_is_in_the_manual(command):
    assert f"gpuconform {command}" in MANUAL
    flags = set(re.findall(r"(?<![\w-])--[a-z-]+", helpers.gpuconform(command, "--help").stdout))
    assert {flag for flag in flags - {"--help"} if flag not in MANUAL} == set()


def test_the_public_names_are_those_of_the_manual():
    text = (helpers.ROOT / "docs" / "python-api.md").read_text(encoding="utf-8")
    rows = text.partition("| from `gpuconform` |")[2].partition("\n\n")[0]
    names = {name for names in gpuconform._MODULES.values() for name in names}
    assert set(re.findall(r"`(\w+)`", rows)) == names
    assert all(getattr(gpuconform, name) is not None for name in names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_each_page(page):
    for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8")
