"""Reads known issues: the built-in ones in drivers/, and a user's `--expect` files."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gpuconform.catalog.locate import data_folder
from gpuconform.catalog.tomlfile import TomlFile, read_toml
from gpuconform.model.exits import CommandError
from gpuconform.model.names import near_matches
from gpuconform.model.records import KnownIssue, Severity
from gpuconform.protocol.status import Status

_BUILTIN_ORIGIN = "gpuconform/drivers/"
_TABLES = ("known", "recognise", "install")
_KEYS = tuple(key for key in KnownIssue.__struct_fields__ if key != "origin")
_LISTS = tuple(it.name for it in msgspec.structs.fields(KnownIssue) if it.type == list[str])
_STATUSES = [status.value for status in Status if status.went_wrong]
_SEVERITIES = [severity.value for severity in Severity]
_SEEN_FORM = '; write it as seen."opencl/pocl/cpu" = { driver = "7.1" }'
_Value = TypeVar("_Value")

_NUMBERS = r"\d{1,20}(?:\.\d{1,20})*"
_CLAUSE = re.compile(rf"\s*+(<=|>=|==|!=|<|>|=|)\s*+({_NUMBERS})(?:\.\*)?\s*")
_OPERATORS: dict[str, Callable[[list[int], list[int]], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "": operator.eq,
}


def version_numbers(version: str) -> list[int]:
    """The first dotted number in a version: [22, 3, 6] for "Mesa 22.3.6 (LLVM 15)"."""
    found = re.search(_NUMBERS, version)
    return [int(part) for part in found[0].split(".")] if found else []


def version_satisfies(version: str, specifier: str) -> bool:
    """Compare as many leading numbers as each clause gives, so that 22.3.6 is "==22.3"."""
    numbers = version_numbers(version)
    for text in specifier.split(","):
        clause = _CLAUSE.fullmatch(text)
        if clause is None:
            raise ValueError(f"{specifier!r} is not a version range such as '>=22.3, <26'")
        bound = version_numbers(clause[2])
        leading = (numbers + [0] * len(bound))[: len(bound)]
        if not numbers or not _OPERATORS[clause[1]](leading, bound):
            return False
    return True


def load_known_issues(files: Iterable[Path], *, builtin: bool) -> list[KnownIssue]:
    issues = [issue for path in files for issue in read_known_issues(path)]
    if builtin:
        for path in sorted(data_folder("drivers").glob("*.toml")):
            issues += read_known_issues(path, _BUILTIN_ORIGIN + path.name)
    return issues


def is_builtin(issue: KnownIssue) -> bool:
    return issue.origin.startswith(_BUILTIN_ORIGIN)


def read_known_issues(path: Path, shown_as: str | None = None) -> list[KnownIssue]:
    file = read_toml(path)
    entries: list[Any] = []
    for name, value in file.data.items():
        where = f"{path}:{file.line_of(name)}"
        if name.lower() not in _TABLES:
            cause = f"unknown key {name[:60]!r}; each entry starts with [[known]]"
            raise CommandError(f"{where}: {cause}")
        if name.lower() == "known":
            if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                raise CommandError(f"{where}: each entry starts with [[known]], in double brackets")
            entries += value
    lines = file.table_lines("known")
    if len(lines) != len(entries):
        lines = [file.line_of("known")] * len(entries)
    return [
        _read_entry(file, line, entry, f"{shown_as or path}:{line}")
        for line, entry in zip(lines, entries, strict=True)
    ]


def _read_entry(file: TomlFile, line: int, entry: dict[str, Any], origin: str) -> KnownIssue:
    def refuse(key: str, cause: str) -> CommandError:
        return CommandError(f"{file.path}:{file.line_of(key, line) if key else line}: {cause}")

    fields: dict[str, Any] = {"origin": origin}
    for written, value in entry.items():
        key = written.lower()
        if key not in _KEYS:
            raise refuse(written, f"unknown key {written[:60]!r}. {near_matches(key[:60], _KEYS)}")
        if key in fields:
            raise refuse(written, f"{key!r} is set twice")
        fields[key] = [value] if key in _LISTS and isinstance(value, str) else value
    for key in ("cases", "status"):
        if not fields.get(key):
            raise refuse("", f"the entry has no {key!r}")
    for key in ("status", "severity", "owner"):
        if isinstance(fields.get(key), str):
            fields[key] = fields[key].strip().lower()
    for key, choices in (("status", _STATUSES), ("severity", _SEVERITIES)):
        if key in fields and fields[key] not in choices:
            raise refuse(key, f"{key!r} must be one of {', '.join(choices)}")
    if fields.get("adapters") == []:
        raise refuse("adapters", "'adapters' is empty; leave it out to mean every adapter")
    try:
        issue = msgspec.convert(fields, KnownIssue)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        key = re.split(r"\W", place)[0]
        raise refuse(key, f"{key!r}: {cause}{_SEEN_FORM if key == 'seen' else ''}") from None
    if "values" in fields and not all(it.strip("* ") for it in issue.values or [""]):
        raise refuse("values", "'values' or one of them is empty; leave it out to mean any value")
    issue.versions = _lower_keys(issue.versions)
    issue.seen = _lower_keys({name: _lower_keys(layers) for name, layers in issue.seen.items()})
    if issue.predicted and issue.seen:
        raise refuse("predicted", "an entry that was 'seen' is no longer 'predicted'")
    for specifier in issue.versions.values():
        if not all(_CLAUSE.fullmatch(clause) for clause in specifier.split(",")):
            cause = f"{specifier[:60]!r} is not a version range such as '>=22.3, <26'"
            raise refuse("versions", cause)
    return issue


def _lower_keys(table: dict[str, _Value]) -> dict[str, _Value]:
    return {key.lower(): value for key, value in table.items()}
