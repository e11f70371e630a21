"""A shared fixture whose teardown fails by itself is charged once, where pytest would charge it.

That is on the last case of its class, module or session. A worker that ends sooner tears the
fixture down after some other case, which has done nothing wrong.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from gpuconform.model.records import Result, Subcase
from gpuconform.protocol.facts import WHOLE_SESSION, Facts, Phase
from gpuconform.protocol.job import LATER_FAULT, OUTSIDE_SUBCASES, Order, Step
from gpuconform.protocol.status import Status
from gpuconform.results.verdicts import Judge, wrong_parts
from gpuconform.runner.events import summarise_subcases
from gpuconform.runner.recovery.blame import SHARED_PROOF
from gpuconform.runner.recovery.exits import with_late_faults
from gpuconform.runner.recovery.trials import Trial, Trials

#: Cases that put a fixture right, and take longer than this together, are not run again and again.
_QUICK_SECONDS = 10.0


class Teardowns:
    """`plan` has every case in pytest's order, and `groups` is as `Collection.groups`."""

    def __init__(
        self,
        trials: Trials,
        judge: Judge,
        latest: Callable[[str], Result | None],
        plan: Sequence[str],
        groups: Mapping[str, int],
        isolated: Collection[str],
    ) -> None:
        self._trials, self._judge, self._latest = trials, judge, latest
        self._plan, self._groups, self._isolated = plan, groups, isolated
        #: Where teardowns have failed with no test called.
        self._fail_by_themselves: set[Hashable] = set()
        #: Faults that were taken off a case, each with the steps of all the workers that met it.
        self._taken: dict[Hashable, tuple[Subcase, list[Step]]] = {}

    def came_early(self, result: Result) -> list[Subcase]:
        """Its faults in teardowns that pytest would have kept for a later case."""
        faults = teardown_faults(result)
        return [part for part in faults if self._last_to_share(part, result.case) != result.case]

    def relieve(self, trial: Trial) -> Trial:
        """Take off it the faults that are a later case's. Its worker must have ended."""
        case = trial.result.case
        if not (early := self.came_early(trial.result)):
            return trial
        steps = [*(Step(step.case) for step in trial.history), Step(case)]
        if not self._fail_by_themselves.issuperset(map(_place_of, early)):
            for again in self._trials.run(without_tests(steps, early)):
                self._fail_by_themselves |= places_in(again.result)
        if not (taken := [part for part in early if _place_of(part) in self._fail_by_themselves]):
            return trial
        for part in taken:
            key = _place_of(part), part.message, self._last_to_share(part, case)
            met = {*steps, *self._taken.get(key, (part, []))[1]}
            self._taken[key] = part, [step for step in map(Step, self._plan) if step in met]
        # With a case to follow it, its reruns leave the fixtures up.
        company = [*trial.history, Step(case), Step(self._last_to_share(taken[0], case))]
        # A resumed run knows nothing of `_taken`, and finds the fault again by `exit_work`.
        result = replace(without(taken, trial), exit_work=True)
        return dataclasses.replace(trial, result=result, company=company)

    def charge(self) -> Iterator[tuple[Result, list[str]]]:
        """The new result of each case that lacks a fault of its own, and the cases that show it."""
        for key, (part, steps) in list(self._taken.items()):
            own = self._latest(self._last_to_share(part, steps[-1].case))
            if own is None or own.provisional or own.status is Status.NOTRUN:
                continue
            del self._taken[key]
            if self._has(own, part, unless_known=True):
                continue
            few = [s for s in steps if s.case != own.case and _shares(part, s.case)]
            few.append(Step(own.case))
            faults = [part] if own.status.is_death else self._in_one_worker(few, part)
            lacked = [replace(f, id=LATER_FAULT) for f in faults if not self._has(own, f)]
            if not faults and not self._is_put_right(steps, few, part):
                lacked = [replace(part, id=LATER_FAULT)] * (not self._has(own, part))
            elif lacked and not own.status.is_death and self._holds_after_all(steps, few, lacked):
                continue
            if lacked:
                yield with_late_faults(own, lacked), [step.case for step in few]

    def give_up(self) -> list[Step]:
        """The steps that bring the faults whose last case another worker has still to run."""
        taken, self._taken = self._taken, {}
        return [*dict.fromkeys(step for _, steps in taken.values() for step in steps)]

    def _holds_after_all(self, failing: list[Step], few: list[Step], faults: list[Subcase]) -> bool:
        """Whether a case that is not among the few puts the fixture right, as under pytest."""
        part, last = faults[0], few[-1].case
        if all(self._judge.is_known(last, fault) for fault in faults):
            return False
        every = [
            Step(case)
            for case in self._plan[: self._plan.index(last) + 1]
            if Step(case) in few or self._can_join(case, last, part)
        ]
        has_held = every != few and not self._in_one_worker(every, part)
        return has_held and self._is_put_right(failing, every, part)

    def _can_join(self, case: str, last: str, part: Subcase) -> bool:
        own = self._latest(case)
        has_run = own and own.status is not Status.NOTRUN and not own.status.is_death
        is_apart = case in self._isolated or self._groups.get(case) != self._groups.get(last)
        return bool(has_run) and not is_apart and _shares(part, case)

    def _is_put_right(self, failing: list[Step], holding: list[Step], part: Subcase) -> bool:
        """A teardown that fails at random must not be cleared by one lucky run."""

        def fails() -> bool:
            again = list(self._trials.run(without_tests(failing, [part])))
            return any(_place_of(part) in places_in(trial.result) for trial in again)

        seconds = sum(own.seconds for step in holding if (own := self._latest(step.case)))
        return all(
            fails() if must_fail else not self._in_one_worker(holding, part)
            for must_fail in SHARED_PROOF
            if must_fail or seconds < _QUICK_SECONDS
        )

    def _in_one_worker(self, steps: list[Step], part: Subcase) -> list[Subcase]:
        """What pytest would give the last step, which may be what puts the fixture right."""
        order = Order(steps=steps, replay=True, following=self._after(steps[-1].case))
        results = {trial.result.case: trial.result for trial in self._trials.run(order)}
        last = results.get(steps[-1].case)
        if last and (faults := [it for it in teardown_faults(last) if _scope(it) == _scope(part)]):
            return faults
        # A fixture with parameters comes down where they change, which may be before the last.
        came_sooner = any(_place_of(part) in places_in(result) for result in results.values())
        if came_sooner or last is None or last.status.is_death:
            return [part]
        own = self._latest(last.case)
        is_as_before = not self._judge.unexplained(last) or (own and self._judge.unexplained(own))
        return [] if is_as_before else [part]

    def _has(self, own: Result, fault: Subcase, *, unless_known: bool = False) -> bool:
        """A known fault of the same teardown covers only one that is known too."""
        return any(
            not self._judge.is_known(own.case, part)
            or (not unless_known and self._judge.is_known(own.case, replace(fault, id=part.id)))
            for part in teardown_faults(own)
            if _place_of(part) == _place_of(fault)
        )

    def _last_to_share(self, part: Subcase, case: str) -> str:
        group = self._groups.get(case)
        sharing = itertools.takewhile(
            lambda other: _shares(part, other) and self._groups.get(other) == group,
            itertools.dropwhile(case.__ne__, self._plan),
        )
        return next(filter(self._latest, reversed(list(sharing))), case)

    def _after(self, case: str) -> str:
        return "".join(self._plan[self._plan.index(case) + 1 :][:1])


def _scope(fault: Subcase) -> str:
    return fault.facts.shared_by if fault.facts else ""


def _shares(fault: Subcase, case: str) -> bool:
    scope = _scope(fault)
    return scope == WHOLE_SESSION or case.startswith((f"{scope}::", f"{scope}/"))


def shared_faults(result: Result) -> list[Subcase]:
    """With those in its set-up, where pytest tears down a fixture to change its parameter."""
    return [part for part in wrong_parts(result) if _scope(part)]


def teardown_faults(result: Result) -> list[Subcase]:
    """Those that came after it had run."""
    return [it for it in shared_faults(result) if it.facts and it.facts.phase is not Phase.SETUP]


def _place_of(fault: Subcase) -> Hashable:
    facts = fault.facts or Facts()
    return facts.shared_by, facts.exception, facts.locations


def places_in(result: Result) -> set[Hashable]:
    return set(map(_place_of, shared_faults(result)))


def without_tests(steps: list[Step], faults: list[Subcase], following: str = "") -> Order:
    names = [part.facts.fixture for part in faults if part.facts]
    return Order(
        steps=steps, replay=True, following=following, fixtures_only=True, only_shared=names
    )


def without(faults: list[Subcase], trial: Trial) -> Result:
    """Its result, had those teardowns not failed."""
    result = replace(trial.result)
    rest = [part for part in wrong_parts(result) if part not in faults]
    if not rest:
        held = trial.before_teardown or Result(adapter="", case=result.case, status=Status.PASS)
        result.status, result.message, result.xfail = held.status, held.message, held.xfail
        result.subcases, result.facts, result.output = [], None, ""
    elif len(rest) == 1 and rest[0].id in ("", OUTSIDE_SUBCASES, LATER_FAULT):
        (part,) = rest
        result.status, result.message, result.facts = part.status, part.message, part.facts
        result.subcases, result.output = [], part.output
    else:
        result.subcases = rest
        summarise_subcases(result)
    return result
