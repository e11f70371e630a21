"""Follows one process of a test program, and turns its output into events."""

from __future__ import annotations

import re
import shutil
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gpuconform.backends.registry import find_backend
from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.protocol.facts import Facts, Phase
from gpuconform.protocol.job import OUTSIDE_SUBCASES, Order, Step
from gpuconform.protocol.status import Status
from gpuconform.runner.events import Aftermath, CaughtUp, Event, Ran, Started
from gpuconform.runner.executors.programs.frameworks import FRAMEWORKS
from gpuconform.runner.executors.programs.frameworks.base import Ambiguous, Began, Sign, is_death
from gpuconform.runner.executors.programs.launch import Entry, outcome
from gpuconform.runner.executors.programs.pinning import Pinning
from gpuconform.runner.process.deaths import Death
from gpuconform.runner.process.program import CAN_HOLD, Program
from gpuconform.runner.process.workspace import Workspace
from gpuconform.runner.validated import add_errors, demand_layer
from gpuconform.worker.reach import Reach

#: Of a passing case's output, this much is kept at each end.
_PASSING_OUTPUT = 1000
#: A case that writes more often than this is not held at each write, unless that is needed.
_MOST_HELD_WRITES = 200
_SANITIZER = re.compile(r"(?m)^SUMMARY: \w+Sanitizer")


@dataclass
class Caution:
    """What an adapter's processes have shown of the need to hold them between cases.

    Only while one is held can a use of a driver be laid to the case that made it.
    """

    #: A case has used the adapter, so the column is tested.
    has_proof: bool = False
    #: Something has used another driver, or looked for another API.
    has_strayed: bool = False
    #: The results that went wrong in a process which was given up for that.
    doubtful: dict[str, Result] = field(default_factory=dict)


class OneProcess:
    """`entries` are of one launch, and the first is to be run. It may end before the last."""

    def __init__(
        self,
        workspace: Workspace,
        pinning: Pinning,
        caution: Caution,
        order: Order,
        entries: Sequence[Entry],
    ) -> None:
        self._workspace, self._pinning, self._caution = workspace, pinning, caution
        self._order, self._entries = order, entries
        self._launch = launch = entries[0].launch
        self._framework = FRAMEWORKS[launch.framework]
        self._scratch = workspace.new_path("program")
        self._cases = [entry.listed for entry in entries if entry.listed.settled is None]
        self._names = {case.name for case in self._cases}
        reader = self._framework.reader_of(self._cases)
        self._reader = reader(launch, [case.name for case in self._cases], self._scratch)
        self._reach = Reach(pinning.watch) if pinning.watch else None
        self._exits_zero = order.exit_zero and bool(self._framework.exit_zero)
        self._next = 0
        self._begun: Counter[str] = Counter()
        #: The case that is running is the one whose turn it is, and no other that its name fits.
        self._is_own = False
        #: The result of a case that has ended, whose fixture is now being torn down.
        self._waiting: Result | None = None
        self._is_in_doubt = self._died_lingering = self._has_passes = False
        self._started = self._case_started = time.monotonic()
        #: It was given up, and its next case needs a process to itself.
        self.wants_one_case = False

    def events(self) -> Generator[Event, None, None]:
        launch, workspace = self._launch, self._workspace
        self._scratch.mkdir()
        command = self._framework.command(launch, self._cases, self._scratch)
        command += self._framework.exit_zero * self._order.exit_zero
        environ, timeout = self._pinning.environment(launch), launch.timeout or workspace.timeout
        if self._reach:
            self._reach.next_step()
        yield Started(Step(self._entries[0].case))
        try:
            try:
                program = Program(
                    workspace,
                    command,
                    environ,
                    launch.folder,
                    timeout,
                    held=True,
                    crash_file=self._pinning.crash_file,
                )
            except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
                result = outcome(Status.ERROR, f"it cannot be started: {error}")
                yield Ran(replace(result, case=self._entries[0].case))
                return
            self._program = program
            with program:
                yield from self._follow(program)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _follow(self, program: Program) -> Iterator[Event]:
        reader, writes = self._reader, 0
        if not self._must_hold():
            program.release()
        for data in program.watch(self._pinning.hangs):
            self._check_for_straying()
            writes += 1
            for sign in reader.feed(data):
                writes = 0
                yield from self._heed(sign)
                if self.wants_one_case:
                    return
            yield CaughtUp()
            if self._is_in_doubt and program.alive:
                return
            if reader.is_done and self._next == len(self._entries) and not self._order.clean_exit:
                return
            if program.is_held and not self._must_hold(is_chatty=writes > _MOST_HELD_WRITES):
                program.release()
        reader.end()
        self._check_for_straying()
        assert program.death is not None
        if self._waiting:
            yield from self._finish(self._waiting)
        if self._next < len(self._entries):
            yield from self._cut_short(program.death)
        else:
            yield from self._aftermath(program.death)

    def _must_hold(self, *, is_chatty: bool = False) -> bool:
        order, caution = self._order, self._caution
        if self._reader.marks is None or self._framework.most_cases == 1:
            return False
        if order.sync or order.linger or self._program.layer or caution.has_strayed:
            return True
        return self._reach is not None and not (caution.has_proof or is_chatty)

    def _check_for_straying(self) -> None:
        """If that happened while it ran freely, its cases are run again, and held."""
        if self._reach and self._reach.has_strayed():
            self._caution.has_strayed = True
            self._is_in_doubt |= CAN_HOLD and len(self._cases) > 1 and not self._program.is_held

    def _heed(self, sign: Sign) -> Iterator[Event]:
        if self._waiting:
            yield from self._finish(self._waiting)
        if self._next == len(self._entries):
            return
        listed = self._entries[self._next].listed
        if isinstance(sign, Began):
            self._program.next_step()
            self._case_started = time.monotonic()
            self._is_own = sign.name == listed.name and self._begun[sign.name] == listed.twins
            is_early = sign.name != listed.name and sign.name in self._names
            self.wants_one_case = is_early and not self._begun[sign.name]
            self._begun[sign.name] += 1
        elif isinstance(sign, Ambiguous) and self._is_own:
            listed.words, self.wants_one_case = (), True  # which has it read from a report
        elif isinstance(sign, Result) and self._is_own:
            self._program.next_step()
            self._is_own = False
            sign.seconds = sign.seconds or round(time.monotonic() - self._case_started, 4)
            # The teardown has begun, so nobody can say whether it or the case drew an error.
            if self._program.layer and self._reader.leaves_fixture(self._following()):
                self._waiting = sign
            else:
                yield from self._finish(sign)

    def _following(self) -> str | None:
        later = (self._entries[place].listed for place in range(self._next + 1, len(self._entries)))
        return next((listed.name for listed in later if listed.settled is None), None)

    def _finish(self, result: Result, *, has_exited: bool = False) -> Iterator[Event]:
        entries, self._waiting = self._entries, None
        yield from self._tell(self._judged(result, has_exited=has_exited))
        if result.status.is_death:
            return
        while self._next < len(entries) and (settled := entries[self._next].listed.settled):
            yield from self._tell(Ran(replace(settled)))
        if has_exited or self._is_in_doubt:
            return
        if self._next < len(entries):
            yield Started(Step(entries[self._next].case))
        elif self._order.linger:
            self._died_lingering = not self._program.linger(self._order.linger)

    def _tell(self, event: Ran) -> Iterator[Event]:
        case = event.result.case = self._entries[self._next].case
        self._next += 1
        self._has_passes |= event.result.status is Status.PASS
        doubtful = self._caution.doubtful
        if self._is_in_doubt:
            if event.result.status.went_wrong:
                doubtful[case] = event.result
            return
        if (
            doubtful
            and (earlier := doubtful.pop(case, None))
            and not event.result.status.went_wrong
        ):
            event.result = earlier  # a second try must not cover it
        self._caution.has_proof = self._caution.has_proof or event.is_proof
        yield event

    def _judged(self, result: Result, *, has_exited: bool) -> Ran:
        event = Ran(result, elapsed=time.monotonic() - self._started)
        if result.status is Status.PASS:
            self._apply_patterns(result)
        self._reader.take_matches()
        if self._reach and not self._is_in_doubt:
            self._add_reach(self._reach, event)
        if layer := self._program.layer:
            add_errors(result, {OUTSIDE_SUBCASES: layer.take()})
            if event.used_adapter and not layer.is_active:
                demand_layer(result)
        if result.status.went_wrong:
            self._workspace.check_room()
        elif len(result.output) > 2 * _PASSING_OUTPUT:
            text = result.output
            result.output = f"{text[:_PASSING_OUTPUT]}\n[...]\n{text[-_PASSING_OUTPUT:]}"
        # Nothing tells what a case has left for the exit, which this process may not reach.
        may_leave_work = self._framework.is_users or self._program.layer is not None
        result.exit_work = may_leave_work and not has_exited and result.status is not Status.SKIP
        has_failed = result.status.went_wrong and result.xfail is None
        event.can_exit_zero = bool(self._framework.exit_zero)
        may_hide = self._framework.is_users and not (has_exited or self._exits_zero)
        event.hides_exit = has_failed and may_hide
        return event

    def _apply_patterns(self, result: Result) -> None:
        reader, checks = self._reader, self._launch.checks
        if skip := reader.has_matched(checks.skip_patterns):
            result.status, result.message = Status.SKIP, f"its output matches {skip}"
        elif failure := reader.has_matched(checks.fail_patterns):
            result.status, result.message = Status.FAIL, f"its output matches {failure}"

    def _add_reach(self, reach: Reach, event: Ran) -> None:
        result = event.result
        reached = reach.judge(went_wrong=result.status.went_wrong)
        event.used_adapter, event.other_api = reached.adapter, reached.needs
        if result.status is Status.SKIP and (target := self._pinning.target):
            event.consulted = reach.consulted(find_backend(target.backend).binding, ever=True)
        remark = reached.remark
        if reached.other_driver:
            remark = f"It used another driver than this adapter's: {reached.other_driver}"
            result.xfail = None
            if not result.status.went_wrong:
                result.status, result.message = Status.ERROR, ""
        if remark:
            result.message = f"{result.message}\n{remark}".strip()
        reach.forget_step()

    def _cut_short(self, death: Death) -> Iterator[Event]:
        reader, code = self._reader, death.returncode
        is_between = self._next > 0 and not self._is_own
        if is_between and reader.is_done and code is not None and reader.explains(code):
            return  # as dEQP does after some failures. The next process goes on
        if is_between and reader.leaves_fixture(self._entries[self._next].listed.name):
            yield from self._aftermath(death)
            return
        result = None
        if reader.current is not None and not self._is_own:
            if is_between:
                return
            why = f"it never began: its name selects {reader.current} too, which died first"
            result = outcome(Status.ERROR, why, reader.last_output())
        elif code is not None and not is_death(code) and not is_between:
            result = self._at_exit(code)
        if result is None:
            # Between two cases, a death falls to the next, whose confirmation will clear it.
            output = reader.last_output()
            result = outcome(death.status, death.describe(output), output)
            result.facts = death.facts(output)
        result.seconds = round(time.monotonic() - self._case_started, 3)
        # Where the framework ran none of the cases, its reason is that of all.
        is_common = reader.is_done and not self._begun and not result.status.is_death
        for _ in self._cases if is_common else [None]:
            yield from self._finish(replace(result), has_exited=True)

    def _at_exit(self, code: int) -> Result | None:
        reader, checks = self._reader, self._launch.checks
        skip = reader.has_matched(checks.skip_patterns)
        result = reader.at_exit(code)
        if reader.is_done and reader.has_failures:  # whose number may be the code
            return result
        if code == checks.skip_code or (skip and result is None):
            why = (
                f"its output matches {skip}" if skip else f"it exited with SKIP_RETURN_CODE, {code}"
            )
            return outcome(Status.SKIP, why, result.output if result else reader.last_output())
        return result

    def _aftermath(self, death: Death) -> Iterator[Event]:
        reader, code = self._reader, death.returncode
        if reader.current is not None and self._cases[0].words is not None:
            return  # in another case that its name selects, which has a result of its own
        output = reader.last_output()
        phase = Phase.EXIT if reader.is_done or self._died_lingering else Phase.SHARED_TEARDOWN
        is_sound = reader.is_done and code is not None and not is_death(code)
        is_skip = code == self._launch.checks.skip_code and not self._has_passes
        is_explained = is_skip or (not code if self._exits_zero else reader.explains(code or 0))
        if reader.late_failure and is_sound:
            result = outcome(Status.ERROR, reader.late_failure, output)
            result.facts = Facts(phase=(phase := Phase.SHARED_TEARDOWN))
        elif is_sound and (failure := reader.has_matched(self._launch.checks.fail_patterns)):
            result = outcome(Status.FAIL, f"its output at exit matches {failure}", output)
            result.facts = Facts(phase=phase)
        elif is_sound and is_explained and not (code and _SANITIZER.search(output)):
            result = outcome(Status.PASS)
        else:
            result = death.result(EXIT_CASE, output, phase)
        if layer := self._program.layer:
            add_errors(result, {OUTSIDE_SUBCASES: layer.take()}, Phase.EXIT)
        if result.status.went_wrong and not self._is_in_doubt:
            when = "while its shared fixtures were torn down: " * (phase is Phase.SHARED_TEARDOWN)
            result.case, result.message = (
                EXIT_CASE,
                f"{when}{result.message}\nin {self._launch.label}",
            )
            yield Aftermath(result, elapsed=time.monotonic() - self._started)
