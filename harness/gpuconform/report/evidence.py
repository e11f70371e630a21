"""What a result says about the rules that its case names, and the reproducers of defects."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from pathlib import PureWindowsPath

from gpuconform.catalog.locate import data_folder
from gpuconform.model.exits import CommandError
from gpuconform.model.records import Result
from gpuconform.model.textfile import read_text
from gpuconform.protocol.status import Status
from gpuconform.report.tally import Kind, kind_of

MAX_REPRODUCER_BYTES = 1 << 20


class Standing(StrEnum):
    """How a rule stands on an adapter. Of its cases' standings, the first here counts."""

    NEW = "new"
    KNOWN = "known"
    #: A known issue says that it is broken, and its case did not run this time.
    UNTRIED = "untried"
    #: A known issue says that it is broken at times, and it held this time.
    UNSEEN = "unseen"
    #: The case ended without showing whether the rule holds.
    UNSETTLED = "unsettled"
    UNTESTED = "untested"
    HELD = "held"
    SKIPPED = "skipped"


_ORDER = list(Standing)
_WITH_NO_FAULT = {
    Kind.PASS: Standing.HELD,
    Kind.FIXED: Standing.HELD,
    Kind.UNTESTED: Standing.UNTESTED,
    Kind.SKIP: Standing.SKIPPED,
}


def rule_standings(result: Result) -> Iterator[tuple[str, Standing]]:
    kind = kind_of(result)
    # An error in set-up, or harm done to later cases, says nothing of the case's own rules.
    own = result.rules if result.status not in (Status.ERROR, Status.POISON) else []
    standings = dict.fromkeys(result.rules, _WITH_NO_FAULT.get(kind, Standing.UNSETTLED))
    if kind is Kind.NEW:
        standings |= dict.fromkeys(own, Standing.NEW)
    elif kind is Kind.KNOWN:
        named = [[issue.rule] if issue.rule else own for issue in result.known] or [own]
        standings |= {rule: Standing.KNOWN for rules in named for rule in rules}
    for issues, absent in ((result.untried, Standing.UNTRIED), (result.unseen, Standing.UNSEEN)):
        for issue in issues:
            named_rules = [issue.rule] if issue.rule else own
            # The case's other rules would be unsettled had it failed, and a skip is no better.
            for rule in [*named_rules, *own * (absent is Standing.UNTRIED)]:
                is_named = rule in named_rules and not issue.predicted
                standing = absent if is_named else Standing.UNSETTLED
                standings[rule] = min(standing, standings.get(rule, standing), key=_ORDER.index)
    yield from standings.items()


def reproducer_source(name: str) -> str | None:
    """The script that a known issue names, if drivers/ has it.

    The name comes from a journal, which anyone may have written, and the text gets published.
    """
    if not name or PureWindowsPath(name).anchor:  # which also catches a POSIX root
        return None
    try:
        folder = data_folder("drivers").resolve()
        path = (folder / name).resolve()
        if path.is_relative_to(folder) and path.is_file():
            return read_text(path, MAX_REPRODUCER_BYTES)
    except (CommandError, OSError, RuntimeError, ValueError):
        pass
    return None
