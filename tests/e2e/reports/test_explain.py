"""`gpuconform explain`, on the built-in catalogue."""

import helpers

DEFECT, RULE = "nvidia-opencl-far-fill-faults", "opencl.fill.exact"
CASE = "clear/test_large.py::test_short_fills_reach_past_2_gib"


def explain(*arguments):
    done = helpers.gpuconform("explain", *arguments)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_a_defect_its_rule_and_its_case_lead_to_each_other():
    for id in (DEFECT.upper(), RULE, CASE):
        status, text = explain(id)
        assert status == 0
        assert all(piece in text for piece in (DEFECT, RULE, CASE, "nvidia", "crash")), text


def test_a_users_known_issue_is_described(tmp_path):
    entry = 'id = "mine"\ncases = ["t.py::a"]\nstatus = "fail"\nversions = { driver = "<7" }\n'
    (tmp_path / "known.toml").write_text(f"[[known]]\n{entry}values = ['got 1', 'got 2', 'got 3']")
    status, text = explain("mine", "--expect", str(tmp_path / "known.toml"))
    assert status == 0 and "owner unknown" in text and "fixed by driver 7" in text
    assert 'fail with "got 1", the first of 3 values' in text


def test_a_mistyped_id_gets_the_nearest():
    status, text = explain(DEFECT[:-2])
    assert status == 2 and f"Did you mean {DEFECT}" in text
    status, text = explain("far-fill")
    assert status == 2 and DEFECT in text
