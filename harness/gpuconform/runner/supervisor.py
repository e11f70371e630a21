"""One run of a suite on this machine, from discovery to its last result."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

from gpuconform.backends.registry import all_backends, backends_for
from gpuconform.model.records import Column, KnownIssue
from gpuconform.results.verdicts import Judge
from gpuconform.runner.discovery.builds import unused_builds
from gpuconform.runner.discovery.naming import Finding
from gpuconform.runner.events import Stopped
from gpuconform.runner.executors.base import Suite
from gpuconform.runner.log import AdapterLog, RunLog
from gpuconform.runner.per_adapter.adapter_run import AdapterRun
from gpuconform.runner.per_adapter.case_choice import unmatched_selectors
from gpuconform.runner.per_adapter.device_lock import DeviceLock
from gpuconform.runner.per_adapter.other_apis import apis_of, record_cases_left_by_all
from gpuconform.runner.process.workspace import Workspace
from gpuconform.runner.resume.changes import check_same_adapters, check_same_suite
from gpuconform.runner.resume.progress import Progressed, read_progress
from gpuconform.runner.selection import Selection, select_adapters, select_among
from gpuconform.runner.threads import side_by_side


class Supervisor:
    def __init__(
        self, suite: Suite, issues: Sequence[KnownIssue], log: RunLog, workspace: Workspace
    ) -> None:
        self._suite = suite
        self._issues = issues
        self._log = log
        self._settings = log.settings
        self._workspace = workspace
        self._runs: list[AdapterRun] = []

    def run(self) -> bool:
        """Return whether the run is a shard that got no case.

        Raises Stopped if told to stop, and CommandError for bad input.
        """
        log, runs, settings = self._log, self._runs, self._settings
        try:
            resumed = {log.run.adapters[column].backend for column in log.run.plans}
            selection = select_adapters(self._workspace, settings, self._suite, resumed)
            self._run_on(selection)
            searched = selection.searched
            while sought := [name for name in self._backends_sought() if name not in searched]:
                searched.update(sought)
                log.note(f"as it ran, the suite looked for the drivers of {', '.join(sought)}")
                self._run_on(select_among(sought, self._workspace, settings, None))
            self._note_what_matched_nothing()
            record_cases_left_by_all(runs, log)
            self._conclude(was_resumed=bool(resumed))
        finally:
            for run in runs:
                run.close()
                run.thread.shutdown()
        return any(run.selected for run in runs) and not any(run.plan.cases for run in runs)

    def _run_on(self, selection: Selection) -> None:
        log, runs = self._log, self._add_runs(selection.usable)
        earlier: defaultdict[Column, Progressed] = defaultdict(Progressed)
        if not log.began:
            earlier = read_progress(log.run)
            planned = [a for a in log.run.adapters.values() if earlier[a.column].plan]
            check_same_adapters(planned, [f.record for f in selection.findings])
        self._on_each(runs, AdapterRun.collect)
        for run in runs:
            check_same_suite(earlier[run.log.column].plan, run.plan)
            before = log.run.adapters.get(run.log.column)
            if before and earlier[run.log.column].plan:
                run.adapter.tested = before.tested
            elif run.collection.is_watched:  # untested until a case proves otherwise
                run.adapter.tested = False
        log.begin()
        selection.record(log, self._issues)
        log.add(*(run.plan for run in runs if not earlier[run.log.column].plan))
        if log.enough_failures.is_set():
            raise Stopped
        for run in runs:  # one at a time, so that nothing else can take the machine down
            self._on_each([run], lambda run: run.try_alone(earlier[run.log.column]))
        self._on_each(runs, lambda run: run.run(earlier[run.log.column]))

    def _backends_sought(self) -> list[str]:
        """Those of the APIs that the suite has asked for, and that no adapter of the run has."""
        offered = {api for run in self._runs for api in apis_of(run)}
        sought = {api for run in self._runs for api in run.sought} - offered
        return [name for name in backends_for(sought) if all_backends()[name].exists_here]

    def _add_runs(self, findings: list[Finding]) -> list[AdapterRun]:
        lock = DeviceLock(self._settings.job_count, self._log.stop, len(findings))
        first = len(self._runs)
        executors = self._suite.executors([f.target for f in findings if f.target])
        for finding, executor in zip(findings, executors, strict=True):
            judge = Judge(
                self._issues,
                finding.record,
                self._settings.subcase,
                allow_flaky=self._settings.allow_flaky,
            )
            log = AdapterLog(self._log, finding.record, judge)
            self._runs.append(AdapterRun(finding, executor, judge, log, lock))
        return self._runs[first:]

    def _conclude(self, *, was_resumed: bool) -> None:
        ran = [run for run in self._runs if run.plan.cases]
        if not ran:
            return
        log, settings, found = self._log, self._settings, self._suite.conclude()
        if found.table:
            log.note(found.table)
        if found.has_gate and (settings.shard or settings.cases or settings.subcase):
            log.note("the coverage gate is not judged, since only a part of the suite has run")
        elif found.has_gate and found.failure and was_resumed:
            why = "but what was measured before the run was cut off is lost"
            log.note(f"{found.failure}, {why}", incomplete=True)
        elif found.failure:
            ran[0].log.session_failed(found.failure)
            ran[0].log.flush()

    def _note_what_matched_nothing(self) -> None:
        log, settings = self._log, self._settings
        selected = [case for run in self._runs for case in run.selected]
        for why in unmatched_selectors(settings, selected, [run.collection for run in self._runs]):
            log.note(why, incomplete=True)
        for why in unused_builds(self._workspace.builds, log.run.adapters.values()):
            log.note(why, incomplete=not settings.adapters)

    def _on_each(self, runs: list[AdapterRun], work: Callable[[AdapterRun], None]) -> None:
        pieces = [(run.thread, functools.partial(work, run)) for run in runs]
        side_by_side(pieces, self._log.stop)
