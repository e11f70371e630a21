"""Which cases a worker's exit has not been seen for, and how a death there is recorded."""

from __future__ import annotations

from msgspec.structs import replace

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result, Subcase
from gpuconform.protocol.job import OUTSIDE_SUBCASES, Step
from gpuconform.results.verdicts import wrong_parts
from gpuconform.runner.events import summarise_subcases
from gpuconform.runner.recovery.trials import Trial


def short_of_the_exit(steps: list[Step], trials: list[Trial]) -> list[list[Step]]:
    """Smaller workers, for those of the steps whose exit this one did not live to reach."""
    ran = [trial.result.status for trial in trials if trial.result.case != EXIT_CASE]
    parts = [steps[len(ran) :]]
    if ran and ran[-1].is_death:
        parts[:0] = [steps[: len(ran) - 1], [steps[len(ran) - 1]]]
    return [part for part in parts if 0 < len(part) < len(steps)]


def with_death_at_exit(own: Result, death: Result) -> Result:
    """Where the case went wrong too, each is a part with a verdict of its own."""
    if not own.status.went_wrong:
        return replace(death, rules=own.rules, victims=own.victims, culprits=own.culprits)
    # One with that id is from before the run was resumed.
    own = replace(own, subcases=[part for part in own.subcases if part.id != EXIT_CASE])
    return with_late_faults(own, [death.as_part(EXIT_CASE)])


def with_late_faults(own: Result, faults: list[Subcase]) -> Result:
    parts = [replace(part, id=part.id or OUTSIDE_SUBCASES) for part in wrong_parts(own)]
    both = replace(own, subcases=[*parts, *faults], confirmed=True)
    if not parts:
        both.xfail, both.output = None, faults[0].output
    if len(both.subcases) == 1:
        (fault,) = faults
        both.status, both.message, both.facts = fault.status, fault.message, fault.facts
        return replace(both, subcases=[])
    summarise_subcases(both)
    return both
