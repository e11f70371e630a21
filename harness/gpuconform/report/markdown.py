"""Markdown that fits a GitHub step summary."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from gpuconform.model.records import Column, KnownIssue, Result
from gpuconform.report.evidence import issues_of
from gpuconform.report.files import write_atomically
from gpuconform.report.matrix import Matrix
from gpuconform.report.tally import SYMBOLS, Kind, describe
from gpuconform.report.text import defect_name, gist, one_line, reason, upstream_url
from gpuconform.results.run import Run

# GitHub drops a summary of more than 1 MiB. Each section has its own share in bytes, so that none
# crowds out another, and their sum leaves a quarter for whatever else the step adds.
_MATRIX, _NEW, _OTHER = 150_000, 300_000, 40_000
_MAX_COLUMNS = 60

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
    new = map(_failure, matrix.of_kind(Kind.NEW))
    yield from _section(["### New failures", ""], new, total[Kind.NEW], _NEW)
    for kind, title in ((Kind.FIXED, "Fixed"), (Kind.FLAKY, "Flaky")):
        lines = (f"- {_key(r)} {as_text(reason(r) or gist(r))}" for r in matrix.of_kind(kind))
        yield from _section([f"### {title}", ""], lines, total[kind])
    yield from _defects(matrix)
    yield from _adapters(matrix)
    notes = (f"- {as_text(note)}" for note in matrix.notes)
    yield from _section(["### Notes", ""], notes, len(matrix.notes))


def _cell(counts: Mapping[Kind, int] | None) -> str:
    if not counts:
        return "n/a"
    parts = {k: f"{as_text(SYMBOLS[k])} {counts[k]:,} {k}" for k in Kind if counts.get(k)}
    return "<br>".join(f"**{part}**" if k is Kind.NEW else part for k, part in parts.items())


def _grid(matrix: Matrix) -> Iterator[str]:
    counted = matrix.tally
    columns = counted.columns[:_MAX_COLUMNS]
    suites = counted.suites_for_a_short_table()
    head = table_head("Suite", *(as_code(str(column), 150) for column in columns))
    head.append(table_row(["**All**", *(_cell(counted.by_column[column]) for column in columns)]))
    rows = (
        table_row([as_code(suite), *(_cell(counted.cells.get((suite, c))) for c in columns)])
        for suite in suites
    )
    yield from _section(head, rows, len(suites), _MATRIX)
    if left_out := len(counted.columns) - len(columns):
        yield from ("", f"… and {left_out:,} more adapters. The HTML report has them all.")


def _key(result: Result) -> str:
    return f"{as_code(result.case)} on {as_code(str(result.column))}"


def _failure(result: Result) -> str:
    doubt = " (not confirmed)" if result.confirmed is False or result.provisional else ""
    lines = [f"- **{result.status}**{doubt} {_key(result)}", as_code(gist(result))]
    if result.victims:
        lines.append(f"Victims: {as_code(', '.join(result.victims))}")
    if result.rerun:
        lines.append(f"Rerun: {as_code(result.rerun, 4000)}")
    return "<br>".join(line for line in lines if line)


def _defects(matrix: Matrix) -> Iterator[str]:
    found: dict[str, tuple[KnownIssue, Counter[Column]]] = {}
    for result in matrix.of_kind(Kind.KNOWN):
        for name, issue in {defect_name(issue): issue for issue in issues_of(result)}.items():
            found.setdefault(name, (issue, Counter()))[1][result.column] += 1
    rows = (
        table_row(
            [
                as_text(issue.why or name),
                as_code(issue.rule),
                "<br>".join(f"{as_code(str(column))} ({n:,})" for column, n in where.items()),
                _upstream(issue.upstream),
            ]
        )
        for name, (issue, where) in found.items()
    )
    head = ["### Known defects", "", *table_head("Defect", "Rule", "Adapters (cases)", "Upstream")]
    return _section(head, rows, len(found), 2 * _OTHER)


def _upstream(reference: str) -> str:
    url = upstream_url(reference)
    if url is None:
        return as_code(reference)
    label = as_text(reference).replace("[", "\\[").replace("]", "\\]")
    return f"[{label}]({quote(url, safe=':/?#&=%')})"


def _adapters(matrix: Matrix) -> Iterator[str]:
    adapters = [*matrix.adapters.values(), *matrix.untested]
    rows = []
    for adapter in adapters:
        layers = {"driver": adapter.driver_version, **adapter.versions}
        versions = ", ".join(f"{layer} {version}" for layer, version in layers.items() if version)
        remarks = [as_text(note) for note in adapter.notes]
        if not adapter.usable:
            remarks = ["**Unusable:**", as_text(adapter.reason or ""), as_text(adapter.advice)]
        elif adapter.column not in matrix.results:
            remarks = ["Not tested."]
        cells = as_code(str(adapter.column)), as_text(adapter.device or ""), as_text(versions)
        rows.append(table_row([*cells, " ".join(remarks)]))
    head = ["### Adapters", "", *table_head("Adapter", "Device", "Versions", "Remarks")]
    return _section(head, rows, len(rows))
