"""Whether a result was expected."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence

from gpuconform.catalog.known import version_satisfies
from gpuconform.model.names import adapter_matches, wildcard_matches
from gpuconform.model.records import Adapter, KnownIssue, Result, Subcase
from gpuconform.model.redaction import SECRET, USER, own_redactor
from gpuconform.protocol.job import LATER_FAULT, OUTSIDE_SUBCASES
from gpuconform.protocol.status import Status, Verdict
from gpuconform.results.case_index import CaseIndex


def applies_to_adapter(issue: KnownIssue, adapter: Adapter) -> bool:
    versions = {**adapter.versions, "driver": adapter.driver_version or ""}
    return (
        (not issue.adapters or any(adapter_matches(p, adapter.id) for p in issue.adapters))
        and (not issue.envs or _any_matches(issue.envs, adapter.env))
        and all(
            version_satisfies(versions.get(layer, ""), specifier)
            for layer, specifier in issue.versions.items()
        )
    )


def wrong_parts(result: Result) -> list[Subcase]:
    """The subcases that went wrong, or the case itself as one with an empty id."""
    if not result.status.went_wrong:
        return []
    if result.subcases and result.status not in (Status.FLAKY, Status.POISON):
        return result.subcases
    return [result.as_part()]


def names_subcase(issue: KnownIssue, subcase: str) -> bool:
    return subcase in issue.subcases if issue.exact else _any_matches(issue.subcases, subcase)


def may_pass(issue: KnownIssue) -> bool:
    """A pass does not disprove it. A poisoner passes whenever its victims are not in the run."""
    return issue.intermittent or issue.status in (Status.FLAKY, Status.POISON)


def did_not_run(issue: KnownIssue, result: Result) -> bool:
    """Whether the case, or a subcase in which the issue may lie, was left out."""
    if result.status in (Status.SKIP, Status.NOTRUN):
        return True
    # An older journal counts its skipped subcases, and does not name them.
    if result.subcase_counts.get(Status.SKIP, 0) > len(result.subcases_skipped):
        return True
    left_out = (*(part.id for part in result.subcases_skipped), *result.subcases_left)
    return any(not issue.subcases or names_subcase(issue, name) for name in left_out)


def explains(issue: KnownIssue, part: Subcase) -> bool:
    pieces, statements = (issue.signature, *issue.also), part.facts.statements if part.facts else ()
    frames = "\n".join(part.facts.frames if part.facts else ())
    return (
        issue.status == part.status
        and (not frames or all(_shows(piece, frames) for piece in issue.frames))
        and (not issue.subcases or names_subcase(issue, part.id or OUTSIDE_SUBCASES))
        and all(_shows(piece, part.message) or _shows(piece, part.output) for piece in pieces)
        and (not issue.values or any(_has_value(it, part.message) for it in issue.values))
        and (not statements or _same(issue.statements, statements[: len(issue.statements)]))
    )


def _shows(signature: str, text: str) -> bool:
    """Either may be as a journal has it, with `~` or `<secret>`, and the other as it was seen."""
    if signature in text:
        return True
    public = _as_published(signature)
    return public is not None and public in own_redactor().text(text)


def _has_value(piece: str, message: str) -> bool:
    """As `_shows`."""
    if _as_values(piece).search(message):
        return True
    public = _as_published(piece)
    return public is not None and bool(_as_values(public).search(own_redactor().text(message)))


@functools.cache
def _as_values(piece: str) -> re.Pattern[str]:
    """So that "got 0" is not found in "got 0.5", nor "1 of 12" in "11 of 12"."""
    start = r"(?<![\w.-])" if piece[:1].isalnum() else ""
    end = r"(?!\w|\.\d)" if piece[-1:].isalnum() or piece.endswith("*") else ""
    return re.compile(start + r"\d*+".join(map(re.escape, piece.split("*"))) + end)


def _same(ones: Sequence[str], others: Sequence[str]) -> bool:
    return [_as_published(t) or t for t in ones] == [_as_published(t) or t for t in others]


@functools.cache
def _as_published(signature: str) -> str | None:
    """None if it has nothing that a journal hides."""
    public = own_redactor().text(signature)
    return public if any(mark in public for mark in ("~", SECRET, USER)) else None


def _any_matches(patterns: Iterable[str], text: str) -> bool:
    return any(wildcard_matches(pattern, text) for pattern in patterns)


class Judge:
    """Gives verdicts on one adapter. `subcase` and `allow_flaky` are the run's flags."""

    def __init__(
        self,
        issues: Sequence[KnownIssue],
        adapter: Adapter,
        subcase: str | None = None,
        *,
        allow_flaky: bool = False,
    ) -> None:
        self.issues = [issue for issue in issues if applies_to_adapter(issue, adapter)]
        self._subcase = subcase
        self._allow_flaky = allow_flaky
        self._positions: dict[str, list[int]] = {}
        for position, issue in enumerate(self.issues):
            for pattern in issue.cases:
                self._positions.setdefault(pattern, []).append(position)
        self._index = CaseIndex(self._positions)

    def issues_for(self, case: str) -> list[KnownIssue]:
        if not (patterns := self._index.matching(case)):
            return []
        positions = {position for pattern in patterns for position in self._positions[pattern]}
        issues = (self.issues[position] for position in sorted(positions))
        return [issue for issue in issues if not issue.exact or case in issue.cases]

    def is_known(self, case: str, part: Subcase) -> bool:
        return any(explains(issue, part) for issue in self.issues_for(case))

    def unexplained(self, result: Result) -> list[Subcase]:
        """What went wrong that neither a known issue nor the suite's own xfail accounts for."""
        parts = [part for part in wrong_parts(result) if not _xfail_covers(result, part)]
        issues = self.issues_for(result.case) if parts else []
        return [part for part in parts if not any(explains(issue, part) for issue in issues)]

    def judge(self, result: Result) -> Result:
        """Set the result's `verdict`, `known`, `untried` and `unseen`."""
        issues = self.issues_for(result.case)
        result.known = []
        if result.status is Status.NOTRUN:
            result.verdict = None
        elif result.status is Status.SKIP:
            result.verdict = Verdict.OK
        elif result.status is Status.PASS:
            result.known = [i for i in issues if not (may_pass(i) or self._missed(i, result))]
            expected_to_fail = result.known or result.xfail is not None
            result.verdict = Verdict.FIXED if expected_to_fail else Verdict.OK
        else:
            parts = wrong_parts(result)
            result.known = [i for i in issues if any(explains(i, part) for part in parts)]
            if result.subcases_left:
                result.verdict = Verdict.NEW
            elif not (unexplained := self.unexplained(result)):
                result.verdict = Verdict.KNOWN
            else:
                _lead_with_new_subcase(result, unexplained)
                allowed = self._allow_flaky and _flakes_between_pass_and_fail(result)
                result.verdict = Verdict.OK if allowed else Verdict.NEW
        result.untried, result.unseen = [], []
        for issue in issues:
            if issue in result.known:
                continue
            if self._missed(issue, result):
                result.untried.append(issue)
            # A list of flakes names no defect, and may cover a great many passes.
            elif may_pass(issue) and (issue.id or issue.owner):
                result.unseen.append(issue)
        return result

    def _missed(self, issue: KnownIssue, result: Result) -> bool:
        if self._subcase is not None and not names_subcase(issue, self._subcase):
            return True
        return did_not_run(issue, result)


def _lead_with_new_subcase(result: Result, unexplained: Sequence[Subcase]) -> None:
    """A sweep's message is that of its first worst subcase, which may be a known one."""
    first = next((part for part in result.subcases if part.status is result.status), None)
    if first is None or not result.subcase_counts or first in unexplained:
        return
    if result.message.startswith(told := f"{first.id}: {first.message}"):
        new = max(unexplained, key=lambda part: part.status.severity)
        known = f"\nIt also has a known {first.status}, in {first.id}."
        result.message = f"{new.id}: {new.message}{result.message.removeprefix(told)}{known}"


def _xfail_covers(result: Result, part: Subcase) -> bool:
    """A suite's xfail expects one fault, and no death, not even in one attempt of several."""
    attempts = result.attempts if part.status is Status.FLAKY else []
    died = part.status.is_death or any(attempt.status.is_death for attempt in attempts)
    facts = part.facts
    is_another = part.id == LATER_FAULT or bool(facts and (facts.layer or facts.in_subtest))
    return result.xfail is not None and not died and not is_another


def _flakes_between_pass_and_fail(result: Result) -> bool:
    statuses = {attempt.status for attempt in result.attempts}
    return result.status is Status.FLAKY and statuses <= {Status.PASS, Status.FAIL}
