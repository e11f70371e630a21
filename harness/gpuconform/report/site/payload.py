"""The data in the HTML page, which assets/data.js reads.

The page opens on the index alone: the cases' ids, and a letter for each result. Everything else
about a column's results is in a block of its own, which is parsed when a view first needs it.
Most results differ only in their case, so each distinct record is stored once.
"""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from gpuconform import __version__
from gpuconform.catalog.rules import all_rules
from gpuconform.model.exits import CommandError
from gpuconform.model.names import suite_of
from gpuconform.model.records import Adapter, Column, KnownIssue, Result, Severity
from gpuconform.protocol.status import Status
from gpuconform.report.defects import (
    NOT_RUN,
    NOT_SEEN,
    SEVERITY_MEANINGS,
    defects_on,
    driver_of,
    issue_states,
    last_seen,
    names_issues,
    not_run_by_suite,
    rank,
    severity_of,
)
from gpuconform.report.evidence import Standing, reproducer_source, rule_standings
from gpuconform.report.machines import machines_of
from gpuconform.report.matrix import Matrix
from gpuconform.report.nights import run_label
from gpuconform.report.site.badge import badge, badge_name
from gpuconform.report.site.history import case_histories, column_nights
from gpuconform.report.site.listing import listed_cases, unlisted_counts
from gpuconform.report.tally import SYMBOLS, Kind, kind_of
from gpuconform.report.text import clip, defect_name, upstream_url
from gpuconform.results.packed import each_of

#: Of a message or an output. The journal has the rest.
MAX_TEXT = 40_000

_UNLISTED = (
    "There are too many cases to list. The counts have all of them, and the lists have those that "
    "went wrong, the most urgent first. results.jsonl has the rest."
)
_NO_RECORD = "."
_WRONG = [status for status in Status if status.went_wrong]
#: A kind, a status, and the severity of a known failure. The common ones take one byte.
_OUTCOMES: list[tuple[Kind, Status, Severity | None]] = [
    *((kind, Status.PASS, None) for kind in (Kind.PASS, Kind.FIXED, Kind.UNTESTED)),
    *((Kind.KNOWN, status, severity) for status in _WRONG for severity in (None, *Severity)),
    *((kind, status, None) for kind in Kind for status in Status),
]
_LETTERS = {outcome: chr(ord("=") + n) for n, outcome in enumerate(dict.fromkeys(_OUTCOMES))}


def encode(value: object) -> bytes:
    """JSON with no `<`, so that no text can end the script element that holds it."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, which only an escape can spell
        import json

        data = json.dumps(msgspec.to_builtins(value)).encode()
    return data.replace(b"<", b"\\u003c")


def _file(case: str) -> str:
    return case.partition("::")[0]


def _letter(result: Result | None) -> str:
    if result is None:
        return _NO_RECORD
    kind = kind_of(result)
    return _LETTERS[kind, result.status, severity_of(result) if kind is Kind.KNOWN else None]


class Payload:
    def __init__(self, matrix: Matrix, *, has_badge_files: bool) -> None:
        self._matrix = matrix
        self._has_badge_files = has_badge_files
        by_suite: dict[str, list[str]] = {suite: [] for suite in matrix.tally.suites}
        listed, self._has_unlisted = listed_cases(matrix)
        for case in listed:
            by_suite[suite_of(case)].append(case)
        self._suites = [(suite, len(cases)) for suite, cases in by_suite.items()]
        self._cases = [case for cases in by_suite.values() for case in sorted(cases, key=_file)]
        self._issues: dict[bytes, tuple[int, KnownIssue]] = {}
        self._evidence: dict[str, int] = {}
        self._columns: list[dict[str, Any]] = []

    def blocks(self) -> Iterator[tuple[str, bytes]]:
        """Each block's id and JSON. The index is last, since it sums up the others."""
        for number, column in enumerate(sorted(self._matrix.results, key=self._place)):
            summary = self._adapter(self._matrix.adapters[column])
            self._columns.append(summary)
            yield from self._column_blocks(number, column, summary)
        yield "index", encode(self._index())

    def _device(self, column: Column) -> str:
        """The heading over its group of columns."""
        device = column.adapter.split("/")[2:]
        name = "cpu" if self._matrix.adapters[column].is_cpu else "/".join(device)
        return " · ".join(filter(None, [name, column.env]))

    def _place(self, column: Column) -> tuple[bool, str]:
        """A device's columns stand together, and real GPUs come first."""
        device = self._device(column)
        return device.startswith("cpu"), device

    def _column_blocks(
        self, number: int, column: Column, summary: dict[str, Any]
    ) -> Iterator[tuple[str, bytes]]:
        results = list(map(self._matrix.results[column].get, self._cases))
        numbers: dict[bytes, int] = {}
        examples: list[Result] = []
        at = []
        for result in results:
            if result is None:
                at.append(-1)
                continue
            at.append(numbers.setdefault(self._record(result), len(numbers)))
            if len(numbers) > len(examples):
                examples.append(result)
        milliseconds = [
            round(r.seconds * 1000) if r and 0 < r.seconds < 1e9 else 0 for r in results
        ]
        records = b",".join(numbers)
        yield f"results-{number}", b"[[%b],%b,%b]" % (records, encode(at), encode(milliseconds))
        summary["letters"] = "".join(map(_letter, results))
        summary |= self._sum_up(self._matrix.adapters[column], examples, Counter(at))
        not_run = not_run_by_suite(self._matrix.adapters[column], self._matrix.results[column])
        summary["defectsNotRun"] = list(not_run.items())
        if self._has_unlisted:
            summary["unlisted"] = unlisted_counts(self._matrix, column, self._cases)
        summary["group"] = self._device(column)
        summary["complete"] = self._matrix.is_complete(column)
        night = self._matrix.night_of[column]
        summary["started"] = run_label(night.runs_of(column)[0])
        summary["stale"] = night is not self._matrix.latest
        if len(self._matrix.nights) > 1:
            yield f"history-{number}", encode(self._history(column, summary))

    def _record(self, result: Result) -> bytes:
        """The result without what sets it apart from its like: its key and its time."""
        # `known` becomes numbers in the index's issues, and `rerun` the pieces around the case.
        # `untried` and `unseen` become the numbers in `known` that are theirs.
        changes: dict[str, Any] = {}
        if result.rerun:
            changes["rerun"] = result.rerun.split(result.case) if result.case else [result.rerun]
        if names_issues(result):
            states = [(self._issue_number(issue), state) for issue, state in issue_states(result)]
            changes["known"] = [number for number, _ in states]
            changes["untried"] = [number for number, state in states if state == NOT_RUN]
            changes["unseen"] = [number for number, state in states if state == NOT_SEEN]
        if len(result.message) > MAX_TEXT or len(result.output) > MAX_TEXT:
            changes |= {"message": clip(result.message, MAX_TEXT)}
            changes |= {"output": clip(result.output, MAX_TEXT)}
        bare = msgspec.structs.replace(result, adapter="", env="", case="", seconds=0.0, **changes)
        record = encode(bare).replace(b'"type":"result","adapter":"","case":"",', b"", 1)
        if kind_of(result) is Kind.NEW and (evidence := self._matrix.comparison.evidence(result)):
            number = self._evidence.setdefault(evidence, len(self._evidence))
            return b'{"evidence":%d,%b' % (number, record[1:])
        return record

    def _issue_number(self, issue: KnownIssue) -> int:
        return self._issues.setdefault(encode(issue), (len(self._issues), issue))[0]

    @staticmethod
    def _sum_up(adapter: Adapter, examples: list[Result], uses: Counter[int]) -> dict[str, Any]:
        rules: dict[str, Counter[Standing]] = defaultdict(Counter)
        for number, result in enumerate(examples):
            for rule, standing in rule_standings(result):
                rules[rule][standing] += uses[number]
        defects = [
            (
                d.name,
                {key: getattr(d, key) for key in ("counts", "party", "state", "counted")}
                | {"severity": d.issue.severity, "owner": d.issue.owner or "unknown"},
            )
            for d in defects_on(adapter, ((result, uses[n]) for n, result in enumerate(examples)))
        ]
        # Pairs, since a name such as `__proto__` is no safe key in JavaScript.
        return {"rules": list(rules.items()), "defects": defects}

    def _history(self, column: Column, summary: dict[str, Any]) -> list[dict[str, Any]]:
        nights = column_nights(self._matrix, column)
        summary["nights"] = [
            night
            and {key: getattr(night, key) for key in ("counts", "versions", "complete", "started")}
            for night in nights
        ]
        return [
            vars(history) | {"results": "".join(map(_letter, history.results))}
            for history in case_histories(nights)
        ]

    def _adapter(self, adapter: Adapter) -> dict[str, Any]:
        fields = msgspec.structs.asdict(adapter)
        # JavaScript's numbers would round a 64-bit limit.
        fields["limits"] = [(name, str(value)) for name, value in adapter.limits.items()]
        fields["name"] = str(adapter.column)
        fields["driver"] = driver_of(adapter)
        fields["badge"] = badge(self._matrix, adapter.column)
        if self._has_badge_files:
            fields["badgeFile"] = f"badges/{badge_name(adapter.column)}"
        return fields

    def _index(self) -> dict[str, Any]:
        matrix = self._matrix
        issues = [issue for _, issue in self._issues.values()]
        sources = {name: reproducer_source(name) for name in {issue.repro for issue in issues}}
        return {
            "version": __version__,
            "headline": matrix.headline,
            "problems": matrix.problems,
            "notes": [*matrix.notes, *[_UNLISTED] * self._has_unlisted],
            "symbols": SYMBOLS,
            "outcomes": {letter: outcome for outcome, letter in _LETTERS.items()},
            "suites": self._suites,
            "cases": self._cases,
            "columns": self._columns,
            "idle": [self._adapter(one) | {"machine": machine} for one, machine in matrix.idle],
            "evidence": list(self._evidence),
            "severities": [
                (s, SEVERITY_MEANINGS.get(s) if s else None)
                for s in sorted([None, *Severity], key=rank)
            ],
            "nights": [night.label for night in matrix.nights],
            "runs": list(self._runs()),
            "issues": [
                msgspec.structs.asdict(issue)
                | {"name": defect_name(issue), "url": upstream_url(issue.upstream)}
                | {"seen": last_seen(issue)}
                for issue in issues
            ],
            "reproducers": sorted(pair for pair in sources.items() if pair[1] is not None),
            "rules": self._rules(),
        }

    def _runs(self) -> Iterator[dict[str, Any]]:
        for number, night in enumerate(self._matrix.nights):
            for run in night.runs:
                counts: Counter[Kind] = Counter()
                for column, own in run.results.items():
                    shown = night.results[column]
                    if shown is own:
                        counts.update(each_of(own, kind_of))
                    else:
                        counts.update(kind_of(shown[case]) for case in own)
                yield {
                    "night": number,
                    "started": run_label(run),
                    "end": run.end,
                    "counts": counts,
                    "adapters": [(str(c), run.adapters[c].driver_version) for c in run.results],
                    "machines": list(dict.fromkeys(m.name(run) for m in machines_of(run))),
                    "headers": [
                        {key: getattr(header, key) for key in ("host", "versions", "args", "env")}
                        for header in run.headers
                    ],
                }

    def _rules(self) -> list[Any]:
        """The built-in rules, if the results name any. A rule with no text still has its page."""
        named = {rule for column in self._columns for rule, _ in column["rules"]}
        with contextlib.suppress(CommandError):
            if named and not named.isdisjoint(all_rules()):
                return list(all_rules().values())
        return []
