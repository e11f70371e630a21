"""Made-up journals, for the tests of the reports."""

import random

from gpuconform.model.records import Adapter, End, KnownIssue, Result, RunRecord, Severity, Subcase
from gpuconform.protocol.status import Status, Verdict
from gpuconform.results.journal import JOURNAL_NAME, JournalWriter
from gpuconform.results.run import load_run

POCL, LAVAPIPE = "opencl/pocl/cpu", "wgpu-vulkan/lavapipe/cpu"

#: Text that means something to HTML, XML, Markdown, a spreadsheet or a terminal.
AWKWARD = (
    "=1+1 </script><!--<script> <img src=x onerror=window.ran=1> ]]> &amp; a|b \\| `c` **d** "
    '[e](f) _g_ "h",{{data}} \x00\x1b[31m\uffff\u202e'
)
#: AWKWARD as a reader should see it, up to the last two characters.
AWKWARD_SHOWN = AWKWARD[:-2].replace("\x00", "\\x00").replace("\x1b", "\\x1b")

COMPLETE = End(complete=True)
ISSUE = KnownIssue(
    status=Status.FAIL,
    id="short-clear",
    rule="made-up.clear",
    why="The last word stays.",
    upstream="example/driver#12",
)


def result(case, status="pass", verdict=None, adapter=POCL, **fields):
    status = Status(status)
    if verdict is None and status is not Status.NOTRUN:
        verdict = "new" if status.went_wrong else "ok"
    verdict = verdict and Verdict(verdict)
    return Result(adapter=adapter, case=case, status=status, verdict=verdict, **fields)


def write_run(folder, *records, started="2026-01-01T02:00:00Z", end=COMPLETE, **header):
    folder.mkdir(parents=True)
    writer = JournalWriter(folder / JOURNAL_NAME)
    writer.write([RunRecord(started=started, **header), *records, *([end] if end else [])])
    writer.close()
    return load_run(folder)


def one_of_each_kind():
    rules = ["made-up.clear", "made-up.order"]
    return [
        result("clear/test_a.py::test_pass", rules=rules, seconds=0.0123456),
        result("clear/test_a.py::test_skip", "skip", message="needs --hazardous"),
        result("clear/test_a.py::test_known", "fail", "known", known=[ISSUE], rules=rules),
        result("clear/test_a.py::test_fixed", "pass", "fixed", known=[ISSUE]),
        result("oom/test_b.py::test_flaky", "flaky", "ok"),
        result("oom/test_b.py::test_fail", "fail", message="expected 1, got 0", rerun="again"),
        result("oom/test_b.py::test_crash", "crash", message="SIGSEGV", output="last words"),
        result("clear/test_a.py::test_pass", adapter=LAVAPIPE),
    ]


def awkward_everywhere():
    """Records with AWKWARD in every field that holds text."""
    text = AWKWARD
    issue = KnownIssue(
        status=Status.FAIL,
        versions={text: text},
        values=[text],
        **dict.fromkeys(("id", "rule", "why", "upstream", "repro", "signature", "origin"), text),
    )
    fields = {
        "adapter": text,
        "rules": [text, "__proto__"],
        "subcases": [Subcase(text, Status.FAIL, text, text)],
        "observations": {text: text, "constructor": text},
        "victims": [text],
        **dict.fromkeys(("message", "output", "rerun"), text),
    }
    return [
        Adapter(id=text, device=text, driver_version=text, limits={text: 1}, features=[text]),
        Adapter(id="opencl/broken/-", usable=False, reason=text, advice=text),
        result(text, "fail", **fields),
        result(f"{text}::known", "fail", "known", known=[issue], **fields),
    ]


def issue(id, owner, severity, status="fail", **fields):
    severity = severity and Severity(severity)
    why = fields.pop("why", f"What {id} does.")
    return KnownIssue(
        id=id, owner=owner, severity=severity, status=Status(status), why=why, **fields
    )


H100 = "wgpu-vulkan/nvidia/h100"


def owned_defects(adapter=H100):
    """Defects of each party, the mildest first, and some that do not count."""

    def known(number, *about, **fields):
        entry = issue(*about, **fields)
        case = f"{'errors' if entry.severity == 'validation' else 'clear'}/t.py::test_{number}"
        return result(case, entry.status, "known", adapter, known=[entry], rules=["a.rule"])

    far = issue(
        "far-fill", "nvidia", "crash", "lost", rule="fill.exact", seen={H100: {"driver": "580"}}
    )
    return [
        known(1, "size-unchecked", "nvidia", "validation"),
        known(2, "default-refused", "wgpu-py", "refusal"),
        known(
            3, "offset-write-lost", "wgpu", "wrong-data", rule="new.zero", why="A dynamic offset."
        ),
        known(4, "sub-buffer-lost", "nvidia", "wrong-data"),
        known(5, "on-purpose", "wgpu-py", "difference"),
        known(6, "foreseen", "nvidia", "wrong-data", predicted=True),
        result("clear/t.py::test_near_fill", adapter=adapter, rules=["fill.exact", "any.clear"]),
        result(
            "clear/t.py::test_far_fill",
            "skip",
            adapter=adapter,
            rules=["fill.exact", "any.clear"],
            untried=[far],
        ),
    ]


def absent_defects():
    """One that did not show this time, and a grave one that was skipped beside a mild one."""
    race = issue("race", "nvidia", "wrong-data", intermittent=True, rule="sub.aliases")
    far = issue("far-fill", "nvidia", "crash", rule="fill.exact")
    mild = issue("size-unchecked", "nvidia", "validation", rule="fill.size")
    skipped = [Subcase("size=4G", Status.SKIP, "past the budget")]
    sweep = {"known": [mild], "untried": [far], "subcases_skipped": skipped}
    return [
        result("clear/t.py::test_race", adapter=H100, rules=["sub.aliases"], unseen=[race]),
        result("clear/t.py::test_sizes", "fail", "known", H100, rules=["fill.exact"], **sweep),
    ]


SUITES = """buffer_allocation oom clear invocation_ids descriptor_binding errors shader_layout
frameworks arithmetic control_flow barriers atomics subgroups textures ordering programs
workloads"""
SIXTEEN = [
    *(
        f"{b}/nvidia/h100-80gb-hbm3"
        for b in ("cuda", "opencl", "vulkan", "wgpu-vulkan", "slang-cuda")
    ),
    *(f"{b}/lavapipe/cpu" for b in ("vulkan", "wgpu-vulkan", "slang-vulkan")),
    *("wgpu-vulkan/lavapipe@26.2.3/cpu", "vulkan/swiftshader/cpu", "browser/swiftshader/cpu"),
    *(
        POCL,
        "opencl/pocl@7.1/cpu",
        "opencl/rusticl/cpu",
        "slang-cpu/host/cpu",
        "wgpu-gl/llvmpipe/cpu",
    ),
]


def wide_run():
    """Sixteen adapters by seventeen suites."""
    chance = random.Random(1)
    for adapter in SIXTEEN:
        yield Adapter(id=adapter, driver_version="580.178.04" if "nvidia" in adapter else "22.3.6")
        for suite in SUITES.split():
            for number in range(12):
                case, roll = f"{suite}/t.py::test_{number}", chance.random()
                severity = chance.choice([*Severity, "validation", "validation"])
                entry = issue(
                    f"{suite}-{adapter}-{number}",
                    chance.choice(["wgpu", adapter.split("/")[1].partition("@")[0]]),
                    severity,
                )
                if roll < 0.07:
                    yield result(case, "fail", "known", adapter, known=[entry])
                else:
                    status = "crash" if roll < 0.072 else "skip" if roll < 0.15 else "pass"
                    yield result(case, status, adapter=adapter)
