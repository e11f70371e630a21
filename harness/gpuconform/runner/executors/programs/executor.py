"""Carries out orders with test programs on one adapter. A worker is one process, or a few."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.protocol import messages
from gpuconform.protocol.device import Target
from gpuconform.protocol.facts import Facts, Phase
from gpuconform.protocol.job import Order, ProbeJob
from gpuconform.protocol.status import Status
from gpuconform.runner.events import (
    Aftermath,
    Collection,
    DeviceRefused,
    Event,
    Ran,
    Remarked,
    Stopped,
)
from gpuconform.runner.executors.programs.frameworks import FRAMEWORKS
from gpuconform.runner.executors.programs.frameworks.base import Began
from gpuconform.runner.executors.programs.launch import Entry, Launch, Wanted, outcome
from gpuconform.runner.executors.programs.listing import Listing, ask
from gpuconform.runner.executors.programs.one_process import Caution, OneProcess
from gpuconform.runner.executors.programs.pinning import Pinning
from gpuconform.runner.process.child import Child
from gpuconform.runner.process.program import CAN_HOLD
from gpuconform.runner.process.workspace import Workspace

_MOST_SHUFFLES = 16


class ProgramExecutor:
    """`files_lock` is shared by all adapters. It is held while tests that share files run."""

    def __init__(
        self,
        workspace: Workspace,
        target: Target | None,
        wanted: Sequence[Wanted],
        new_listing: Callable[[Pinning], Listing],
        files_lock: threading.Lock,
        *,
        validates: bool,
    ) -> None:
        self._workspace, self._target, self._wanted = workspace, target, wanted
        self._new_listing, self._files_lock = new_listing, files_lock
        self._validates = validates
        self._pinning: Pinning | None = None
        self._twins: list[Pinning] = []
        self._entries: dict[str, Entry] = {}
        #: The entries of each CTest test that others may need.
        self._tests: defaultdict[str, list[Entry]] = defaultdict(list)
        self._unsteady: list[Result] = []
        self._caution = Caution()
        self._last: Launch | None = None

    @property
    def sought(self) -> set[str]:
        watches = (pinning.watch for pinning in (self._pinning, *self._twins) if pinning)
        return {stack for watch in watches if watch for stack in watch.sought}

    def collect(self) -> Collection:
        self._pinning = Pinning(self._workspace, self._target)
        listing = self._new_listing(self._pinning)
        listing.add(self._wanted)
        self._entries, self._unsteady = listing.entries, listing.unsteady
        for entry in (entry for entry in self._entries.values() if entry.needs.is_linked):
            self._tests[entry.needs.name].append(entry)
        linked = (case for case, entry in self._entries.items() if entry.needs.is_linked)
        listing.found.in_one_place = list(linked)
        return listing.found

    def run(self, order: Order, standbys: int = 0) -> Generator[Event, None, None]:
        if order.fixtures_only:  # which no framework can do
            return
        if not order.steps:
            yield from self._start_and_exit() if order.replay else self._open_device()
            return
        entries = [self._entries[step.case] for step in order.steps]
        with self._files(needed=any(entry.needs.is_exclusive for entry in entries)):
            fixtures = _Fixtures(self._tests, self._run_quietly)
            run = self._only_exit if order.only_exit else self._run_all
            with contextlib.closing(run(order, entries, fixtures)) as events:
                for event in events:
                    yield event
                    if isinstance(event, Aftermath) or _ends_worker(event, order):
                        break
            yield from map(Remarked, fixtures.clean_up())

    def end_standbys(self) -> None:
        pass

    def take_unsteady(self) -> list[Result]:
        taken, self._unsteady = self._unsteady, []
        return taken

    def twin(self) -> ProgramExecutor:
        assert self._pinning is not None
        twin = copy.copy(self)
        twin._pinning = Pinning(self._workspace, self._target)
        twin._pinning.hangs, twin._caution = self._pinning.hangs, Caution()
        self._twins.append(twin._pinning)
        return twin

    def close(self) -> None:
        pass

    def _run_all(
        self, order: Order, entries: list[Entry], fixtures: _Fixtures
    ) -> Generator[Event, None, None]:
        assert self._pinning is not None
        done, is_alone = 0, False
        while done < len(entries):
            entry = entries[done]
            if result := entry.listed.settled or fixtures.prepare(entry):
                done += 1
                fixtures.note(entry, result)
                yield Ran(structs.replace(result, case=entry.case))
                continue
            # Where a process cannot be held, only its end parts one case from the next.
            is_alone |= not CAN_HOLD and (order.sync or self._validates)
            batch = [entry] if is_alone else _batch(entries, done)
            its_order = order if done + len(batch) == len(entries) else replace(order, linger=0)
            process = OneProcess(self._workspace, self._pinning, self._caution, its_order, batch)
            self._last, start = entry.launch, done
            with contextlib.closing(process.events()) as events:
                for event in events:
                    if isinstance(event, Ran):
                        fixtures.note(entries[done], event.result)
                        done += 1
                    yield event
            is_alone = process.wants_one_case
            if is_alone and order.clean_exit and done > start:  # it was ended before its exit
                yield from self._aftermath_of(entries[start:done], order)

    def _aftermath_of(self, entries: list[Entry], first: Order) -> list[Aftermath]:
        assert self._pinning is not None
        order = Order(steps=[], clean_exit=True, exit_zero=first.exit_zero)
        process = OneProcess(self._workspace, self._pinning, Caution(), order, entries)
        return [event for event in process.events() if isinstance(event, Aftermath)]

    def _only_exit(
        self, order: Order, entries: list[Entry], fixtures: _Fixtures
    ) -> Generator[Event, None, None]:
        """A framework has an order of its own, and gets to any other only by chance."""
        assert self._pinning is not None
        usual = sorted(entries, key=lambda entry: entry.place)
        if len(_batch(usual, 0)) < len(usual) or any(map(fixtures.prepare, entries)):
            return
        launch, names = entries[0].launch, [entry.listed.name for entry in entries]
        framework, workspace = FRAMEWORKS[launch.framework], self._workspace
        cases, scratch = [entry.listed for entry in usual], workspace.new_path("program")
        plain, environ = (
            framework.command(launch, cases, scratch),
            self._pinning.environment(launch),
        )
        shuffled = (framework.shuffled(plain, seed) for seed in range(1, _MOST_SHUFFLES + 1))
        seconds = (launch.timeout or workspace.timeout) * len(entries)
        for command in [plain] if usual == entries else filter(None, shuffled):
            answer, death = ask(workspace, command, environ, launch.folder, seconds)
            reader = framework.reader(launch, names, scratch)
            began = [it.name for it in reader.feed(answer.text.encode()) if isinstance(it, Began)]
            reader.end()
            if began == names and reader.is_done:
                yield Aftermath(death.result(EXIT_CASE, reader.own_words(), Phase.EXIT))
                return

    def _run_quietly(self, entry: Entry) -> Result:
        """For a test that another needs. Its own result comes from its own place in the plan."""
        assert self._pinning is not None
        if entry.listed.settled:
            return entry.listed.settled
        process = OneProcess(self._workspace, self._pinning, Caution(), Order(steps=[]), [entry])
        results = [event.result for event in process.events() if isinstance(event, Ran)]
        return self._run_quietly(entry) if process.wants_one_case else results[0]

    @contextlib.contextmanager
    def _files(self, *, needed: bool) -> Iterator[None]:
        while needed and not self._files_lock.acquire(timeout=0.1):
            if self._workspace.stop.is_set():
                raise Stopped
        try:
            yield
        finally:
            if needed:
                self._files_lock.release()

    def _start_and_exit(self) -> Iterator[Event]:
        """Whether the last program dies with no case run."""
        launch, workspace = self._last, self._workspace
        if launch and self._pinning and (words := FRAMEWORKS[launch.framework].idle_arguments()):
            command = [launch.program, *launch.arguments, *words]
            environ, seconds = (
                self._pinning.environment(launch),
                launch.timeout or workspace.timeout,
            )
            answer, death = ask(workspace, command, environ, launch.folder, seconds)
            if answer.died:
                yield Aftermath(death.result(EXIT_CASE, answer.text[-4000:], Phase.EXIT))

    def _open_device(self) -> Iterator[Event]:
        assert self._target is not None
        source, workspace = self._target.source, self._workspace
        child = Child(
            workspace, ProbeJob(source=source), workspace.environment(source, builtin=True)
        )
        try:
            told = [message for batch in child.watch() for message in batch]
            output = str(child.output.take_all())
        finally:
            child.close()
        devices = [d.index for m in told if isinstance(m, messages.Devices) for d in m.devices]
        tries = [m.error for m in told if isinstance(m, messages.Tried)]
        problems = [m for m in told if isinstance(m, messages.Problem)]
        if any(problem.kind == "missing" for problem in problems):
            return  # `--python` lacks the binding, which says nothing of the device
        assert child.death is not None
        otherwise = problems[0].text if problems else child.death.describe(output)
        if why := dict(zip(devices, tries, strict=False)).get(self._target.device.index, otherwise):
            yield DeviceRefused(why)


class _Fixtures:
    """CTest's fixtures and dependencies, for the life of one worker."""

    def __init__(self, tests: dict[str, list[Entry]], run: Callable[[Entry], Result]) -> None:
        self._tests, self._run = tests, run
        self._results: dict[str, Result] = {}
        self._clean_ups: dict[str, None] = {}

    def note(self, entry: Entry, result: Result) -> None:
        if entry.needs.is_linked:
            self._results[entry.case] = result
            self._clean_ups.update(dict.fromkeys(entry.needs.clean_ups))

    def prepare(self, entry: Entry) -> Result | None:
        """Run what it needs and has not run. Return its result, if that keeps it from running."""
        for name in entry.needs.after:
            for needed in self._tests[name]:
                result = self._ensure(needed)
                if name in entry.needs.set_ups and result.status.went_wrong:
                    why = (
                        f"its fixture's set-up, {name}, ended in {result.status}: {result.message}"
                    )
                    blocked = outcome(Status.ERROR, why, result.output)
                    blocked.facts = Facts(phase=Phase.SETUP)
                    return blocked
        return None

    def clean_up(self) -> Iterator[str]:
        """Yield what went wrong."""
        while self._clean_ups:
            name, _ = self._clean_ups.popitem()
            for entry in (entry for entry in self._tests[name] if entry.case not in self._results):
                if (result := self._ensure(entry)).status.went_wrong:
                    yield f"the clean-up {entry.case} ended in {result.status}: {result.message}"

    def _ensure(self, entry: Entry) -> Result:
        if entry.case not in self._results:
            self._results[entry.case] = outcome(Status.ERROR, "its dependencies form a circle")
            self.note(entry, self.prepare(entry) or self._run(entry))
        return self._results[entry.case]


def _batch(entries: list[Entry], start: int) -> list[Entry]:
    """Those that one process can run, in this order. It tells of the settled ones among them."""
    first = last = entries[start]
    end = start + 1
    while end < len(entries) and (entry := entries[end]).batch == first.batch:
        if entry.listed.settled is None:
            if entry.place <= last.place or (first.listed.words, entry.listed.words) != (
                None,
                None,
            ):
                break
            last = entry
        end += 1
    return entries[start:end]


def _ends_worker(event: Event, order: Order) -> bool:
    if not isinstance(event, Ran):
        return False
    status = event.result.status
    stops = order.stop_on_failure and status.went_wrong
    return status.is_death or (stops and event.result.case not in order.may_fail)
