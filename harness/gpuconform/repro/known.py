"""What is already known of a failure, so that nobody reports it twice or after its fix."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from gpuconform.model.records import Adapter, KnownIssue, Result, Subcase
from gpuconform.report.defects import catalogue, fixed_by, last_seen, rated, severity_words
from gpuconform.report.text import defect_name
from gpuconform.results.verdicts import Judge, applies_to_adapter, explains


def what_is_known(result: Result, part: Subcase, adapter: Adapter) -> list[str]:
    """Sentences. Today's catalogue counts too: the run may be older, or have done without it."""
    issues = [issue for entries in catalogue().values() for issue in entries]
    unbounded = [msgspec.structs.replace(issue, versions={}) for issue in issues]
    alike = {i.id for i in Judge(unbounded, adapter).issues_for(result.case) if explains(i, part)}
    defects = {
        id: [
            i
            for i, any_version in zip(issues, unbounded, strict=True)
            if i.id == id and applies_to_adapter(any_version, adapter)
        ]
        for id in sorted(alike)
    }
    for issue in result.known:
        if explains(issue, part):
            defects.setdefault(defect_name(issue), [rated(issue)])
    return [" ".join(_sentences(name, entries, adapter)) for name, entries in defects.items()]


def broken_rules(result: Result, part: Subcase, adapter: Adapter) -> list[str]:
    """Those of the known issues that match it: the run's, or else those of today's catalogue."""
    issues = [issue for entries in catalogue().values() for issue in entries]
    for known in (result.known, Judge(issues, adapter).issues_for(result.case)):
        if rules := [issue.rule for issue in known if issue.rule and explains(issue, part)]:
            return rules
    return []


def _sentences(name: str, entries: list[KnownIssue], adapter: Adapter) -> Iterator[str]:
    issue = entries[0]
    about = f"{name} ({severity_words(issue.severity)}, of {issue.owner or 'an unknown owner'})"
    if not any(applies_to_adapter(entry, adapter) for entry in entries):
        versions = " and ".join(map(" ".join, issue.versions.items()))
        yield f"It looks like {about}, which is known only with {versions}, so it may be a relapse."
    else:
        yield f"It is already {'predicted' if issue.predicted else 'known'} as {about}."
        if version := fixed_by(entries):
            yield f"It is fixed in a later version, by {version}: try that before you report it."
        elif seen := last_seen(issue):
            yield f"It was last seen on {'; '.join(seen)}."
    if issue.upstream:
        yield f"It has been reported as {issue.upstream}."
