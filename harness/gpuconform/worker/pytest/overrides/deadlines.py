"""Tests' own deadlines, which are written as for pytest-timeout and kept by the supervisor."""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import Any

import pytest

from gpuconform.worker.channel import Channel

MARK = "timeout"
DESCRIPTION = "timeout(seconds, func_only=False): this test's deadline, in place of --timeout."

_KEYWORDS = {"timeout", "method", "func_only", "disable_debugger_detection"}


def default_of(config: pytest.Config) -> float | None:
    """What pytest-timeout has read from its flag, its variable or the ini file."""
    return getattr(config, "_env_timeout", None)


def _deadline_of(item: pytest.Item) -> tuple[float | None, bool]:
    """Its seconds, and whether those leave the fixtures out."""
    seconds, func_only = default_of(item.config), getattr(item.config, "_env_timeout_func_only", 0)
    if mark := item.get_closest_marker(MARK):
        given = dict(zip(("timeout", "method"), mark.args, strict=False)) | dict(mark.kwargs)
        if not given or given.keys() - _KEYWORDS or len(given) < len(mark.args) + len(mark.kwargs):
            raise ValueError(f"it takes {DESCRIPTION.partition(':')[0]}")
        if given.get("timeout") is not None:
            seconds = float(given["timeout"])
        if given.get("func_only") is not None:
            func_only = given["func_only"]
    return seconds if seconds and 0 < seconds < math.inf else None, bool(func_only)


class Deadlines:
    """A pytest plugin, for a suite in which some test has one."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._seconds: float | None = None
        self._func_only = False
        self._problem = ""
        self._item: pytest.Item | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._item, self._problem, self._seconds = item, "", None
        try:
            self._seconds, self._func_only = _deadline_of(item)
        except (TypeError, ValueError) as error:
            self._problem = f"its timeout mark cannot be honoured: {error}"
        with self._channel.own_deadline(None if self._func_only else self._seconds):
            return (yield)

    def pytest_runtest_setup(self) -> None:
        if self._problem:
            pytest.fail(self._problem, pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        with self._channel.own_deadline(self._seconds if self._func_only else None):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        """A test does not pay for a shared fixture that is set up again because a worker died."""
        if self._seconds and request.scope != "function" and self._was_set_up_before(request):
            with self._channel.off_the_clock():
                return (yield)
        return (yield)

    def _was_set_up_before(self, request: pytest.FixtureRequest) -> bool:
        users = (
            item
            for item in request.session.items
            if request.fixturename in getattr(item, "fixturenames", ())
            and request.node in item.listchain()
        )
        return next(users, self._item) is not self._item
