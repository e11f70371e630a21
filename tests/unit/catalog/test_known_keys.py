"""How an entry's owner, severity, sightings and values are read."""

from pathlib import Path

import pytest

from gpuconform.catalog.known import read_known_issues
from gpuconform.model.exits import CommandError
from gpuconform.model.records import Severity, Subcase
from gpuconform.results.verdicts import explains


def read(tmp_path, lines):
    (tmp_path / "k").write_text(f"[[known]]\ncases = ['a']\nstatus = 'fail'\n{lines}\n")
    return read_known_issues(tmp_path / "k")[0]


def test_letter_case_does_not_count(tmp_path):
    lines = "Owner = ' PoCL'\nSEVERITY = 'Wrong-Data'\nSeen.'OpenCL/PoCL/cpu' = { Driver = '7.1' }"
    issue = read(tmp_path, lines)
    assert (issue.owner, issue.severity) == ("pocl", Severity.WRONG_DATA)
    assert issue.seen == {"opencl/pocl/cpu": {"driver": "7.1"}}


def test_a_user_may_leave_them_out(tmp_path):
    issue = read(tmp_path, "")
    assert (issue.owner, issue.severity, issue.seen, issue.predicted) == ("", None, {}, False)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("severity = 'high'", "one of wrong-data, crash, refusal, validation, difference"),
        ("Severity = ['crash']", "'severity' must be one of"),
        ("owner = 3", "'owner': Expected `str`"),
        ("seen = '7.1'", "'seen': .*write it as seen"),
        ("seen = { driver = '7.1' }", "'seen': .*write it as seen"),
        ("seen.'opencl/pocl/cpu' = { driver = 7.1 }", "'seen': Expected `str`"),
        ("values = [8]", "'values': Expected `str`"),
        ("values = []", "'values' or one of them is empty"),
        ("values = ['got 1', '*']", "'values' or one of them is empty"),
        ("predicted = 'yes'", "'predicted': Expected `bool`"),
        ("predicted = true\nseen.a = { driver = '1' }", "no longer 'predicted'"),
    ],
)
def test_a_bad_value_is_refused_by_file_and_line(tmp_path, lines, cause):
    with pytest.raises(CommandError, match=f"k:4: .*{cause}"):
        read(tmp_path, lines)


@pytest.mark.parametrize(
    ("values", "found", "not_found"),
    [
        ("'got 0'", ["got 0", "got 0; x", "It got 0."], ["got 0.5", "got 00", "got 0x1", "got -0"]),
        ("'1 of 12'", ["k: 1 of 12 values"], ["11 of 12", "1 of 120", "0.1 of 12", "-1 of 12"]),
        ("['got 1', 'got 2']", ["got 1", "got 2"], ["got 3", "got 12", ""]),
        ("'got 0.46*'", ["got 0.46", "got 0.4602 ("], ["got 0.47", "got 0.461e-09", "got 0x46"]),
        ("'[1.7*e+308]: got '", ["out[1.79e+308]: got inf"], ["[1.7, 2e+308]: got inf"]),
    ],
)
def test_one_of_the_values_must_be_in_the_message_with_whole_numbers(
    tmp_path, values, found, not_found
):
    issue = read(tmp_path, f"values = {values}")
    # The output has what earlier subcases printed.
    parts = [Subcase("a", message=it, output=found[0]) for it in (*found, *not_found)]
    assert [part.message for part in parts if explains(issue, part)] == found


def test_a_value_matches_with_the_home_folder_as_a_journal_has_it_or_as_it_was_seen(tmp_path):
    forms = [f"got 2 in {folder}/data" for folder in ("~", Path.home())]
    for form in forms:
        issue = read(tmp_path, f"values = ['{form}']")
        assert all(explains(issue, Subcase("a", message=message)) for message in forms)
        assert not explains(issue, Subcase("a", message=forms[1] + "2"))
