"""Keeps pytest's capture off, since what it holds dies with the process, and stands in for it."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest
from _pytest.capture import DontReadFromInput

from gpuconform.protocol.job import captured_paths
from gpuconform.worker.channel import Channel
from gpuconform.worker.unpatched import Real

_READS_SECTIONS = re.compile(rb"capstd(?:out|err)|[._]sections\b")


class NoCapture:
    """A pytest plugin."""

    def __init__(self) -> None:
        self._asked_for = "no"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, Any, Any]:
        options = vars(early_config.known_args_namespace)
        self._asked_for, options["capture"] = options.get("capture", "no"), "no"
        if self._asked_for in ("fd", "sys"):
            sys.stdin = DontReadFromInput()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config.option.capture = "no"

    def is_missed_by(self, source: bytes) -> bool:
        return self._asked_for != "no" and bool(_READS_SECTIONS.search(source))


class Sections:
    """A pytest plugin for a suite that reads what a test printed from its report.

    The text goes to files that the supervisor reads after a death, and on to the worker's output.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._files = [Real.open(path, flags) for path in captured_paths(channel.path)]
        self._printed: list[list[bytes]] = [[], []]
        channel.before_mark = self._pass_on

    def _pass_on(self) -> None:
        for file, printed in zip(self._files, self._printed, strict=True):
            with contextlib.suppress(OSError):  # a test may close every descriptor
                Real.lseek(file, 0, os.SEEK_SET)
                while data := Real.read(file, 1 << 20):
                    printed.append(data)
                    self._channel.write_output(data)
                Real.ftruncate(file, 0)

    @contextlib.contextmanager
    def _capturing(self, item: pytest.Item, when: str) -> Iterator[None]:
        saved = [Real.dup(1), Real.dup(2)]
        for target, file in enumerate(self._files, 1):
            Real.dup2(file, target)
        try:
            yield
        finally:
            for target, file in enumerate(saved, 1):
                Real.dup2(file, target)
                Real.close(file)
            self._pass_on()
            for name, printed in zip(("stdout", "stderr"), self._printed, strict=True):
                item.add_report_section(when, name, b"".join(printed).decode(errors="replace"))
                printed.clear()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        with self._capturing(item, "setup"):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        with self._capturing(item, "call"):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        with self._capturing(item, "teardown"):
            return (yield)
