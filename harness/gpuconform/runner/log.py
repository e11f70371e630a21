"""The one writer of a run's journal, and each adapter's way to it."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from msgspec.structs import replace

from gpuconform.model.names import EXIT_CASE, SESSION_CASE
from gpuconform.model.records import (
    Adapter,
    AnyRecord,
    Column,
    Note,
    Result,
    RunRecord,
    Start,
    Subcase,
    Survived,
    Suspect,
    Unplan,
)
from gpuconform.protocol.job import Step
from gpuconform.protocol.status import Status, Verdict
from gpuconform.report.progress import Progress
from gpuconform.results.journal import JournalWriter, journal_path
from gpuconform.results.merge import urgency
from gpuconform.results.run import Run
from gpuconform.results.verdicts import Judge
from gpuconform.runner.deadline import Deadline
from gpuconform.runner.rerun import Rerun
from gpuconform.runner.settings import Settings

_MAX_EXIT_MESSAGE = 20_000
_MOST_REMARKS = 50


class RunLog:
    """The journal of a run, the same run in memory, and the display. Every adapter shares them."""

    def __init__(self, run: Run, header: RunRecord, progress: Progress, settings: Settings) -> None:
        self.run = run
        self.settings = settings
        self.progress = progress
        self.rerun = Rerun(settings)
        #: Set once --maxfail has been reached.
        self.enough_failures = threading.Event()
        #: Set when the run is to end early, for whatever reason.
        self.stop = threading.Event()
        self.deadline = Deadline(settings.max_time, self.stop)
        #: It was cut off without a word before, so the machine may be at risk.
        self.was_cut_off = header.resumed and run.end is None
        #: It did end early, and not just as it was finishing.
        self.stopped = False
        #: The header is written. That of a resumed run waits until the run is found unchanged.
        self.began = False
        self._header = header
        self._writer = JournalWriter(journal_path(run.folder))
        self._lock = threading.Lock()
        self._remarks: set[str] = set()
        self._new: set[tuple[Column, str]] = set()
        for result in run.all_results():  # those from before the run was resumed
            if not result.provisional:
                self._count(result)

    def begin(self) -> None:
        if not self.began:
            self.add(self._header)
            self.began = True

    def close(self) -> None:
        self._writer.close()

    def enter(self, record: AnyRecord) -> None:
        """Make a record count. It still has to be written."""
        with self._lock:
            self.run.add(record)
            self.progress.add(record)
            if isinstance(record, Result):
                self._count(record)

    def _count(self, result: Result) -> None:
        if result.verdict is Verdict.NEW:
            self._new.add((result.column, result.case))
            if self.settings.maxfail and len(self._new) >= self.settings.maxfail:
                self.enough_failures.set()

    def write(self, records: Sequence[AnyRecord], *, sync: bool = False) -> None:
        self._writer.write(records, sync=sync or self.settings.sync)

    def add(self, *records: AnyRecord) -> None:
        self.write(records)
        for record in records:
            self.enter(record)

    def close_column(self, column: Column, why: str) -> None:
        """Give a last record to each case that has no final one."""
        results = self.run.results.get(column, {}).values()
        unfinished = [r for r in results if r.status is Status.NOTRUN or r.provisional]
        for result in unfinished:
            if result.status is Status.NOTRUN:
                result.message = why
        self.write(unfinished)

    def note(self, message: str, about: Column | None = None, *, incomplete: bool = False) -> None:
        env, adapter = about or (self.settings.env, "")
        self.add(Note(message=message, adapter=adapter, env=env, incomplete=incomplete))

    def remark(self, text: str) -> None:
        """A note that any number of workers may make, and that is written once."""
        with self._lock:
            is_new = text not in self._remarks and len(self._remarks) < _MOST_REMARKS
            self._remarks.add(text)
        if is_new:
            self.note(text)


class AdapterLog:
    """One adapter's ResultSink."""

    def __init__(self, run_log: RunLog, adapter: Adapter, judge: Judge) -> None:
        settings = run_log.settings
        self.column = adapter.column
        is_risky = (settings.hazardous or settings.exhaust) and not adapter.is_cpu
        #: Each start is on the disk before its case runs.
        self.sync = settings.sync or is_risky or run_log.was_cut_off
        #: Forks have misbehaved, so each worker is a fresh process.
        self.fresh = False
        #: No other worker is running on the machine.
        self.alone = False
        #: Cases that a resumed run repeats, outside --max-time.
        self.repeated: set[str] = set()
        #: Cases that were left to the adapters of another API, and the names of such APIs.
        self.handed_over: dict[str, tuple[Result, list[str]]] = {}
        self.run_log = run_log
        self._judge = judge
        self._adapter = adapter
        self._unwritten: list[AnyRecord] = []
        #: The parts of an adapter's cases share it.
        self._lock = threading.RLock()
        #: The last final result of `<exit>`, which each worker's end can add to.
        self.exit: Result | None = None
        #: How many cases a session must run for its verdict to be on the whole suite.
        self.whole_session = 0
        self.has_verdict = False
        #: The steps of sessions that ran fewer, by the reasons for which the suite failed them.
        self.partial_verdicts: dict[tuple[str, ...], list[Step]] = {}

    def flush(self) -> None:
        with self._lock:
            records, self._unwritten = self._unwritten, []
            if records:
                self.run_log.write(records, sync=self.sync)

    def started(self, step: Step, worker: int, *, replay: bool) -> None:
        if step.case in self.repeated and not replay:
            self.run_log.deadline.holders.add(self)
        else:
            self.run_log.deadline.holders.discard(self)
        if self.sync or not replay:
            (env, adapter), (case, after) = self.column, step
            start = Start(
                adapter=adapter,
                env=env,
                case=case,
                after=after,
                worker=worker,
                replay=replay,
                alone=self.alone,
            )
            with self._lock:
                self._unwritten.append(start)
        if self.sync:
            self.flush()

    def worker_ended(self) -> None:
        self.run_log.deadline.holders.discard(self)

    def survived(self, case: str) -> None:
        env, adapter = self.column
        self._add(Survived(adapter=adapter, env=env, case=case))
        self.flush()

    def latest(self, case: str) -> Result | None:
        return self.run_log.run.results.get(self.column, {}).get(case)

    def suspect(self, result: Result, worker: int) -> None:
        env, adapter = self.column
        result = self._judged(replace(result, provisional=True, confirmed=False), ())
        self._add(Suspect(adapter=adapter, env=env, result=result, worker=worker))

    def final(self, result: Result, sequence: Sequence[str] = ()) -> None:
        result.provisional = False
        result = self._judged(result, sequence)
        with self._lock:
            self._add(self._with_earlier_exit(result) if result.case == EXIT_CASE else result)
        if self.run_log.enough_failures.is_set():
            self.run_log.stop.set()

    def session_ended(self, reasons: list[str], steps: list[Step]) -> None:
        if len(steps) < self.whole_session:
            self.partial_verdicts.setdefault(tuple(reasons), steps)
            return
        self.has_verdict = True
        for reason in reasons:
            self.session_failed(reason)

    def session_failed(self, reason: str) -> None:
        """Each reason is a part with a verdict of its own, so a known one covers no other."""
        with self._lock:
            earlier = self.latest(SESSION_CASE)
            parts = (earlier.subcases or [earlier.as_part(SESSION_CASE)]) if earlier else []
            if len(parts) < _MOST_REMARKS and all(part.message != reason for part in parts):
                parts = [*parts, Subcase(SESSION_CASE, Status.FAIL, reason)]
                result = Result(adapter="", case=SESSION_CASE, status=Status.FAIL)
                result.message = "\n".join(part.message for part in parts)
                result.subcases = parts if earlier else []
                self.final(result)

    def withdraw(self, case: str) -> None:
        env, adapter = self.column
        with self._lock:
            earlier = self.exit if case == EXIT_CASE else None
            self._add(earlier or Unplan(adapter=adapter, env=env, case=case))

    def other_api(self, result: Result, api: str) -> None:
        self.handed_over[result.case] = result, api.split()
        self.withdraw(result.case)

    def give_up_forks(self, case: str) -> None:
        self.fresh, self.has_verdict, self.partial_verdicts = True, False, {}
        why = f"{case} goes wrong or skips only in forked workers"
        done = "so the cases ran again in fresh ones; --spawn would save that time"
        self.run_log.note(f"{why}, {done}", self.column)

    def mark_tested(self) -> None:
        with self._lock:
            if not self._adapter.tested:
                self._adapter.tested = True
                self._add(self._adapter)

    def close(self, why: str) -> None:
        self.flush()
        self.run_log.close_column(self.column, why)

    def _with_earlier_exit(self, result: Result) -> Result:
        """A second death at exit must not cover the first."""
        if self.exit:
            result, other = sorted((self.exit, result), key=urgency, reverse=True)
            if other.verdict is Verdict.NEW and other.message not in result.message:
                message = f"{result.message}\nIn another worker: {other.message}"
                result = replace(result, message=message[:_MAX_EXIT_MESSAGE])
        self.exit = result
        return result

    def _judged(self, result: Result, sequence: Sequence[str]) -> Result:
        result.env, result.adapter = self.column
        self._judge.judge(result)
        if result.status.went_wrong:
            cases = [case for case in sequence or [result.case] if not case.startswith("<")]
            result.rerun = self.run_log.rerun.command(result, cases)
        return result

    def _add(self, record: AnyRecord) -> None:
        with self._lock:
            self._unwritten.append(record)
            self.run_log.enter(record)
