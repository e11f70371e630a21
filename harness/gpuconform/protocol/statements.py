"""Which statement of a test went wrong, in a form that stays the same when its lines move."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import re
import sysconfig
import warnings
from collections.abc import Iterable
from typing import NamedTuple

_LONGEST = 160
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_BUILT_IN_SUITES = _PACKAGE + "_data"
_RUNNER = re.compile(r"[/\\](_pytest|pluggy)[/\\]|^<")
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Frame(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def own_frames(frames: Iterable[Frame]) -> list[Frame]:
    """Those of the suite's own code: outside any installed package, unless the suite is in one."""
    frames = [frame for frame in frames if not _is_machinery(frame.path)]
    return [frame for frame in frames if "-packages" not in frame.path] or frames[:1]


@functools.cache
def _is_machinery(path: str) -> bool:
    is_ours = path.startswith(_PACKAGE) and not path.startswith(_BUILT_IN_SUITES)
    is_python = path.startswith(sysconfig.get_path("stdlib")) and "-packages" not in path
    return is_ours or is_python or bool(_RUNNER.search(path))


@functools.lru_cache(maxsize=1024)
def statement_at(frame: Frame, *, whole_loop: bool = False) -> str:
    """Its text, and its number where the function has the same text more than once.

    `whole_loop` gives the outermost loop around it, since a hang is met at any line of that.
    """
    scope: ast.AST = _parsed(frame.path)
    around = [
        node
        for node in ast.walk(scope)
        if isinstance(node, ast.stmt) and node.lineno <= frame.line <= (node.end_lineno or 0)
    ]
    while functions := [
        n for n in around[:-1] if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
    ]:
        scope, around = functions[0], around[around.index(functions[0]) + 1 :]
    if not around:
        return ""
    found = next((n for n in around if whole_loop and isinstance(n, _LOOPS)), around[-1])
    text = _text(found)
    before = sum(
        type(node) is type(found) and node.lineno < found.lineno and _text(node) == text
        for node in ast.walk(scope)
        if isinstance(node, ast.stmt)
    )
    return f"{text}  # {before + 1}" if before else text


def _text(node: ast.stmt) -> str:
    return ast.unparse(node).partition("\n")[0][:_LONGEST].rstrip()


@functools.lru_cache(maxsize=32)
def _parsed(path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError, RecursionError):  # it was edited, or is for another Python
        return ast.parse("")
