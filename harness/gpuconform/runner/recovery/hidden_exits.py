"""Failing cases set a test program's exit code, which then tells of no other fault.

If they leave the run green, the exit is sought again: with the framework told to exit 0 whatever
its cases do, or else without them. But the other cases may need them to clean up.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.protocol.facts import Phase
from gpuconform.protocol.job import Order, Step
from gpuconform.protocol.status import Status, Verdict
from gpuconform.runner.recovery.confirm import Explanation
from gpuconform.runner.recovery.trials import Trial, Trials

_MOST_NAMED = 3


@dataclass(frozen=True)
class HiddenExit:
    #: The cases of the worker, and those of them that cannot be in its rerun.
    ran: list[Step]
    left_out: list[Step]

    @classmethod
    def of(cls, trials: list[Trial], latest: Callable[[str], Result | None]) -> HiddenExit | None:
        failed = [latest(trial.result.case) for trial in trials if trial.hides_exit]
        if not failed or any(own and own.verdict is Verdict.NEW for own in failed):
            return None
        ran = [trial for trial in trials if trial.result.exit_work]
        left_out = [Step(it.result.case) for it in ran if it.hides_exit and not it.can_exit_zero]
        hidden = cls([Step(trial.result.case) for trial in ran], left_out)
        return hidden if hidden.rerun else None

    @property
    def rerun(self) -> list[Step]:
        left_out = set(self.left_out)
        return [step for step in self.ran if step not in left_out]

    def review(self, found: Explanation, death: Result, trials: Trials) -> Explanation | None:
        """What is left of a fault at the rerun's end. None if it came for want of the others."""
        if not self.left_out or found.result.status is Status.FLAKY:
            return found
        culprits = found.culprits or self.rerun
        shown = _signs([*filter({*culprits, *self.left_out}.__contains__, self.ran)], trials)
        if death.facts and death.facts.phase is Phase.SHARED_TEARDOWN:
            # No exit code could have hidden that, but it takes the code too. Words are left.
            words = "; ".join(sorted(_words(shown) - _words(_signs(self.left_out, trials))))
            message = f"known failures hide its code, but the exit says: {words}"
            return _on_exit(death, message, found.culprits) if words else None
        # What tells of the fault beside a failure that is too early to clean up?
        few, failing = found.culprits or culprits[:1], self.left_out[:1]
        own, both, lone = (_signs(steps, trials) for steps in (few, [*failing, *few], failing))
        signs = (own & both) - lone if lone else set()
        if signs and signs <= shown:
            return found
        # Or they make up for each other, as an acquisition and its release do.
        quiet, signs = (lone, signs) if signs else (both, (own & lone) - both)
        if signs and quiet and shown and signs.isdisjoint(shown) and _words(shown) <= quiet:
            return None
        later = set(self.ran[self.ran.index(culprits[0]) :])
        if absent := [step for step in self.left_out if step in later]:
            doubt = f"without {_names(absent)}, whose failure hides it or which cleans up."
            return _on_exit(death, f"{death.message}\nThat was seen {doubt}", found.culprits)
        doubt = f"That was seen without {_names(self.left_out)}, whose failure would hide it."
        found.result.message += f"\n{doubt}"
        return found


def _on_exit(death: Result, message: str, culprits: list[Step]) -> Explanation:
    after = f"after {_names(culprits)}, " * bool(culprits)
    return Explanation(replace(death, message=after + message, confirmed=True), culprits)


def _signs(steps: list[Step], trials: Trials) -> set[object]:
    """The code and the lines of the exit after these. Empty if they cannot run in this order."""
    for trial in list(trials.run(Order(steps=steps, replay=True, only_exit=True))):
        result = trial.result
        if result.case == EXIT_CASE and result.facts:
            lines = (re.sub(r"0x\w+|-?\d+", "", it).strip() for it in result.output.splitlines())
            return {result.facts.returncode, *filter(None, lines)}
    return set()


def _words(signs: set[object]) -> set[str]:
    return {sign for sign in signs if isinstance(sign, str)}


def _names(steps: list[Step]) -> str:
    more = len(steps) - _MOST_NAMED
    return ", ".join(step.case for step in steps[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
