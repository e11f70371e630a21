"""The end of a run, for a terminal or a log: the matrix, then what needs attention."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from gpuconform.model.records import Column, KnownIssue, Result
from gpuconform.report.progress import is_terminal
from gpuconform.report.tally import Kind, Tally, describe, kind_of, tally
from gpuconform.report.text import defect_name, one_line, plural, printable
from gpuconform.results.run import Run

MAX_FAILURES_SHOWN = 40
_MAX_ROWS = 60
_MAX_MESSAGE_LINES = 14

_COLOURS = {
    Kind.NEW: "1;31",
    Kind.NOTRUN: "35",
    Kind.KNOWN: "33",
    Kind.FLAKY: "33",
    Kind.FIXED: "36",
    Kind.PASS: "32",
    Kind.SKIP: "2",
}

#: A table's cell: its plain text, and the same with colour.
Cell = tuple[str, str]


def paint(text: str, code: str) -> str:
    coloured = is_terminal() and not os.environ.get("NO_COLOR")
    return f"\x1b[{code}m{text}\x1b[0m" if coloured else text


def table(rows: Sequence[Sequence[Cell]]) -> Iterator[str]:
    widths = [max(len(plain) for plain, _ in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            shown + " " * (w - len(plain)) for (plain, shown), w in zip(row, widths, strict=True)
        )
        yield "  ".join(cells).rstrip()


def cell(text: str, code: str = "") -> Cell:
    text = one_line(text)
    return text, paint(text, code) if code else text


def summary(run: Run, unused: Sequence[KnownIssue]) -> Iterator[str]:
    counted = tally(run.results)
    if counted.suites:
        yield from _matrix(counted)
    for adapter in run.adapters.values():
        for note in adapter.notes if adapter.usable else ():
            yield f"{adapter.column}: {one_line(note)}"
    by_kind: dict[Kind, list[Result]] = {kind: [] for kind in Kind}
    for result in run.all_results():
        by_kind[kind_of(result)].append(result)
    yield from _known(by_kind[Kind.KNOWN])
    yield from _listed("Expected to go wrong, and passed", by_kind[Kind.FIXED])
    yield from _listed("Flaky", by_kind[Kind.FLAKY])
    if unused:
        yield f"\nKnown issues that matched nothing ({len(unused)}):"
        for issue in unused[:MAX_FAILURES_SHOWN]:
            yield f"  {one_line(issue.origin)}  {one_line(', '.join(issue.cases), 120)}"
    for result in by_kind[Kind.NEW][:MAX_FAILURES_SHOWN]:
        yield from _failure(result)
    if (hidden := len(by_kind[Kind.NEW]) - MAX_FAILURES_SHOWN) > 0:
        yield f"\n... and {hidden:,} more new results, which the report lists"
    yield ""
    yield from _remarks(run, counted)
    yield f"{describe(counted.total) or 'no results'} on {plural(len(counted.columns), 'adapter')}"


def _matrix(counted: Tally) -> Iterator[str]:
    suites = counted.suites
    if len(suites) > _MAX_ROWS:
        troubled = {suite for (suite, _), counts in counted.cells.items() if counts[Kind.NEW]}
        suites = [suite for suite in suites if suite in troubled][:_MAX_ROWS]
    first = [cell(text, "1") for text in ("", "", *suites, "all")]
    columns = [
        [
            *_heading(column),
            *(_counts(counted.cells.get((suite, column))) for suite in suites),
            _counts(counted.by_column[column]),
        ]
        for column in counted.columns
    ]
    # Adapters that do not fit beside each other go in a further table below.
    room = shutil.get_terminal_size().columns if is_terminal() else 200
    while columns:
        block = [first, columns.pop(0)]
        while columns and sum(_width(column) for column in (*block, columns[0])) <= room:
            block.append(columns.pop(0))
        yield ""
        yield from (line for line in table(list(zip(*block, strict=True))) if line)


def _heading(column: Column) -> list[Cell]:
    return [cell(column.env, "2"), cell(column.adapter, "1")]


def _width(column: Sequence[Cell]) -> int:
    return max(len(plain) for plain, _ in column) + 2


def _counts(counts: Mapping[Kind, int] | None) -> Cell:
    if not counts:
        return cell("n/a", "2")
    parts = [cell(f"{counts[kind]:,} {kind}", _COLOURS[kind]) for kind in Kind if counts.get(kind)]
    return ", ".join(plain for plain, _ in parts), ", ".join(shown for _, shown in parts)


def _known(results: list[Result]) -> Iterator[str]:
    defects: dict[Column, Counter[str]] = {}
    for result in results:
        names = {defect_name(issue) for issue in result.known} or {"xfail"}
        defects.setdefault(result.column, Counter()).update(names)
    if defects:
        yield "\nKnown issues met:"
    for column, names_met in defects.items():
        shown = [one_line(name, 60) for name, _ in names_met.most_common(4)]
        more = f", and {len(names_met) - len(shown)} more" if len(names_met) > len(shown) else ""
        yield f"  {column}: {', '.join(shown)}{more}"


def _listed(title: str, results: list[Result]) -> Iterator[str]:
    if results:
        yield f"\n{title} ({len(results)}):"
    for result in results[:MAX_FAILURES_SHOWN]:
        origins = "".join(f"  ({one_line(issue.origin)})" for issue in result.known)
        yield f"  {result.column}  {one_line(result.case)}{origins}"


def _failure(result: Result) -> Iterator[str]:
    status = paint(result.status.upper(), _COLOURS[Kind.NEW])
    doubt = "  (not confirmed)" if result.confirmed is False else ""
    yield f"\n{status} {paint(one_line(result.case), '1')} on {result.column}{doubt}"
    lines = [line[:300] for line in printable(result.message).split("\n")]
    if len(lines) > _MAX_MESSAGE_LINES:
        lines[_MAX_MESSAGE_LINES - 3 : -2] = ["..."]
    yield indent("\n".join(lines), "    ")
    if result.victims:
        yield f"    victims ({len(result.victims)}): {one_line(', '.join(result.victims))}"
    if result.rerun:
        yield f"    {paint('rerun:', '2')} {printable(result.rerun)}"


def _remarks(run: Run, counted: Tally) -> Iterator[str]:
    unusable = [adapter for adapter in run.adapters.values() if not adapter.usable]
    if unusable and not counted.columns:
        for adapter in unusable:
            yield one_line(f"{adapter.column}: {adapter.reason}. To get it: {adapter.advice}", 600)
    elif unusable:
        names = ", ".join(str(adapter.column) for adapter in unusable)
        yield paint(f"Not usable ('gpuconform adapters' says why): {one_line(names, 600)}", "2")
    for note in run.notes:
        if note.incomplete or note.adapter:
            about = f"{Column(note.env, note.adapter)}: " if note.adapter else ""
            prefix = paint("incomplete: ", _COLOURS[Kind.NEW]) if note.incomplete else ""
            yield f"{prefix}{about}{one_line(note.message, 1000)}"
