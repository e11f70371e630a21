"""The HTML report, used in real Chromium from a file."""

import pytest

from gpuconform.catalog.rules import all_rules
from gpuconform.model.records import Adapter, Attempt, Note, Plan, Subcase
from gpuconform.protocol.status import Status
from gpuconform.report import evidence
from journals import (
    AWKWARD,
    AWKWARD_SHOWN,
    ISSUE,
    LAVAPIPE,
    POCL,
    awkward_everywhere,
    one_of_each_kind,
    result,
    write_run,
)

LISTS = ["", "cases", "defects", "drivers", "rules", "observations", "history", "runs"]


@pytest.fixture
def mixed(tmp_path):
    return write_run(tmp_path / "mixed", *one_of_each_kind())


def test_the_first_screen_says_what_is_broken_and_where(site_of, mixed):
    page = site_of(mixed).page
    assert page.inner_text("h1") == "2 new failures"
    assert f"On {POCL}" in page.inner_text(".banner")
    clear, oom = (page.locator(".matrix tbody tr").nth(row).locator("td") for row in (1, 2))
    assert [" ".join(text.split()) for text in clear.all_inner_texts()] == [
        "! 1 known ↑ 1 ✓ 1 ○ 1",
        "✓ 1 pass",
    ]
    assert [" ".join(text.split()) for text in oom.all_inner_texts()] == ["✕ 2 new ~ 1", "n/a"]
    box = page.locator(".matrix").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]


def test_an_incomplete_run_says_so_on_every_view(site_of, tmp_path):
    records = [
        Adapter(id="cuda/nvidia/-", usable=False, reason="no driver", advice="Install one."),
        Plan(adapter=POCL, cases=["t.py::a", "t.py::b"]),
        result("t.py::a"),
        Note(message="an entry matched nothing"),
    ]
    site = site_of(write_run(tmp_path / "run", *records, end=None))
    for text in (
        "has no end",
        "1 case did not run",
        "no driver",
        "Install one.",
        "matched nothing",
    ):
        assert text in site.text()
    assert all("These results are incomplete" in site.go(view) for view in LISTS)


def test_every_view_of_an_empty_run_opens(site_of, tmp_path):
    site = site_of(write_run(tmp_path / "run", started="not a date"))
    assert site.page.inner_text("h1") == "Nothing was tested"
    assert all(site.go(view) for view in LISTS)
    assert all("No such" in site.go(view, id="x") for view in ("case", "rule", "driver", "other"))


def test_a_cell_leads_to_the_evidence_and_back(site_of, tmp_path):
    poison = result(
        "oom/t.py::guilty",
        "poison",
        message="it breaks later cases",
        output="last words",
        subcases=[Subcase("size=4 KiB", Status.CRASH, "SIGABRT", "assertion failed")],
        attempts=[Attempt(Status.PASS, "alone")],
        confirmed=False,
        victims=["oom/t.py::victim"],
        rerun="gpuconform run --case oom/t.py::guilty",
    )
    victim = result("oom/t.py::victim", culprits=[poison.case])
    site = site_of(write_run(tmp_path / "run", victim, poison))
    site.click("td.cell a", then=".grid")
    assert site.rows() == ["guilty", "victim"]
    site.click(".grid tbody a", then=".result")
    for text in (
        "new poison",
        poison.message,
        "last words",
        "pass alone",
        "No: take",
        poison.rerun,
    ):
        assert text in site.text()
    site.click("dd a:has-text('victim')", then="dt:text('Made to fail by')")
    site.page.go_back()
    site.page.wait_for_selector("h1:has-text('guilty')")
    text = site.go("case", id=poison.case, adapter=POCL, subcase="size=4 KiB")
    assert "assertion failed" in text
    assert "gpuconform run --subcase='size=4 KiB' --case oom/t.py::guilty" in text


def test_filters_narrow_the_cases_and_live_in_the_address(site_of, tmp_path):
    others = [
        result(case, status, adapter=LAVAPIPE)
        for case, status in [
            ("clear/test_a.py::test_skip", "pass"),
            ("clear/test_a.py::test_known", "fail"),
            ("oom/test_b.py::test_crash", "pass"),
        ]
    ]
    site = site_of(write_run(tmp_path / "run", *one_of_each_kind(), *others))
    site.go("cases")
    site.page.check("input[name=disagree]")
    assert site.rows() == ["test_crash"]
    site.page.reload()
    assert site.rows() == ["test_crash"]
    site.page.uncheck("input[name=disagree]")
    site.page.select_option("select[name=kind]", "new")
    site.page.select_option("select[name=adapter]", POCL)
    assert site.rows() == ["test_fail", "test_crash"]
    site.page.fill("main input[name=q]", "OOM/ last WORDS")
    assert site.rows() == ["test_crash"]
    site.page.fill("main input[name=q]", "test_fail last")
    assert "No case matches" in site.text()


def test_a_driver_page_has_what_its_maintainer_needs(site_of, tmp_path, monkeypatch):
    (tmp_path / "short.py").write_text("import sys  # the reproducer")
    monkeypatch.setattr(evidence, "data_folder", lambda _: tmp_path)
    monkeypatch.setattr(ISSUE, "repro", "short.py")
    monkeypatch.setattr(ISSUE, "values", ["expected 0, got 77"])
    rule = next(rule for rule in all_rules().values() if rule.strength == "must")
    adapter = Adapter(
        id=POCL, driver_version="3.1", limits={"most": 2**64 - 1}, features=["fp64"], notes=["slow"]
    )
    held = result("oom/test_b.py::test_held", rules=[rule.id])
    site = site_of(write_run(tmp_path / "run", adapter, *one_of_each_kind(), held))
    text = site.go("driver", id=POCL)
    for wanted in ("3.1", "18,446,744,073,709,551,615", "fp64", "slow", ISSUE.why):
        assert wanted in text
    assert all(f"1 {standing}" in text for standing in ("broken, known", "unsettled", "held"))
    assert site.page.locator("a[href='https://github.com/example/driver/issues/12']").count() == 1
    assert site.page.locator("main img").evaluate("image => image.decode().then(() => image.width)")
    text = site.go("defect", id=ISSUE.id)
    assert "import sys  # the reproducer" in text and "expected 0, got 77" in text
    assert " ".join(rule.text.split()) in site.go("rule", id=rule.id)
    assert site.rows() == ["test_held"]


def test_observations_show_where_adapters_differ(site_of, tmp_path):
    records = [
        result("t.py::a", observations={"same": "zeros", "other": "zeros"}),
        result("t.py::a", adapter=LAVAPIPE, observations={"same": "zeros", "other": "old data"}),
        *(result(f"t.py::b[{size}]", observations={"sized": str(size)}) for size in (1, 2)),
    ]
    site = site_of(write_run(tmp_path / "run", *records))
    site.go("observations")
    values = site.page.locator(".value")
    assert values.all_inner_texts() == ["zeros", "old data", "zeros", "zeros", "1", "2"]
    site.page.check("input[name=differ]")
    assert values.all_inner_texts() == ["zeros", "old data"]


@pytest.fixture
def nights(tmp_path):
    return [
        write_run(
            tmp_path / f"night-{day}",
            Adapter(id=POCL, driver_version="3.1" if day < 3 else "7.1"),
            result("t.py::breaks", "pass" if day < 3 else "crash"),
            result("t.py::flakes", "flaky" if day == 2 else "pass", "ok"),
            *([result("t.py::added", "fail", "known")] if day >= 3 else []),
            *one_of_each_kind()[:4],
            started=f"2026-01-0{day}T02:00:00Z",
        )
        for day in (4, 2, 1, 3)
    ]


def test_nights_give_a_trend_a_first_appearance_and_a_flake_rate(site_of, nights):
    site = site_of(*nights)
    assert "Since 2026-01-03 02:00 UTC, driver 7.1" in site.text()
    text = site.go("history")
    assert site.page.locator(".plot").first.get_attribute("aria-label").endswith("1, 2, 3, 3")
    assert "driver 3.1 → 7.1" in site.page.inner_text("tr:has-text('breaks')")
    assert "→" not in site.page.inner_text("tr:has-text('added')")
    assert "25% (1 of 4 nights)" in text


def test_text_stays_text_and_no_view_is_wider_than_a_phone(site_of, tmp_path, nights):
    last = write_run(tmp_path / "last", *awkward_everywhere(), started="2026-01-05T02:00:00Z")
    site = site_of(*nights, last, viewport={"width": 360, "height": 740})
    for view in [*LISTS, "case", "defect", "driver", "rule"]:
        text = site.go(view, id=AWKWARD)
        assert AWKWARD_SHOWN in text or view == "runs", view
        assert site.page.evaluate("document.documentElement.scrollWidth") == 360, view
        assert site.page.evaluate("window.ran") is None
        assert site.page.locator("img[src=x]").count() == 0


def test_the_keyboard_reaches_a_case(site_of, mixed):
    site = site_of(mixed)
    site.page.focus("td.cell a")
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        site.page.keyboard.press(key)
    site.page.wait_for_selector(".grid")
    assert site.page.url.endswith(f"suite=clear&adapter={LAVAPIPE}")
    site.go()
    site.page.keyboard.type("/segv\n")
    site.page.wait_for_selector(".grid")
    assert site.rows() == ["test_crash"]


def test_the_theme_follows_the_system_until_it_is_switched(site_of, mixed):
    page = site_of(mixed, color_scheme="dark").page
    is_dark = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128"
    assert page.evaluate(is_dark)
    page.click("button.theme")
    page.reload()
    assert not page.evaluate(is_dark)


def test_without_scripts_the_matrix_still_shows(site_of, mixed):
    text = site_of(mixed, java_script_enabled=False).text()
    assert "2 new, 1 flaky" in text
    assert f"oom/test_b.py::test_crash on {POCL}: crash: SIGSEGV" in text
    assert "Loading" not in text


def test_a_large_run_is_shown_a_page_at_a_time(site_of, tmp_path):
    run = write_run(tmp_path / "run")
    for number in range(5000):
        for adapter in (POCL, LAVAPIPE):
            status = "fail" if number == 4999 else "pass"
            run.add(result(f"s/t.py::t[{number}]", status, adapter=adapter, rules=["a.rule"]))
    site = site_of(run)
    assert (tmp_path / "index.html").stat().st_size < 400_000
    site.go("cases")
    assert site.rows()[:2] == ["t[4999]", "t[0]"]
    site.go("cases", page=50)
    assert site.rows() == [f"t[{number}]" for number in range(4899, 4999)]
