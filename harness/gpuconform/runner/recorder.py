"""Judges an adapter's results, and appends them to the journal as they become known."""

from __future__ import annotations

import threading
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from gpuconform.model.records import AnyRecord, Column, Note, Result, Start, Suspect, Unplan
from gpuconform.model.status import Status, Verdict
from gpuconform.report.progress import Progress
from gpuconform.results.journal import JournalWriter
from gpuconform.results.run import Run
from gpuconform.results.verdicts import Judge
from gpuconform.runner.settings import Settings


class Books:
    """The journal of a run, the same run in memory, and the display. Every adapter shares them."""

    def __init__(
        self, run: Run, writer: JournalWriter, progress: Progress, settings: Settings
    ) -> None:
        self.run = run
        self.settings = settings
        self.progress = progress
        #: Set once --maxfail has been reached.
        self.enough_failures = threading.Event()
        self._writer = writer
        self._lock = threading.Lock()
        self._new: set[tuple[Column, str]] = set()

    def enter(self, record: AnyRecord) -> None:
        """Make a record count. It still has to be written."""
        with self._lock:
            self.run.add(record)
            self.progress.add(record)
            if isinstance(record, Result) and record.verdict is Verdict.NEW:
                self._new.add((record.column, record.case))
                if self.settings.maxfail and len(self._new) >= self.settings.maxfail:
                    self.enough_failures.set()

    def write(self, records: Sequence[AnyRecord]) -> None:
        self._writer.write(records, sync=self.settings.sync)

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

    def note(self, message: str, adapter: str = "", *, incomplete: bool = False) -> None:
        self.add(
            Note(message=message, adapter=adapter, env=self.settings.env, incomplete=incomplete)
        )


class Recorder:
    """One adapter's Ledger. `other_apis` are the bindings of the run's adapters."""

    def __init__(
        self,
        books: Books,
        adapter: str,
        judge: Judge,
        stop: threading.Event,
        other_apis: Collection[str],
    ) -> None:
        self.column = Column(books.settings.env, adapter)
        self.sync = books.settings.sync
        #: Cases that were left to the adapters of another API.
        self.handed_over: dict[str, Result] = {}
        self._books = books
        self._judge = judge
        self._stop = stop
        self._other_apis = other_apis
        self._unwritten: list[AnyRecord] = []
        #: The `<exit>` result that a second death at exit is about to hide.
        self._hidden: Result | None = None

    def flush(self) -> None:
        records, self._unwritten = self._unwritten, []
        if records:
            self._books.write(records)

    def started(self, case: str, worker: int, *, replay: bool) -> None:
        if self.sync or not replay:
            env, adapter = self.column
            start = Start(adapter=adapter, env=env, case=case, worker=worker, replay=replay)
            self._unwritten.append(start)
        if self.sync:
            self.flush()

    def latest(self, case: str) -> Result | None:
        return self._books.run.results.get(self.column, {}).get(case)

    def suspect(self, result: Result, worker: int) -> None:
        env, adapter = self.column
        self._hidden = self.latest(result.case)
        result = self._judged(replace(result, provisional=True, confirmed=False), ())
        self._add(Suspect(adapter=adapter, env=env, result=result, worker=worker))

    def final(self, result: Result, sequence: Sequence[str] = ()) -> None:
        result.provisional = False
        self._add(self._judged(result, sequence))
        if self._books.enough_failures.is_set():
            self._stop.set()

    def withdraw(self, case: str) -> None:
        if self._hidden and self._hidden.case == case and not self._hidden.provisional:
            self._add(self._hidden)
        else:
            self._add(Unplan(adapter=self.column.adapter, env=self.column.env, case=case))

    def other_api(self, result: Result, api: str) -> None:
        result = replace(result, status=Status.ERROR, xfail=None, subcases=[])
        if api in self._other_apis:
            self.handed_over[result.case] = result
            self.withdraw(result.case)
        else:
            result.message += f"\nNo {api} adapter is in this run; --adapter adds one."
            self.final(result)

    def close(self, why: str) -> None:
        self.flush()
        self._books.close_column(self.column, why)

    def _judged(self, result: Result, sequence: Sequence[str]) -> Result:
        result.env, result.adapter = self.column
        if result.status.went_wrong:
            cases = [case for case in sequence or [result.case] if not case.startswith("<")]
            result.rerun = self._books.settings.rerun_command(result.adapter, cases)
        return self._judge.judge(result)

    def _add(self, record: AnyRecord) -> None:
        self._unwritten.append(record)
        self._books.enter(record)
