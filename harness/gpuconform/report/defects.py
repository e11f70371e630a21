"""The known defects that results show: whose each is, and how grave."""

from __future__ import annotations

import contextlib
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import msgspec

from gpuconform.catalog.known import load_known_issues, version_numbers
from gpuconform.model.exits import CommandError
from gpuconform.model.names import adapter_matches, suite_of
from gpuconform.model.records import Adapter, KnownIssue, Result, Severity
from gpuconform.protocol.status import Status
from gpuconform.report.tally import Kind, kind_of
from gpuconform.report.text import defect_name
from gpuconform.results.packed import having

UNKNOWN_OWNER = "unknown"
SHOWN, NOT_RUN, NOT_SEEN, FIXED = "", "not run this time", "not seen this time", "fixed"
#: Of the states that a defect's cases give it, the first here stands.
_STATES = (SHOWN, NOT_RUN, NOT_SEEN, FIXED)

_RANKS: dict[Severity | None, int] = {
    Severity.WRONG_DATA: 0,
    Severity.CRASH: 1,
    Severity.REFUSAL: 2,
    None: 3,  # what nobody has rated must not hide behind what is known to be mild
    Severity.VALIDATION: 4,
    Severity.DIFFERENCE: 5,
}
SEVERITY_MEANINGS = {
    Severity.WRONG_DATA: "A valid program gets wrong values, loses a write, or sees others' data",
    Severity.CRASH: "A valid program dies, hangs or loses its device",
    Severity.REFUSAL: "A valid call or shader is refused",
    Severity.VALIDATION: "An invalid call is accepted, gets the wrong error, or aborts",
    Severity.DIFFERENCE: "A binding departs from the specification on purpose. It is no defect",
}


class Party(StrEnum):
    """Whose a defect is, as seen from one adapter."""

    DRIVER = "driver"
    LAYER = "layer"
    UNKNOWN = "unknown"


@dataclass
class Defect:
    """The known issues with one name, on one adapter."""

    name: str
    #: The gravest of them.
    issue: KnownIssue
    party: Party
    #: Why it did not show in this run, or nothing if it did.
    state: str
    #: How the cases that show it ended.
    counts: Counter[Kind] = field(default_factory=Counter)

    @property
    def counted(self) -> bool:
        return is_counted(self.issue) and self.state != FIXED

    @property
    def remarks(self) -> list[str]:
        return list(filter(None, ["predicted" * self.issue.predicted, self.state]))


def is_counted(issue: KnownIssue) -> bool:
    return not issue.predicted and issue.severity is not Severity.DIFFERENCE


def rank(severity: Severity | None) -> int:
    return _RANKS[severity]


def severity_words(severity: Severity | None) -> str:
    return severity.replace("-", " ") if severity else "unrated"


def describe_severities(counts: Counter[Severity | None]) -> str:
    """Such as "2 wrong data, 12 validation"."""
    return ", ".join(
        f"{counts[each]:,} {severity_words(each)}" for each in sorted(counts, key=rank)
    )


def last_seen(issue: KnownIssue) -> list[str]:
    """Such as "opencl/pocl/cpu with driver 3.1"."""
    return [
        f"{adapter} with {', '.join(map(' '.join, versions.items()))}" if versions else adapter
        for adapter, versions in issue.seen.items()
    ]


def fixed_by(entries: Sequence[KnownIssue]) -> str:
    """Such as "driver 7". Nothing unless each of a defect's entries has an upper bound."""
    bounds = [
        [
            f"{layer} {bound[2]}" if bound[1] == "<" else f"the {layer} after {bound[2]}"
            for layer, specifier in entry.versions.items()
            for bound in re.finditer(r"(<=?)\s*([\d.]*\d)", specifier)
        ]
        for entry in entries
    ]
    return (
        " or ".join(max(bounds, key=lambda each: version_numbers(each[0]))) if all(bounds) else ""
    )


@functools.cache
def catalogue() -> dict[str, list[KnownIssue]]:
    """Today's built-in known issues, by id. A report is still written if they do not load."""
    by_id: dict[str, list[KnownIssue]] = {}
    with contextlib.suppress(CommandError):
        for issue in load_known_issues([], builtin=True):
            by_id.setdefault(issue.id, []).append(issue)
    return by_id


def rated(issue: KnownIssue) -> KnownIssue:
    """An older journal's copy has no owner or severity, and takes them from today's catalogue."""
    if (issue.owner and issue.severity) or not issue.id or issue.id not in catalogue():
        return issue
    today = max(
        catalogue()[issue.id],
        # One id may cover several drivers, each with an entry and an owner of its own.
        key=lambda entry: (
            any(
                adapter_matches(new, old) or adapter_matches(old, new)
                for new in entry.adapters
                for old in issue.adapters
            ),
            entry.status is issue.status,
            entry.signature == issue.signature,
        ),
    )
    return msgspec.structs.replace(
        issue,
        owner=issue.owner or today.owner,
        severity=issue.severity or today.severity,
        seen=issue.seen or today.seen,
    )


def issues_of(result: Result) -> list[KnownIssue]:
    """Those that it matched, with the suite's own xfail as one more."""
    issues = [rated(issue) for issue in result.known]
    if result.xfail is not None and kind_of(result) in (Kind.KNOWN, Kind.FIXED):
        why = f"xfail: {result.xfail}" if result.xfail else "xfail"
        issues.append(KnownIssue(status=Status.FAIL, why=why))
    return issues


def issue_states(result: Result) -> list[tuple[KnownIssue, str]]:
    """Those that it matched, and those that apply to it and did not show."""
    matched = FIXED if result.status is Status.PASS else SHOWN
    return [
        *((issue, matched) for issue in issues_of(result)),
        *((rated(issue), NOT_RUN) for issue in result.untried),
        *((rated(issue), NOT_SEEN) for issue in result.unseen),
    ]


def severity_of(result: Result) -> Severity | None:
    """That of the gravest known issue behind a known failure."""
    return min((issue.severity for issue in issues_of(result)), key=rank, default=None)


def known_severities(results: Iterable[Result]) -> Counter[Severity | None]:
    return Counter(severity_of(result) for result in results if kind_of(result) is Kind.KNOWN)


def driver_of(adapter: Adapter) -> str:
    return adapter.driver or (adapter.id.split("/")[1:] or [adapter.id])[0].partition("@")[0]


def party_of(issue: KnownIssue, adapter: Adapter) -> Party:
    owner, driver = issue.owner.lower(), driver_of(adapter)
    if owner in ("", UNKNOWN_OWNER):
        return Party.UNKNOWN
    # A driver answers for what it is built on, as lavapipe does for llvmpipe, and then names it.
    names = re.findall(r"[\w-]+", f"{driver} {adapter.device} {adapter.driver_version}".lower())
    return Party.DRIVER if owner in names else Party.LAYER


def defects_on(adapter: Adapter, results: Iterable[tuple[Result, int]]) -> list[Defect]:
    """The worst first. Each result comes with the number of cases that it stands for."""
    found: dict[str, Defect] = {}
    for result, cases in results:
        states = issue_states(result)
        for issue, state in states:
            name = defect_name(issue)
            defect = found.get(name) or Defect(name, issue, party_of(issue, adapter), state)
            if rank(issue.severity) < rank(defect.issue.severity):
                defect.issue = issue
            defect.state = min(defect.state, state, key=_STATES.index)
            found[name] = defect
        for name in {defect_name(issue) for issue, _ in states}:
            found[name].counts[kind_of(result)] += cases
    return sorted(found.values(), key=lambda d: (not d.counted, rank(d.issue.severity), d.name))


def names_issues(result: Result) -> bool:
    return bool(result.known or result.untried or result.unseen or result.xfail is not None)


def defects_in(adapter: Adapter, results: Iterable[Result]) -> list[Defect]:
    return defects_on(adapter, ((result, 1) for result in results if names_issues(result)))


def not_run_by_suite(adapter: Adapter, results: Mapping[str, Result]) -> dict[str | None, int]:
    """How many defects each suite's skips have kept from showing. `None` is all suites."""
    with_issues = list(having(results, names_issues))
    absent = {d.name for d in defects_in(adapter, with_issues) if d.counted and d.state == NOT_RUN}
    names: defaultdict[str | None, set[str]] = defaultdict(set, {None: absent})
    for result in with_issues:
        names[suite_of(result.case)] |= absent.intersection(map(defect_name, result.untried))
    return {suite: len(own) for suite, own in names.items() if own}
