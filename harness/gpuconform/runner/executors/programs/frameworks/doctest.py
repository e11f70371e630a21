"""doctest, the C++ framework, read through its XML reporter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from gpuconform.model.records import Result
from gpuconform.protocol.status import Status
from gpuconform.runner.executors.programs.frameworks.base import Framework, Request
from gpuconform.runner.executors.programs.frameworks.xml_reports import (
    ATTRIBUTES,
    Test,
    Told,
    XmlReader,
    attributes,
    numbered,
)
from gpuconform.runner.executors.programs.launch import Launch, Listed, outcome

_OPTION = re.compile(r"--?(?:dt-)?([\w-]+)")
_SELECTING = re.compile(
    r"t[cs]e?|sfe?|(?:test-case|test-suite|source-file)(?:-exclude)?|f|first|l|last"
)
#: Options that change the report, or which of the chosen cases run and in what order.
_OVERRULED = re.compile(
    r"r|reporters|o|out|ob|order-by|aa|abort-after|s|success|m|minimal|q|quiet|d|duration|nss"
    r"|no-skipped-summary|cs|case-sensitive"
)
_REPORT = ["--dt-reporters=xml", "--dt-duration", "--dt-no-skipped-summary"]
_LISTED = re.compile(rf"<TestCase({ATTRIBUTES})/>")
_DECORATORS = ("may_fail", "should_fail", "expected_failures")


class _Reader(XmlReader):
    def judge(self, case: dict[str, str], verdict: dict[str, str], told: Told) -> Result:
        failed = verdict.get("failures") != "0" or bool(told.failures)
        decorator = next((name for name in _DECORATORS if name in case or name in verdict), None)
        # Versions before 2.4.7 give no verdict of their own.
        if verdict.get("test_case_success", "false" if failed else "true") != "true":
            limit = f"it took more than its timeout of {case.get('timeout')} s"
            why = f"it passed, though it is {decorator}" if decorator else limit
            result = told.as_failure(why)
        elif failed and decorator:
            result = told.as_failure("doctest reported a failure")
            result.xfail = f"it is decorated with {decorator}"
        else:
            result = outcome(Status.PASS, output=told.output)
        result.seconds = float(verdict.get("duration", "0").replace(",", "."))
        return result


class Doctest(Framework):
    title = "doctest"
    signs = (b"dt-list-test-cases", b"_ZN7doctest")
    reader = _Reader
    most_cases = 100_000
    exit_zero = ("--dt-no-exitcode",)

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
        options = [(w, found[1] if (found := _OPTION.match(w)) else "") for w in arguments if w]
        return (
            [word for word, option in options if _SELECTING.fullmatch(option)],
            [
                word
                for word, option in options
                if not (_SELECTING.fullmatch(option) or _OVERRULED.fullmatch(option))
            ],
        )

    def named_by(self, selection: Sequence[str]) -> str | None:
        option, _, name = selection[0].partition("=") if len(selection) == 1 else ("", "", "")
        return name.replace("\\,", ",") if option.endswith(("-tc", "-test-case")) else None

    def list_cases(self, request: Request) -> list[Listed] | None:
        chosen = _listing(request, *request.selection, "--dt-no-skip")
        runnable = _listing(request)
        if chosen is None or runnable is None:
            return None
        places = {test: place for place, test in enumerate(runnable, 1)}
        alike = Counter(name.lower() for name, *_ in runnable)
        cases = []
        for test in chosen:
            case = Listed(test.name)
            if test not in places:
                case.settled = outcome(Status.SKIP, "it is decorated with skip; --no-skip runs it")
            elif alike[case.name.lower()] > 1 or set(case.name) & set("*?") or not case.name:
                case.words = (f"--dt-first={places[test]}", f"--dt-last={places[test]}")
            cases.append(case)
        return cases

    def idle_arguments(self) -> list[str]:
        return ["--dt-count"]

    def command(self, launch: Launch, cases: Sequence[Listed], scratch: Path) -> list[str]:
        names = ",".join(re.sub(r"[\\,]", r"\\\g<0>", case.name) for case in cases)
        chosen = cases[0].words or [f"--dt-test-case={names}"]
        return [launch.program, *launch.arguments, *chosen, *_REPORT]


def _listing(request: Request, *words: str) -> list[Test] | None:
    text = request.ask([*words, "--dt-list-test-cases", *_REPORT]).text
    if "</doctest>" not in text:
        return None
    return numbered(
        (fields.get("name", ""), f"{fields.get('filename')}:{fields.get('line')}")
        for fields in map(attributes, _LISTED.findall(text))
    )
