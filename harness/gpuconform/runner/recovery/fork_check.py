"""Makes sure that what went wrong or skipped in a forked worker is not the doing of the fork."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.protocol.facts import Facts
from gpuconform.protocol.job import Order, Step
from gpuconform.protocol.status import Status
from gpuconform.results.verdicts import Judge
from gpuconform.runner.recovery.blame import PROOF, SHORT_PROOF
from gpuconform.runner.recovery.confirm import Explanation, linger_for
from gpuconform.runner.recovery.teardowns import teardown_faults, without
from gpuconform.runner.recovery.trials import Trial, Trials

#: Green results that are like one which is tried anyway are tried too, for this long,
_SPARE_SECONDS = 0.5
#: and for this share of what all the cases took.
_SPARE_SHARE = 0.1


class ForkAtFault(Exception):
    """The case that it names goes wrong or skips in forks, and not in fresh processes."""


class _Doubt(NamedTuple):
    first: Result
    #: Brings it about in a fork.
    order: Order


class ForkCheck:
    """Each distinct failure or skip of a fork must be seen once in a process that is no fork.

    That uses up a session, so most wait for `settle`, when no more forks of it are needed.
    `marked_skips` were decided by a process that was none.
    """

    def __init__(
        self,
        trials: Trials,
        judge: Judge,
        has_budget: Callable[[], bool],
        marked_skips: Collection[str],
    ) -> None:
        self._trials = trials
        self._judge = judge
        self._has_budget = has_budget
        self._marked_skips = marked_skips
        self._waiting: list[_Doubt] = []
        #: By case, the skips, xfails and known failures. Each may cover a test that would fail.
        self._green: dict[str, Result] = {}
        self._seen_fresh: set[Hashable] = set()
        #: The results of fresh tries, by a hash of the case and of those before it.
        self._tries: dict[int, list[Result]] = {}

    def accept(self, trial: Trial) -> None:
        """For a result that needs no confirming."""
        result = trial.result
        if not trial.forked or result.case in self._marked_skips or result.case == EXIT_CASE:
            return
        if result.status is not Status.PASS or result.subcases_skipped:
            own = _own_result(trial)
            if own.status is not Status.PASS or own.subcases_skipped:
                self._green[own.case] = own

    def check_now(self, suspect: Trial) -> Result | None:
        """Its result alone in a fresh process, if it had to be run. Raises ForkAtFault."""
        first, history = suspect.result, suspect.history
        if not (suspect.forked and self._is_in_doubt(first)):
            return None
        if first.case == EXIT_CASE:
            self._examine(_Doubt(first, Order(steps=history, clean_exit=True, replay=True)))
            return None
        order = Order(steps=[Step(first.case)], replay=True, following=suspect.following)
        results = self._run(order, fresh=True)
        self._examine(_Doubt(first, order), results)
        return results.get(first.case)

    def check_later(self, suspect: Trial, explanation: Explanation) -> None:
        if not suspect.forked or explanation.result.status is Status.FLAKY:
            return
        steps = explanation.prerequisites or explanation.culprits
        if explanation.late:
            order = Order(steps=steps, replay=True, linger=linger_for(suspect))
        else:
            steps = [*steps, Step(suspect.result.case)]
            order = Order(steps=steps, replay=True, following=suspect.following)
        self._waiting.append(_Doubt(suspect.result, order))

    def settle(self, case_seconds: float) -> None:
        """Raises ForkAtFault."""
        distinct = {_kind(d.first): d for d in self._waiting if self._is_in_doubt(d.first)}
        for doubt in self._waiting:  # it has gone wrong since, on being repeated
            self._green.pop(doubt.first.case, None)
        green = _worth_trying(list(self._green.values()), case_seconds)
        self._green = {}
        # One process serves them all, up to the first death.
        wrong = [d for d in distinct.values() if len(d.order.steps) == 1 and not d.order.linger]
        queue = [*green, *(doubt.first for doubt in wrong)]
        queue.sort(key=lambda first: first.status.is_death)
        if green or len(queue) > 1:
            results = self._try_green(queue, {first.case for first in green})
            self._seen_fresh |= {_kind(d.first) for d in wrong if self._shows(d, results)}
        for doubt in distinct.values():
            if self._is_in_doubt(doubt.first):
                self._examine(doubt)
        self._waiting.clear()

    def take_mishaps(self) -> list[Result]:
        """What went wrong by chance. One that always does so only misses the cases before it."""
        tries, self._tries = self._tries.values(), {}
        wrong = ([*filter(self._judge.unexplained, results)] for results in tries)
        return [bad[0] for bad, each in zip(wrong, tries, strict=True) if 0 < len(bad) < len(each)]

    def take_doubtful_cases(self) -> set[str]:
        """Those whose result, or blame, rests on forks alone."""
        doubts, self._waiting, self._green = self._waiting, [], {}
        doubts = [doubt for doubt in doubts if _kind(doubt.first) not in self._seen_fresh]
        return {step.case for doubt in doubts for step in doubt.order.steps}

    def _is_in_doubt(self, first: Result) -> bool:
        return _kind(first) not in self._seen_fresh and self._has_budget()

    def _try_green(self, queue: list[Result], green: set[str]) -> dict[str, Result]:
        """Run the queue in fresh processes, until each of `green` has run. Raises ForkAtFault."""
        results: dict[str, Result] = {}
        while not results or (green - results.keys() and self._has_budget()):
            again = self._own_results(queue, fresh=True)
            ran = [first for first in queue if first.case in again]
            queue = [first for first in queue if first.case not in again]
            odd = [it for it in ran if it.case in green and not self._is_alike(it, again)]
            # Where the forks are at fault the first will show it, and the others may be slow.
            for some in filter(None, (odd[:1], odd[1:])):
                self._prove(some, ran[: ran.index(some[-1]) + 1])
            if any(self._judge.unexplained(again[it.case]) for it in odd):
                self._own_results(ran, fresh=True)  # to see whether that was by chance
            results |= again
        return results

    def _prove(self, odd: list[Result], company: list[Result]) -> None:
        """They may have come out differently by chance, or for want of the cases before them."""
        is_quick = all(it.status is not Status.TIMEOUT for it in odd)
        # No failure is lost if a skip is run again in vain.
        needs_care = is_quick and any(it.status.went_wrong for it in odd)
        for forks in PROOF if needs_care else SHORT_PROOF[:2]:
            again = self._own_results(company, fresh=not forks)
            if not (odd := [it for it in odd if self._is_alike(it, again) == forks]):
                return
        raise ForkAtFault(odd[0].case)

    def _own_results(self, firsts: list[Result], *, fresh: bool) -> dict[str, Result]:
        order = Order(steps=[Step(first.case) for first in firsts], replay=True)
        trials = (it for it in self._trials_of(order, fresh) if it.result.case != EXIT_CASE)
        results, start = {trial.result.case: _own_result(trial) for trial in trials}, 0
        for case, result in results.items() if fresh else ():
            self._tries.setdefault(start := hash((start, case)), []).append(result)
        return results

    def _is_alike(self, first: Result, results: dict[str, Result]) -> bool:
        def gist(result: Result) -> object:
            parts = {(it.id, it.status) for it in (*result.subcases, *result.subcases_skipped)}
            return result.status, parts, bool(self._judge.unexplained(result))

        return first.case in results and gist(results[first.case]) == gist(first)

    def _examine(self, doubt: _Doubt, fresh: dict[str, Result] | None = None) -> None:
        """One lucky run must not clear a case, so the fork is blamed as a poisoner would be."""
        if self._shows(doubt, self._run(doubt.order, fresh=True) if fresh is None else fresh):
            self._seen_fresh.add(_kind(doubt.first))
            return
        proof: Sequence[bool] = SHORT_PROOF if doubt.first.status is Status.TIMEOUT else PROOF
        if all(self._shows(doubt, self._run(doubt.order, fresh=not f)) == f for f in proof):
            raise ForkAtFault(doubt.first.case)

    def _shows(self, doubt: _Doubt, results: dict[str, Result]) -> bool:
        if doubt.order.linger:
            return any(result.status is doubt.first.status for result in results.values())
        again = results.get(doubt.first.case)
        return again is not None and bool(self._judge.unexplained(again))

    def _run(self, order: Order, *, fresh: bool) -> dict[str, Result]:
        return {trial.result.case: trial.result for trial in self._trials_of(order, fresh)}

    def _trials_of(self, order: Order, fresh: bool) -> list[Trial]:
        trials = list(self._trials.run(replace(order, fresh=fresh)))
        if not fresh and trials and not trials[0].forked:  # another part has given them up
            raise ForkAtFault(trials[-1].result.case)
        return trials


def _own_result(trial: Trial) -> Result:
    """Which case meets a shared fixture's teardown depends on its company."""
    faults = teardown_faults(trial.result)
    return without(faults, trial) if faults else trial.result


def _worth_trying(green: list[Result], case_seconds: float) -> list[Result]:
    """One for each reason, and as many more as are cheap, spread over the test functions."""
    firsts = {_reason(result): result.case for result in reversed(green)}
    chosen, spare = set(firsts.values()), _SPARE_SECONDS + _SPARE_SHARE * case_seconds
    of_function: Counter[str] = Counter()
    turns = {}
    for result in green:
        turns[result.case] = of_function[function := result.case.partition("[")[0]]
        of_function[function] += 1
    for result in sorted(green, key=lambda result: turns[result.case]):
        if result.case not in chosen and not result.status.is_death and result.seconds <= spare:
            chosen.add(result.case)
            spare -= result.seconds
    return [result for result in green if result.case in chosen]


def _reason(result: Result) -> Hashable:
    if result.status.is_death:
        return _kind(result)
    messages = [it.message for it in (*result.subcases, *result.subcases_skipped)]
    lines = (text.partition("\n")[0] for text in messages or [result.message])
    return result.status, frozenset(re.sub(r"0x\w+|\d+", "", line) for line in lines)


def _kind(result: Result) -> Hashable:
    """The same for the cases that go wrong at one statement, in one way."""
    facts = result.facts or Facts()
    place = facts.locations, facts.statements, facts.frames
    function = result.case.partition("[")[0]
    return result.status, facts.exception, facts.returncode, place if any(place) else function
