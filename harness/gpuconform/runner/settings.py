"""What a run was asked to do. The journal keeps it, for `resume`."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence

from msgspec import Struct

DEFAULT_TIMEOUT = 60.0


class Settings(Struct, kw_only=True, omit_defaults=True):
    paths: list[str] = []
    adapters: list[str] = []
    suites: list[str] = []
    keyword: str | None = None
    cases: list[str] = []
    subcase: str | None = None
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    max_time: float | None = None
    confirm_time: float | None = None
    maxfail: int | None = None
    #: The shard's number from 1, and how many there are.
    shard: tuple[int, int] | None = None
    expect: list[str] = []
    builtin_expect: bool = True
    strict: bool = False
    env: str = ""
    python: str | None = None
    hazardous: bool = False
    exhaust: bool = False
    sync: bool = False
    spawn: bool = False
    pytest_args: list[str] = []
    #: What the paths are relative to. None where there are none.
    cwd: str | None = None

    @property
    def builtin(self) -> bool:
        return not self.paths

    def rerun_command(self, adapter: str, cases: Sequence[str]) -> str:
        """The command that runs these cases, and no others, as this run did."""
        words = ["gpuconform", "run", *self.paths, "--adapter", adapter]
        if cases:
            words += [word for case in cases for word in ("--case", case)]
        else:
            words += [word for suite in self.suites for word in ("--suite", suite)]
        if len(cases) > 1:
            words += ["--jobs", "1"]
        if self.timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self.timeout:g}"]
        if self.python:
            words += ["--python", self.python]
        flags = {"--hazardous": self.hazardous, "--exhaust": self.exhaust, "--spawn": self.spawn}
        words += [flag for flag, is_set in flags.items() if is_set]
        if self.pytest_args:
            words += ["--", *self.pytest_args]
        return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)

    def with_home_expanded(self) -> Settings:
        """Undo the journal's `~`."""
        home = os.path.expanduser("~")

        def expand(word: str) -> str:
            return os.path.expanduser(word).replace(f"=~{os.sep}", f"={home}{os.sep}")

        self.paths, self.expect, self.pytest_args = (
            list(map(expand, words)) for words in (self.paths, self.expect, self.pytest_args)
        )
        self.python, self.cwd = (word and expand(word) for word in (self.python, self.cwd))
        return self
