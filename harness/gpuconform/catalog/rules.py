"""The rules that the built-in cases check, from suites/rules/."""

from __future__ import annotations

import functools
from typing import Literal

import msgspec

from gpuconform.catalog.locate import data_folder
from gpuconform.catalog.tomlfile import read_toml
from gpuconform.model.exits import CommandError


class Rule(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    id: str
    suite: str
    #: A `must` rule is asserted. An `open` one is only observed.
    strength: Literal["must", "open"]
    text: str
    #: The function, section or anchor in the specification.
    source: str
    #: Why no case can check it, if none can.
    unreachable: str = ""
    #: Why its cases have never run on hardware, if they have not.
    never_run: str = ""
    #: Filled in from the file's own `specification`.
    specification: str = ""


class _RuleFile(msgspec.Struct, forbid_unknown_fields=True):
    specification: str
    rule: list[Rule]


@functools.cache
def all_rules() -> dict[str, Rule]:
    rules = {}
    for path in sorted((data_folder("suites") / "rules").glob("*.toml")):
        try:
            file = msgspec.convert(read_toml(path).data, _RuleFile)
        except msgspec.ValidationError as error:
            raise CommandError(f"{path}: {error}") from None
        for rule in file.rule:
            rule.specification = rule.specification or file.specification
            rules[rule.id] = rule
    return rules
