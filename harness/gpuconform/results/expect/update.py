"""Brings a file of known issues up to date with a run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import msgspec
from msgspec.structs import replace

from gpuconform.catalog.known import is_builtin, version_numbers
from gpuconform.model.exits import CommandError
from gpuconform.model.names import adapter_matches
from gpuconform.model.old_facts import facts_of
from gpuconform.model.records import Adapter, KnownIssue, Result, Subcase
from gpuconform.protocol.device import VALIDATION
from gpuconform.protocol.status import Status, Verdict
from gpuconform.results.expect.fixes import Fixes
from gpuconform.results.expect.known_file import KnownFile
from gpuconform.results.importers.mesa_lists import MesaLists, Takeover
from gpuconform.results.run import Run
from gpuconform.results.signature import is_telling, layer_error, marks, shape
from gpuconform.results.verdicts import Judge, explains


@dataclass
class Update:
    content: bytes = b""
    added: list[KnownIssue] = field(default_factory=list)
    dropped: list[KnownIssue] = field(default_factory=list)
    #: Entries that stay, each with the items that it lost.
    narrowed: list[tuple[KnownIssue, list[str]]] = field(default_factory=list)
    #: Entries whose cases passed somewhere, which does not show that they are fixed everywhere.
    kept: list[KnownIssue] = field(default_factory=list)
    #: Results that no entry can account for.
    left: list[Result] = field(default_factory=list)
    #: Lines of Mesa's lists that no entry stands for.
    unlisted: list[str] = field(default_factory=list)


def plan_update(run: Run, path: Path, lists: MesaLists | None = None) -> Update:
    """The run is judged again by the file as it is now, whatever the run itself was given."""
    file, update = KnownFile(path), Update()
    before = [entry.issue for entry in file.entries]
    listed = _listed(lists, run, update) if lists else []
    fixes = Fixes(run, [*before, *listed])
    issues = _drop_fixed(file, fixes, update)
    taken_over = list(_still_needed(listed, before, fixes))
    issues += taken_over
    found: dict[bytes, KnownIssue] = {}
    kept: dict[str, KnownIssue] = {}
    for column, results in run.results.items():
        adapter = run.adapters[column]
        judge, scope = Judge(issues, adapter), _scope(adapter, run)
        for result in results.values():
            judged = judge.judge(replace(result))
            if judged.verdict is Verdict.FIXED:
                kept |= {issue.origin: issue for issue in judged.known}
            if result.status is Status.NOTRUN or result.provisional:
                update.left.append(result)
            elif judged.verdict is Verdict.NEW:
                parts = _not_known_elsewhere(judge.unexplained(result), result, path)
                entries = [
                    _held_to_values(issue, parts, judge.issues_for(result.case))
                    for issue in _entries(result, parts, scope)
                ]
                if result.victims and result.status is not Status.POISON:
                    # Once its own failure is known, what it does to others is what is left.
                    poison = replace(result, status=Status.POISON, subcases=[])
                    entries += _entries(poison, [Subcase("", Status.POISON, "after it")], scope)
                for issue in entries:
                    # The same failure on several adapters is one entry.
                    key = msgspec.json.encode(replace(issue, adapters=[]))
                    if (first := found.setdefault(key, issue)) is not issue:
                        first.adapters = list(dict.fromkeys([*first.adapters, adapter.id]))
    update.added, update.kept = [*taken_over, *found.values()], list(kept.values())
    for issue in update.added:
        file.add(issue)
    update.content = file.to_bytes()
    return update


def _listed(lists: MesaLists, run: Run, update: Update) -> list[KnownIssue]:
    if len(run.results) != 1:
        raise CommandError(
            f"a list of fails, flakes or skips is about one adapter, and {run.folder} has "
            f"{len(run.results)}; give a run of that adapter alone"
        )
    ((column, results),) = run.results.items()
    takeover = Takeover(lists, results)
    update.unlisted = takeover.left
    return list(takeover.issues(_scope(run.adapters[column], run)))


def _still_needed(
    listed: list[KnownIssue], before: list[KnownIssue], fixes: Fixes
) -> Iterator[KnownIssue]:
    """Without the cases that the run disproves, and those that the file has already."""

    def kind(issue: KnownIssue) -> tuple[object, ...]:
        return issue.status, issue.intermittent, tuple(issue.adapters), tuple(issue.envs)

    present = {(kind(issue), case) for issue in before for case in issue.cases}
    for issue in listed:
        fresh = (case for case in issue.cases if (kind(issue), case) not in present)
        if cases := [case for case in fresh if not fixes.is_fixed(replace(issue, cases=[case]))]:
            yield replace(issue, cases=cases)


def _drop_fixed(file: KnownFile, fixes: Fixes, update: Update) -> list[KnownIssue]:
    """Return the entries that are left."""
    issues = []
    for entry in file.entries:
        issue = entry.issue
        lost: list[str] = []
        while not fixes.is_fixed(issue) and (fixed := fixes.fixed_items(issue)):
            key, items = fixed
            file.drop_items(entry, key, items)
            issue = replace(issue, **{key: [i for i in getattr(issue, key) if i not in items]})
            lost += items
        if fixes.is_fixed(issue):
            file.drop(entry)
            update.dropped.append(issue)
            continue
        issues.append(issue)
        if lost:
            update.narrowed.append((issue, lost))
    return issues


def _not_known_elsewhere(parts: list[Subcase], result: Result, path: Path) -> list[Subcase]:
    """Leave out what a built-in entry explained, or one of another `--expect` file."""
    if result.verdict is Verdict.KNOWN and not result.known:
        return []
    others = [issue for issue in result.known if not _comes_from(issue, path)]
    return [part for part in parts if not any(explains(issue, part) for issue in others)]


def _comes_from(issue: KnownIssue, path: Path) -> bool:
    """The run may have been made on another machine, so only the file's name tells."""
    origin = re.sub(r":\d+$", "", issue.origin)
    editing_builtin = path.absolute().parent.name == "drivers"
    return (editing_builtin or not is_builtin(issue)) and PureWindowsPath(origin).name == path.name


def _scope(adapter: Adapter, run: Run) -> KnownIssue:
    """An entry for this adapter, and for no other of the run."""
    alike = [run.adapters[c] for c in run.results if adapter_matches(adapter.id, c.adapter)]
    envs = [adapter.env] if any(other.env for other in alike) else []
    # An id without a label also matches the versions of the driver that have one.
    numbers = version_numbers(adapter.driver_version or "")
    labelled = numbers and any(other.id != adapter.id for other in alike)
    versions = {"driver": "==" + ".".join(map(str, numbers))} if labelled else {}
    return KnownIssue(adapters=[adapter.id], envs=envs, versions=versions, status=Status.FAIL)


def _entries(result: Result, parts: Sequence[Subcase], scope: KnownIssue) -> Iterator[KnownIssue]:
    def entry(status: Status, alike: list[Subcase], more_names: Sequence[str] = ()) -> KnownIssue:
        names = [*(part.id for part in alike if part.id), *more_names]
        return replace(
            scope,
            cases=[result.case],
            # Or a run without the layer would show it as fixed.
            versions=scope.versions | ({VALIDATION: ">=1"} if layer_error(alike) else {}),
            status=status,
            subcases=list(dict.fromkeys(names)),
            exact=any("*" in name for name in (result.case, *names)),
            why=f"Not explained yet: {status} in {result.case}",
            **marks(alike)._asdict(),
        )

    tries = [Subcase("", a.status, a.message, "", a.facts) for a in result.attempts if a.message]
    for status, group in _grouped(parts):
        if status is Status.FLAKY:
            yield entry(status, group)
            # Next time it may go wrong on every attempt, and then it is not flaky.
            bad = [
                Subcase("", a.status, a.message, "", a.facts)
                for a in result.attempts
                if a.status.went_wrong
            ]
            for other, seen in _grouped(result.subcases or bad):
                yield replace(entry(other, seen), intermittent=True)
        elif status is Status.POISON:
            # Which victim its message names depends on the order of the cases.
            met = replace(group[0], message=group[0].message.split(" ends in ", 1)[-1])
            yield replace(entry(status, [met]), statements=[], frames=[])
        elif not group[0].id:
            # What differs between two attempts will differ next time too.
            seen = [
                *group,
                *(replace(it, output=group[0].output) for it in tries if it.status is status),
            ]
            if _are_one_failure(seen):
                yield entry(status, seen)
            else:
                yield from (entry(status, alike) for _, alike in _grouped(seen))
        elif status.is_death and result.subcases_left:
            # The sweep was given up. Once these deaths are known, it will reach the others.
            yield entry(status, group, result.subcases_left)
        else:
            yield entry(status, group)


def _held_to_values(new: KnownIssue, parts: list[Subcase], others: list[KnownIssue]) -> KnownIssue:
    """Beside an entry that only its `values` kept from matching, any value would make that void."""
    own = [part for part in parts if explains(new, part)]
    opened = [replace(issue, values=[]) for issue in others if issue.values]
    if not any(explains(issue, part) for issue in opened for part in own):
        return new
    found = (re.search(r"\bgot [\w.+-]*\w", part.message) for part in own)
    held = replace(new, values=[*dict.fromkeys(it[0] if it else new.signature for it in found)])
    return held if new.signature and all(explains(held, part) for part in own) else new


def _are_one_failure(attempts: list[Subcase]) -> bool:
    """If not, what they share is too little, and would cover every other failure of the case."""
    facts = [facts_of(attempt) for attempt in attempts]
    shared = marks(attempts)
    if len({(it.exception, it.signal, it.layer) for it in facts}) > 1:
        return False
    if attempts[0].status is Status.FAIL and len({it.statements for it in facts}) > 1:
        return False
    return is_telling(shared.signature) or bool(
        shared.statements and facts[0].exception == "AssertionError"
    )


def _grouped(parts: Sequence[Subcase]) -> Iterator[tuple[Status, list[Subcase]]]:
    groups: dict[tuple[Status, bool, str, tuple[str, ...]], list[Subcase]] = {}
    for part in parts:
        key = (part.status, bool(part.id), shape(part), facts_of(part).statements)
        groups.setdefault(key, []).append(part)
    return ((key[0], group) for key, group in groups.items())
