"""Has a case recorded, and its recording made into a script that has been seen to fail."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from gpuconform.backends.registry import all_backends
from gpuconform.model.exits import CommandError
from gpuconform.model.records import Result, Subcase
from gpuconform.model.redaction import own_redactor
from gpuconform.protocol.device import Target
from gpuconform.protocol.facts import Facts, Phase, has_harmed_device
from gpuconform.protocol.job import OUTSIDE_SUBCASES, Order, Step
from gpuconform.protocol.script_tasks import RECORDING_OPTION, Answer, Task
from gpuconform.protocol.status import Status
from gpuconform.report.files import write_atomically
from gpuconform.report.text import one_line
from gpuconform.repro.head import rule_lines, script_head
from gpuconform.results.verdicts import wrong_parts
from gpuconform.runner import Session, Settings

SHRINKING_SECONDS = 60.0

#: A case of many calls takes several times as long while they are recorded.
_SLOWER = 5


@dataclass(frozen=True, kw_only=True)
class Request:
    target: Target
    case: str
    out: Path
    #: The suite, the Python and the timeout.
    settings: Settings
    expected_status: Status | str
    #: By default, the first that ends with that status.
    subcase: str | None = None
    #: The rules that it breaks, where known issues name them.
    rules: Sequence[str] = ()
    #: The id of the finding that the case was written for, if any.
    finding: str = ""
    seconds: float = SHRINKING_SECONDS
    say: Callable[[str], None] = lambda _: None
    #: Once it is set, Stopped is raised.
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def suffix(self) -> str:
        return ".c" if is_c(self.out) else script_suffix(self.target)


@dataclass(frozen=True, kw_only=True)
class Made:
    #: None unless the script was seen to fail as the case did.
    path: Path | None = None
    #: The case went wrong again, whether or not a script came of it.
    came_again: bool = True
    text: bytes = b""
    #: Why there is no script.
    note: str = ""
    answer: Answer = field(default_factory=Answer)
    #: What went wrong when the case was recorded.
    part: Subcase | None = None
    #: A line for each, as `rule_lines` gives them.
    rules: Sequence[str] = ()

    @property
    def lines(self) -> int:
        return self.text.count(b"\n")

    @property
    def reproduced(self) -> bool:
        return self.path is not None


def is_c(file: str | Path) -> bool:
    return str(file).lower().endswith(".c")


def script_suffix(target: Target) -> str:
    return all_backends()[target.backend].script_suffix


def make_script(request: Request) -> Made:
    if not all_backends()[request.target.backend].dialect:
        return Made(note=f"the backend {request.target.backend} cannot write scripts")
    with Session(request.settings, request.stop) as session:
        made = Made(came_again=False)
        # A subcase may go wrong only in what the ones before it have left behind.
        for alone in (True, False) if request.subcase else (True,):
            request.say("Recording it" + ("" if alone else " after the subcases before it"))
            made = _record_and_script(session, request, alone=alone)
            if made.came_again:
                break
        return made


def run_elsewhere(session: Session, script: Path, target: Target) -> Answer:
    """Run a script on another adapter of its API."""
    return session.carry_out(target, Task(script=str(script.absolute())))


def _record_and_script(session: Session, request: Request, *, alone: bool) -> Made:
    recording, target = session.new_path("recording"), request.target
    result = _record(session, request, recording, alone=alone)
    parts = [
        part
        for part in wrong_parts(result)
        if part.status == request.expected_status and request.subcase in (None, part.id)
    ]
    if not parts:
        outcome = f"{result.status}: {one_line(result.message)}".removesuffix(": ")
        return Made(came_again=False, note=f"run again, its status was {outcome}")
    rules = rule_lines(result.rules, request.rules)
    part = parts[0]
    # Each try would hang or reset the GPU once more.
    is_spared = not (target.is_cpu or request.settings.hazardous)
    is_risky = is_spared and has_harmed_device(part.status, part.output)
    # What follows speaks of the finding's pytest file, which the script's reader does not have.
    brief = part.message.partition(" (invocation ")[0]
    told = msgspec.structs.replace(part, message=brief) if request.finding else part
    script = session.new_path(request.suffix.lstrip("."))
    task = Task(
        script=str(script),
        recording=str(recording),
        status=part.status.value,
        returncode=(part.facts or Facts()).returncode,
        output=part.output,
        subcase=None if part.id in ("", OUTSIDE_SUBCASES) else part.id,
        name=request.out.name,
        head=script_head(target, request.finding or request.case, told, rules),
        seconds=0 if is_risky else request.seconds,
        unpinned={
            name: os.environ.get(name) for name in target.source.environment if name != "PATH"
        },
    )
    request.say("Shrinking it, and running the script")
    answer = session.carry_out(target, task, may_fork=not request.settings.spawn)
    if answer.problem:
        return Made(note=answer.problem, part=part, rules=rules)
    text = own_redactor().identifier(script.read_text("utf-8")).encode()
    write_atomically(request.out, [text])
    return Made(path=request.out, text=text, answer=answer, part=part, rules=rules)


def _record(session: Session, request: Request, recording: Path, *, alone: bool) -> Result:
    """Run the case in a worker of its own."""
    arguments = session.new_path("json")
    plugin = {
        "path": str(recording),
        "dialect": all_backends()[request.target.backend].dialect,
        "target": asdict(request.target),
        "subcase": request.subcase,
        "alone": alone,
    }
    arguments.write_text(json.dumps(plugin), "utf-8")
    options = ["-p", "gpuconform.worker.pytest.recording", f"{RECORDING_OPTION}={arguments}"]
    with contextlib.closing(session.open_case(request.target, request.case, options)) as workers:
        found = workers.collect()
        if request.case not in found.cases:
            cause = "; ".join(one_line(result.message) for result in found.results.values())
            raise CommandError(f"{request.case}: {cause or 'the suite no longer has this case'}")
        is_hang = request.expected_status == Status.TIMEOUT
        seconds = request.settings.timeout * (1 if is_hang else _SLOWER)
        own, *later = workers.run(Order(steps=[Step(request.case)], step_seconds=seconds))
    # With one case in the worker, the fixtures that it shares are its own.
    for death in later:
        if death.facts and death.facts.phase is Phase.SHARED_TEARDOWN:
            return msgspec.structs.replace(death, case=own.case, rules=own.rules)
    return own
