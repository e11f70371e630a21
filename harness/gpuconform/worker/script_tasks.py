"""The child process that turns a recording into a script, shrinks it, and runs it."""

from __future__ import annotations

import functools
import json
import os
import pkgutil
import shlex
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from gpuconform.backends.registry import find_backend
from gpuconform.protocol import messages
from gpuconform.protocol.facts import has_harmed_device
from gpuconform.protocol.job import START_UP_SECONDS, ScriptJob
from gpuconform.protocol.script_tasks import Answer, Task
from gpuconform.scripting.dialect import Dialect, Ending, Style
from gpuconform.scripting.record.recorder import Recording, read_recording
from gpuconform.scripting.shrink import same_failure
from gpuconform.scripting.shrink.processes import PythonDialect
from gpuconform.scripting.shrink.shrinking import Shrinker
from gpuconform.scripting.trace import (
    DROP,
    HOST,
    Death,
    SameAsSeen,
    Trace,
    Unscriptable,
    WrongError,
    WrongValues,
)
from gpuconform.worker import system
from gpuconform.worker.channel import Channel
from gpuconform.worker.device_session import DeviceSession

#: A script that does not fail at once gets this many runs in all.
_MOST_RUNS = 3
_USUAL_LINES = 40
_SYMPTOM = "This script looks for the very result that was seen, and would not notice another."


def carry_out(job: ScriptJob, channel: Channel) -> int:
    task = Task(**json.loads(Path(job.task).read_bytes()))
    os.chdir(Path(task.answer).parent)
    dialect = pkgutil.resolve_name(find_backend(job.target.backend).dialect)(job.target)
    still_here = functools.partial(channel.send, messages.Alive())
    still_here()
    if task.recording:
        _prepare(dialect, job, task)
        try:
            answer = _make(dialect, task, job.timeout, still_here)
        except Unscriptable as error:
            answer = Answer(problem=str(error))
    else:
        ending = dialect.run(Path(task.script), job.timeout + START_UP_SECONDS, elsewhere=True)
        answer = Answer(
            runs=1, returncode=ending.returncode, output=ending.output, seen=ending.complaint
        )
    Path(task.answer).write_text(json.dumps(asdict(answer)), "utf-8")
    channel.send(messages.Done())
    return 0


def _prepare(dialect: Dialect, job: ScriptJob, task: Task) -> None:
    if isinstance(dialect, PythonDialect):
        devices = DeviceSession(dialect.target, lambda: None)
        devices.prepare(uses_fixtures=True)
        dialect.may_fork = job.may_fork and devices.safe_to_fork()
        dialect.in_child = functools.partial(system.die_with_parent, os.getpid())
        plain = {**os.environ, **task.unpinned}
        dialect.plain_environment = {name: v for name, v in plain.items() if v is not None}


def _make(dialect: Dialect, task: Task, timeout: float, still_here: Callable[[], None]) -> Answer:
    recording = read_recording(Path(task.recording))
    trace = _trace_of(recording, task)
    problem = "no script fails as the case did"
    for literal in (False, True):
        style = Style(patience=timeout, literal=literal)
        shrinker = Shrinker(dialect, style, task.seconds, still_here)
        if not shrinker.shrink(trace):
            problem = f"the same calls in a script {_describe(shrinker.ending)}"
            continue
        style = replace(style, polished=True, in_c=task.script.endswith(".c"))
        for candidate in _candidates(dialect, style, shrinker.history):
            answer = _hand_over(dialect, task, candidate, style, shrinker, still_here)
            if answer.failed:
                is_risky = recording.is_risky or has_harmed_device(task.status, task.output)
                return replace(answer, recorded_calls=_count_calls(trace), is_risky=is_risky)
            problem = (
                f"run by itself, the script {_describe(Ending(answer.returncode, answer.output))}"
            )
    return Answer(problem=problem)


def _trace_of(recording: Recording, task: Task) -> Trace:
    steps, seeds = recording.steps, tuple(recording.seeds)
    if not any(step.epoch or step.error or not step.returned for step in steps):
        raise Unscriptable("the case makes its calls through a framework, and not a fixture")
    if task.status == "crash" and task.returncode == 0:
        raise Unscriptable("the driver ends the process with status 0, as if a script had held")
    unfinished = [step.id for step in steps if not step.returned]
    if task.status in ("crash", "timeout") or unfinished:
        calls = [step.id for step in steps if step.name not in (DROP, HOST)]
        # A case that waits for a call in a thread, and gives up on it, has seen a hang too.
        death = Death(
            None if task.status == "fail" else task.returncode,
            same_failure.place_of_death(task.output),
        )
        return Trace(tuple(steps[: (unfinished or calls)[-1] + 1]), death, seeds)
    refused = [step.id for step in steps if step.error and not step.may_fail]
    if task.status in ("lost", "error") and refused:
        return Trace(tuple(steps[: refused[0] + 1]), WrongError(None), seeds)
    failures = [failed for failed in recording.failures if failed.subcase == task.subcase]
    if not failures:
        raise Unscriptable("it went wrong outside the case's own calls")
    if isinstance(failures[0].failure, str):
        raise Unscriptable(failures[0].failure)
    return Trace(tuple(steps[: failures[0].steps]), failures[0].failure, seeds)


def _candidates(dialect: Dialect, style: Style, history: list[Trace]) -> list[Trace]:
    """The shortest to read, and then larger ones, in case shrinking has left the failure too faint.

    Fewer calls are not always fewer lines: a thousand alike fold into one loop.
    """
    lengths = {}
    for index in dict.fromkeys((*range(len(history))[::-1][:3], len(history) // 2, 0)):
        try:
            lengths[index] = dialect.write(history[index], style).count("\n")
        except Unscriptable:
            if index == 0 and not lengths:
                raise
    last = max(lengths)
    first = last if lengths[last] <= _USUAL_LINES else min(lengths, key=lengths.__getitem__)
    return [history[i] for i in dict.fromkeys((first, len(history) // 2, 0)) if i in lengths]


def _hand_over(
    dialect: Dialect,
    task: Task,
    trace: Trace,
    style: Style,
    shrinker: Shrinker,
    still_here: Callable[[], None],
) -> Answer:
    path, is_symptom = Path(task.script), isinstance(trace.failure, SameAsSeen)
    script = dialect.write(trace, style)
    path.write_text(script, "utf-8")
    runs, failed, ending = 0, False, Ending(0, "")
    while runs < _MOST_RUNS and not failed and ending.seconds < style.patience:
        still_here()
        runs, ending = runs + 1, dialect.run(path, style.patience + START_UP_SECONDS)
        failed = same_failure.signature(trace, script, ending) is not None
    seen = ending.complaint
    # Shrinking changes the numbers of a wrong value, and nothing in the words of any other failure.
    is_told = any(line.endswith(seen.partition(", at index")[0]) for line in task.head)
    own = [f"Seen by this script: {seen}"] * (
        isinstance(trace.failure, WrongValues) and not is_told
    )
    head = [*task.head, *own, *[_SYMPTOM] * is_symptom]
    if style.in_c and isinstance(dialect, PythonDialect):
        name = f"./{task.name}" if task.name.startswith("-") else task.name
        head.insert(0, shlex.join(dialect.compile_command(name, name[: -len(".c")] or "bug")))
    path.write_text(dialect.write(trace, replace(style, head=head)), "utf-8")
    return Answer(
        runs=runs,
        failed=failed,
        returncode=ending.returncode,
        output=ending.output,
        seen=seen,
        kept_calls=_count_calls(trace),
        out_of_time=shrinker.out_of_time,
        knows_only_the_symptom=is_symptom,
    )


def _count_calls(trace: Trace) -> int:
    return sum(not step.name.startswith("<") for step in trace.steps)


def _describe(ending: Ending) -> str:
    if ending.returncode in (0, None):
        return "did not end" if ending.returncode is None else "held"
    last = ending.output.strip().rpartition("\n")[2][:300]
    return f"ended otherwise, with status {ending.returncode}: {last}"
