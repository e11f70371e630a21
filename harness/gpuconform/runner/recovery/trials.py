"""Recovery: after a death in a sweep, the next worker goes on from the next subcase."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from gpuconform.model.records import Result
from gpuconform.protocol.job import OUTSIDE_SUBCASES, Order, Step
from gpuconform.protocol.status import Status
from gpuconform.results.verdicts import Judge
from gpuconform.runner.events import Aftermath, Ran, summarise_subcases

#: A sweep is given up after this many that no known issue explains.
MAX_SWEEP_TIMEOUTS = 3
MAX_SWEEP_DEATHS = 20


class CaseRunner(Protocol):
    """All that recovery knows of processes, so a property test can stand in for them."""

    #: Seconds that workers have run for, not counting waits for their turn.
    busy_seconds: float

    def run(self, order: Order) -> Iterator[Ran | Aftermath]:
        """As `Executor.run`."""
        ...

    def device_problem(self) -> str | None:
        """Why the device does not open in a fresh worker, or None if it does."""
        ...


@dataclass
class Trial:
    """One whole run of a case, or with `<exit>` as its case, a death after the last one."""

    result: Result
    worker: int = 0
    elapsed: float = 0.0
    other_api: str | None = None
    #: Its worker's steps, and how many of them came before it. A copy for each would be quadratic.
    company: Sequence[Step] = field(default_factory=list)
    position: int = 0
    #: As in `Ran`.
    forked: bool = False
    hides_exit: bool = False
    can_exit_zero: bool = False
    before_teardown: Result | None = None
    #: As in its `Order`.
    exit_zero: bool = False

    @property
    def history(self) -> list[Step]:
        """What had run before it, in the worker where it started."""
        return list(self.company[: self.position])

    @property
    def following(self) -> str:
        """The case that was to come next in that worker, if any."""
        return "".join(step.case for step in self.company[self.position + 1 : self.position + 2])


class Trials:
    def __init__(self, runner: CaseRunner, judge: Judge) -> None:
        self._runner = runner
        self._judge = judge
        #: The last worker of the last run did all that it was told, and died of no case.
        self.survived = False

    def run(self, order: Order) -> Iterator[Trial]:
        """Run the order's cases until a worker ends between two, which may leave some unrun."""
        sweep: Trial | None = None
        while True:
            steps, position, self.survived = order.steps, 0, True
            for event in self._runner.run(order):
                trial = Trial(event.result, event.worker, event.elapsed, None, steps, position)
                trial.forked, trial.exit_zero = event.forked, order.exit_zero
                if isinstance(event, Aftermath):
                    self.survived = position == len(steps)
                    yield trial
                    continue
                trial.other_api, trial.hides_exit = event.other_api, event.hides_exit
                trial.can_exit_zero = event.can_exit_zero
                trial.before_teardown = event.before_teardown
                self.survived = not event.result.status.is_death
                if sweep:
                    trial, sweep = replace(sweep, result=_joined(sweep.result, event.result)), None
                if event.left and not self._gives_up(trial.result, event):
                    sweep = trial
                    rest = [Step(event.result.case, event.stopped_at), *steps[position + 1 :]]
                    order = replace(order, steps=rest, open_device=False)
                else:
                    yield trial
                position += 1
            if sweep is None:
                return

    def _gives_up(self, result: Result, event: Ran) -> bool:
        deaths = [part.status for part in self._judge.unexplained(result) if part.status.is_death]
        if len(deaths) < MAX_SWEEP_DEATHS and deaths.count(Status.TIMEOUT) < MAX_SWEEP_TIMEOUTS:
            return False
        result.subcases_left = event.left
        summarise_subcases(result)
        return True


def _joined(first: Result, rest: Result) -> Result:
    first.subcases += rest.subcases
    first.subcases_skipped += rest.subcases_skipped
    if not rest.subcases and rest.status.went_wrong:
        first.subcases.append(rest.as_part(OUTSIDE_SUBCASES))
    first.subcase_counts = dict(Counter(first.subcase_counts) + Counter(rest.subcase_counts))
    first.observations |= rest.observations
    first.seconds = round(first.seconds + rest.seconds, 4)
    summarise_subcases(first)
    return first
