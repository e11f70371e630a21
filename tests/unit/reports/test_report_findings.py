"""Owners, severities, causes and untested columns, in the terminal and in every file format."""

import csv
import xml.etree.ElementTree as ET

import msgspec
import pytest

from gpuconform.model.records import Adapter, Column, End, KnownIssue, Note, Plan, Subcase
from gpuconform.report import defects
from gpuconform.report.causes import Comparison, group_by_cause
from gpuconform.report.matrix import Matrix
from gpuconform.report.site.badge import badge
from gpuconform.report.terminal.first_run import first_run_advice
from gpuconform.report.terminal.summary import summary
from gpuconform.repro.known import broken_rules, what_is_known
from gpuconform.results.run import load_run
from gpuconform.results.verdicts import Judge
from journals import H100, LAVAPIPE, POCL, absent_defects, issue, owned_defects, result, write_run
from made_runs import command

CASE = "clear/t.py::test_window"
GL, BROWSER, RUSTICL = "wgpu-gl/llvmpipe/cpu", "browser/swiftshader/cpu", "opencl/rusticl/cpu"


def terminal(run):
    return "\n".join(summary(run, []))


def written(run, name):
    assert command("report", run.folder, "--out", run.folder / name).status == 0
    return (run.folder / name).read_text("utf-8")


def markdown(run):
    return written(run, "a.md")


def in_order(text, *pieces):
    positions = [text.index(piece) for piece in pieces]
    return positions == sorted(positions)


@pytest.fixture
def catalogue(monkeypatch):
    """Stands in for today's built-in known issues."""
    entries = []
    monkeypatch.setattr(defects, "load_known_issues", lambda *_, **__: entries)
    defects.catalogue.cache_clear()
    yield entries
    defects.catalogue.cache_clear()


@pytest.mark.parametrize("render", [terminal, markdown])
def test_the_end_has_the_drivers_own_defects_then_the_layers(tmp_path, render):
    text = render(write_run(tmp_path / "run", *owned_defects(), result(CASE, "fail", adapter=H100)))
    own = "sub-buffer-lost", "far-fill", "not run this time", "size-unchecked"
    assert in_order(text, "test_window", *own, "offset-write-lost", "default-refused", "foreseen")
    assert "3 wrong data" in text.partition("test_window")[0]


@pytest.mark.parametrize("render", [terminal, markdown])
def test_a_defect_that_did_not_show_is_listed_and_grades_no_result(tmp_path, render):
    matrix, _, end = render(write_run(tmp_path / "run", *absent_defects())).partition("Known def")
    assert in_order(end, "race", "not seen this time", "far-fill", "not run this time", "size-un")
    assert "1 known" in matrix and "crash" not in matrix and "wrong data" not in matrix


def test_the_markdown_matrix_counts_a_suites_defects_that_were_not_run(tmp_path):
    rows = markdown(write_run(tmp_path / "run", *owned_defects())).splitlines()
    marked = [row.split(" | ")[0] for row in rows if "<br>1 known defect not run" in row]
    assert marked == ["| **All**", "| <code>clear</code>"]


def test_junit_and_csv_name_a_defect_that_a_pass_did_not_show(tmp_path):
    run = write_run(tmp_path / "run", *absent_defects())
    passed, _ = ET.fromstring(written(run, "a.xml").encode()).iter("testcase")
    assert [child.tag for child in passed] == ["system-out"]
    assert "not seen this time: race (owner nvidia, wrong data)" in passed[0].text
    row, _ = csv.DictReader(written(run, "a.csv").splitlines())
    assert (row["status"], row["verdict"], row["known"]) == ("pass", "ok", "race")


def test_differences_and_predictions_are_not_counted(tmp_path):
    run = write_run(tmp_path / "run", *owned_defects())
    assert "| 1 wrong data, 1 crash, 1 validation | 1 wrong data, 1 refusal | none |" in markdown(
        run
    )
    assert "not counted: foreseen (predicted), on-purpose (a difference)" in terminal(run)


def test_junit_and_csv_name_owner_and_severity(tmp_path):
    run = write_run(tmp_path / "run", *owned_defects())
    junit = written(run, "a.xml")
    assert "known issues: offset-write-lost (owner wgpu, wrong data)" in junit
    assert "not run this time: far-fill (owner nvidia, crash)" in junit
    *_, last = csv.DictReader(written(run, "a.csv").splitlines())
    assert [last[key] for key in ("status", "known", "owner", "severity")] == [
        "skip",
        "far-fill",
        "nvidia",
        "crash",
    ]


def test_a_badge_tells_wrong_data_from_missing_validation(tmp_path):
    records = [
        result(CASE, "fail", "known", adapter, known=[issue("a", "x", severity)])
        for adapter, severity in ((POCL, "wrong-data"), (GL, "validation"))
    ]
    matrix = Matrix([write_run(tmp_path / "run", *records)])
    grave, mild = (ET.fromstring(badge(matrix, Column("", one))) for one in (POCL, GL))
    assert grave[0].text.endswith("(1 wrong data)") and mild[0].text.endswith("(1 validation)")
    assert grave[2][1].get("fill") != mild[2][1].get("fill")


def test_an_older_journal_takes_owner_and_severity_from_the_catalogue(catalogue):
    catalogue.append(issue("kept", "naga", "crash"))
    kept, gone = (defects.rated(KnownIssue(id=id, status="fail")) for id in ("kept", "withdrawn"))
    assert (kept.owner, kept.severity, gone.owner, gone.severity) == ("naga", "crash", "", None)
    assert defects.rated(issue("kept", "wgpu", "refusal")).owner == "wgpu"


def test_of_several_entries_with_its_id_it_takes_the_one_for_its_adapter(catalogue):
    catalogue += [issue("loop", name, "crash", adapters=[f"opencl/{name}/cpu"]) for name in "ab"]
    assert defects.rated(KnownIssue(id="loop", status="fail", adapters=["opencl/b"])).owner == "b"


@pytest.mark.parametrize(
    ("owner", "party"),
    [("lavapipe", "driver"), ("llvmpipe", "driver"), ("wgpu", "layer"), ("unknown", "unknown")],
)
def test_a_driver_answers_for_itself_and_its_parts(owner, party):
    adapter = Adapter(id="wgpu-vulkan/lavapipe@26/cpu", device="llvmpipe (LLVM 15)")
    assert defects.party_of(issue("a", owner, "crash"), adapter) == party


def test_a_binding_is_a_layer_even_where_nothing_is_below_it():
    adapter = Adapter(id="slang-cpu/host/cpu", driver="host")
    assert defects.party_of(issue("a", "slangpy", "refusal"), adapter) == "layer"


def test_a_skip_records_the_known_issues_that_apply_to_its_adapter():
    here = issue("here", "pocl", "crash", cases=[CASE], adapters=["opencl/pocl"])
    other = msgspec.structs.replace(here, id="other", adapters=["opencl/nvidia"])
    judge = Judge([here, other], Adapter(id=POCL))
    skipped = judge.judge(result(CASE, "skip"))
    assert (skipped.verdict, skipped.known, skipped.untried) == ("ok", [], [here])
    assert judge.judge(result(CASE, "fail")).untried == []


@pytest.mark.parametrize(
    ("failing", "passing", "conclusion"),
    [
        ([LAVAPIPE, H100, GL], [BROWSER], "every driver under wgpu points at wgpu."),
        ([LAVAPIPE, H100], [GL], "every driver under wgpu-vulkan points at wgpu-vulkan."),
        ([LAVAPIPE, GL], [], "points at wgpu or at the case itself."),
        ([LAVAPIPE], [H100], "points at the driver, lavapipe."),
        ([GL], [H100], "points at llvmpipe or at the wgpu-gl backend."),
        ([POCL], ["opencl/pocl@7/cpu"], "this version, device or environment of pocl."),
        (
            [POCL, RUSTICL],
            [GL],
            "binding or at the case itself, unless these drivers all make one mistake.",
        ),
        ([POCL, GL], [], "at the case itself, unless these drivers all make one mistake."),
        ([POCL, GL], [RUSTICL], f"and passes on {RUSTICL}."),
    ],
)
def test_the_other_columns_are_evidence(tmp_path, failing, passing, conclusion):
    records = [result(CASE, "fail", adapter=one, message="got 0") for one in failing]
    run = write_run(tmp_path / "run", *records, *(result(CASE, adapter=one) for one in passing))
    assert Comparison(run.results, run.adapters).evidence(records[0]).endswith(conclusion)


def test_a_skip_or_an_untested_pass_is_no_evidence(tmp_path):
    others = result(CASE, "skip", adapter=GL), result(CASE, adapter=RUSTICL)
    failure, untested = result(CASE, "fail"), Adapter(id=RUSTICL, tested=False)
    matrix = Matrix([write_run(tmp_path / "run", failure, *others, untested)])
    assert matrix.comparison.evidence(failure) == ""


def test_only_failures_of_one_cause_are_grouped():
    failures = [
        result("t.py::a[1]", "fail", message="expected 1, got 0"),
        result("t.py::a[2]", "fail", message="expected 2, got 0"),
        result("t.py::b", "fail", message="expected 1, got 0"),
        result("t.py::c", "crash", message="killed by SIGSEGV (signal 11)"),
        result("t.py::d", "crash", message="killed by SIGSEGV (signal 11)"),
        result("t.py::e", "fail", message="KeyError: no queue at 0x7f00aa10"),
        result("t.py::f", "fail", message="KeyError: no queue at 0x7f00bb20"),
    ]
    groups = [[each.case[6:] for each in group] for group in group_by_cause(failures)]
    assert groups == [["a[1]", "a[2]"], ["b"], ["c"], ["d"], ["e", "f"]]


@pytest.mark.parametrize("render", [terminal, markdown])
def test_a_cause_is_told_once_and_says_that_it_is_on_every_adapter(tmp_path, render):
    records = [
        result(f"t.py::test_{name}", "error", adapter=adapter, message="no fixture")
        for adapter in (POCL, GL)
        for name in "abc"
    ]
    text = render(write_run(tmp_path / "run", *records))
    assert text.count("no fixture") == 1
    assert "2 more cases" in text and "test_c" in text and " on every adapter" in text


def test_every_format_says_untested_in_place_of_a_pass(tmp_path):
    fixed = result("t.py::b", "pass", "fixed", known=[issue("old", "pocl", "crash")])
    records = Adapter(id=POCL), result(CASE), fixed, Adapter(id=POCL, tested=False)
    run = write_run(tmp_path / "run", *records)
    for text in (terminal(run), markdown(run)):
        assert "2 untested" in text and "1 pass" not in text and "1 fixed" not in text
    assert "#656d78" in (image := badge(Matrix([run]), Column("", POCL))) and "untested" in image
    cases = ET.fromstring(written(run, "a.xml").encode()).iter("testcase")
    assert [(case[0].tag, case[0].get("type")) for case in cases] == [("skipped", "untested")] * 2
    rows = csv.DictReader(written(run, "a.csv").splitlines())
    assert [(row["status"], row["verdict"]) for row in rows] == [("untested", "ok")] * 2


def test_a_column_is_tested_if_any_of_its_shards_opened_the_adapter(tmp_path):
    shards = [
        write_run(
            tmp_path / f"{n}",
            Adapter(id=POCL, tested=n == 1),
            result(f"t.py::t{n}"),
            shard=f"{n}/2",
        )
        for n in (1, 2)
    ]
    assert Matrix(shards).headline == "Everything passed"
    assert Matrix(shards[1:]).headline.startswith("Untested")


def test_a_machine_that_fell_short_leaves_the_others_complete(tmp_path):
    whole = write_run(tmp_path / "whole", result(CASE))
    cut = write_run(tmp_path / "cut", result(CASE, adapter=H100), end=None)
    command("merge", whole.folder, cut.folder, "--out", tmp_path / "merged")
    hosts = write_run(
        tmp_path / "hosts",
        result(CASE, env="a"),
        Plan(adapter=H100, env="b", cases=[CASE]),
        Note(message="b: the connection dropped", env="b", incomplete=True),
        end=End(exit=3),
    )
    for runs in ([whole, cut], [load_run(tmp_path / "merged")], [hosts]):
        matrix = Matrix(runs)
        assert {c.adapter: matrix.is_complete(c) for c in matrix.results} == {
            POCL: True,
            H100: False,
        }


def test_a_first_run_on_an_unknown_driver_says_how_to_send_it_in(tmp_path, catalogue):
    catalogue.append(issue("a", "wgpu", "crash", adapters=["wgpu-*"], seen={LAVAPIPE: {}}))
    radv = "wgpu-vulkan/radv/navi21"
    records = [
        result(CASE, "fail", adapter=one, message="expected 1, got 0") for one in (radv, LAVAPIPE)
    ]
    text = "\n".join(first_run_advice(write_run(tmp_path / "run", *records)))
    assert f"no known issues for the driver of {radv}," in text
    assert f"gpuconform expect update {tmp_path / 'run'} --file radv.toml" in text
    assert list(first_run_advice(write_run(tmp_path / "known", records[1]))) == []


@pytest.mark.parametrize(
    ("version", "said"),
    [("3.1", "It is fixed in a later version, by driver 7"), ("7.1", "it may be a relapse")],
)
def test_a_bug_report_says_what_is_known_and_fixed(catalogue, version, said):
    scope = {"cases": [CASE], "adapters": ["opencl/pocl"], "versions": {"driver": "<7"}}
    catalogue.append(issue("short", "pocl", "wrong-data", signature="got 0", **scope))
    adapter, failure = Adapter(id=POCL, driver_version=version), result(CASE, "fail")
    [sentence] = what_is_known(failure, Subcase("", message="got 0"), adapter)
    assert "short (wrong data, of pocl)" in sentence and said in sentence
    assert what_is_known(failure, Subcase("", message="got 5"), adapter) == []


def test_a_script_cites_the_rule_of_the_issue_that_matches_though_the_run_had_none(catalogue):
    for number in (0, 5):
        scope = {"cases": [CASE], "adapters": ["opencl/pocl"], "rule": f"rule.{number}"}
        catalogue.append(issue(f"a{number}", "pocl", "crash", signature=f"got {number}", **scope))
    failure, adapter = result(CASE, "fail"), Adapter(id=POCL)
    assert broken_rules(failure, Subcase("", message="got 5"), adapter) == ["rule.5"]
    assert broken_rules(failure, Subcase("", message="got 7"), adapter) == []
