"""Takes one adapter through its plan, until every case has its final result."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.protocol.facts import Facts
from gpuconform.protocol.job import Order, Step
from gpuconform.protocol.status import Status, Verdict
from gpuconform.results.verdicts import Judge
from gpuconform.runner.events import AdapterGone
from gpuconform.runner.recovery.confirm import Confirmer, Explanation
from gpuconform.runner.recovery.exits import short_of_the_exit, with_death_at_exit
from gpuconform.runner.recovery.fork_check import ForkAtFault, ForkCheck
from gpuconform.runner.recovery.harm import Harm
from gpuconform.runner.recovery.hidden_exits import HiddenExit
from gpuconform.runner.recovery.sink import ResultSink
from gpuconform.runner.recovery.teardowns import Teardowns, places_in
from gpuconform.runner.recovery.trials import CaseRunner, Trial, Trials

MAX_FAILED_CHECKS = 3
#: After this many deaths with nothing else between, the device is checked.
DEATHS_BEFORE_CHECK = 3


@dataclass(frozen=True)
class Policy:
    #: Cases that get a worker each.
    isolated: Collection[str] = ()
    #: Confirm a failure before going on, since the run may be about to stop for it.
    stop_on_failure: bool = False
    #: Confirmation may take this long, plus `budget_factor` times what the cases took.
    budget_seconds: float = 600.0
    budget_factor: float = 3.0
    #: As `Collection.groups`.
    groups: Mapping[str, int] = field(default_factory=dict)
    #: Confirm after the last case, since that waits for the other parts to leave the device.
    confirms_last: bool = False
    #: All of the adapter's cases, in the order in which they were collected.
    plan: Sequence[str] = ()
    #: As `Collection.marked_skips`.
    marked_skips: Collection[str] = ()


class Scheduler:
    def __init__(self, runner: CaseRunner, judge: Judge, sink: ResultSink, policy: Policy) -> None:
        self._runner = runner
        self._judge = judge
        self._sink = sink
        self._policy = policy
        self._trials = Trials(runner, judge)
        self._confirmer = Confirmer(self._trials, judge, self._has_budget)
        self._forks = ForkCheck(self._trials, judge, self._has_budget, policy.marked_skips)
        self._teardowns = Teardowns(
            self._trials, judge, sink.latest, policy.plan, policy.groups, policy.isolated
        )
        #: Every case that it has been given, in order.
        self._given: dict[str, None] = {}
        self._case_seconds = 0.0
        self._deaths_in_a_row = 0
        self._has_exited = False
        #: Cases that left work for the exit of a worker that never got there.
        self.exit_untested: list[Step] = []
        self._repeated: set[str] = set()
        self._poisoners: list[list[Step]] = []
        self._harm = Harm(sink, judge)

    def run(
        self, cases: Sequence[str], suspects: Sequence[Trial] = (), repeat: Sequence[Step] = ()
    ) -> None:
        """`suspects` are what a cut-off run left unsettled. Call `check_exit` after the last.

        `repeat` has its results, and runs again for what it leaves behind in the first worker.
        """
        self._given |= dict.fromkeys([*(step.case for step in repeat), *cases])
        with self._in_spite_of_forks():
            self._run(cases, suspects, repeat)

    def take_over(self, results: Sequence[Result]) -> None:
        """A cut-off run may have had these from forks, and never got to `check_forks`."""
        for result in results:
            self._given[result.case] = None
            if result.confirmed is None and not self._judge.unexplained(result):
                self._forks.accept(Trial(result, forked=True))

    def check_forks(self) -> None:
        """Call it last of all, since it uses up the session that workers are forked from."""
        have_held = False
        with self._in_spite_of_forks():
            self._forks.settle(self._case_seconds)
            have_held = True
        if not have_held:
            self.check_exit()  # of the cases that have run again
        for mishap in filter(self._is_news, self._forks.take_mishaps()):
            self._harm.record(replace(mishap, confirmed=False))

    @contextlib.contextmanager
    def _in_spite_of_forks(self) -> Iterator[None]:
        """If forks prove to be at fault, the cases run again in fresh processes."""
        try:
            yield
        except ForkAtFault as fault:
            self._sink.give_up_forks(str(fault))
            if self._sink.latest(EXIT_CASE):
                self._sink.withdraw(EXIT_CASE)
            doubtful = self._forks.take_doubtful_cases()
            self._poisoners, self._deaths_in_a_row = [], 0
            self._harm = Harm(self._sink, self._judge)
            self._run([c for c in self._given if c in doubtful or not self._is_settled(c)])

    def _is_settled(self, case: str) -> bool:
        """Whether it has a failure that a lucky rerun must not take away."""
        own = self._sink.latest(case)
        return own is not None and own.verdict is Verdict.NEW and not own.provisional

    def _run(
        self, cases: Sequence[str], suspects: Sequence[Trial] = (), repeat: Sequence[Step] = ()
    ) -> None:
        self._repeated = {step.case for step in repeat}
        self._explain(list(suspects))
        steps, done = [*repeat, *(Step(case) for case in cases)], 0
        waiting: list[Trial] = []
        exited: list[list[Trial]] = []
        stops = self._policy.stop_on_failure
        may_fail = [step.case for step in steps if stops and self._judge.issues_for(step.case)]
        while done < len(steps):
            group = self._next_group(steps, done)
            order = Order(steps=group, stop_on_failure=stops, may_fail=may_fail, clean_exit=True)
            trials, unexpected, survived = self._run_worker(order)
            done += len(trials)
            self._has_exited |= survived
            self.exit_untested += [
                Step(trial.result.case)
                for trial in trials
                if trial.result.exit_work
                and not trial.result.status.is_death
                and not (survived and trial.company is trials[-1].company)
            ]
            if survived and all(it.result.case != EXIT_CASE for it in unexpected):
                exited.append(trials)
            self._check_device(trials[-1].result.status, unexpected)
            waiting += unexpected
            if done >= len(steps) or not all(map(self._can_wait, unexpected)):
                self._explain(waiting)
                waiting = []
        for trials in exited:
            if hidden := HiddenExit.of(trials, self._sink.latest):
                self._seek_exit(hidden.rerun, hidden)
        self._charge_teardowns()

    def _charge_teardowns(self) -> None:
        for result, sequence in self._teardowns.charge():
            self._harm.record(result, sequence)
        self.exit_untested += self._teardowns.give_up()

    def _can_wait(self, suspect: Trial) -> bool:
        """Each worker may have an exit of its own to explain."""
        is_pressing = self._is_urgent(suspect) or suspect.result.case == EXIT_CASE
        return self._policy.confirms_last and not is_pressing

    def _is_urgent(self, suspect: Trial) -> bool:
        """If forks do cause these, each would cost a deadline, or end the run."""
        facts = suspect.result.facts or Facts()
        is_new_hang = suspect.result.status is Status.TIMEOUT and not facts.repeats_hang
        return self._policy.stop_on_failure or is_new_hang

    def check_exit(self, others_untested: Sequence[Step] = ()) -> None:
        """Workers that died first must not hide a death or a check that waits at their end."""
        untested, self._repeated = [*others_untested, *self.exit_untested], set()
        self.exit_untested = []
        groups = [list(steps) for _, steps in itertools.groupby(untested, self._group_of)]
        for steps in groups or [[]] * (not self._has_exited):
            self._seek_exit(steps)
        self._charge_teardowns()

    def _seek_exit(self, steps: list[Step], hidden: HiddenExit | None = None) -> None:
        groups = [(steps, hidden)]
        while groups:
            steps, hidden = groups.pop(0)
            order = Order(steps=steps, clean_exit=True, replay=True, exit_zero=bool(hidden))
            trials = list(self._trials.run(order))
            late = [trial for trial in trials if self._came_late(trial.result)]
            is_clean = self._trials.survived and not late
            if is_clean and (more := HiddenExit.of(trials, self._sink.latest)):
                more = HiddenExit(hidden.ran, hidden.left_out + more.left_out) if hidden else more
                groups[:0] = [([*filter(set(steps).__contains__, more.rerun)], more)]
            else:
                groups[:0] = [(part, hidden) for part in short_of_the_exit(steps, trials)]
            late = [t for t in map(self._teardowns.relieve, late) if self._came_late(t.result)]
            suspects = [trial for trial in late if self._admit(trial)]
            if hidden and suspects and suspects[-1].result.case == EXIT_CASE:
                cleared = self._conclude_exit(suspects.pop(), hidden)
                if cleared and (rest := [step for step in steps if step not in cleared]):
                    groups.append((rest, hidden))  # theirs may have covered another's
            with self._in_spite_of_forks():
                self._explain(suspects)

    def _came_late(self, again: Result) -> bool:
        """Whether it has what its first worker did not live to show."""
        if again.case == EXIT_CASE:
            return True
        own = self._sink.latest(again.case)
        return own is not None and not places_in(again) <= places_in(own)

    def _group_of(self, step: Step) -> int | None:
        return self._policy.groups.get(step.case)

    def _next_group(self, steps: list[Step], start: int) -> list[Step]:
        isolated, group = self._policy.isolated, self._group_of(steps[start])
        if not isolated and group is None:
            return steps[start:]
        if steps[start].case in isolated:
            return [steps[start]]
        rest = map(steps.__getitem__, range(start, len(steps)))
        return list(
            itertools.takewhile(
                lambda s: s.case not in isolated and self._group_of(s) == group, rest
            )
        )

    def _run_worker(self, order: Order) -> tuple[list[Trial], list[Trial], bool]:
        """Return the trials of cases, all those that are unexpected, and `Trials.survived`."""
        before = self._runner.busy_seconds
        trials, unexpected, torn_down = [], [], []
        for trial in self._trials.run(order):
            if trial.result.case != EXIT_CASE:
                trials.append(trial)
                died = trial.result.status.is_death
                self._deaths_in_a_row = self._deaths_in_a_row + 1 if died else 0
            if self._teardowns.came_early(trial.result):
                torn_down.append(trial)
            elif self._admit(trial):
                unexpected.append(trial)
        self._case_seconds += self._runner.busy_seconds - before
        survived = self._trials.survived
        unexpected += filter(self._admit, map(self._teardowns.relieve, torn_down))
        return trials, unexpected, survived

    def _admit(self, trial: Trial) -> bool:
        """Record a first result, and return whether it needs confirming."""
        result = trial.result
        if result.case in self._repeated and not self._is_news(result):
            return False
        if trial.other_api:
            self._sink.other_api(result, trial.other_api)
        elif result.status.went_wrong and self._judge.unexplained(result):
            self._sink.suspect(result, trial.worker)
            return True
        else:
            self._sink.final(result)
            self._forks.accept(trial)
        return False

    def _is_news(self, again: Result) -> bool:
        """Whether a case has gone wrong, on being repeated, in a way that its result lacks."""
        own = self._sink.latest(again.case)
        if own is None or own.culprits or own.victims or not again.status.went_wrong:
            return False
        if not own.status.went_wrong:
            return True
        is_accepted = not self._judge.unexplained(own) or own.verdict is Verdict.OK
        return is_accepted and bool(self._judge.unexplained(again))

    def _check_device(self, last: Status, unexpected: list[Trial]) -> None:
        if last is Status.LOST or self._deaths_in_a_row >= DEATHS_BEFORE_CHECK:
            self._deaths_in_a_row = 0
            for _ in range(MAX_FAILED_CHECKS):
                if (problem := self._runner.device_problem()) is None:
                    return
            for suspect in unexpected[-1:]:  # it may be only forks in which it does not open
                self._forks.check_now(suspect)
            raise AdapterGone(f"its device no longer opens: {problem}")

    def _has_budget(self) -> bool:
        budget = self._policy.budget_seconds + self._policy.budget_factor * self._case_seconds
        return self._runner.busy_seconds - self._case_seconds < budget

    def _explain(self, suspects: list[Trial]) -> None:
        pending = {suspect.result.case: suspect for suspect in suspects}
        death_at_exit = pending.pop(EXIT_CASE, None)
        for culprits in self._poisoners:
            self._clear_victims(culprits, pending)
        while pending:
            suspect = pending.pop(next(iter(pending)))
            alone = self._forks.check_now(suspect) if self._is_urgent(suspect) else None
            explanation = self._confirmer.explain(suspect, alone)
            self._forks.check_later(suspect, explanation)
            self._conclude(suspect.result, explanation)
            culprits = explanation.culprits
            if culprits and not explanation.late and culprits not in self._poisoners:
                self._poisoners.append(culprits)
                self._clear_victims(culprits, pending)
        if death_at_exit:
            self._forks.check_now(death_at_exit)
            self._conclude_exit(death_at_exit)

    def _clear_victims(self, culprits: list[Step], pending: dict[str, Trial]) -> None:
        """Later victims of a culprit cost no new search."""
        while pending:
            exposed = [s for s in pending.values() if _ran_after(culprits, s)]
            cleared = self._confirmer.clear_alike(culprits, exposed) if exposed else []
            if not cleared:
                return
            names = [step.case for step in culprits]
            self._harm.blame(names, names, [pending.pop(own.case).result for own in cleared])
            for own in cleared:
                self._harm.record(replace(own, culprits=names))

    def _conclude(self, first: Result, explanation: Explanation) -> None:
        needed = [step.case for step in explanation.prerequisites]
        named: dict[str, None] = {}
        # The culprits go first, so that no journal ever shows a victim cleared and nobody blamed.
        for steps in (explanation.culprits, *explanation.others):
            names = [step.case for step in steps]
            self._harm.blame(
                [name for name in names if name not in named], needed or names, [first]
            )
            named |= dict.fromkeys(names)
        sequence = [*needed, first.case] if needed else []
        self._harm.record(replace(explanation.result, culprits=list(named)), sequence)

    def _conclude_exit(self, death: Trial, hidden: HiddenExit | None = None) -> list[Step]:
        """Return the culprits that have been cleared, since they need cases that were left out."""
        explanations, cleared = [], []
        for found in self._confirmer.explain_exit(death):
            if left := hidden.review(found, death.result, self._trials) if hidden else found:
                explanations.append(left)
            else:
                cleared += found.culprits
        for explanation in explanations:
            result = explanation.result
            if own := self._sink.latest(result.case):
                result = result if result.case == EXIT_CASE else with_death_at_exit(own, result)
            self._sink.final(result, [step.case for step in explanation.culprits])
        if all(explanation.result.case != EXIT_CASE for explanation in explanations):
            self._sink.withdraw(EXIT_CASE)
        return cleared


def _ran_after(culprits: list[Step], suspect: Trial) -> bool:
    try:
        return all(suspect.company.index(step) < suspect.position for step in culprits)
    except ValueError:
        return False
