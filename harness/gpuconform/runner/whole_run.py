"""A run from its first record to its last, new or resumed, here or on other hosts."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from gpuconform import __version__
from gpuconform.backends.wine import wine_version
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.records import End, KnownIssue, RunRecord
from gpuconform.report.progress import Progress
from gpuconform.results.exit_status import exit_status, gaps, unproved
from gpuconform.results.journal import journal_path
from gpuconform.results.run import Run
from gpuconform.runner.discovery.naming import Finding
from gpuconform.runner.events import Stopped
from gpuconform.runner.executors.kinds import suite_for
from gpuconform.runner.log import RunLog
from gpuconform.runner.process.workspace import HASH_SEED
from gpuconform.runner.resume.suite_files import fingerprint
from gpuconform.runner.selection import select_adapters
from gpuconform.runner.session import Session
from gpuconform.runner.settings import Settings
from gpuconform.runner.supervisor import Supervisor

_SIGNALS = {
    "SIGINT": Exit.INTERRUPTED,
    "SIGTERM": Exit.TERMINATED,
    "SIGHUP": Exit.TERMINATED,
    "SIGBREAK": Exit.TERMINATED,  # Windows's Ctrl-Break, with which CI runners stop a job
}


def run_header(settings: Settings, arguments: list[str]) -> RunRecord:
    hash_seed = os.environ.get("PYTHONHASHSEED", "")
    seed = hash_seed if settings.seed is None else str(settings.seed)
    return RunRecord(
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        host={
            "system": "Wine" if wine_version() else platform.system(),
            "release": wine_version() or platform.release(),
            "machine": platform.machine(),
            "cpus": os.cpu_count(),
        },
        versions={"gpuconform": __version__, "python": platform.python_version()},
        args=arguments,
        seed=int(seed) if seed.isdigit() else HASH_SEED,
        shard="{}/{}".format(*settings.shard) if settings.shard else None,
        env=settings.env,
        settings={"run": msgspec.to_builtins(settings)},
    )


class _Interruption:
    """Turns a signal into a request to stop, so that the journal can be finished properly."""

    def __init__(self, stop: threading.Event) -> None:
        self.status: Exit | None = None
        self._stop = stop

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        numbers = {getattr(signal, n): s for n, s in _SIGNALS.items() if hasattr(signal, n)}

        def handle(number: int, _frame: object) -> None:
            self.status = self.status or numbers[number]
            self._stop.set()

        # Under nohup a hang-up is ignored, and stays so.
        wanted = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
        before = {number: signal.signal(number, handle) for number in wanted}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def run(
    record: Run,
    header: RunRecord,
    settings: Settings,
    issues: Sequence[KnownIssue],
    progress: Progress,
    hosts: Sequence[str] = (),
) -> Exit:
    """Carry the run on as far as it goes. `record` follows the journal."""
    if hosts:
        from gpuconform.runner.remote import hosts as remote

        named = remote.name_hosts(hosts, settings.env)
        log = RunLog(record, remote.public_header(header, named), progress, settings)
        return _to_its_end(log, header, lambda _: remote.gather(named, log))

    def supervise(session: Session, log: RunLog) -> bool:
        suite = suite_for(settings, session.workspace)
        return Supervisor(suite, issues, log, session.workspace).run()

    if not (header.resumed or settings.builtin):
        header.settings["files"] = fingerprint(settings)
    log = RunLog(record, header, progress, settings)
    return _to_its_end(log, header, functools.partial(_here, log, supervise))


def run_with(
    record: Run,
    header: RunRecord,
    settings: Settings,
    issues: Sequence[KnownIssue],
    progress: Progress,
    work: Callable[[Session, RunLog, list[Finding]], None],
) -> Exit:
    """A run in which `work`, and no suite, gives the usable adapters their results."""

    def select(session: Session, log: RunLog) -> bool:
        selection = select_adapters(session.workspace, settings, None)
        selection.record(log, issues)
        work(session, log, selection.usable)
        return False

    log = RunLog(record, header, progress, settings)
    return _to_its_end(log, header, functools.partial(_here, log, select))


def _to_its_end(log: RunLog, header: RunRecord, work: Callable[[_Interruption], Exit]) -> Exit:
    started, interruption = time.monotonic(), _Interruption(log.stop)
    earlier_seconds = log.run.end.seconds if header.resumed and log.run.end else 0.0
    with interruption.listening(), contextlib.closing(log):
        if not header.resumed:
            log.begin()
        try:
            status = work(interruption)
        except Exception:
            if log.began:  # or `resume` would hold this end against the running cases
                with contextlib.suppress(OSError):
                    log.write([End()])
            raise
        if not log.began:
            status = interruption.status or Exit.INCOMPLETE
            raise CommandError("stopped before the run went on", status)
        if log.stopped and interruption.status and status is not Exit.INTERNAL_ERROR:
            status = interruption.status
        complete = not log.stopped and not any(note.incomplete for note in log.run.notes)
        is_timed = earlier_seconds or not header.resumed  # a killed run left no time
        seconds = round(earlier_seconds + time.monotonic() - started, 2) if is_timed else 0.0
        log.add(End(complete=complete, exit=int(status), seconds=seconds))
    return status


def _here(
    log: RunLog, work: Callable[[Session, RunLog], bool], interruption: _Interruption
) -> Exit:
    """`work` returns whether the run is a shard that got no case."""
    settings, empty_shard = log.settings, False
    log.deadline.start()
    try:
        with Session(settings, log.stop, owns_process=True) as session:
            empty_shard = work(session, log)
    except Stopped:
        log.stopped = True
    finally:
        log.deadline.cancel()
    if not log.began:
        return Exit.INCOMPLETE
    by_maxfail = log.stopped and log.enough_failures.is_set() and not interruption.status
    if log.stopped:
        why = _why_stopped(settings, interruption.status, by_maxfail)
        for column in list(log.run.results):
            log.close_column(column, why)
        log.note(why, incomplete=not by_maxfail)
    for gap in list(gaps(log.run, stopped_by_maxfail=by_maxfail)):
        log.note(gap, incomplete=True)
    status = exit_status(log.run, strict=settings.strict, empty_shard=empty_shard)
    if status is Exit.OK and not settings.shard:  # whose set only `merge` sees whole
        for gap in unproved(log.run, settings.adapters, allow_untested=settings.allow_untested):
            log.note(f"the run {gap}", incomplete=True)
            status = Exit.INCOMPLETE
    return status


def _why_stopped(settings: Settings, signalled: Exit | None, by_maxfail: bool) -> str:
    if signalled:
        return f"the run was {'interrupted' if signalled is Exit.INTERRUPTED else 'terminated'}"
    if by_maxfail:
        return f"the run stopped at --maxfail {settings.maxfail}"
    return f"the run reached --max-time {settings.max_time:g} s"


def discard_if_unstarted(run: Run, folder: Path, *, made_folder: bool) -> None:
    """A run that bad input ended before its first result should not use up its folder."""
    if not any(run.results.values()):
        journal_path(folder).unlink()
        if made_folder:
            (folder / ".gitignore").unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                folder.rmdir()
