"""Catch2, versions 2 and 3, read through its XML reporter."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from gpuconform.model.records import Result
from gpuconform.protocol.status import Status
from gpuconform.runner.executors.programs.frameworks.base import Framework, Request
from gpuconform.runner.executors.programs.frameworks.xml_reports import (
    Test,
    Told,
    XmlReader,
    numbered,
)
from gpuconform.runner.executors.programs.launch import Launch, Listed, outcome

#: Options that change the report, or which of the chosen cases run: with a value, and with none.
_OVERRULED = "-r --reporter -o --out -d --durations --order -x --abortx --use-colour --colour-mode"
_OVERRULED_FLAGS = ("-a", "--abort", "-s", "--success")
_SELECTING = ("-f", "--input-file", "--shard-count", "--shard-index")
#: A word after any other option is taken for its value.
_FLAGS = (
    "-b --break -e --nothrow -i --invisibles -# --filenames-as-tags --skip-benchmarks "
    "--allow-running-no-tests --benchmark-no-analysis"
)
_ORDER = ["--order", "decl"]
_LISTED = re.compile(r"<TestCase>\s*<Name>(.*?)</Name>(.*?)</TestCase>", re.DOTALL)
_EXPECTED = re.compile(r"\[!(?:may|should)fail\]")
_ALL_SKIPPED = 4
#: Later releases of version 3 exit with this. Earlier ones count the assertions that failed.
_FAILED = 42
_TOTALS = re.compile(rb'<OverallResults successes="\d+" failures="(\d+)"')


class _Reader(XmlReader):
    _has_passes = False
    #: The last such total is the run's. It lacks the cases that failed by passing.
    _failed_assertions = _failed_by_passing = 0

    def keep(self, text: bytes) -> None:
        super().keep(text)
        if totals := _TOTALS.findall(text):
            self._failed_assertions = int(totals[-1])

    def judge(self, case: dict[str, str], verdict: dict[str, str], told: Told) -> Result:
        tag = _EXPECTED.search(case.get("tags", ""))
        if verdict.get("success") != "true":
            why = f"it passed, though it is {tag[0]}" if tag else "Catch2 reported a failure"
            result = told.as_failure(why)
            self._failed_by_passing += bool(tag)
        elif tag and told.failures:
            result = told.as_failure("")
            result.xfail = f"it is tagged {tag[0]}"
        elif verdict.get("skips", "0") != "0":
            result = outcome(Status.SKIP, told.skip or "SKIP", told.output)
        else:
            result = outcome(Status.PASS, output=told.output)
        self._has_passes |= result.status is Status.PASS
        result.seconds = float(verdict.get("durationInSeconds", "0").replace(",", "."))
        return result

    def explains(self, returncode: int) -> bool:
        is_skip = returncode == _ALL_SKIPPED and not self._has_passes
        counts = (self._failed_assertions + n for n in range(self._failed_by_passing + 1))
        is_own = returncode == _FAILED or returncode in (min(count, 255) for count in counts)
        return super().explains(returncode) or (self.has_failures and is_own) or is_skip


class Catch3(Framework):
    title = "Catch2 3"
    signs: ClassVar[tuple[bytes, ...]] = (b"Catch2TestRun", b"libCatch2", b"Catch2.dll")
    reader = _Reader
    most_cases = 100_000

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
        selection: list[str] = []
        rest: list[str] = []
        words = [word for word in arguments if word]
        while words:
            word = words.pop(0)
            option = re.split("[ =:]", word)[0] if word.startswith("-") else ""
            is_bare = word == option and option not in (*_FLAGS.split(), *_OVERRULED_FLAGS)
            value = [words.pop(0)] if is_bare and words and not words[0].startswith("-") else []
            if not option or option in _SELECTING:
                selection += [word, *value]
            elif option not in (*_OVERRULED.split(), *_OVERRULED_FLAGS):
                rest += [word, *value]
        return selection, rest

    def named_by(self, selection: Sequence[str]) -> str | None:
        return re.sub(r"\\(.)", r"\1", selection[0]) if len(selection) == 1 else None

    def list_cases(self, request: Request) -> list[Listed] | None:
        chosen = self._listing(request, request.selection)
        # A name also selects the cases that are hidden, or that the selection leaves out.
        every = self._listing(request, ["*"]) if chosen else []
        if chosen is None or every is None:
            return None
        alike = Counter(test.name.lower() for test in every)
        cases = []
        for test in chosen:
            case = Listed(test.name)
            # A name is matched in either letter case, and a `*` at its ends is a wildcard.
            if alike[test.name.lower()] > 1 or test.name != test.name.strip("*"):
                fitting = self._listing(request, [_quoted(test.name)]) or []
                if test in fitting:
                    self._set_apart(case, fitting[: fitting.index(test)], len(fitting))
            cases.append(case)
        return cases

    def _set_apart(self, case: Listed, before: list[Test], total: int) -> None:
        """Its name fits `total` cases, and it comes after those."""
        case.words = ("--shard-count", str(total), "--shard-index", str(len(before)))

    def _listing(self, request: Request, selection: Sequence[str]) -> list[Test] | None:
        text = request.ask([*selection, "--list-tests", "-r", "xml", *_ORDER]).text
        if not re.search("</MatchingTests>|<MatchingTests/>", text):
            return None
        return numbered((html.unescape(name).strip(), rest) for name, rest in _LISTED.findall(text))

    def idle_arguments(self) -> list[str]:
        return ["--list-reporters"]

    def command(self, launch: Launch, cases: Sequence[Listed], scratch: Path) -> list[str]:
        chosen = [",".join(_quoted(case.name) for case in cases), *(cases[0].words or ())]
        return [launch.program, *chosen, *launch.arguments, "-r", "xml", "-d", "yes", *_ORDER]

    def shuffled(self, command: list[str], seed: int) -> list[str]:
        return [*command[: -len(_ORDER)], "--order", "rand", "--rng-seed", str(seed)]


class Catch2(Catch3):
    title = "Catch2 2"
    signs = (b"--list-test-names-only",)

    def _set_apart(self, case: Listed, before: list[Test], total: int) -> None:
        """It has no shards, so the others run too."""
        case.words = ()

    def _listing(self, request: Request, selection: Sequence[str]) -> list[Test] | None:
        """Only a listing with their places tells the names from whatever else is printed."""
        answer = request.ask([*selection, "--list-test-names-only", "--verbosity", "high", *_ORDER])
        tests = numbered(
            (name[1:-1] if name.startswith('"#') else name.strip(), place)
            for name, place in re.findall(r"(?m)^(.*)\t@(.*[:(]\d+\)?)$", answer.text)
        )
        return tests if tests or answer.returncode == 0 else None


def _quoted(name: str) -> str:
    return '"' + re.sub(r'[\\,"]', r"\\\g<0>", name) + '"'
