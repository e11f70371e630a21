"""What a session has to say that belongs to no case: its warnings, and its own verdict."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from gpuconform.protocol import messages
from gpuconform.worker.channel import Channel
from gpuconform.worker.pytest.collection.late_checks import is_the_suites
from gpuconform.worker.pytest.outcomes import clip

_MOST_WARNINGS = 50


def _most_warnings(config: pytest.Config) -> int | None:
    if not hasattr(config.option, "max_warnings"):  # an old release
        return None
    most = config.option.max_warnings
    most = config.getini("max_warnings") if most is None else most
    return None if most in (None, "") else int(most)


class Remarks:
    """A pytest plugin. What comes up before `begin` waits for the worker's order."""

    def __init__(self, channel: Channel, *, shows_warnings: bool) -> None:
        self._channel = channel
        self._shows_warnings = shows_warnings
        self._start = os.getcwd() + os.sep
        self._said: dict[str, None] = {}
        self._places: set[tuple[str, int]] = set()
        self._session: pytest.Session | None = None
        #: By node id, or nothing for those of the session itself.
        self._warnings: Counter[str] = Counter()
        self._allowed: int | None = None
        #: Why the suite's last hooks fail its session.
        self.reasons: list[str] = []

    def begin(self, session: pytest.Session) -> None:
        self._session, self._allowed = session, _most_warnings(session.config)
        for node in self._warnings:
            self._count(node)
        for text in self._said:
            self._channel.send(messages.Remark(text))

    def say(self, text: str) -> None:
        if text not in self._said:
            self._said[text] = None
            if self._session:
                self._channel.send(messages.Remark(text))

    def _count(self, node: str) -> None:
        if self._allowed is not None:
            self._channel.send(messages.Warned(node, self._warnings[node], self._allowed))

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, nodeid: str
    ) -> None:
        self._warnings[nodeid] += 1
        self._count(nodeid)
        place = warning_message.filename, warning_message.lineno
        is_new = place not in self._places and len(self._places) < _MOST_WARNINGS
        if is_new and self._shows_warnings:
            self._places.add(place)
            where = f"{place[0].removeprefix(self._start)}:{place[1]}"
            kind = warning_message.category.__name__
            self.say(clip(f"warning: {where}: {kind}: {warning_message.message}"))

    def pytest_configure(self, config: pytest.Config) -> None:
        self._shows_warnings &= not getattr(config.option, "disable_warnings", False)

    def name_shadowed_packages(self, rootdir: Path) -> None:
        """An installed copy is tested where the user may believe that their checkout is."""
        for folder in (rootdir, rootdir / "src"):
            with contextlib.suppress(OSError):
                for name in sorted(sys.modules.keys() & os.listdir(folder)):
                    own = folder / name / "__init__.py"
                    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
                    if isinstance(file, str) and own.is_file() and not own.samefile(file):
                        self.say(
                            f"{name} is imported from {os.path.dirname(file)}, "
                            f"not from {own.parent}"
                        )

    def summarise(self, session: pytest.Session) -> None:
        """Let the suite print its summary, where it gives its reasons and may set its status."""
        config = session.config
        reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
        try:
            if reporter:
                config.hook.pytest_terminal_summary(
                    terminalreporter=reporter, exitstatus=session.exitstatus, config=config
                )
        except pytest.exit.Exception:
            raise
        except (Exception, pytest.fail.Exception) as error:
            # An installed plugin may count on one of those that are switched off.
            self.takes_as_verdict("pytest_terminal_summary", error)

    def takes_as_verdict(self, hook: str, error: BaseException) -> bool:
        """It does if the suite's own code raised it."""
        frames = traceback.walk_tb(error.__traceback__)
        if is_own := any(is_the_suites(frame.f_code.co_filename) for frame, _ in frames):
            self.reasons.append(clip(f"{hook} raised {type(error).__name__}: {error}"))
        return is_own
