"""GoogleTest, read through its ordinary output."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from gpuconform.model.records import Result
from gpuconform.protocol.device import Target
from gpuconform.protocol.facts import Facts, Phase
from gpuconform.protocol.status import Status
from gpuconform.results.importers.messages import MAX_MESSAGE, shortened
from gpuconform.runner.executors.programs.frameworks.base import (
    Ambiguous,
    Began,
    Framework,
    Reader,
    Request,
    SharedEnd,
    Sign,
    text_of,
)
from gpuconform.runner.executors.programs.launch import Launch, Listed, outcome

#: Flags that change what is printed, or which of the chosen cases run, in what order and how often.
_OVERRULED = ("brief", "color", "fail_fast", "output", "print_time", "repeat", "shuffle")
_FLAG = re.compile(r"--?gtest[_-](\w+)")
_REPORT = "report.json"
_NOTHING = ["--gtest_filter=-*"]
_SUITE = re.compile(r"(\S*[^\s.])\.(?:  # .*)?")
_TEST = re.compile(r"  (\S+)(?:  # .*)?")
_DISABLED = re.compile(r"(?:^|[./])DISABLED_")
#: Outside Windows, the form of Microsoft's compiler is that of a kernel compiler's log.
_FAILURE = re.compile(
    r"(?m)^(.*:\d+|.*unknown file|.*\(\d+\))(?:: Failure\r?$|: error: )"
    if sys.platform == "win32"
    else r"(?m)^(.*:\d+|.*unknown file): Failure$"
)
_AFTER_NAME = re.compile(r"(?:, where .*| \(\d+ ms\))$")
_SKIP = re.compile(r"(?ms): Skipped$(.*)")
_MILLISECONDS = re.compile(r" \((\d+) ms\)$")


class _Reader(Reader):
    marks = re.compile(
        rb"\[( RUN      |       OK |  FAILED  |  SKIPPED | DISABLED |-{10}|={10})\] "
        rb"([^\r\n]{0,4000}+)(?:\r?\n|(?=[^\r\n]))"
    )
    framing = re.compile(
        rb"Note: Google Test filter = .*|\[  PASSED  \] \d+ tests?\.|\d+ FAILED (?:TEST|SET).*"
        rb"|YOU HAVE \d+ DISABLED TESTS?"
    )
    #: What went wrong in the set-up of all cases, and in that of the present suite.
    _global_failure = _suite_failure = ""
    _global_skip: str | None = None
    _suite: str | None = None
    _has_begun = False

    def __init__(self, launch: Launch, names: Sequence[str], scratch: Path) -> None:
        super().__init__(launch, names, scratch)
        self._not_failed: set[str] = set()

    def read(self, mark: re.Match[bytes]) -> Sign | None:
        word, line = mark[1].strip(), text_of(mark[2])
        if self.current is not None:
            is_own = line.startswith(self.current) and line[len(self.current) :][:1] in " ,"
            if is_own and word in (b"OK", b"FAILED", b"SKIPPED"):
                return self._ended(word, line)
            if word == b"RUN" and line == self.current:
                return Ambiguous()
            self.keep(mark[0])  # of a program that the case runs
        elif word == b"FAILED" and (name := _AFTER_NAME.sub("", line)) in self._not_failed:
            # What was taken for its end came from the case itself, or from a fork of it.
            self._not_failed.remove(name)
            self.late_failure += f"{name} failed after all: {self._take_failure()}\n"
        elif word == b"RUN":
            self.is_done = False
            self._suite_failure = self._suite_failure or self._take_failure()
            self.current, self._suite, self._has_begun = line, line.partition(".")[0], True
            return Began(line)
        elif word.startswith(b"=") and line.startswith("Running"):
            self._global_failure += self._take_failure()  # of an assertion in `main`
            self.take()  # which repeats the whole filter
        elif word.startswith(b"=") and " ran." in line:
            self._between_suites()
            self.is_done = True
        elif word.startswith(b"-"):
            self._between_suites()
            if self._suite is not None:
                self._suite, self._suite_failure = None, ""
                return SharedEnd()
        return None

    def _between_suites(self) -> None:
        if self._has_begun:
            self.late_failure += self._take_failure()
        elif failure := self._take_failure():
            self._global_failure += failure
        elif skip := _SKIP.search(self.peek()):
            self._global_skip = skip[1].strip()

    def _take_failure(self) -> str:
        return _failures(self.take()) if _FAILURE.search(self.peek()) else ""

    def _ended(self, word: bytes, line: str) -> Result:
        if word != b"FAILED":
            self._not_failed.add(self.current or "")
        self.current, text = None, self.take()
        if word == b"FAILED":
            result = outcome(Status.FAIL, _failures(text) or "GoogleTest reported a failure", text)
            places = (found[1] for found in _FAILURE.finditer(text))
            result.facts = Facts(phase=Phase.CALL, locations=tuple(dict.fromkeys(places))[:5])
        elif failure := self._global_failure or self._suite_failure:
            result = _failed_set_up(failure, text)  # which GoogleTest shows as a skip, or a pass
        elif word == b"SKIPPED":
            reason = _SKIP.search(text)
            result = outcome(Status.SKIP, (reason[1] if reason else text).strip() or "GTEST_SKIP")
        else:
            result = outcome(Status.PASS, output=text)
        self.has_failures |= result.status.went_wrong
        if took := _MILLISECONDS.search(line):
            result.seconds = int(took[1]) / 1000
        return result

    def at_exit(self, returncode: int) -> Result | None:
        if self.is_done and self._global_failure:
            return _failed_set_up(self._global_failure, self.take())
        if self.is_done and self._global_skip is not None:
            return outcome(Status.SKIP, self._global_skip or "its environment skips every test")
        return super().at_exit(returncode)

    def leaves_fixture(self, following: str | None) -> bool:
        return self._suite is not None and self._suite != (following or "").partition(".")[0]


def _failed_set_up(failure: str, output: str) -> Result:
    result = outcome(Status.ERROR, f"in the set-up that it shares: {failure}", output)
    result.facts = Facts(phase=Phase.SETUP)
    return result


def _failures(text: str) -> str:
    """From the first failure on, with the place last, so that a message starts with what failed."""
    if not (first := _FAILURE.search(text)):
        return ""
    words = shortened(text[first.end() :], MAX_MESSAGE)
    return f"{words}\nat {first[1]}"


class GoogleTest(Framework):
    title = "GoogleTest"
    signs = (b"GoogleTest", b"_ZN7testing", b"libgtest", b"gtest.dll", b"Google Test")
    reader = _Reader
    most_cases = 100_000

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
        flags = [(word, found[1] if (found := _FLAG.match(word)) else "") for word in arguments]
        return (
            [word for word, flag in flags if flag == "filter"],
            [word for word, flag in flags if flag not in ("filter", "list_tests", *_OVERRULED)],
        )

    def named_by(self, selection: Sequence[str]) -> str | None:
        name = selection[-1].partition("=")[2] if selection else "*"
        return None if set(name) & set("*?:-") else name

    def list_cases(self, request: Request) -> list[Listed] | None:
        report = request.scratch.with_suffix(".json")
        words = ["--gtest_list_tests", f"--gtest_output=json:{report}", *request.selection]
        answer = request.ask(words)
        # A `main` may choose another file for the report.
        names = _reported_names(report) or _printed_names(answer.text)
        if not names and answer.returncode != 0:
            return None
        prints = "[==========] Running 0 tests" in request.ask(_NOTHING).text
        if not (names or prints):
            return None
        cases = [Listed(name, None if prints else ()) for name in dict.fromkeys(names)]
        if not _runs_disabled(request.launch):
            for case in (case for case in cases if _DISABLED.search(case.name)):
                why = "it is DISABLED_; --gtest_also_run_disabled_tests runs it"
                case.settled = outcome(Status.SKIP, why)
        return cases

    def idle_arguments(self) -> list[str]:
        return _NOTHING

    def command(self, launch: Launch, cases: Sequence[Listed], scratch: Path) -> list[str]:
        names = ":".join(re.sub("[-:]", "?", case.name) for case in cases)
        report = [] if cases[0].words is None else [f"--gtest_output=json:{scratch / _REPORT}"]
        return [launch.program, *launch.arguments, f"--gtest_filter={names}", *report]

    def shuffled(self, command: list[str], seed: int) -> list[str]:
        return [*command, "--gtest_shuffle", f"--gtest_random_seed={seed}"]

    def reader_of(self, cases: Sequence[Listed]) -> type[Reader]:
        return _Reader if cases[0].words is None else _ReportReader

    def variables(self, launch: Launch, target: Target | None) -> dict[str, str | None]:
        names = (*_OVERRULED, "total_shards", "shard_index")
        cleared = [*(f"GTEST_{name.upper()}" for name in names), "XML_OUTPUT_FILE"]
        return {**dict.fromkeys(cleared), "GTEST_COLOR": "no"}


def _reported_names(report: Path) -> list[str]:
    """Unlike the printed list, this holds any name, and nothing else that the program prints."""
    try:
        # Where `char` is signed, each byte beyond ASCII has an escape of its own.
        data = re.sub(
            rb"\\\\|\\u00([89A-F][0-9A-F])",
            lambda found: bytes([int(found[1], 16)]) if found[1] else found[0],
            report.read_bytes(),
        )
        suites = json.loads(text_of(data), strict=False)["testsuites"]
        return [f"{it['name']}.{test['name']}" for it in suites for test in it["testsuite"]]
    except (OSError, ValueError, KeyError):
        return []


def _printed_names(text: str) -> list[str]:
    names, suite = [], None
    for line in text.splitlines():
        if found := _SUITE.fullmatch(line):
            suite = found[1]
        elif suite and (found := _TEST.fullmatch(line)):
            names.append(f"{suite}.{found[1]}")
    return names


def _runs_disabled(launch: Launch) -> bool:
    setting = launch.environment(os.environ).get("GTEST_ALSO_RUN_DISABLED_TESTS", "0")
    for word in launch.arguments:
        if (found := _FLAG.match(word)) and found[1] == "also_run_disabled_tests":
            setting = word.partition("=")[2] or "1"
    return not setting.startswith(("0", "f", "F"))


class _ReportReader(Reader):
    """For a program that has replaced GoogleTest's printer: one case, and then its JSON report."""

    def at_exit(self, returncode: int) -> Result | None:
        try:
            report = json.loads(text_of((self.scratch / _REPORT).read_bytes()), strict=False)
            tests = [test for suite in report["testsuites"] for test in suite["testsuite"]]
        except (OSError, ValueError, KeyError):
            return None
        failures = [each["failure"] for test in tests for each in test.get("failures", [])]
        own = [test for test in tests if test.get("name") and test.get("status") == "RUN"]
        if failures:
            return outcome(Status.FAIL, shortened("\n".join(failures), MAX_MESSAGE), self.take())
        if returncode:
            return None
        if not own:
            return outcome(Status.ERROR, "the program ended without running it", self.take())
        if own[0].get("result") == "SKIPPED":
            return outcome(Status.SKIP, "GTEST_SKIP", self.take())
        return outcome(Status.PASS, output=self.take())
