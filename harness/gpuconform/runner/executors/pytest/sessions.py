"""Keeps a collected pytest session ready for an adapter's next worker."""

from __future__ import annotations

import re
from dataclasses import replace

from gpuconform.backends.watch.record import Watch
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.records import Attempt, Result
from gpuconform.protocol import messages
from gpuconform.protocol.endings import last_words
from gpuconform.protocol.facts import Facts, Phase
from gpuconform.protocol.job import START_UP_SECONDS, Order, PytestJob
from gpuconform.protocol.status import Status
from gpuconform.runner.discovery.probing import install_command
from gpuconform.runner.events import AdapterGone, Collection, Conclusion
from gpuconform.runner.executors.pytest.layer_errors import while_collecting
from gpuconform.runner.process.child import Child
from gpuconform.runner.process.pool import Pool
from gpuconform.runner.process.workspace import Workspace
from gpuconform.runner.recovery.fatal_files import Fatal, explain
from gpuconform.runner.recovery.unsteady import flaky

#: The case of a death while pytest was between files.
_COLLECT_CASE = "<collect>"

_TRIES = 3
_REPORT_SECONDS = 600.0
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")


class Sessions:
    """`spares` starts the next session while a worker runs, for a suite that cannot be forked.

    With an `idle_core`, a session that stops at the fork point is started before any death.
    """

    def __init__(
        self,
        workspace: Workspace,
        job: PytestJob,
        pool: Pool,
        *,
        spares: bool = False,
        idle_core: bool = False,
    ) -> None:
        self.builtin = bool(job.suites)
        self._workspace = workspace
        self._job = job
        self._pool = pool
        #: The pool's keys: of a session that collects, and of those whose worker opens the device.
        self._spare, self._standby = object(), object()
        self._spares, self._idle_core = spares, idle_core
        self._standbys_work = True
        #: The suite is to be spread over several workers.
        self.expects_twins = False
        self._holds_something = False
        self._ready: Child | None = None
        self._taken = 0
        #: A fork of the session that is ready has run the suite's exit handlers.
        self._has_cleaned_up = False
        self.forkable = False
        #: The session that is ready has left the rest of the collecting to its workers.
        self.at_fork_point = False
        self._fork_point = ""
        #: That of the session that is ready, if it has one.
        self.watch: Watch | None = None
        self._sought: set[str] = set()
        #: Results for the files in which one session died and the next did not, by case.
        self.unsteady: dict[str, Result] = {}

    @property
    def sought(self) -> set[str]:
        return self._sought | (self.watch.sought if self.watch else set())

    def adopt(self, prestarted: Child) -> None:
        prestarted.assign(self._next_job())
        self._pool.put(self._spare, prestarted)

    def collect(self) -> Collection:
        """Start the first session. A file that kills it gets a result, and is left out after."""
        found = Collection()
        while fatal := self._start(found):
            for path, result in self._at_fault(fatal).items():
                found.results[result.case] = result
                if not path or path in self._job.fatal_files:
                    return _with_shared(found)
                self._job = replace(self._job, fatal_files=[*self._job.fatal_files, path])
        if self.expects_twins and self._holds_something and not self._collects_beside(found):
            found.in_one_place = found.cases
        if not self.builtin:
            first_cases = [case for case in found.cases if "[" in case]
            self._job = replace(self._job, first_cases=first_cases, fork_point=self._fork_point)
        return _with_shared(found)

    def _at_fault(self, fatal: Fatal) -> dict[str, Result]:
        if self._job.target is None:  # a survey, whose deaths nobody records
            return {fatal.path: fatal.result}
        results = explain(fatal, self._collect_only)
        own = results.get(fatal.path)
        if own and own.status is Status.FLAKY:
            if self.unsteady.pop(own.case, None) is None:
                self.unsteady[own.case] = own
                return {}
            own.message += "\nThat happened twice, so none of its cases ran."
        return results

    def _collect_only(self, files: list[str] | None) -> Fatal | None:
        trial = Sessions(self._workspace, replace(self._job, only_files=files), self._pool)
        try:
            return trial._start(Collection())
        finally:
            trial.close()

    def _collects_beside(self, first: Collection) -> bool:
        """Whether a second session does, though the first may have taken a port or a lock."""
        trial, again = Sessions(self._workspace, self._job, self._pool), Collection()
        try:
            return not trial._start(again) and again.results.keys() <= first.results.keys()
        finally:
            trial._drop(gently=False)  # its exit could remove what the first has set up

    def twin(self) -> Sessions:
        """For a second worker at the same time. It leaves out the same files."""
        twin = Sessions(self._workspace, self._job, self._pool, spares=self._spares)
        twin.unsteady = self.unsteady
        return twin

    def take(self) -> Child:
        """A session that waits for an order. Give it back with `done`."""
        if self._ready and not self._ready.alive:
            self._drop(gently=False)
        deaths: list[Result] = []
        for _ in range(_TRIES):
            if not self._ready and (fatal := self._start(Collection())):
                deaths.append(fatal.result)
            if self._ready:
                for death in deaths:
                    attempts = [Attempt(death.status, "when collected again"), Attempt(Status.PASS)]
                    self.unsteady.setdefault(death.case, flaky(death, attempts))
                self._taken += 1
                is_due = self._taken > 1 or (self._idle_core and self._job.fork_point)
                if self._spares and is_due and not self.forkable:
                    self._pool.fill(self._spare, 1, self._spawn)
                return self._ready
        raise AdapterGone(f"the suite could not be collected again: {deaths[-1].message}")

    def done(self, *, reusable: bool, has_exited: bool) -> None:
        self._has_cleaned_up |= has_exited
        if not (reusable and self.forkable):
            self._drop(gently=False)

    def give_up_fork_point(self) -> None:
        self.end_spare_at_fork_point()
        self._job = replace(self._job, fork_point="")
        self._drop(gently=False)

    def end_spare_at_fork_point(self) -> None:
        """It would serve every later worker, with what it has set up so far."""
        if self._job.fork_point:
            self._pool.end(self._spare)

    def take_standby(self, count: int) -> Child | None:
        """A worker whose device is open, if there is one yet. `count` others are kept waiting."""
        if not self._standbys_work:
            return None
        ready = self._pool.take(self._standby, lambda child: child.has_spoken)
        self._pool.fill(self._standby, count, lambda: _stand_by(self._spawn()))
        return ready

    def return_standby(self, child: Child, *, sound: bool) -> None:
        if sound and self.forkable and child.alive:
            self._pool.put(self._standby, _stand_by(child))
            return
        child.close()
        if not sound:
            self._standbys_work = False
            self.end_standbys()

    def end_standbys(self) -> None:
        self._pool.end(self._standby)

    def close(self) -> None:
        # A user's suite gets the time to clean up after itself.
        is_needless = self.builtin or self._has_cleaned_up
        self._drop(gently=not (is_needless or self._workspace.stop.is_set()))
        self._pool.end(self._spare)
        self.end_standbys()

    def _drop(self, *, gently: bool) -> None:
        child, self._ready, self._has_cleaned_up = self._ready, None, False
        if child:
            child.close(gently=gently)
        if self.watch:
            self._sought |= self.watch.sought
            self.watch.remove()
            self.watch = None

    def _spawn(self) -> Child:
        workspace, target = self._workspace, self._job.target
        environ = workspace.environment(target.source if target else None, builtin=self.builtin)
        if not (target or self.builtin):  # a survey, from which every driver is hidden
            Watch.start(workspace.new_path("so"), environ, "", None)
        return Child(workspace, self._next_job(), environ)

    def _next_job(self) -> PytestJob:
        temp, shared = self._workspace.new_path("tmp"), self._workspace.folder
        return replace(self._job, temp_folder=str(temp), shared_folder=str(shared))

    def report_coverage(self) -> Conclusion:
        """For a job that `reports_coverage`."""
        child = self._spawn()
        try:
            for batch in child.watch():
                child.allow(_REPORT_SECONDS)
                for message in batch:
                    if isinstance(message, messages.Coverage):
                        return Conclusion(message.table, message.failure, message.has_gate)
            assert child.death is not None
            how = child.death.describe(str(child.output.take_all()))
            return Conclusion(failure=f"coverage could not be reported: {how}")
        finally:
            child.close()

    def _start(self, found: Collection) -> Fatal | None:
        """Wait for a new session to collect, or to die."""
        child = self._ready = self._pool.take(self._spare) or self._spawn()
        self.watch = None if self.builtin else Watch.of(child.environ)
        at, files = messages.Collecting(), {}
        for message in while_collecting(child, found.results, _COLLECT_CASE):
            if isinstance(message, messages.Collecting):
                at = message
                found.is_watched = self.builtin or bool(self.watch and self.watch.active)
                files[at.path] = at.case
                child.output.take(message.mark)
                child.allow(0 if at.case else START_UP_SECONDS)
            elif isinstance(message, messages.FileResult):
                found.results[message.case] = self._file_result(message)
                found.consulted[message.case] = message.consulted
                if message.other_api:
                    found.other_apis[message.case] = message.other_api
            elif isinstance(message, messages.Problem):
                raise self._refusal(message, str(child.output.take_all()))
            elif isinstance(message, messages.AtForkPoint):
                child.output.take(message.mark)
                self.forkable = self.at_fork_point = True
                return None
            elif isinstance(message, messages.Collected):
                child.output.take(message.mark)
                # In a worker, the layer's errors from collecting would fall to the first case.
                self.at_fork_point = False
                self._fork_point = "" if child.layer else message.fork_point
                found.cases, found.isolated = message.cases, message.isolated
                found.signs, found.rules, found.digest = (
                    message.signs,
                    message.rules,
                    message.digest,
                )
                found.left_out, found.judges_session = message.left_out, message.judges_session
                found.in_one_place, found.marked_skips = message.in_one_place, message.marked_skips
                if not self.builtin and (message.forkable or self._fork_point):
                    found.may_be_forked = message.cases
                self._job = replace(self._job, first_marks=message.marks_digest)
                if self.watch and not self._job.target:
                    found.signs += self.watch.take().hidden
                self.forkable, found.is_random = message.forkable, message.is_random
                self._holds_something = message.holds_something
                self._spares &= not message.holds_something
                return None
        assert child.death is not None
        death, output = child.death, str(child.output.take_all())
        self._drop(gently=False)
        result = death.result(at.case or _COLLECT_CASE, output, Phase.COLLECT)
        result.message = f"while being collected: {result.message}"
        others = ("", at.path, *self._job.fatal_files)
        earlier = {p: c for p, c in files.items() if p not in others and "conftest.py" not in c}
        return Fatal(result, at.path, earlier)

    def _file_result(self, message: messages.FileResult) -> Result:
        text, details = message.message, ""
        if message.status is Status.ERROR and (errors := re.findall(r"^E +(.*)", text, re.M)):
            text, details = "\n".join(errors[-5:]), text
        if message.status is Status.ERROR and (missing := _MISSING_MODULE.search(text)):
            command = install_command(self._workspace.python, [missing[1]])
            text += f"\nIf {missing[1]} is a package of that name, this installs it: {command}"
        facts = Facts(phase=Phase.COLLECT) if message.status.went_wrong else None
        return Result(
            adapter="",
            case=message.case,
            status=message.status,
            message=text,
            output=details,
            facts=facts,
        )

    def _refusal(self, problem: messages.Problem, output: str) -> CommandError:
        python = self._workspace.python
        if problem.kind == "missing":
            command = install_command(python, [problem.text])
            return CommandError(f"{python} has no {problem.text}; this installs it: {command}")
        if problem.kind == "usage":
            lines = [line for line in last_words(output).splitlines() if "error" in line.lower()]
            words = lines[-1].removeprefix("ERROR: ") if lines else " ".join(output.split())[-300:]
            return CommandError(f"pytest refuses its arguments: {words.rpartition('error: ')[2]}")
        return CommandError(f"a bug in gpuconform's worker:\n{problem.text}", Exit.INTERNAL_ERROR)


def _stand_by(session: Child) -> Child:
    session.give(Order(steps=[], stand_by=True), fork=True)
    return session


def _with_shared(found: Collection) -> Collection:
    found.shared = {case for case in found.results if case.endswith(("conftest.py", _COLLECT_CASE))}
    return found
