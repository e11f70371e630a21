"""What the supervisor tells a child process. Each travels as a JSON file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gpuconform.protocol.device import Source, Target

#: Starting Python and importing a binding is no step of a driver's, so a short --timeout spares it.
START_UP_SECONDS = 20.0

#: Names the folder for caches that outlive a run.
CACHE_VARIABLE = "GPUCONFORM_CACHE_DIR"

#: Starts each message on the channel, and each boundary in the output. A test does not know the
#: token that follows, so nothing that it writes can pass for either.
MESSAGE_MARK = b"\x1e"

#: The exit status and the last words of a child that finds no room for its channel.
NO_ROOM_STATUS, NO_ROOM_WORDS = 74, "gpuconform: no room for the worker's messages"

#: Within a job's `shared_folder`. It exists once a session has measured coverage.
COVERAGE_FOLDER = "coverage"

#: A real-time signal of Linux. With `Order.may_end_early`, it ends a worker with its stack written.
END_WITH_STACK = 61

#: The supervisor's word to a worker that waits for one.
GO = "go"

#: The id of trouble that a case with subcases has outside any of them.
OUTSIDE_SUBCASES = "<case>"
#: The id of trouble that a case has after it has gone wrong already, as in its teardown.
LATER_FAULT = "<later>"


@dataclass(frozen=True, kw_only=True)
class Job:
    """The work of one process. Whoever starts the process fills in these five."""

    token: str = ""
    #: The path of the channel file. The stack goes beside it.
    channel: str = ""
    #: 0 for a process that has a keeper already.
    supervisor: int = 0
    timeout: float = 0.0
    #: Saves the native stack at a fatal signal. Empty where there is none.
    crash_library: str = ""

    #: Removed when the process has ended.
    temp_folder: str = ""


@dataclass(frozen=True, kw_only=True)
class PrestartJob(Job):
    """Import pytest, and then wait for the path of a PytestJob."""


@dataclass(frozen=True, kw_only=True)
class ProbeJob(Job):
    source: Source
    #: It starts with this device, because an earlier probe died on the one before.
    first_device: int = 0


@dataclass(frozen=True, kw_only=True)
class ScriptJob(Job):
    target: Target
    #: The JSON file of a `script_tasks.Task`.
    task: str
    may_fork: bool = False


@dataclass(frozen=True, kw_only=True)
class PytestJob(Job):
    """Collect a suite, and then take orders."""

    #: None in a session that only looks at which APIs a suite uses.
    target: Target | None = None
    pytest_args: list[str] = field(default_factory=list)
    #: The folders of the built-in suites to run, by name. Empty for a user's suite.
    suites: dict[str, str] = field(default_factory=dict)
    #: Files that killed an earlier process while it collected.
    fatal_files: list[str] = field(default_factory=list)
    #: Collect no test file but these, to see whose fault a death while collecting is.
    only_files: list[str] | None = None
    subcase: str | None = None
    hazardous: bool = False
    exhaust: bool = False
    thorough: bool = False
    may_fork: bool = False
    #: Wait for orders once this module is imported. Each fork collects the rest by itself.
    fork_point: str = ""
    seed: int = 1
    #: To be set first, in a process that was started before its adapter was known.
    variables: dict[str, str] = field(default_factory=dict)
    #: For what the sessions of one run leave to each other.
    shared_folder: str = ""
    #: The cases with parameters that the adapter's first session found.
    first_cases: list[str] = field(default_factory=list)
    #: The `marks_digest` of that session. A fork that collects the rest must come to the same.
    first_marks: str = ""
    #: Collect nothing, and report the coverage that the other sessions have measured.
    reports_coverage: bool = False


def job_from(kind: str, fields: dict[str, Any]) -> Job:
    """`kind` is the name of its class."""
    if fields.get("source"):
        fields["source"] = Source(**fields["source"])
    if fields.get("target"):
        fields["target"] = Target.from_dict(fields["target"])
    return next(job for job in Job.__subclasses__() if job.__name__ == kind)(**fields)


class Step(NamedTuple):
    case: str
    #: In a sweep, go on after this subcase, which ended the last worker.
    after: str | None = None


@dataclass(frozen=True, kw_only=True)
class Order:
    """What one worker does in its life."""

    steps: list[Step]
    #: It repeats cases to explain a result, and has its device to itself.
    replay: bool = False
    #: No fork will do: it needs a process that has imported the suite by itself.
    fresh: bool = False
    #: The case that came next when the last step first ran. Fixtures that it shares stay up.
    following: str = ""
    #: Open the device first, to see whether it still opens.
    open_device: bool = False
    #: Open the device, wait for GO, and read this order's file again.
    stand_by: bool = False
    stop_on_failure: bool = False
    #: It does not stop for these, whose failure may be a known one.
    may_fail: list[str] = field(default_factory=list)
    #: Set up and tear down each case's fixtures, and call no test.
    fixtures_only: bool = False
    #: With that, leave out the fixtures that a case has to itself. These shared ones are set up
    #: in any case, since one of those, or the test, may have asked for them at run time.
    only_shared: list[str] = field(default_factory=list)
    #: Seconds to wait after the last case, for a death that arrives late.
    linger: float = 0.0
    #: Leave through pytest's and Python's own exit, to see whether that survives.
    clean_exit: bool = False
    #: A test program's framework is to exit 0 whatever its cases do, if it can be told to.
    exit_zero: bool = False
    #: A test program's cases get no event, and its exit gets one however it goes. There is none
    #: if one process cannot be made to run them in this order.
    only_exit: bool = False
    #: It repeats the whole suite for the session's verdict, which no worker had seen enough for.
    for_verdict: bool = False
    #: The steps that pytest is to report as `xfail(run=False)`, since they would end the worker.
    withheld: list[str] = field(default_factory=list)
    #: Wait before each case until its `start` is on the disk.
    sync: bool = False
    #: The supervisor knows of a hang, and may send END_WITH_STACK.
    may_end_early: bool = False
    #: Each step has at least this long, whatever the timeout.
    step_seconds: float = 0.0
    #: The subtests of the first step that have ended earlier workers.
    fatal_subtests: list[str] = field(default_factory=list)
    channel: str = ""


def layer_log_path(channel: str) -> str:
    """The pipe that the validation layer logs to. It exists only under `--validate`."""
    return f"{channel}.layer"


def captured_paths(channel: str) -> tuple[str, str]:
    """The standard output and error that a worker has not passed on yet, if it captures them."""
    return f"{channel}.out", f"{channel}.err"


def crash_path(channel: str) -> str:
    return f"{channel}.crash"


def stack_path(channel: str) -> str:
    return f"{channel}.stack"
