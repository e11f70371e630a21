"""Turns pytest's reports on one case into a status."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterator
from dataclasses import replace

import pytest

from gpuconform.backends.base import WrongDevice
from gpuconform.protocol import messages
from gpuconform.protocol.facts import WHOLE_SESSION, Facts, Phase
from gpuconform.protocol.statements import Frame, own_frames, statement_at
from gpuconform.protocol.status import Status
from gpuconform.testing.context import SweepError, SweepFailed, describe_error
from gpuconform.worker.device_session import OtherApi
from gpuconform.worker.reach import Reached

MAX_TEXT = 8000

#: Paths are shown from here, wherever a test has gone since.
_START = os.getcwd() + os.sep


def clip(text: str) -> str:
    half = MAX_TEXT // 2
    text = text if len(text) <= MAX_TEXT else f"{text[:half]}\n[...]\n{text[-half:]}"
    return text.encode("utf-8", "backslashreplace").decode()


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def other_api(error: BaseException | None, *, has_fallen_back: bool = False) -> str | None:
    """What goes wrong in a fallback is not for want of the API whose refusal is being handled."""
    for link in _chain(error):
        if isinstance(link, OtherApi):
            return link.api
        if has_fallen_back and not link.__suppress_context__:
            break
    return None


def with_reach(told: messages.Outcome, reached: Reached, adapter: str) -> messages.Outcome:
    """A case's outcome, given the drivers that it reached below its bindings."""
    if told.status is Status.LOST or told.other_api:
        return told
    if reached.other_driver and told.status is not Status.ERROR:
        message = f"pinned to {adapter}, but it used the driver {reached.other_driver}"
        message += f"\nafter: {told.message}" * bool(told.message)
        return replace(told, status=Status.ERROR, message=message, facts=None, xfail=None)
    if reached.needs:
        return replace(told, other_api=reached.needs)
    if reached.remark:
        return replace(told, details=f"{told.details}\n\n{reached.remark}")
    return told


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return reason.removeprefix("Skipped: ") or "skipped"


def facts_of(error: BaseException | None, phase: Phase = Phase.CALL) -> Facts:
    if error is None:
        return Facts(phase=phase)
    walked = list(traceback.walk_tb(error.__traceback__))
    frames = own_frames(Frame(frame.f_code.co_filename, line) for frame, line in walked)
    # An exception's own words tell it from others, which a helper's bare `assert` has none of.
    frames = [*dict.fromkeys(frames[:1] + frames[-1:] * isinstance(error, AssertionError))]
    shared_by = fixture = ""
    for names in (frame.f_locals for frame, _ in walked if frame.f_code.co_name == "finish"):
        definition = names.get("self")
        is_shared = isinstance(definition, pytest.FixtureDef) and definition.scope != "function"
        if is_shared and phase in (Phase.SETUP, Phase.TEARDOWN) and not shared_by:
            node = getattr(names.get("request"), "node", None)
            shared_by = getattr(node, "nodeid", "") or WHOLE_SESSION
            fixture = names["self"].argname
    return Facts(
        phase=Phase.SHARED_TEARDOWN if shared_by and phase is Phase.TEARDOWN else phase,
        exception=type(error).__name__,
        statements=tuple(filter(None, map(statement_at, frames))),
        locations=tuple(str(frame).removeprefix(_START) for frame in frames),
        first_wrong_byte=getattr(error, "first_wrong_byte", None),
        shared_by=shared_by,
        fixture=fixture,
    )


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        yield from (leaf for member in error.exceptions for leaf in _leaves(member))
    else:
        yield error


class Outcome:
    """Gathers a case's `messages.Outcome` over set-up, call and teardown."""

    def __init__(self) -> None:
        self.told = messages.Outcome()
        self.called = False

    def add(self, report: pytest.TestReport, error: BaseException | None) -> None:
        self.called |= report.when == "call"
        xfail = getattr(report, "wasxfail", None)
        if report.passed:
            if xfail is not None:
                self.told.xfail = xfail
            return
        facts = facts_of(error, Phase(report.when))
        # Neither a skip nor an xfail may hide that the case was not on its adapter.
        if any(isinstance(link, WrongDevice | SweepError) for link in _chain(error)):
            self.set(Status.ERROR, describe_error(error or Exception()), report.longreprtext, facts)
        elif xfail is not None and xfail.startswith("[NOTRUN]"):
            self.set(Status.SKIP, f"xfail: {xfail}")
        elif report.skipped and xfail is None:
            self.set(Status.SKIP, skip_reason(report))
        elif isinstance(error, SweepFailed):
            self.set(Status.FAIL, "", xfail=xfail)  # its subcases have told all
        elif report.when == "teardown" and isinstance(error, BaseExceptionGroup):
            for leaf in _leaves(error):  # pytest gathers those of several fixtures
                message = f"in teardown: {describe_error(leaf)}"
                details = "".join(traceback.format_exception(leaf))
                self.set(Status.ERROR, message, details, facts_of(leaf, Phase.TEARDOWN), xfail)
        else:
            status = Status.FAIL if report.when == "call" else Status.ERROR
            self.set(status, failure_message(report, error), report.longreprtext, facts, xfail)

    def set(
        self,
        status: Status,
        message: str,
        details: str = "",
        facts: Facts | None = None,
        xfail: str | None = None,
    ) -> None:
        """Each fault stands by itself, so that one which is expected covers no other."""
        told = self.told
        fault = messages.Fault(status, clip(message), clip(details), facts)
        is_only_subcases = told.status is Status.FAIL and not told.message and told.xfail is None
        if told.status.went_wrong and not is_only_subcases:
            told.later += [fault] * status.went_wrong
        elif status.went_wrong or told.status is Status.PASS:
            vars(told).update(vars(fault))
            # A test's xfail says nothing of a fixture that others share.
            told.xfail = None if facts and facts.phase is Phase.SHARED_TEARDOWN else xfail


def failure_message(report: pytest.TestReport, error: BaseException | None) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if error is not None and str(error):
        text = describe_error(error)
    else:
        text = crash.message if crash else report.longreprtext
    return text if report.when == "call" else f"in {report.when}: {text}"
