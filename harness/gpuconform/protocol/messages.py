"""What a child process tells the supervisor. Both sides use these classes.

Each travels as a JSON array of its class's name and its fields. `mark` is the number of the
boundary in the output at which the message was sent.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from gpuconform.protocol.device import DeviceInfo
from gpuconform.protocol.facts import Facts
from gpuconform.protocol.status import Status


class Message:
    pass


@dataclass
class Problem(Message):
    """The process cannot do its job."""

    kind: Literal["missing", "unavailable", "usage", "bug"]
    text: str


@dataclass
class Alive(Message):
    """A step begins that has no message of its own, and with it a new deadline."""


@dataclass
class Devices(Message):
    devices: list[DeviceInfo]


@dataclass
class Tried(Message):
    """A device was opened, or `error` says why not."""

    error: str | None
    advice: str = ""


@dataclass
class Collecting(Message):
    #: The file's case id and path. Both are empty between files.
    case: str = ""
    path: str = ""
    mark: int = 0


@dataclass
class FileResult(Message):
    """A file raised or skipped while it was collected."""

    case: str
    status: Status
    message: str
    other_api: str | None
    #: As in `Outcome`.
    consulted: list[str] = field(default_factory=list)


@dataclass
class Collected(Message):
    mark: int
    cases: list[str] = field(default_factory=list)
    isolated: list[str] = field(default_factory=list)
    #: The bindings that the suite has imported, and the fixtures of ours that it takes.
    signs: list[str] = field(default_factory=list)
    #: The rules that each case names, from a session of the built-in suites on no adapter.
    rules: dict[str, list[str]] = field(default_factory=dict)
    digest: str = ""
    forkable: bool = False
    #: If it is not, the last slow import after which it was.
    fork_point: str = ""
    #: It has a helper, a socket or a file to write, so a second session must not start beside it.
    holds_something: bool = False
    #: What it tests depends on the run's seed.
    is_random: bool = False
    #: Those of a user's cases whose marks or fixtures keep them to other adapters.
    left_out: list[str] = field(default_factory=list)
    #: It can fail its own session, whatever its cases do.
    judges_session: bool = False
    #: The cases whose marks say that they need others in their process.
    in_one_place: list[str] = field(default_factory=list)
    #: Those of a user's cases that marks keep from running, by conditions that are settled.
    marked_skips: list[str] = field(default_factory=list)
    #: Of what the marks have settled, for `PytestJob.first_marks`.
    marks_digest: str = ""


@dataclass
class AtForkPoint(Message):
    """The session waits for orders, with the rest of the suite still to be collected."""

    mark: int


@dataclass
class ExitChanged(Message):
    """The worker's exit has changed something that outlasts it, such as a file."""


@dataclass
class Forked(Message):
    pid: int


@dataclass
class Ended(Message):
    """The forked worker has ended, with this status in subprocess's form."""

    returncode: int


@dataclass
class Opened(Message):
    """The device is open, which is what a standby worker is waited for."""


@dataclass
class Began(Message):
    case: str
    rules: list[str] = field(default_factory=list)


@dataclass
class Sweep(Message):
    subcases: list[str]


@dataclass
class SubcaseBegan(Message):
    """The one before it, unless it had a SubcaseEnded, has passed. None ends the sweep."""

    id: str | None
    mark: int


@dataclass
class InSubtest(Message):
    """The innermost of pytest's or unittest's subtests that is now running, if any."""

    id: str | None
    mark: int
    #: Another worker could leave it out, and so reach those after it.
    can_go_on: bool = False


@dataclass
class Deadline(Message):
    """The case's own deadline is `seconds` long, with this much left. None ends it."""

    seconds: float | None = None
    left: float = 0.0


@dataclass
class Remark(Message):
    """A warning, or something else about the suite that its user should know."""

    text: str


@dataclass
class Warned(Message):
    """One node's warnings so far, in a suite that allows only so many in all."""

    node: str
    count: int
    allowed: int


@dataclass
class SessionFailed(Message):
    """The suite has failed its session, while its cases ran."""

    reason: str


@dataclass
class SessionEnded(Message):
    """The suite's last hooks have run. What they printed before `mark`, if given, says more."""

    #: Why they fail the session, if they do.
    reasons: list[str]
    mark: int | None = None


@dataclass
class Coverage(Message):
    table: str
    #: Why the gate is shut, if it is.
    failure: str
    has_gate: bool


@dataclass
class SubcaseEnded(Message):
    id: str
    status: Status
    message: str
    mark: int
    facts: Facts | None = None


@dataclass
class Observed(Message):
    name: str
    value: str


@dataclass
class Checking(Message):
    """The device is about to be checked, after this went wrong. None says that it answered."""

    message: str | None


@dataclass
class Fault:
    status: Status = Status.PASS
    message: str = ""
    #: The traceback.
    details: str = ""
    facts: Facts | None = None


@dataclass
class Outcome(Fault):
    """How a case ended, or the first way in which it went wrong."""

    later: list[Fault] = field(default_factory=list)
    xfail: str | None = None
    #: It needs this binding, or one of these stacks, and the adapter's is another.
    other_api: str | None = None
    #: The bindings and stacks that it asked for a device before it skipped, the adapter's too.
    consulted: list[str] = field(default_factory=list)
    #: It left something that runs, is waited for or is checked when its worker ends.
    exit_work: bool = False


@dataclass
class WentWrong(Message):
    """The case so far, so that a death in its teardown does not take this failure along."""

    outcome: Outcome


@dataclass
class Leaving(Message):
    """The case is over but for the fixtures that it shares with others, which now come down."""

    seconds: float
    mark: int
    outcome: Outcome | None = None
    #: It opened the adapter, or gave it work.
    used_adapter: bool = False


@dataclass
class Finished(Message):
    seconds: float
    mark: int
    #: None for a plain pass.
    outcome: Outcome | None = None
    #: It opened the adapter, or gave it work.
    used_adapter: bool = False


@dataclass
class Done(Message):
    """The worker has run all that it is going to. What follows is its wait, and its exit."""
