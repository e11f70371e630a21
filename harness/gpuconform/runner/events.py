"""What an executor tells those above it. Nothing here knows a test framework, or does I/O."""

from __future__ import annotations

from dataclasses import dataclass, field

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.protocol.facts import Phase
from gpuconform.protocol.job import LATER_FAULT, OUTSIDE_SUBCASES, Step
from gpuconform.protocol.status import Status, worst


class Stopped(Exception):
    """The run has been told to end."""


class AdapterGone(Exception):
    """No more workers can be had on this adapter, for the reason given."""


@dataclass
class Collection:
    """A suite's cases, on one adapter or on none."""

    cases: list[str] = field(default_factory=list)
    isolated: list[str] = field(default_factory=list)
    #: Cases that need each other, so that no cut may part them.
    in_one_place: list[str] = field(default_factory=list)
    #: Only cases with the same number can share a worker. Empty if all can.
    groups: dict[str, int] = field(default_factory=dict)
    #: Of the files that raised, skipped or died, by case.
    results: dict[str, Result] = field(default_factory=dict)
    #: Those of `results` that may have cost the cases of any other file.
    shared: set[str] = field(default_factory=set)
    #: Files that tried to open another API, and which.
    other_apis: dict[str, str] = field(default_factory=dict)
    #: The APIs that each of `results` had asked for a device.
    consulted: dict[str, list[str]] = field(default_factory=dict)
    #: It can fail its own session, whatever its cases do.
    judges_session: bool = False
    #: The cases whose marks or fixtures keep them to other adapters.
    left_out: list[str] = field(default_factory=list)
    #: A user's cases whose workers may be forks, and those that marks skip whatever the worker.
    may_be_forked: list[str] = field(default_factory=list)
    marked_skips: list[str] = field(default_factory=list)
    #: Whether it can be told if a case uses the adapter.
    is_watched: bool = False
    signs: list[str] = field(default_factory=list)
    digest: str = ""
    #: What it tests depends on the run's seed.
    is_random: bool = False
    rules: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Started:
    """A step is about to run. Under `Order.sync` it waits until the next event is asked for."""

    step: Step


@dataclass
class Ran:
    """A case ran in one worker: all of it, or as much as came before the worker's end."""

    result: Result
    #: The worker's number.
    worker: int = 0
    #: Seconds from the start of the worker's first case.
    elapsed: float = 0.0
    #: The subcase that ended the worker, and those that were still to come.
    stopped_at: str | None = None
    left: list[str] = field(default_factory=list)
    other_api: str | None = None
    #: The APIs that it asked for a device, if it skipped.
    consulted: list[str] = field(default_factory=list)
    #: It opened the adapter, or gave it work.
    used_adapter: bool = False
    #: Its worker was a fork of a process that had imported a user's code.
    forked: bool = False
    #: Its failure sets its process's exit code, which then tells of no other fault.
    hides_exit: bool = False
    #: It would not under `Order.exit_zero`.
    can_exit_zero: bool = False
    #: How it stood before the fixtures that it shares came down, if it skipped or had an xfail.
    before_teardown: Result | None = None

    @property
    def is_proof(self) -> bool:
        """Whether it shows that the column was tested: it used the adapter, and its test ran."""
        status, facts = self.result.status, self.result.facts
        was_called = status is not Status.ERROR or bool(facts and facts.phase is Phase.TEARDOWN)
        return self.used_adapter and was_called and status is not Status.SKIP and not self.other_api


@dataclass
class Aftermath:
    """The worker died, or hung, after the last case that it ran."""

    result: Result
    worker: int = 0
    elapsed: float = 0.0
    forked: bool = False


@dataclass
class DeviceRefused:
    """The order asked for the device to be opened, and it did not open."""

    reason: str


@dataclass
class Remarked:
    """The suite has a warning, or something else to say that belongs to no case."""

    text: str


@dataclass
class SessionFailed:
    """The suite has failed its own session, whatever its cases did."""

    reason: str


@dataclass
class SessionEnded:
    """The suite has judged the cases of this worker."""

    #: Why it fails them, if it does.
    reasons: list[str]


@dataclass
class Conclusion:
    """What can be said of a suite only when it has run on every adapter."""

    #: To be shown as it is.
    table: str = ""
    #: Why it fails its session, if it does.
    failure: str = ""
    #: It has a verdict that is meant for a run of all its cases.
    has_gate: bool = False


class CaughtUp:
    """No other event is waiting, so this is a good moment to write."""


Event = (
    Started | Ran | Aftermath | DeviceRefused | Remarked | SessionFailed | SessionEnded | CaughtUp
)


def summarise_subcases(result: Result) -> None:
    """Give a result the status, the message and the facts of its worst subcase."""
    result.status = worst(subcase.status for subcase in result.subcases)
    first = next(subcase for subcase in result.subcases if subcase.status is result.status)
    wrong = len({part.id for part in result.subcases} - {OUTSIDE_SUBCASES, LATER_FAULT, EXIT_CASE})
    total = sum(result.subcase_counts.values()) + len(result.subcases_left)
    result.facts = first.facts
    result.message = f"{first.id}: {first.message}"
    if total:
        result.message += f"\n({wrong} of {total} subcases went wrong)"
    else:  # it has no sweep, and went wrong in more than one way
        others = (part for part in result.subcases if part is not first)
        result.message += "".join(f"\n{part.id}: {part.message}" for part in others)
    if left := result.subcases_left:
        named = ", ".join(left[:5]) + (", ..." if len(left) > 5 else "")
        result.message += f"\nThe sweep was given up with {len(left)} subcases left: {named}"
