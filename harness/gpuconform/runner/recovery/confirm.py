"""Runs an unexpected result again, to learn whose fault it is."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Attempt, Result
from gpuconform.protocol.facts import Phase
from gpuconform.protocol.job import Order, Step
from gpuconform.protocol.status import Status
from gpuconform.results.verdicts import Judge
from gpuconform.runner.recovery.blame import (
    FEW,
    PROOF,
    SHARED_PROOF,
    SHORT_PROOF,
    SHORT_SHARED_PROOF,
    Inconclusive,
    Search,
    Unsteady,
)
from gpuconform.runner.recovery.teardowns import places_in, shared_faults, without_tests
from gpuconform.runner.recovery.trials import Trial, Trials
from gpuconform.runner.recovery.unsteady import flaky, killed_outright

#: The longest wait for a death that a driver's thread delivers late.
MAX_LINGER = 5.0
#: A replay that dies before its exit shows nothing of it, and would put the blame on other cases.
_TRIES_TO_EXIT = 4


class OutOfBudget(Exception):
    pass


@dataclass
class Explanation:
    """The case's final result, and the cases that made its first one go wrong."""

    result: Result
    culprits: list[Step] = field(default_factory=list)
    #: The culprits kill their worker some time later, whatever is running then.
    late: bool = False
    #: Further sets of cases that make it go wrong, without some or all of `culprits`.
    others: list[list[Step]] = field(default_factory=list)
    #: The cases without which it skips, or lacks a fixture to tear down. They are not to blame.
    prerequisites: list[Step] = field(default_factory=list)


class Confirmer:
    """`has_budget` is asked before each replay."""

    def __init__(self, trials: Trials, judge: Judge, has_budget: Callable[[], bool]) -> None:
        self._trials = trials
        self._judge = judge
        self._has_budget = has_budget

    def explain(self, suspect: Trial, alone: Result | None = None) -> Explanation:
        """`alone` is its result by itself, if it has been run so already."""
        first, history = suspect.result, suspect.history
        attempts = [_attempt(first, len(history))]
        if alone is None and self._repeats_hang_alone(suspect):
            return Explanation(replace(first, attempts=attempts, confirmed=True))
        try:
            alone = alone or self._replay([Step(first.case)], suspect.following)[first.case]
            attempts.append(_attempt(alone, 0))
            if self._resembles(alone, first):
                better_told = self._trouble(first) < self._trouble(alone) or _same_failure(
                    first, alone
                )
                stands = alone if better_told else _worse(first, alone)
                return Explanation(replace(stands, attempts=attempts, confirmed=True))
            # A case that is worse off alone needed those before it, and they did it no harm.
            if not history or alone.status.severity > first.status.severity:
                raise Unsteady
            if _was_skipped(alone, first):
                return self._explain_after_prerequisites(suspect, attempts)
            search, late = self._search_for(suspect, attempts)
            culprits = search.culprits(history) or []
            if self._only_set_up(culprits, suspect, alone):
                stands = replace(first, attempts=attempts, confirmed=True)
                return Explanation(stands, prerequisites=culprits)
        except Unsteady:
            assert alone is not None
            if alone.status is Status.PASS and not _was_skipped(alone, first):
                return Explanation(flaky(first, attempts))
            # Wrong both times, in two ways. A known failure must not cover the unexpected one.
            both_new = bool(self._trouble(alone))
            stands = _worse(first, alone) if both_new else first
            return Explanation(replace(stands, attempts=attempts, confirmed=both_new))
        except OutOfBudget:
            return _unexplained(first, attempts, "the time for confirming results ran out")
        except Inconclusive:
            return _unexplained(first, attempts, "its replays kept dying before they reached it")
        others = self._other_culprits(search, culprits, history)
        return Explanation(self._cleared(alone, attempts), culprits, late, others)

    def _only_set_up(self, culprits: list[Step], suspect: Trial, alone: Result) -> bool:
        """Whether all that they did was to take a shared fixture whose teardown always fails."""
        first, faults = suspect.result, shared_faults(suspect.result)
        has_more = any(part not in faults for part in self._judge.unexplained(first))
        if not faults or (has_more and not self._trouble(alone)):
            return False
        order = without_tests([*culprits, Step(first.case)], faults, suspect.following)
        again = self._run(order).get(first.case)
        return again is not None and places_in(first) <= places_in(again)

    def _repeats_hang_alone(self, suspect: Trial) -> bool:
        """Whether it hung where a confirmed hang was, with no other case before it."""
        parts = self._judge.unexplained(suspect.result)
        was_alone = not suspect.position or len(parts) > 1  # a sweep goes on in a new worker
        return was_alone and all(part.facts and part.facts.repeats_hang for part in parts)

    def _other_culprits(
        self, search: Search, culprits: list[Step], history: list[Step]
    ) -> list[list[Step]]:
        """A known poisoner must not cover a new one. Past a few, one new poisoner is enough."""
        others: list[list[Step]] = []
        apart = [culprits]
        with contextlib.suppress(Unsteady, Inconclusive, OutOfBudget):  # what is proved stands
            for other in search.others(culprits, history):
                others.append(other)
                if set(other).isdisjoint(culprits):
                    apart.append(other)
                if len(apart) >= FEW and not all(map(self._are_known_poisoners, apart)):
                    break
        return others

    def _are_known_poisoners(self, steps: list[Step]) -> bool:
        return all(
            any(issue.status is Status.POISON for issue in self._judge.issues_for(step.case))
            for step in steps
        )

    def _explain_after_prerequisites(self, suspect: Trial, attempts: list[Attempt]) -> Explanation:
        """It skips when it is alone, so only a replay in which it runs can clear it."""
        first, history = suspect.result, suspect.history

        def held_after(steps: list[Step]) -> Result | None:
            again = self._replay([*steps, Step(first.case)], suspect.following).get(first.case)
            is_fine = again and not self._trouble(again) and not _was_skipped(again, first)
            return again if is_fine else None

        try:
            needed = self._search_for(suspect, attempts)[0].culprits(history) or []
        except Unsteady:
            if again := held_after(history):
                return Explanation(flaky(first, [*attempts, _attempt(again, len(history))]))
            return _unexplained(first, attempts, "it skipped when it ran again")
        held = {step: held_after([s for s in needed if s != step]) for step in needed}
        if own := next(filter(None, held.values()), None):
            attempts.append(_attempt(own, len(needed) - 1))
            culprits = [step for step in needed if held[step]]
            return Explanation(self._cleared(own, attempts), culprits, prerequisites=needed)
        attempts.append(_attempt(first, len(needed)))
        return Explanation(replace(first, attempts=attempts, confirmed=True), prerequisites=needed)

    def clear_alike(self, culprits: list[Step], suspects: Sequence[Trial]) -> list[Result]:
        """Clear, in a few replays for all, those suspects that are victims of known culprits."""
        hopeful = {suspect.result.case: suspect for suspect in suspects}
        own: dict[str, Result] = {}
        has_hang = any(suspect.result.status is Status.TIMEOUT for suspect in suspects)
        for with_them in SHORT_SHARED_PROOF if has_hang else SHARED_PROOF:
            try:
                again = self._replay([*culprits * with_them, *map(Step, hopeful)])
            except OutOfBudget:
                return []
            own |= {} if with_them else again
            hopeful = {
                case: suspect
                for case, suspect in hopeful.items()
                if case in again and self._is_as_a_victim(again[case], suspect.result, with_them)
            }
            if not hopeful:
                break
        return [
            self._cleared(
                own[case],
                [_attempt(s.result, s.position), Attempt(own[case].status, "without its culprits")],
            )
            for case, s in hopeful.items()
        ]

    def _is_as_a_victim(self, again: Result, first: Result, after_culprits: bool) -> bool:
        if after_culprits:
            return self._resembles(again, first)
        return not self._trouble(again) and not _was_skipped(again, first)

    def explain_exit(self, death: Trial) -> list[Explanation]:
        """Results for the cases that make a worker die as it exits, or else one for `<exit>`."""
        first, rest = death.result, death.history
        attempts = [_attempt(first, len(rest))]
        groups: list[list[Step]] = []
        try:
            for linger in (0.0, linger_for(death)):
                search = self._aftermath_search(death, linger, clean_exit=True)
                if search.replay(rest):
                    break
            else:
                raise Unsteady
            everyone = search.replay([]) or self._fixtures_bring(first, rest)
            while not everyone and (not groups or search.replay(rest)):
                culprits = search.culprits(rest, FEW)
                groups.append(culprits or [])
                rest = [step for step in rest if step not in groups[-1]]
                # Where any case at all will do, it is the driver's or a fixture's own exit.
                everyone = not culprits or len(groups) > FEW or (len(groups) > 1 and not rest)
        except Unsteady:
            attempts.append(Attempt(Status.PASS, attempts[0].setting))
            return [Explanation(flaky(first, attempts))]
        except OutOfBudget:
            return [_unexplained(first, attempts, "the time for confirming results ran out")]
        if everyone:
            return [Explanation(replace(first, attempts=attempts, confirmed=True))]
        when = "" if _in_teardown(first) else "as its process was exiting: "
        message = f"after this case, {when}{first.message}"
        return [
            Explanation(replace(first, case=step.case, message=message, confirmed=True), group)
            for group in groups
            for step in group
        ]

    def _fixtures_bring(self, death: Result, steps: list[Step]) -> bool:
        """Whether it comes though no test is called, so that taking a fixture is all they did."""
        order = Order(steps=steps, fixtures_only=True, clean_exit=True, replay=True)
        again = self._run(order).get(EXIT_CASE)
        return again is not None and again.status is death.status

    def _search_for(self, suspect: Trial, attempts: list[Attempt]) -> tuple[Search, bool]:
        """One in which its history has brought the trouble, and whether that is a late death."""
        first, history = suspect.result, suspect.history
        if first.status is Status.CRASH:
            # First without the suspect, or a slow bystander would seem to be needed too.
            late = self._aftermath_search(suspect, linger_for(suspect), clean_exit=False)
            if late.replay(history):
                if late.replay([]):
                    raise Unsteady
                return late, True

        def shows(steps: list[Step]) -> bool | None:
            results = self._replay([*steps, Step(first.case)], suspect.following)
            if (result := results.get(first.case)) is None:
                return None
            if result.status.went_wrong and all(a.status is not result.status for a in attempts):
                attempts.append(_attempt(result, len(steps)))
            return self._resembles(result, first)

        search = Search(shows, SHORT_PROOF if first.status is Status.TIMEOUT else PROOF)
        search.saw([], False)
        search.saw(history, True)
        search.replay(history)
        return search, False

    def _aftermath_search(self, trial: Trial, linger: float, *, clean_exit: bool) -> Search:
        first = trial.result

        def shows(steps: list[Step]) -> bool:
            order = Order(
                steps=steps,
                open_device=not steps,
                linger=linger,
                clean_exit=clean_exit,
                exit_zero=trial.exit_zero,
                replay=True,
            )
            for _ in range(_TRIES_TO_EXIT if clean_exit else 1):
                results = list(self._run(order).values())
                if linger or not any(r.case != EXIT_CASE and r.status.is_death for r in results):
                    break
            counted = [r for r in results if r.case == EXIT_CASE or linger]
            if not clean_exit:  # the suspect's worker had torn down no more than it survived
                counted = [result for result in counted if not _in_teardown(result)]
            return any(result.status is first.status for result in counted)

        return Search(shows, SHORT_PROOF if linger or first.status is Status.TIMEOUT else PROOF)

    def _replay(self, steps: list[Step], following: str = "") -> dict[str, Result]:
        return self._run(Order(steps=steps, replay=True, following=following))

    def _run(self, order: Order) -> dict[str, Result]:
        """The results of the steps that started in the order's first worker."""
        if not self._has_budget():
            raise OutOfBudget
        trials = list(self._trials.run(order))
        if any(killed_outright(trial.result) for trial in trials):
            # The system may have picked this worker for want of memory that others took.
            trials = list(self._trials.run(order))
        return {trial.result.case: trial.result for trial in trials if trial.company is order.steps}

    def _trouble(self, result: Result) -> set[tuple[str, Status]]:
        return {(part.id, part.status) for part in self._judge.unexplained(result)}

    def _resembles(self, result: Result, first: Result) -> bool:
        return bool(self._trouble(result) & self._trouble(first)) or _same_failure(first, result)

    def _cleared(self, own: Result, attempts: list[Attempt]) -> Result:
        return replace(own, attempts=attempts, confirmed=True if self._trouble(own) else None)


def _same_failure(first: Result, alone: Result) -> bool:
    """It failed just as before, and only the first check met a device that was not its own."""
    return (
        first.status is Status.LOST
        and alone.status is Status.FAIL
        and first.facts is not None
        and first.facts.before_loss == alone.message
    )


def _was_skipped(again: Result, first: Result) -> bool:
    """Whether it, or a subcase that had run, did not run this time. That clears nothing."""
    skips = [result.subcase_counts.get(Status.SKIP, 0) for result in (again, first)]
    return again.status is Status.SKIP or skips[0] > skips[1]


def _in_teardown(death: Result) -> bool:
    return death.facts is not None and death.facts.phase is Phase.SHARED_TEARDOWN


def linger_for(trial: Trial) -> float:
    return min(trial.elapsed * 1.5 + 0.2, MAX_LINGER)


def _attempt(result: Result, earlier: int) -> Attempt:
    setting = f"after {earlier} case{'s' * (earlier != 1)}" if earlier else "alone"
    message = result.message if result.status.went_wrong else ""
    return Attempt(result.status, setting, message, result.facts)


def _worse(first: Result, second: Result) -> Result:
    return second if second.status.severity > first.status.severity else first


def _unexplained(first: Result, attempts: list[Attempt], why: str) -> Explanation:
    message = f"{first.message}\nNot confirmed: {why}."
    if attempts[-1].setting == "alone" and attempts[-1].status is Status.PASS:
        message += " It holds alone, so the cause may be a case before it."
    return Explanation(replace(first, message=message, attempts=attempts, confirmed=False))
