"""Runs the cases of one order, and says what it is about to do before each step."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import sys
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pytest

from gpuconform.backends.base import WrongDevice
from gpuconform.model.names import wildcard_matches
from gpuconform.protocol import messages
from gpuconform.protocol.facts import Facts, loss_message
from gpuconform.protocol.job import END_WITH_STACK, Order, PytestJob, Step
from gpuconform.protocol.status import Status
from gpuconform.testing import context, marks
from gpuconform.worker.channel import Channel
from gpuconform.worker.device_session import DeviceSession
from gpuconform.worker.probe import try_device
from gpuconform.worker.pytest import fixtures
from gpuconform.worker.pytest.collection import late_checks
from gpuconform.worker.pytest.outcomes import (
    Outcome,
    clip,
    facts_of,
    failure_message,
    other_api,
    skip_reason,
    with_reach,
)
from gpuconform.worker.pytest.overrides import rival_plugins, speedups
from gpuconform.worker.pytest.subtests import Subtests, name_of
from gpuconform.worker.unpatched import Real

_PLAIN_PASS = messages.Outcome()


class Running(context.CaseContext):
    """A pytest plugin, and the context of each case in turn."""

    def __init__(self, job: PytestJob, channel: Channel, devices: DeviceSession) -> None:
        super().__init__(devices.settle)
        self._job = job
        self._channel = channel
        self._devices = devices
        self._step = Step("")
        self._outcome = Outcome()
        self._error: BaseException | None = None
        self._needs_check = False
        self._capped = False
        self._went_wrong = False
        self._started = 0.0
        self._subtests = Subtests(channel)
        #: How many reports pytest has counted as failures.
        self.failed_reports = 0

    def current_case(self) -> str:
        return self._step.case

    def run(self, order: Order, items: Mapping[str, pytest.Item], marked: bool) -> None:
        context.enter(self)
        self._watch_exit_handlers()
        if not self._job.suites:
            self._subtests.install()
        self._subtests.fatal = order.fatal_subtests
        if order.may_end_early:
            self._channel.write_stack_at(END_WITH_STACK)
        if order.open_device:
            self._channel.step(try_device(self._devices.runtime, self._devices.target))
        following = (items.get(step.case) for step in order.steps[1:])
        last = items.get(order.following)
        for step, next_item in zip(order.steps, itertools.chain(following, [last]), strict=False):
            item = items.get(step.case)
            prefixes = self._devices.backend.rule_prefixes
            rules = fixtures.rules_of(item, prefixes) if item and marked else []
            self._channel.step(messages.Began(step.case, rules))
            if order.sync:
                self._channel.next_line()
            self._capped = bool(marked and item and item.get_closest_marker(marks.EXHAUSTS_MEMORY))
            if order.fixtures_only and item:
                item.runtest = lambda: None  # type: ignore[method-assign]
                if order.only_shared:
                    vars(item)["fixturenames"] = late_checks.shared_fixtures(
                        item, order.only_shared
                    )
            self._run_case(step, item, next_item)
            if order.stop_on_failure and self._went_wrong and not self._may_be_expected(order):
                break
        self._channel.step(messages.Done())
        if order.linger:
            self._channel.stop_timer()
            Real.sleep(order.linger)
        if not order.clean_exit:
            if last is not None:  # what was kept up for it may hold files or servers
                with contextlib.suppress(BaseException):
                    last.session._setupstate.teardown_exact(None)
            Real.exit(0)

    def _may_be_expected(self, order: Order) -> bool:
        """Stopping there would part a poisoner from its victims, in a run that may end green."""
        told = self._outcome.told
        return self._step.case in order.may_fail or (told.xfail is not None and not told.later)

    def _run_case(
        self, step: Step, item: pytest.Item | None, following: pytest.Item | None
    ) -> None:
        self._step, self._outcome, self._started = step, Outcome(), Real.clock()
        self._went_wrong = False
        self.observations = {}
        self._devices.next_step()
        threads = threading.active_count()
        if step.after is not None and not hasattr(getattr(item, "obj", None), "swept_axes"):
            self._subtests.awaited = step.after
        if item is None:
            self._outcome.set(
                Status.ERROR, "this worker did not collect it, though the first one did"
            )
        else:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            speedups.pass_on_location(item, following)
            if reason := item.session.shouldfail or item.session.shouldstop:
                self._fail_session(item.session, reason)
            if self._subtests.seen or step.after is not None:
                self._end_subtests()
            self._needs_check |= self._devices.in_doubt
            self._check_device()
            try:
                self._devices.end_case()
            except WrongDevice as error:
                self._outcome.set(Status.ERROR, str(error))
        if self._outcome.told.status is Status.PASS and not self._outcome.called:
            self._outcome.set(Status.ERROR, "a plugin kept pytest from calling it")
        if threading.active_count() > threads and _waited_for_at_exit():
            self._outcome.told.exit_work = True
        if self._outcome.told.status.went_wrong:
            self._went_wrong, self._channel.status_of_forks = True, 0
            if item and self._outcome.told.message:
                self._outcome.told.message += rival_plugins.unhonoured_retry(item)
        self._finish()

    def _fail_session(self, session: pytest.Session, reason: object) -> None:
        """The other cases still run, as they do in spite of -x."""
        text = reason if isinstance(reason, str) else "the suite has stopped its session"
        self._channel.send(messages.SessionFailed(clip(text)))
        vars(session).update(_shouldfail=False, _shouldstop=False)  # their setters refuse

    def _end_subtests(self) -> None:
        subtests = self._subtests
        if subtests.awaited is not None and not self._outcome.told.status.went_wrong:
            why = f"its subtests after {subtests.awaited} did not run, as that never came again"
            self._outcome.set(Status.ERROR, why)
        subtests.awaited, subtests.fatal, self._channel.status_of_forks = None, (), 0
        subtests.seen.clear()

    def _finish(self, kind: type[messages.Finished | messages.Leaving] = messages.Finished) -> None:
        seconds, told = round(Real.clock() - self._started, 4), self._outcome.told
        reached = self._devices.reached(went_wrong=self._went_wrong or told.status.went_wrong)
        told = with_reach(told, reached, self._devices.target.id)
        if told.status is Status.SKIP and not self._job.suites:
            told.consulted = self._devices.consulted()
        self._went_wrong |= told.status.went_wrong
        outcome = None if told == _PLAIN_PASS else told
        self._channel.step(kind(seconds, self._channel.mark(), outcome, reached.adapter))

    def _watch_exit_handlers(self) -> None:
        register = atexit.register

        def watched(handler: Callable[..., object], /, *args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1).f_code.co_filename
            if "-packages" not in caller and not caller.startswith((sys.base_prefix + "/lib", "<")):
                self._outcome.told.exit_work = True
            return register(handler, *args, **kwargs)

        atexit.register = watched

    # The health check

    def _loss(self, message: str, facts: Facts | None) -> tuple[str, Facts] | None:
        """The message and the facts of a `lost` result, or None if the device still works."""
        for name in ("last_exc", "last_type", "last_value", "last_traceback"):
            vars(sys).pop(name, None)  # these keep the failed test's own devices alive
        with self._channel.off_the_clock():
            self._channel.step(messages.Checking(message))
            reason = self._devices.loss()
            self._channel.send(messages.Checking(None))
        if not reason:
            return None
        facts = replace(facts or Facts(), loss=clip(reason), before_loss=message)
        return clip(loss_message(message, reason)), facts

    def _check_device(self) -> None:
        if self._needs_check:
            self._needs_check = False
            told = self._outcome.told
            if loss := self._loss(told.message, told.facts):
                told.status, (told.message, told.facts), told.xfail = Status.LOST, loss, None
                self._finish()
                Real.exit(0)

    # pytest's hooks

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        self._error = call.excinfo.value if call.excinfo else None
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        error, self._error = self._error, None
        if report.outcome == "failed" and not hasattr(report, "wasxfail"):
            self.failed_reports += 1
            self._channel.status_of_forks = 1
        if hasattr(report, "context"):
            self._subtest_ended(report, error)
            return
        if not report.passed:
            self._note_other_api(error)
        self._outcome.add(report, error)
        if self._outcome.told.status.went_wrong and report.when != "teardown":
            self._channel.send(messages.WentWrong(self._outcome.told))
        if not report.passed and not (report.skipped and report.when == "setup"):
            self._needs_check = self._outcome.told.other_api is None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, Any, Any]:
        self._check_device()  # before a fixture's own teardown destroys it
        if not self._job.suites and late_checks.is_checked_later(item):
            self._outcome.told.exit_work = True
        if nextitem is None or nextitem.parent is not item.parent:
            self._announce_shared_teardown(item, nextitem)
        return (yield)

    def _announce_shared_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """pytest counts it as the last case's, but a death there is no more its than another's."""
        staying = nextitem.listchain() if nextitem else []
        for node in reversed(item.listchain()[:-1]):
            if node not in staying and node in item.session._setupstate.stack:
                node.addfinalizer(
                    lambda: self._finish(messages.Leaving)
                )  # the last added runs first
                return

    def _note_other_api(self, error: BaseException | None) -> None:
        is_skip = isinstance(error, pytest.skip.Exception)
        api = other_api(error, has_fallen_back=not is_skip and self._devices.has_fallen_back())
        self._outcome.told.other_api = api or self._outcome.told.other_api

    def _subtest_ended(self, report: Any, error: BaseException | None) -> None:
        if self._subtests.awaited is not None:  # an earlier worker has told of it
            return
        running = self._subtests.open
        name = running[-1][0] if running else name_of(report.context.msg, report.context.kwargs)
        status, message, facts = Status.PASS, "", None
        if report.failed:
            status, message = Status.FAIL, failure_message(report, error)
            facts = replace(facts_of(error), in_subtest=True)
            self._note_other_api(error)
            self._went_wrong = self._needs_check = True
        elif report.skipped:
            status, message = Status.SKIP, getattr(report, "wasxfail", None) or skip_reason(report)
        self._channel.step(
            messages.SubcaseEnded(name, status, clip(message), self._channel.mark(), facts)
        )

    # The case's context

    def observe(self, name: str, value: str) -> None:
        if self.observations.get(name) != value:
            super().observe(name, value)
            self._channel.send(messages.Observed(clip(name), clip(value)))

    def select(self, subcases: Sequence[context.SubcaseCall]) -> Sequence[context.SubcaseCall]:
        names = [name for name, _ in subcases]
        if self._step.after is not None:
            if self._step.after not in names:
                raise context.SweepError("its subcases differ from one process to the next")
            subcases = subcases[names.index(self._step.after) + 1 :]
        if (wanted := self._job.subcase) is not None:
            subcases = [pair for pair in subcases if wildcard_matches(wanted, pair[0])]
            if not subcases:
                pytest.skip(f"it has no subcase {wanted!r}; its first is {names[0]!r}")
        self._channel.send(messages.Sweep([name for name, _ in subcases]))
        return subcases

    def run_sweep(self, subcases: Sequence[context.SubcaseCall]) -> None:
        try:
            super().run_sweep(subcases)
        finally:
            if self.subcase is None:
                self._channel.step(messages.SubcaseBegan(None, self._channel.mark()))

    def deadline(self, seconds: float | None) -> contextlib.AbstractContextManager[None]:
        return self._channel.own_deadline(seconds)

    def doubt_device(self) -> None:
        self._needs_check = True

    def subcase_started(self, name: str) -> None:
        super().subcase_started(name)
        self._channel.step(messages.SubcaseBegan(name, self._channel.mark()))

    def subcase_ended(self, name: str, error: BaseException | None) -> None:
        super().subcase_ended(name, error)
        if error is None:
            return
        status, message, facts = Status.SKIP, clip(context.describe_error(error)), None
        if not isinstance(error, pytest.skip.Exception):
            self._went_wrong, status, facts = True, Status.FAIL, facts_of(error)
            self._note_other_api(error)
            # Under the cap the check itself could run out of memory.
            if not self._capped and (loss := self._loss(message, facts)):
                status, (message, facts) = Status.LOST, loss
        self._channel.step(
            messages.SubcaseEnded(name, status, message, self._channel.mark(), facts)
        )
        if status is Status.LOST:
            Real.exit(0)


def _waited_for_at_exit() -> bool:
    return any(not t.daemon and t is not threading.main_thread() for t in threading.enumerate())
