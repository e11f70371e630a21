"""One adapter's part of a run: its plan, then its cases."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from gpuconform.model.records import Plan, Result
from gpuconform.protocol.job import Order, Step
from gpuconform.protocol.status import Status, Verdict
from gpuconform.report.text import plural
from gpuconform.results.verdicts import Judge
from gpuconform.runner.discovery.naming import Finding
from gpuconform.runner.events import AdapterGone, Collection, Ran
from gpuconform.runner.executors.base import Executor
from gpuconform.runner.log import AdapterLog
from gpuconform.runner.per_adapter import split
from gpuconform.runner.per_adapter.case_choice import choose_cases
from gpuconform.runner.per_adapter.device_lock import DeviceLock
from gpuconform.runner.per_adapter.session_verdict import seek_verdict
from gpuconform.runner.per_adapter.workers import Workers
from gpuconform.runner.recovery.scheduler import Policy, Scheduler
from gpuconform.runner.resume.progress import Progressed

#: A case that spares the machine alone stops being repeated after it has been cut off this often.
_MOST_CUTS = 3
_TOOK_IT_DOWN = (
    "the whole run ended twice while it was running, the second time with nothing else running: "
    "it may take the machine down"
)


class AdapterRun:
    def __init__(
        self, finding: Finding, executor: Executor, judge: Judge, log: AdapterLog, lock: DeviceLock
    ) -> None:
        self.adapter = finding.record
        self.log = log
        self.collection = Collection()
        #: The cases that --case selects, before sharding.
        self.selected: list[str] = []
        self.plan = Plan(adapter=self.adapter.id, env=log.column.env)
        #: On Linux a child dies with the thread that started it, so each adapter keeps to one.
        self.thread = ThreadPoolExecutor(1)
        self._device = finding.hardware
        self._judge = judge
        self._executor = executor
        self._run_log = log.run_log
        self._settings = log.run_log.settings
        self._lock = lock
        self._numbers = itertools.count(1)
        #: By file and reason, the APIs that the cases which skip had asked for a device.
        self._consulted: dict[tuple[str, str], list[str]] = {}

    def collect(self) -> None:
        with self._lock.take(self._device):
            found = self.collection = self._executor.collect()
        self.selected, self.plan.cases = choose_cases(found, self._settings)
        self._run_log.rerun.needs_seed |= found.is_random
        self.plan.digest = found.digest

    def try_alone(self, earlier: Progressed) -> None:
        """Settle whether the cases that were running when the run was cut off did that."""
        log = self.log
        log.exit = earlier.exit
        self._numbers = itertools.count(earlier.last_worker + 1)
        for case in earlier.took_the_machine_down:
            log.final(
                Result(
                    adapter="",
                    case=case,
                    status=Status.CRASH,
                    message=_TOOK_IT_DOWN,
                    confirmed=True,
                )
            )
        for case in sorted(earlier.to_try_alone.intersection(self.collection.cases)):
            if self._settings.replay or case not in earlier.finished:
                sync, log.sync, log.alone = log.sync, True, True
                # Its result still comes from its place in the plan, as in an unbroken run.
                workers = self._workers(self._executor, [], 0)
                with contextlib.suppress(AdapterGone):  # which the cases that follow will meet
                    list(workers.run(Order(steps=[Step(case)], replay=True)))
                log.survived(case)
                log.sync, log.alone = sync, False
        log.flush()

    def run(self, earlier: Progressed) -> None:
        self._record_unsteady_files()
        cases = self._cases_to_run()
        try:
            if tests := [case for case in self.plan.cases if case not in self.collection.results]:
                self.log.whole_session = len(tests)
                self._run_cases(cases, earlier)
                self._run_further_rounds(earlier)
                self._seek_verdict(tests)
        except AdapterGone as gone:
            self.log.close(f"the adapter was given up: {gone}")
            self._run_log.note(f"given up: {gone}", self.log.column, incomplete=True)
        finally:
            # No session of the whole suite has overruled these.
            for reason in itertools.chain.from_iterable(self.log.partial_verdicts):
                self.log.session_failed(reason)
            self._record_unsteady_files()
            self.log.flush()
        self.close()
        self._run_log.progress.finished(self.log.column)

    @property
    def sought(self) -> set[str]:
        """The bindings and the stacks of other APIs that the suite has asked for."""
        handed = (api for _, apis in self.log.handed_over.values() for api in apis)
        return {*self._executor.sought, *handed}

    def close(self) -> None:
        self._executor.close()

    def consulted_by(self, skip: Result) -> list[str]:
        """The APIs that it asks for a device. Only alone does it set up all of its fixtures."""
        if skip.case in self.collection.results:
            return self.collection.consulted.get(skip.case, [])
        key = skip.case.partition("::")[0], skip.message
        if key not in self._consulted:
            self._consulted[key] = []
            order = Order(steps=[Step(skip.case)], replay=True)
            with contextlib.suppress(AdapterGone):
                for event in self._workers(self._executor, [], 0).run(order):
                    self._consulted[key] += event.consulted if isinstance(event, Ran) else []
        return self._consulted[key]

    def _seek_verdict(self, cases: list[str]) -> None:
        is_judged = self.collection.judges_session or any(self.log.partial_verdicts)
        if is_judged and not self.log.has_verdict:
            seek_verdict(self._workers(self._executor, [], 0), cases)

    def _cases_to_run(self) -> list[str]:
        """Those that collecting has settled get their results here."""
        found, cases = self.collection, []
        for case in self.plan.cases:
            result = self.log.latest(case)
            # One with no record was left to another API before the run was resumed, maybe by all.
            if result is not None and result.status is not Status.NOTRUN:
                continue
            if case in found.other_apis:
                self.log.other_api(found.results[case], found.other_apis[case])
            elif case in found.results:
                self.log.final(found.results[case])
            else:
                cases.append(case)
        if self._lock.jobs > 1:
            # They wait for the other adapters of their device, which should hold up nothing else.
            cases.sort(key=set(found.isolated).__contains__)
        return cases

    def _run_cases(self, cases: list[str], earlier: Progressed) -> None:
        spread = self._parts()
        if not spread and self.collection.in_one_place and (self._settings.workers or 1) > 1:
            why = "its tests need each other, or it cannot be imported twice at once"
            self._run_log.note(f"the suite is not spread: {why}", self.log.column)
        cuts = [set(part) for part in spread[:-1]]
        cuts.append(set(self.plan.cases).difference(*cuts))
        parts = [[case for case in cases if case in cut] for cut in cuts]
        # A resumed run goes one case at a time, so that a second break points at one case.
        if len(parts) > 1 and not earlier.plan and not self.log.sync:
            self._run_side_by_side(parts)
            return
        workers = self._workers(self._executor, cases, self._lock.to_spare)
        with contextlib.closing(workers):
            scheduler = self._scheduler(workers)
            taken = filter(earlier.finished.__contains__, self.collection.may_be_forked)
            scheduler.take_over([own for case in taken if (own := self.log.latest(case))])
            for cut, part in zip(cuts[:-1], parts, strict=False):
                if part:
                    scheduler.run(part, repeat=self._repeated(earlier, cut, part))
            repeat = self._repeated(earlier, cuts[-1], parts[-1])
            scheduler.run(parts[-1], earlier.suspects, repeat)
            scheduler.check_exit(earlier.exit_untested)
            scheduler.check_forks()

    def _run_further_rounds(self, earlier: Progressed) -> None:
        """For --repeat. Each round starts as the first did, in a fresh worker."""
        rounds = self._settings.repeat or 1
        cases = [case for case in self.plan.cases if case not in self.collection.results]
        with contextlib.closing(self._workers(self._executor, [], 0)) as workers:
            scheduler = self._scheduler(workers)
            for done in range(1, rounds):
                steps = [
                    Step(case)
                    for case in cases
                    if earlier.runs[case] <= done
                    and (result := self.log.latest(case))
                    and result.verdict is not Verdict.NEW
                ]
                scheduler.run([], repeat=steps)
            scheduler.check_forks()

    def _parts(self) -> list[Sequence[str]]:
        """The cases that are in none of them go with the last."""
        found = self.collection
        apart = {*found.isolated, *found.results, *found.in_one_place}
        cases = [case for case in self.plan.cases if case not in apart]
        return split.parts_of(cases, self._judge, self.adapter, self._settings, self._lock.to_spare)

    def _run_side_by_side(self, parts: list[list[str]]) -> None:
        for_standbys = (self._lock.to_spare + 1) // len(parts) - 1

        def run_in_twin(cases: list[str]) -> list[Step]:
            with (
                contextlib.closing(self._executor.twin()) as twin,
                contextlib.closing(self._workers(twin, cases, for_standbys)) as its,
            ):
                other = self._scheduler(its, confirms_last=True)
                other.run(cases)
                other.check_forks()
                return other.exit_untested

        workers = self._workers(self._executor, parts[-1], for_standbys)
        scheduler, stop = self._scheduler(workers, confirms_last=True), self._run_log.stop
        with contextlib.ExitStack() as stack:
            others = [
                stack.enter_context(split.meanwhile(functools.partial(run_in_twin, part), stop))
                for part in parts[:-1]
            ]
            # The standbys go before the wait, or no other part could have the device alone.
            with contextlib.closing(workers):
                scheduler.run(parts[-1])
        with contextlib.closing(workers):
            scheduler.check_exit([step for other in others for step in other.result()])
            scheduler.check_forks()

    def _record_unsteady_files(self) -> None:
        """They are in no plan, which must come out the same when the run is resumed."""
        for result in self._executor.take_unsteady():
            own = self.log.latest(result.case)
            if own is None or own.verdict is not Verdict.NEW:
                self.log.final(result)

    def _repeated(self, earlier: Progressed, part: set[str], left: list[str]) -> list[Step]:
        """`left` is what remains to be run of that part of the plan."""
        steps = earlier.broken_worker(part)
        if steps and steps[-1].case in earlier.took_the_machine_down:
            return []  # that ended its worker
        for case in (step.case for step in steps if earlier.cut_off[step.case] >= _MOST_CUTS):
            why = (
                f"the whole run ended {earlier.cut_off[case]} times while {case} ran after other "
                "cases. It does not do that alone, so nobody is blamed and they are not repeated"
            )
            self._run_log.note(why, self.log.column, incomplete=True)
            return []
        sound = earlier.finished - earlier.took_the_machine_down
        finished = {
            step: result.seconds
            for step in steps
            if step.case in sound and (result := self.log.latest(step.case))
        }
        if finished and self._settings.replay:
            self.log.repeated |= {step.case for step in finished}
            self._run_log.progress.tell(
                f"{self.adapter.id}: first replaying {plural(len(finished), 'case')} of the worker "
                f"that was cut off, which takes about {math.ceil(sum(finished.values())):,} s"
            )
            return list(finished)
        if finished and left:
            self._run_log.note(
                f"resumed with --no-replay, so a poisoning of {left[0]} or a later case by an "
                "earlier one would not show",
                self.log.column,
            )
        return []

    def _workers(self, executor: Executor, cases: list[str], spare_jobs: int) -> Workers:
        stands_by = split.is_worth_it(self.adapter, self._settings)
        standbys = min(spare_jobs, split.standbys_needed(cases, self._judge)) if stands_by else 0
        isolated = set(self.collection.isolated)
        return Workers(
            executor, self.log, self._lock, self._device, isolated, self._numbers, standbys
        )

    def _scheduler(self, workers: Workers, *, confirms_last: bool = False) -> Scheduler:
        settings, isolated = self._settings, set(self.collection.isolated)
        policy = Policy(isolated, bool(settings.maxfail), max(600.0, 20 * settings.timeout))
        policy = replace(policy, groups=self.collection.groups, confirms_last=confirms_last)
        policy = replace(
            policy, plan=[c for c in self.plan.cases if c not in self.collection.results]
        )
        policy = replace(policy, marked_skips=set(self.collection.marked_skips))
        if settings.confirm_time is not None:
            policy = replace(policy, budget_seconds=settings.confirm_time, budget_factor=0.0)
        return Scheduler(workers, self._judge, self.log, policy)
