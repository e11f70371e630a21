"""Finds the checks that a suite makes after its tests, which a worker that dies never reaches."""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

_HARNESS = str(Path(__file__).parents[3]) + os.sep
_LAST_HOOKS = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
_SETS_VERDICT = re.compile(
    rb"""\b(?:exitstatus|shouldfail|shouldstop|testsfailed)(?: \+?= |\+=|["'], )"""
    rb"|\.(?:exitstatus|shouldfail|shouldstop)=(?!=)"
)
_CHECKING_NAME = re.compile(r"_*(?:assert|check|verify|validate|ensure|(?:exit|fail)$)")
_TEARDOWNS = ("tearDownClass", "teardown_class", "tearDownModule", "teardown_module")


def is_the_suites(file: str) -> bool:
    return "-packages" not in file and not file.startswith(
        (_HARNESS, os.path.dirname(os.__file__) + os.sep, "<")
    )


def judges_its_session(config: pytest.Config, source: bytes) -> bool:
    """Whether the suite sets its session's verdict, or one of its own last hooks can fail."""
    hooks = (getattr(config.hook, name) for name in _LAST_HOOKS)
    functions = (each.function for hook in hooks for each in hook.get_hookimpls())
    return bool(_SETS_VERDICT.search(source)) or any(map(_can_fail, functions))


def is_checked_later(item: pytest.Item) -> bool:
    """Whether the teardown of something that it shares can fail. Ask before its own teardown."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    # Only its request has the fixtures that were asked for at run time.
    taken = getattr(getattr(item, "_request", None), "_fixture_defs", {})
    return _owner_checks(item.parent) or any(
        each.scope != "function" and _teardown_can_fail(each)
        for each in itertools.chain(taken.values(), *definitions.values())
    )


def shared_fixtures(item: pytest.Item, also: Iterable[str]) -> list[str]:
    """Those that outlast it, in the order of set-up, and those of `also` that it can take."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    names = (name for name in getattr(item, "fixturenames", ()) if definitions.get(name))
    own = [name for name in names if definitions[name][-1].scope != "function"]
    found = ((name, item.session._fixturemanager.getfixturedefs(name, item)) for name in also)
    return own + [
        name
        for name, each in found
        if name not in own and each and each[-1].scope != "function" and not each[-1].params
    ]


@functools.cache
def _owner_checks(node: pytest.Collector | None) -> bool:
    if not isinstance(node, pytest.Class | pytest.Module):
        return False
    teardowns = (getattr(node.obj, name, None) for name in _TEARDOWNS)
    return any(map(_can_fail, teardowns)) or _owner_checks(node.parent)


@functools.cache
def _teardown_can_fail(fixture: pytest.FixtureDef[object]) -> bool:
    if not (function := _own_function(fixture.func)):
        return False
    steps: Iterable[dis.Instruction] = dis.get_instructions(function)
    if "addfinalizer" not in function.__code__.co_names:
        steps = itertools.dropwhile(lambda step: step.opname != "YIELD_VALUE", steps)
    return _any_can_fail(steps, function, set())


def _own_function(function: Any) -> Any:
    function = getattr(function, "__func__", function)
    is_own = inspect.isfunction(function) and is_the_suites(function.__code__.co_filename)
    return function if is_own else None


def _can_fail(function: Any, seen: set[object] | None = None) -> bool:
    """It, or a function of the suite's that it names."""
    seen = set() if seen is None else seen
    if not (function := _own_function(function)) or function in seen:
        return False
    seen.add(function)
    return _any_can_fail(dis.get_instructions(function), function, seen)


def _any_can_fail(steps: Iterable[dis.Instruction], function: Any, seen: set[object]) -> bool:
    for step in _with_inner(steps):
        if step.opname == "RAISE_VARARGS":
            return True
        if step.opcode in dis.hasname and (
            _CHECKING_NAME.match(step.argval)
            or _can_fail(function.__globals__.get(step.argval), seen)
        ):
            return True
    return False


def _with_inner(steps: Iterable[dis.Instruction]) -> Iterator[dis.Instruction]:
    for step in steps:
        yield step
        if isinstance(step.argval, CodeType):
            yield from _with_inner(dis.get_instructions(step.argval))
