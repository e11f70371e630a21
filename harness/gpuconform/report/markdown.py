"""Markdown that fits a GitHub step summary."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from gpuconform.model.names import suite_of
from gpuconform.model.records import Column, Result
from gpuconform.report.causes import columns_by_case, group_by_cause
from gpuconform.report.defects import (
    Defect,
    Party,
    defects_in,
    describe_severities,
    driver_of,
    known_severities,
    last_seen,
    not_run_by_suite,
    rank,
    severity_words,
)
from gpuconform.report.files import write_atomically
from gpuconform.report.matrix import Matrix
from gpuconform.report.tally import SYMBOLS, Kind, describe
from gpuconform.report.text import gist, one_line, plural, reason, upstream_url, where_in_source
from gpuconform.results.run import Run

# GitHub drops a summary of more than 1 MiB. Each section has its own share in bytes, so that none
# crowds out another, and their sum leaves a quarter for whatever else the step adds.
_MATRIX, _NEW, _DEFECTS, _OTHER = 100_000, 200_000, 260_000, 30_000
_NOT_COUNTED = "Not counted: differences on purpose, predictions, and what is fixed"
_MAX_COLUMNS = 60
_MAX_CASES_OF_A_CAUSE = 10

# No more than can turn into markup, so that an id or a command reads the same in the source.
_SPECIAL = re.compile(
    r"""
      [\\`*|~$&<>]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is no emphasis
    | (?<=\])\( | :(?=//) | (?<=www)\.  # links
    | ^[\[#]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def write_markdown(runs: Sequence[Run], path: Path) -> None:
    lines = _document(Matrix(runs))
    write_atomically(path, (f"{line}\n".encode() for line in lines))


def as_text(text: str, limit: int = 400) -> str:
    line = _SPECIAL.sub(lambda m: _ENTITIES.get(m[0], f"\\{m[0]}"), one_line(text, limit))
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", line)  # which would start a list


def as_code(text: str, limit: int = 400) -> str:
    """GitHub makes no mention, emoji or issue link of what is in a code element."""
    return f"<code>{as_text(text, limit)}</code>" if text.strip() else ""


def table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table_head(*cells: str) -> list[str]:
    return [table_row(cells), table_row("---" for _ in cells)]


def _section(
    head: list[str], lines: Iterable[str], count: int, budget: int = _OTHER
) -> Iterator[str]:
    if not count:
        return
    yield from ("", *head)
    budget -= sum(len(line.encode()) for line in head)
    for shown, line in enumerate(lines):
        budget -= len(line.encode()) + 1
        if budget < 0:
            yield from ("", f"… and {count - shown:,} more. The HTML report has them all.")
            return
        yield line


def _document(matrix: Matrix) -> Iterator[str]:
    total = matrix.tally.total
    yield f"## gpuconform: {matrix.headline}"
    yield from ("", f"{describe(total) or 'No results'}. Started {matrix.latest.label}.")
    problems = (f"> - {as_text(problem)}" for problem in matrix.problems)
    yield from _section(["> [!WARNING]"], problems, len(matrix.problems))
    yield from _grid(matrix)
    causes = group_by_cause(matrix.of_kind(Kind.NEW))
    new = (_cause(group, matrix) for group in causes)
    yield from _section(["### New failures", ""], new, len(causes), _NEW)
    for kind, title in ((Kind.FIXED, "Fixed"), (Kind.FLAKY, "Flaky")):
        lines = (f"- {_key(r)} {as_text(reason(r) or gist(r))}" for r in matrix.of_kind(kind))
        yield from _section([f"### {title}", ""], lines, total[kind])
    yield from _adapters(matrix)
    notes = (f"- {as_text(note)}" for note in matrix.notes)
    yield from _section(["### Notes", ""], notes, len(matrix.notes))
    yield from _defects(matrix)


def _cell(counts: Mapping[Kind, int] | None, known: list[Result], not_run: int) -> str:
    if not counts:
        return "n/a"
    parts = {k: f"{as_text(SYMBOLS[k])} {counts[k]:,} {k}" for k in Kind if counts.get(k)}
    if any(severities := known_severities(known)):
        parts[Kind.KNOWN] += f" ({describe_severities(severities)})"
    lines = [f"**{part}**" if k is Kind.NEW else part for k, part in parts.items()]
    return "<br>".join(lines + [f"{plural(not_run, 'known defect')} not run"] * bool(not_run))


def _grid(matrix: Matrix) -> Iterator[str]:
    counted = matrix.tally
    columns = counted.columns[:_MAX_COLUMNS]
    suites = counted.suites_for_a_short_table()
    head = table_head("Suite", *(as_code(str(column), 150) for column in columns))
    known: defaultdict[tuple[str | None, Column], list[Result]] = defaultdict(list)
    for result in matrix.of_kind(Kind.KNOWN):
        for row in (suite_of(result.case), None):
            known[row, result.column].append(result)
    not_run = {c: not_run_by_suite(matrix.adapters[c], matrix.results[c]) for c in columns}

    def cells(suite: str | None) -> Iterator[str]:
        for c in columns:
            counts = counted.by_column[c] if suite is None else counted.cells.get((suite, c))
            yield _cell(counts, known[suite, c], not_run[c].get(suite, 0))

    head.append(table_row(["**All**", *cells(None)]))
    rows = (table_row([as_code(suite), *cells(suite)]) for suite in suites)
    yield from _section(head, rows, len(suites), _MATRIX)
    if left_out := len(counted.columns) - len(columns):
        yield from ("", f"… and {left_out:,} more adapters. The HTML report has them all.")


def _key(result: Result) -> str:
    return f"{as_code(result.case)} on {as_code(str(result.column))}"


def _cause(group: list[Result], matrix: Matrix) -> str:
    first = group[0]
    places = [
        f"{as_code(case)} on every adapter"
        if matrix.comparison.is_everywhere(columns)
        else f"{as_code(case)} on {as_code(', '.join(map(str, columns)), 1000)}"
        for case, columns in itertools.islice(columns_by_case(group).items(), _MAX_CASES_OF_A_CAUSE)
    ]
    doubt = " (not confirmed)" * all(r.confirmed is False or r.provisional for r in group)
    lines = [f"- **{first.status}**{doubt} {places[0]}", as_code(gist(first))]
    if location := where_in_source(first):
        lines.append(f"At {as_code(location)}")
    if others := len({result.case for result in group}) - 1:
        more = ["…"] * (others >= len(places))
        lines.append(f"The same in {plural(others, 'more case')}: {'; '.join(places[1:] + more)}")
    if victims := dict.fromkeys(victim for result in group for victim in result.victims):
        lines.append(f"Victims: {as_code(', '.join(victims))}")
    if evidence := matrix.comparison.evidence(first):
        lines.append(f"Other adapters: {as_text(evidence, 1000)}")
    if first.rerun:
        lines.append(f"Rerun: {as_code(first.rerun, 4000)}")
    return "<br>".join(line for line in lines if line)


def _defects(matrix: Matrix) -> Iterator[str]:
    """Each adapter's own, then those of the layers, which several adapters share."""
    found = {c: defects_in(matrix.adapters[c], r.values()) for c, r in matrix.results.items()}
    if not any(found.values()):
        return
    head = table_head("Adapter", "Its driver's own", "Of the layers above it", "Owner unknown")
    rows = (
        table_row([as_code(str(column)), *(_tally(defects, party) for party in Party)])
        for column, defects in found.items()
    )
    yield from _section(["### Known defects", "", *head], rows, len(found), _OTHER // 2)
    tables: dict[str, dict[str, list[tuple[Column, Defect]]]] = {}
    shared = {Party.LAYER: "Of the layers above the drivers", Party.UNKNOWN: "Owner unknown"}
    for column, defects in found.items():
        own = f"The own defects of {as_code(driver_of(matrix.adapters[column]))}"
        for defect in defects:
            title = shared.get(defect.party, own) if defect.counted else _NOT_COUNTED
            tables.setdefault(title, {}).setdefault(defect.name, []).append((column, defect))
    last = [*shared.values(), _NOT_COUNTED]
    head = table_head("Severity", "Owner", "Defect", "Adapters (cases)", "Last seen on", "Upstream")
    count = sum(map(len, tables.values()))
    for title in sorted(tables, key=lambda title: last.index(title) if title in last else -1):
        listed = sorted(tables[title].values(), key=lambda on: rank(on[0][1].issue.severity))
        share = _DEFECTS * len(listed) // count + 1000
        yield from _section([f"#### {title}", "", *head], map(_defect, listed), len(listed), share)


def _tally(defects: list[Defect], party: Party) -> str:
    severities = Counter(d.issue.severity for d in defects if d.counted and d.party is party)
    return describe_severities(severities) or "none"


def _defect(on: list[tuple[Column, Defect]]) -> str:
    name, issue = on[0][1].name, on[0][1].issue
    about = [
        as_code(issue.id),
        as_text(issue.why or name),
        issue.rule and f"Rule: {as_code(issue.rule)}",
    ]
    where = (
        f"{as_code(str(column))} ({', '.join([f'{defect.counts.total():,}', *defect.remarks])})"
        for column, defect in on
    )
    seen = dict.fromkeys(line for _, defect in on for line in last_seen(defect.issue))
    return table_row(
        [
            severity_words(issue.severity),
            as_text(issue.owner),
            "<br>".join(filter(None, about)),
            "<br>".join(where),
            "<br>".join(map(as_text, seen)),
            _upstream(issue.upstream),
        ]
    )


def _upstream(reference: str) -> str:
    url = upstream_url(reference)
    if url is None:
        return as_code(reference)
    label = as_text(reference).replace("[", "\\[").replace("]", "\\]")
    return f"[{label}]({quote(url, safe=':/?#&=%')})"


def _adapters(matrix: Matrix) -> Iterator[str]:
    rows = []
    for adapter, machine in (*((a, "") for a in matrix.adapters.values()), *matrix.idle):
        layers = {"driver": adapter.driver_version, **adapter.versions}
        versions = ", ".join(f"{layer} {version}" for layer, version in layers.items() if version)
        remarks = [as_text(note) for note in adapter.notes]
        if not adapter.usable:
            where = f"**Unusable** on {as_text(machine)}:" if machine else "**Unusable:**"
            remarks = [where, as_text(f"{adapter.reason or ''}."), as_text(adapter.advice)]
        elif machine:
            remarks = [f"Not tested on {as_text(machine)}."]
        elif adapter.tested is False:
            remarks.insert(0, "**Untested.**")
        cells = as_code(str(adapter.column)), as_text(adapter.device or ""), as_text(versions)
        rows.append(table_row([*cells, " ".join(remarks)]))
    head = ["### Adapters", "", *table_head("Adapter", "Device", "Versions", "Remarks")]
    return _section(head, rows, len(rows))
