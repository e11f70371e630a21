"""What a script or a bug report says of the rule, the driver and the failure."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpuconform.catalog.rules import all_rules
from gpuconform.model.records import Subcase
from gpuconform.model.redaction import own_redactor
from gpuconform.protocol.device import Target
from gpuconform.protocol.status import Status
from gpuconform.report.text import one_line


def script_head(target: Target, case: str, part: Subcase, rules: Sequence[str]) -> list[str]:
    """`rules` are from `rule_lines`."""
    lines = [
        *(f"Rule {rule}" for rule in rules),
        f"Driver: {driver_line(target)}",
        f"Case: {case}{f', at {part.id}' if part.id else ''}",
        f"Seen: {failure_line(part)}",
    ]
    return [as_comment(line, 400) for line in lines]


def rule_lines(tested: Sequence[str], broken: Sequence[str]) -> list[str]:
    """Only a known issue says which of a case's rules is broken. A failure does not."""
    if broken or len(tested) == 1:
        return [_rule_line(rule) for rule in dict.fromkeys(broken or tested)]
    # A portable rule is what its case is about, and an API's own is one route of several.
    ordered = sorted(tested, key=lambda rule: not rule.startswith("portable."))
    return [
        f"{number} of {len(tested)} that the case tests, which may have held: {_rule_line(rule)}"
        for number, rule in enumerate(ordered, 1)
    ]


def as_comment(text: str, limit: int) -> str:
    """Python would take `coding:` near the top of a file for the name of its encoding."""
    return re.sub(r"coding(?=[:=])", "coding ", one_line(own_redactor().text(text), limit))


def _rule_line(name: str) -> str:
    rule = all_rules().get(name)
    return f"{name}: {rule.text} ({rule.source})" if rule else name


def driver_line(target: Target) -> str:
    device = target.device
    layers = "".join(
        f", {name} {version}" for name, version in device.versions.items() if " " not in version
    )
    return f"{target.id} {device.driver_version} on {device.name}{layers}"


def failure_line(part: Subcase) -> str:
    words = one_line(re.split(r"\n(?:stack:| *assert | *\+ +where )", part.message)[0], 280)
    return words if part.status is Status.FAIL else f"expected it to return, but {words}"
