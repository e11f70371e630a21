"""Describe a known defect, a rule or a built-in case, by its id."""

from __future__ import annotations

import argparse
import ast
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from gpuconform.catalog.known import is_builtin, load_known_issues
from gpuconform.catalog.locate import data_folder
from gpuconform.catalog.rules import Rule, all_rules
from gpuconform.cli.commands.rules import cases_by_rule
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.names import case_selected, near_matches, wildcard_matches
from gpuconform.model.records import KnownIssue
from gpuconform.report.defects import SEVERITY_MEANINGS, fixed_by, last_seen, rank, severity_words
from gpuconform.report.terminal import paint
from gpuconform.report.text import defect_name, one_line, plural, printable, upstream_url

_LABEL_WIDTH = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="that of a known issue, a rule or a case")
    parser.add_argument(
        "--expect",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also look in this file of known issues",
    )


def main(options: argparse.Namespace) -> int:
    name = options.id.strip()
    issues = load_known_issues(options.expect, builtin=True)
    rules = {id.lower(): rule for id, rule in all_rules().items()}
    if entries := [issue for issue in issues if issue.id and issue.id.lower() == name.lower()]:
        lines = _defect(entries)
    elif name.lower() in rules:
        lines = _rule(rules[name.lower()], issues)
    elif "/" in name or "::" in name or name.startswith("test_"):
        lines = _cases(name.removeprefix("suites/"), issues)
    else:
        ids = sorted({*rules, *(issue.id for issue in issues if issue.id)})
        containing = [id for id in ids if name.lower() in id.lower()]
        hint = near_matches(name, containing or ids)
        raise CommandError(f"no known issue, rule or case has the id {name!r}. {hint}")
    print("\n".join(lines))
    return Exit.OK


def _fact(label: str, values: Iterable[str]) -> Iterator[str]:
    for value in dict.fromkeys(filter(None, values)):
        yield f"  {paint(label.ljust(_LABEL_WIDTH - 2), '2')}{one_line(value, 2000)}"
        label = ""


def _paragraph(text: str) -> str:
    words = " ".join(printable(text).split())
    lines = textwrap.fill(words, 98, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent(lines, "  ")


def _defect(entries: list[KnownIssue]) -> Iterator[str]:
    predicted = all(entry.predicted for entry in entries)
    what = "a predicted defect: read from the source, never seen" if predicted else "a known issue"
    yield f"{paint(one_line(entries[0].id), '1')}  {what}"
    yield from map(_paragraph, dict.fromkeys(entry.why for entry in entries if entry.why))
    yield ""
    yield from _fact("owner", (entry.owner or "unknown" for entry in entries))
    severities = sorted((entry.severity for entry in entries if entry.severity), key=rank)
    yield from _fact("severity", (f"{each}: {SEVERITY_MEANINGS[each]}." for each in severities))
    yield from _fact("rule", (_rule_line(entry.rule) for entry in entries if entry.rule))
    yield from _fact("applies to", map(_scope, entries))
    yield from _fact("last seen on", (line for entry in entries for line in last_seen(entry)))
    yield from _fact("fixed by", [fixed_by(entries)])
    yield from _fact("shows as", map(_symptom, entries))
    yield from _fact("cases", (case for entry in entries for case in entry.cases))
    yield from _fact("upstream", (upstream_url(e.upstream) or e.upstream for e in entries))
    scripts = (
        str(data_folder("drivers") / entry.repro) if is_builtin(entry) else entry.repro
        for entry in entries
        if entry.repro
    )
    yield from _fact("reproducer", scripts)
    yield from _fact("recorded in", (entry.origin for entry in entries))


def _scope(issue: KnownIssue) -> str:
    versions = " and ".join(map(" ".join, issue.versions.items()))
    return (", ".join(issue.adapters) or "every adapter") + f", with {versions}" * bool(versions)


def _symptom(issue: KnownIssue) -> str:
    words = f' with "{issue.signature}"' if issue.signature else ""
    if values := issue.values:
        words += f' {"and" if words else "with"} "{values[0]}"'
        words += f", the first of {len(values)} values" * (len(values) > 1)
    return f"{issue.status}{words}{', at times' * issue.intermittent}"


def _rule_line(id: str) -> str:
    return f"{id}: {all_rules()[id].text}" if id in all_rules() else id


def _defect_lines(issues: Iterable[KnownIssue]) -> Iterator[str]:
    for issue in sorted(issues, key=lambda issue: rank(issue.severity)):
        about = [severity_words(issue.severity), f"of {issue.owner or 'unknown'}"]
        about += ["predicted"] * issue.predicted
        yield f"{defect_name(issue)} ({', '.join(about)}) on {_scope(issue)}"


def _rule(rule: Rule, issues: list[KnownIssue]) -> Iterator[str]:
    strength = "a rule that must hold" if rule.strength == "must" else "left open, and observed"
    yield from (f"{paint(rule.id, '1')}  {strength}", _paragraph(rule.text), "")
    yield from _fact("source", [f"{rule.specification}: {rule.source}"])
    yield from _fact("unreachable", [rule.unreachable])
    yield from _fact("never run", [rule.never_run])
    yield from _fact("broken by", _defect_lines(i for i in issues if i.rule == rule.id))
    yield from _fact("cases", (case.partition("[")[0] for case in cases_by_rule()[rule.id]))


def _cases(selector: str, issues: list[KnownIssue]) -> Iterator[str]:
    """One account for each test function that the selector names, or that has its name."""
    rules_of: dict[str, list[str]] = {}
    for rule, cases in cases_by_rule().items():
        for case in cases:
            rules_of.setdefault(case, []).append(rule)
    functions: dict[str, list[str]] = {}
    for case in sorted(rules_of):
        if any(case_selected(selector, id) for id in (case, case.partition("::")[2])):
            functions.setdefault(case.partition("[")[0], []).append(case)
    if not functions:
        hint = near_matches(selector, (case.partition("[")[0] for case in rules_of))
        raise CommandError(f"no built-in case has the id {selector!r}. {hint}")
    for function, cases in functions.items():
        name = cases[0] if len(cases) == 1 else function
        yield f"{paint(name, '1')}  {'a case' if len(cases) == 1 else plural(len(cases), 'case')}"
        place, purpose = _definition(function)
        yield from (_paragraph(purpose), "") if purpose else ()
        yield from _fact("checks", (_rule_line(rule) for case in cases for rule in rules_of[case]))
        naming = (i for i in issues if any(wildcard_matches(p, c) for p in i.cases for c in cases))
        yield from _fact("known issues", _defect_lines(naming))
        yield from _fact("source", [place])
        yield from _fact("run it", [f"gpuconform run --case '{name}'"])
        yield ""


def _definition(function: str) -> tuple[str, str]:
    """Its file and line, and its docstring. Another package's suite is not under suites/."""
    file, *_, name = function.split("::")
    path = data_folder("suites") / file
    for node in ast.walk(ast.parse(path.read_bytes())) if path.is_file() else ():
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return f"{path}:{node.lineno}", ast.get_docstring(node) or ""
    return "", ""
