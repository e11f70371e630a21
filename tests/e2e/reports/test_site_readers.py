"""The site as its readers use it: a driver's maintainer, someone on call, someone on a phone."""

import pytest

from gpuconform.model.records import Adapter, End, Plan
from gpuconform.results.run import load_run
from helpers import ROOT
from journals import (
    H100,
    LAVAPIPE,
    POCL,
    absent_defects,
    issue,
    owned_defects,
    result,
    wide_run,
    write_run,
)

CASE = "clear/t.py::test_window"
PHONE, DESKTOP = {"width": 390, "height": 700}, {"width": 1440, "height": 900}


def words(locator):
    return [" ".join(text.split()) for text in locator.all_inner_texts()]


def published():
    return [load_run(folder.parent) for folder in sorted(ROOT.glob("reports/*/results.jsonl"))]


@pytest.fixture
def owned(tmp_path):
    layers_only = [r for r in owned_defects(LAVAPIPE) if r.known and r.known[0].owner != "nvidia"]
    card = Adapter(id=H100, device="NVIDIA H100 80GB")
    crash = result("oom/t.py::test_big", "crash", adapter=LAVAPIPE, message="SIGSEGV")
    return write_run(tmp_path / "owned", card, *owned_defects(), *layers_only, crash)


def test_a_drivers_page_opens_with_its_own_defects_or_says_that_it_has_none(site_of, owned):
    site = site_of(owned)
    text = site.go("driver", id=H100)
    assert words(site.page.locator("h2"))[:3] == [
        "Defects of nvidia itself (3)",
        "Defects of the layers above it (2)",
        "Not counted (2)",
    ]
    own = site.page.locator(".defect")
    assert words(own.locator("b")) == ["sub-buffer-lost", "far-fill", "size-unchecked"]
    assert "not run this time" in own.nth(1).inner_text()
    assert f"Last seen on {H100} with driver 580" in own.nth(1).inner_text()
    assert "foreseen predicted" in text
    site.go("driver", id=LAVAPIPE)
    assert words(site.page.locator("section"))[0].startswith("Defects of lavapipe itself None.")


def test_no_rule_is_held_where_its_defect_was_not_run(site_of, owned):
    site = site_of(owned)
    text = site.go("rule", id="fill.exact")
    assert "known defect, not run" in text and "held" not in text
    assert "not run this time: far-fill" in site.go("case", id="clear/t.py::test_far_fill")
    text = site.go("rule", id="any.clear")
    assert "unsettled" in text and "held" not in text


def test_the_matrix_marks_the_suite_whose_defect_was_not_run(site_of, owned):
    marked = site_of(owned).page.locator(".cell a:has(.corner)")
    labels = [link.get_attribute("aria-label") for link in marked.all()]
    assert [label.partition(":")[0] for label in labels] == [
        f"All suites on {H100}",
        f"clear on {H100}",
    ]
    assert all(label.endswith("; 1 known defect not run") for label in labels)


def test_a_defect_that_did_not_show_in_a_case_that_ran_is_not_hidden(site_of, tmp_path):
    site = site_of(write_run(tmp_path / "run", *absent_defects()))
    site.go("driver", id=H100)
    assert words(site.page.locator(".defect .remark")) == [
        "not seen this time",
        "not run this time",
    ]
    text = site.go("rule", id="sub.aliases")
    assert "known defect, not seen" in text and "held" not in text
    assert "not seen this time: race" in site.go("case", id="clear/t.py::test_race")
    text = site.go("case", id="clear/t.py::test_sizes")
    assert "Known issue: size-unchecked" in text and "not run this time: far-fill" in text
    assert "size=4G: past the budget" in text


def test_a_broken_rule_is_listed_before_one_that_is_only_unsettled(site_of, tmp_path):
    broken = issue("short", "pocl", "wrong-data", rule="z.broken")
    case = result(CASE, "fail", "known", known=[broken], rules=["a.unsettled", "z.broken"])
    site = site_of(write_run(tmp_path / "run", case))
    site.go("rules")
    assert words(site.page.locator("tbody th a")) == ["z.broken", "a.unsettled"]


def test_defects_are_filtered_and_sorted_by_owner_and_severity(site_of, owned):
    site = site_of(owned)
    assert "5 defects, and 2 shown but not counted" in site.go("defects")
    names = site.page.locator("tbody b a")
    assert set(words(names)[:2]) == {"offset-write-lost", "sub-buffer-lost"}
    site.page.select_option("select[name=sort]", "owner")
    assert words(site.page.locator(".owners")) == [*["nvidia"] * 4, "wgpu", "wgpu-py", "wgpu-py"]
    site.page.select_option("select[name=owner]", "nvidia")
    site.page.select_option("select[name=severity]", "validation")
    assert words(names) == ["size-unchecked"]


def test_the_matrix_tells_wrong_data_from_missing_validation(site_of, owned):
    page = site_of(owned).page
    cells = [page.locator(f"td.cell:has([title^='{s} on {H100}'])") for s in ("clear", "errors")]
    assert words(cells[0])[0].startswith("≠ 3 wrong data")
    assert words(cells[1]) == ["△ 1 validation"]
    assert len({cell.evaluate("c => getComputedStyle(c).backgroundColor") for cell in cells}) == 2
    assert words(page.locator("td.own")) == ["3", "0"]


def test_an_untested_column_shows_no_pass_no_held_rule_and_no_fix(site_of, tmp_path):
    fixed = result(CASE, "pass", "fixed", known=[issue("old", "pocl", "crash")])
    passed = result("clear/t.py::test_other", rules=["a.rule"])
    site = site_of(write_run(tmp_path / "run", fixed, passed, Adapter(id=POCL, tested=False)))
    assert site.page.inner_text("h1").startswith("Untested")
    views = [("", ""), ("cases", ""), ("case", CASE), ("rule", "a.rule"), ("driver", POCL)]
    for view, id in views:
        assert "untested" in site.go(view, id=id)
        shown = site.page.locator("main :is(.pass, .fixed):not(.legend *)")
        assert shown.count() == 0, view


@pytest.fixture
def three_nights(tmp_path):
    return [
        write_run(
            tmp_path / f"night-{day}",
            Adapter(id=POCL, driver_version=f"{day}.0"),
            Adapter(id=LAVAPIPE, driver_version=f"2{day}.0"),
            result(CASE, "fail" if day < 3 else "crash", message="got 0" if day < 3 else "SIGSEGV"),
            result(CASE, "pass" if day < 2 else "fail", adapter=LAVAPIPE),
            started=f"2026-01-0{day}T02:00:00Z",
            args=["run", f"--seed={day}"],
        )
        for day in (1, 2, 3)
    ]


def test_each_adapters_failure_dates_from_when_it_began_to_go_wrong_that_way(site_of, three_nights):
    site = site_of(*three_nights)
    assert words(site.page.locator("div:has(> a.where)")) == [
        f"✕ crash {POCL} Since 2026-01-03 02:00 UTC, driver 3.0",
        f"✕ fail {LAVAPIPE} Since 2026-01-02 02:00 UTC, driver 22.0",
    ]
    site.go("history", adapter=POCL)
    [row] = words(site.page.locator("tbody tr"))
    assert "fail on 2026-01-01" in row and "crash since 2026-01-03" in row


def test_every_night_is_counted_and_has_its_details(site_of, three_nights):
    site = site_of(*three_nights)
    assert "from 3 runs on 3 nights" in site.page.inner_text("footer")
    text = site.go("runs")
    assert all(f"--seed={day}" in text and f"{POCL} {day}.0" in text for day in (1, 2, 3))
    assert "got 0" in site.go("case", id=CASE, adapter=POCL)


def test_a_cut_journal_casts_doubt_on_its_own_adapters_alone(site_of, tmp_path):
    whole = write_run(tmp_path / "whole", result(CASE), end=End(complete=True, exit=0))
    plan = Plan(adapter=H100, cases=[CASE, "t.py::later"])
    site = site_of(whole, write_run(tmp_path / "cut", plan, result(CASE, adapter=H100), end=None))
    for adapter, is_cut in ((POCL, False), (H100, True)):
        assert ("incomplete" in site.go("driver", id=adapter)) == is_cut
        assert ("incomplete" in site.page.get_attribute("main img", "src")) == is_cut


def test_unusable_adapters_come_last_under_the_name_of_their_machine(site_of, tmp_path, owned):
    absent = [
        Adapter(id=f"api{n}/nvidia/-", usable=False, reason="NVIDIA's driver is not installed")
        for n in range(11)
    ]
    host = {"system": "Linux", "machine": "x86_64", "cpus": 2}
    site = site_of(owned, write_run(tmp_path / "small", *absent, result(CASE), host=host))
    text = site.text()
    machine = "11 on the Linux x86_64 machine with 2 CPUs that ran pocl"
    assert "not installed" not in text
    assert text.index("sub-buffer-lost") < text.index(machine)
    site.page.click(f"summary:text('{machine}')")
    assert site.text().count("not installed") == 11


@pytest.mark.parametrize(
    ("query", "case"),
    [
        ("crash", "test_big"),
        ("Crashes lavapipe", "test_big"),
        ("h100 validation", "test_1"),
        ("clears far", "test_far_fill"),
    ],
)
def test_search_finds_statuses_adapters_and_other_forms_of_a_word(site_of, owned, query, case):
    site = site_of(owned)
    site.go("cases", q=query)
    assert site.rows()[0] == case


def test_search_finds_a_rule_by_its_defect_and_cases_are_filtered_by_status(site_of, owned):
    site = site_of(owned)
    site.page.keyboard.type("/dynamic offset\n")
    site.page.wait_for_selector("h1:text('Search')")
    assert words(site.page.locator("h2")) == ["1 defect", "1 rule", "1 case"]
    assert "new.zero" in site.go("rules", q="dynamic offset")
    site.go("cases")
    site.page.select_option("select[name=status]", "crash")
    assert site.rows() == ["test_big"]


def test_back_returns_to_the_row_the_opened_lists_and_the_focus(site_of, tmp_path):
    records = [
        result(f"t.py::t{n}", "fail", "known", known=[issue(f"d{n:02}", "pocl", "crash")])
        for n in range(40)
    ]
    site = site_of(write_run(tmp_path / "run", *records, result(CASE, rules=["held.rule"])))
    page = site.page
    site.go("driver", id=POCL)
    page.click("button.more:visible")
    page.click("summary:has-text('held')")
    followed = page.locator("a:text('d33')")
    followed.scroll_into_view_if_needed()
    before = followed.bounding_box()
    followed.click()
    page.wait_for_selector("h1:text('d33')")
    page.reload()  # so that nothing but the browser's history is left, as after an outside link
    page.go_back()
    assert followed.bounding_box() == before
    assert page.evaluate("document.activeElement.textContent") == "d33"
    assert page.is_visible("details a:has-text('held.rule')")


def test_showing_the_others_keeps_the_other_filters(site_of, owned):
    site = site_of(owned)
    site.go("cases", defect="offset-write-lost")
    site.page.select_option("select[name=adapter]", H100)
    site.page.select_option("select[name=severity]", "wrong-data")
    site.page.click("text=Show the others too")
    site.page.wait_for_selector("text=Show the others too", state="detached")
    assert site.rows() == ["test_3", "test_4", "test_6"]


CUT = """headings => headings.filter((heading) => {
    const range = document.createRange();
    range.selectNodeContents(heading);
    const [text, cell] = [range, heading].map((one) => one.getBoundingClientRect());
    const right = Math.min(cell.right + 1, innerWidth);
    return text.left < cell.left - 1 || text.right > right || text.top < 0;
}).map((heading) => heading.innerText)"""


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("size", ["published", "sixteen"])
def test_the_matrix_fits_and_its_headings_stay_whole_and_in_sight(
    site_of, tmp_path, size, viewport
):
    runs = published() if size == "published" else [write_run(tmp_path / "run", *wide_run())]
    page = site_of(*runs, viewport=viewport).page
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    assert page.locator(".scroll.wide").count() == 0
    assert words(page.locator("th.device"))[-1] == "CPU" != words(page.locator("th.device"))[0]
    page.locator(".matrix tbody tr").nth(3).evaluate("row => row.scrollIntoView()")
    assert page.evaluate("scrollY") > 200
    assert page.locator(".matrix thead :is(.adapter, .device)").evaluate_all(CUT) == []
