"""A pytest session that collects once, then takes orders: in forks of itself where that is safe."""

from __future__ import annotations

import atexit
import contextlib
import errno
import gc
import hashlib
import json
import os
import sys
import threading
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from gpuconform.backends import import_hooks
from gpuconform.backends.registry import all_backends
from gpuconform.protocol import messages
from gpuconform.protocol.job import GO, Order, PytestJob, Step
from gpuconform.worker.channel import Channel
from gpuconform.worker.device_session import DeviceSession
from gpuconform.worker.pytest import fixtures
from gpuconform.worker.pytest.collection.case_ids import CaseIds
from gpuconform.worker.pytest.collection.collecting import Collecting, conftest_source, suite_source
from gpuconform.worker.pytest.collection.late_checks import judges_its_session
from gpuconform.worker.pytest.collection.selecting import Refusals, Selection, select
from gpuconform.worker.pytest.exit_watch import watch_exit
from gpuconform.worker.pytest.fork_point import ForkPoint
from gpuconform.worker.pytest.overrides import coverage_data, deadlines, rival_plugins, speedups
from gpuconform.worker.pytest.overrides.capture import NoCapture, Sections
from gpuconform.worker.pytest.overrides.seeds import CaseSeeds, Seeds
from gpuconform.worker.pytest.remarks import Remarks
from gpuconform.worker.pytest.running import Running

if sys.platform == "linux":
    from gpuconform.worker.pytest import forking

#: These say nothing of the suite: cuda-bindings 12.9 imports `cuda` from a .pth file.
_LOADED_AT_START = frozenset(sys.modules)


def run_session(job: PytestJob, channel: Channel) -> int:
    channel.step(messages.Collecting())
    if not job.suites:
        sys.path.append(os.getcwd())  # as under `python -m pytest`, but shadowing nothing
    ids = CaseIds(job.target, job.suites)
    session = Session(job, channel, ids)
    collecting = Collecting(job, channel, ids, session.devices)
    arguments = ["-p", "no:gpuconform", *job.pytest_args]
    rivals = rival_plugins.RivalPlugins(job.temp_folder, keeps_tallies=not job.suites)
    plugins = [rivals, collecting, session, *session.plugins]
    try:
        status = pytest.main(arguments, plugins)
    except OSError as error:
        # A test that closes every descriptor makes pytest trip as it closes its own again.
        if error.errno == errno.EBADF and session.collected:
            return 0
        raise
    if not session.collected:
        if collecting.conftest_failed:
            channel.send(messages.Collected(channel.mark()))
        elif status == pytest.ExitCode.USAGE_ERROR:
            channel.send(messages.Problem("usage", ""))
    is_green = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if session.has_run and status != pytest.ExitCode.INTERNAL_ERROR:
        # Failed tests have their results, and are not in this status.
        reasons = session.remarks.reasons
        if not is_green:
            reasons.append(f"the suite ended its session with exit status {int(status)}")
        channel.send(messages.SessionEnded(reasons, None if is_green else channel.mark()))
        return 0
    return 0 if is_green else status


class Session:
    def __init__(self, job: PytestJob, channel: Channel, ids: CaseIds) -> None:
        self.collected = False
        #: It has carried out an order to its end.
        self.has_run = False
        self._job = job
        self._channel = channel
        self._ids = ids
        self.devices = DeviceSession(job.target, self._opened) if job.target else None
        self._has_opened = False
        self.remarks = Remarks(channel, shows_warnings=not job.suites)
        self._seeds = None if job.suites else Seeds(job)
        self._imported: Any = None
        self._fork_point: ForkPoint | None = None
        #: The order that it took at the fork point.
        self._order: Order | None = None
        self._capture = NoCapture()
        self._needs_sections = False
        self.plugins: list[object] = [self.remarks, self._capture]
        if job.reports_coverage:
            self.plugins.append(coverage_data.Reporting(job, channel))
        elif self._seeds:
            self.plugins += [self._seeds, coverage_data.Measuring(job)]
        apis = {backend.api for backend in all_backends().values()}
        self._fixtures = fixtures.Fixtures(self._require_devices, apis, hazardous=job.hazardous)
        if self.devices and not job.suites:
            self.devices.pin_bindings()
            self.devices.block_other_apis()
            if sys.platform == "linux":
                self._imported = forking.ImportState()
                if job.may_fork:
                    self._fork_point = ForkPoint(job.fork_point, self._can_fork_here, self._wait)

    def _require_devices(self) -> DeviceSession:
        assert self.devices is not None
        return self.devices

    def _opened(self) -> None:
        if not self._has_opened:
            self._has_opened = True
            self._channel.send(messages.Opened())

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        import_hooks.stay_first()

    def pytest_configure(self, config: pytest.Config) -> None:
        self._fixtures.register(config)
        config.addinivalue_line("markers", deadlines.DESCRIPTION)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        self._channel.catch_fatal_signals()  # pytest has just pointed them at stderr
        # Nearly all that collection makes lives on, so looking for garbage in it is wasted.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)
        try:
            return (yield)
        finally:
            if gc.get_threshold()[0] == 100_000:
                gc.set_threshold(*thresholds)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if not self.has_run or self._job.suites:
            return (yield)
        try:
            result = yield
        except pytest.exit.Exception:
            raise
        except (Exception, pytest.fail.Exception) as error:
            if not self.remarks.takes_as_verdict("pytest_sessionfinish", error):
                raise
            result = []
        self.remarks.summarise(session)
        if reason := session.shouldfail:
            self.remarks.reasons.append(str(reason))
        return result

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        print(excinfo.exconly(), file=sys.stderr)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        text = "".join(traceback.format_exception(excinfo.value))
        origin = Path(traceback.extract_tb(excinfo.tb)[-1].filename)
        if origin.is_relative_to(Path(__file__).parents[1]) and not isinstance(
            excinfo.value, OSError
        ):
            self._channel.send(messages.Problem("bug", text))
        print(text, file=sys.stderr)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        used = {name for item in session.items for name in self._fixtures.used_by(item)}
        collected, devices = self._ids.index(session.items), self.devices
        chosen = select(collected, session.config, self._job, devices, self._fixtures)
        items, rules = chosen.items, {}
        if self._order and chosen.digest() != self._job.first_marks:
            os._exit(0)  # the fork has skewed a condition, so the fork point is given up
        if devices:
            devices.prepare(uses_fixtures=bool(used))
        elif self._job.suites:
            rules = {case: fixtures.rules_of(item) for case, item in items.items()}
        imported = {name.partition(".")[0] for name in sys.modules.keys() - _LOADED_AT_START}
        signs = used | {s for b in all_backends().values() for s in b.signs if s in imported}
        source = suite_source(session.config.rootpath, session.items)
        digest = hashlib.sha256(source).hexdigest()[:16]
        # Only a suite that may draw random numbers pays for being seeded for each case.
        draws = bool(self._seeds) and (b"rand" in source or b"hypothesis" in source)
        self._channel.stop_timer()
        for watcher in filter(None, [self._imported, self._fork_point]):
            watcher.stop_watching()
        forkable = self._order is None and self._is_safe_to_fork()
        self.collected = True
        mark = self._channel.mark()
        found = messages.Collected(
            mark, list(items), chosen.isolated, sorted(signs), rules, digest, forkable
        )
        if self._imported and not forkable:
            found.holds_something = self._imported.holds_something()
            found.fork_point = self._fork_point.found if self._fork_point else ""
        found.is_random = draws or bool(self._seeds and self._seeds.is_shared)
        found.left_out = [] if self._job.suites else chosen.left_out
        found.in_one_place = rival_plugins.linked(items, chosen.mark_names)
        if not self._job.suites:
            found.marked_skips, found.marks_digest = chosen.skipped, chosen.digest()
            source += conftest_source(session.config)
            found.judges_session = judges_its_session(session.config, source)
            self._needs_sections = self._capture.is_missed_by(source)
        if devices:  # what collecting did is no case's doing
            devices.reached(went_wrong=False)
        self._channel.send(found)
        speedups.after_collection(session)
        gc.freeze()
        order = self._order or self._next_order(forks=forkable)
        if order and devices:
            if used or chosen.has_our_marks:
                session.config.pluginmanager.register(_AroundCall(devices))
            self._run(session, order, chosen, draws=draws)
            devices.close()
        session.testsfailed = 0
        return True

    def _run(
        self, session: pytest.Session, order: Order, chosen: Selection, *, draws: bool
    ) -> None:
        items = chosen.items
        config, register = session.config, session.config.pluginmanager.register
        running = Running(self._job, self._channel, self._require_devices())
        register(running)
        if deadlines.MARK in chosen.mark_names or deadlines.default_of(config):
            register(deadlines.Deadlines(self._channel))
        if chosen.mark_names & {"flaky", "isolate"} or "flaky" in sys.modules:
            register(Refusals())
        if self._needs_sections:
            register(Sections(self._channel))
        for item in filter(None, map(items.get, order.withheld)):
            item.add_marker(pytest.mark.xfail(run=False, reason="it has its result"), append=False)
        self.remarks.begin(session)
        if self._seeds:
            self._seeds.start_worker()
            if draws:
                register(CaseSeeds(self._seeds, self._job, running.current_case))
            self.remarks.name_shadowed_packages(config.rootpath)
            for text in rival_plugins.unhonoured_flags(config):
                self.remarks.say(text)
        failed_before = session.testsfailed
        running.run(order, items, chosen.has_our_marks)
        self.has_run = True
        if self._fork_point:
            watch_exit(self._channel.sender_of(messages.ExitChanged()))
        if self._seeds:  # the cases of other shards and adapters are as if deselected
            session.items = [items[step.case] for step in order.steps if step.case in items]
            session.testscollected = len(session.items)
        if session.testsfailed > failed_before + running.failed_reports:
            reason = "the suite has added to session.testsfailed, which fails its session"
            self._channel.send(messages.SessionFailed(reason))
        if self._seeds:  # its tests may have imported more
            self.remarks.name_shadowed_packages(config.rootpath)

    def _read_order(self, file: str) -> Order:
        fields = json.loads(Path(file).read_bytes())
        order = Order(**{**fields, "steps": [Step(*step) for step in fields["steps"]]})
        if order.channel != self._job.channel:
            self._channel.switch_to(order.channel)
        if order.stand_by:
            self._stand_by()
            return self._read_order(file)
        return order

    def _stand_by(self) -> None:
        """On any trouble it leaves, and a fresh worker meets that trouble within a case."""
        devices = self._require_devices()
        with contextlib.suppress(Exception):
            devices.gpu()
            # The death of the worker before it may have taken this device along.
            if self._channel.next_line() == GO and devices.loss() is None:
                return
        os._exit(0)

    def _next_order(self, *, forks: bool) -> Order | None:
        if forks and sys.platform == "linux":
            offsets = self._imported.offsets if self._imported else {}
            chores = self._require_devices().runtime.chores() if self.collected else ()
            file = forking.fork_for_each_order(self._channel, chores, offsets)
        else:
            file = self._channel.next_line()
        return self._read_order(file) if file else None

    def _is_safe_to_fork(self) -> bool:
        if not (self._job.may_fork and self.devices):
            return False
        imported = self._imported
        would_notice = imported and (imported.holds_something() or imported.would_notice_a_fork())
        return not would_notice and self.devices.safe_to_fork()

    def _can_fork_here(self) -> bool:
        if threading.active_count() > 1:  # and this may be one of the others
            return False
        with self._channel.without_timer():
            return self._is_safe_to_fork()

    def _wait(self) -> None:
        """Return in each worker, which goes on collecting."""
        self._channel.stop_timer()
        self._channel.send(messages.AtForkPoint(self._channel.mark()))
        gc.freeze()
        self._order = self._next_order(forks=True)
        if self._order is None:
            atexit._run_exitfuncs()
            os._exit(0)
        if self._seeds:
            self._seeds.move_to_this_process()
        self._channel.step(messages.Alive())


class _AroundCall:
    def __init__(self, devices: DeviceSession) -> None:
        self._devices = devices

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from fixtures.around_call(item, self._devices))
