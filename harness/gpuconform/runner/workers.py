"""The real Bench: workers on one adapter."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import replace

from gpuconform.model import messages
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.job import Order
from gpuconform.model.names import EXIT_CASE
from gpuconform.model.records import Result
from gpuconform.runner.bench import Aftermath, Ran
from gpuconform.runner.child import Child
from gpuconform.runner.recorder import Recorder
from gpuconform.runner.sessions import Sessions
from gpuconform.runner.sharing import Turns
from gpuconform.runner.transcript import Transcript


class Workers:
    def __init__(
        self,
        sessions: Sessions,
        recorder: Recorder,
        turns: Turns,
        device: str,
        isolated: Collection[str],
        *,
        builtin: bool,
        first_number: int = 1,
    ) -> None:
        self._sessions = sessions
        self._recorder = recorder
        self._turns = turns
        self._device = device
        self._isolated = isolated
        self._builtin = builtin
        self._number = first_number - 1
        self._open_error: str | None = None
        self.busy_seconds = 0.0

    def run(self, order: Order) -> Generator[Ran | Aftermath, None, None]:
        alone = order.replay or any(step.case in self._isolated for step in order.steps[:1])
        self._recorder.flush()
        with self._turns.take(self._device, alone=alone):
            started, reusable = time.monotonic(), False
            try:
                child = self._sessions.take()
                self._number += 1
                child.give(replace(order, sync=self._recorder.sync), fork=self._sessions.forkable)
                exited = yield from self._follow(child, order)
                # A fork's exit handlers may have removed what a user's suite set up at import.
                reusable = self._builtin or not exited
            finally:
                self._sessions.done(reusable=reusable)
                self.busy_seconds += time.monotonic() - started

    def device_problem(self) -> str | None:
        self._open_error = None
        deaths = list(self.run(Order(steps=[], open_device=True)))
        return deaths[0].result.message if deaths else self._open_error

    def _follow(self, child: Child, order: Order) -> Generator[Ran | Aftermath, None, bool]:
        """Return whether the worker went through its exit handlers."""
        case: Transcript | None = None
        ran, done, lost = 0, False, False
        started = time.monotonic()
        for message in _each(child.watch(), self._recorder.flush):
            if isinstance(message, messages.Began):
                case = Transcript(message, child.output)
                self._recorder.started(message.case, self._number, replay=order.replay)
                if self._recorder.sync:
                    child.say("go")
            elif isinstance(message, messages.Finished) and case:
                event, case, ran = case.finish(message), None, ran + 1
                event.worker, event.elapsed = self._number, time.monotonic() - started
                lost = event.result.status.is_death
                yield event
            elif isinstance(message, messages.Opened):
                self._sessions.opened = True
            elif isinstance(message, messages.Tried):
                self._open_error = message.error
            elif isinstance(message, messages.Done):
                done = True
                child.allow(order.linger and order.linger + 5)
            elif isinstance(message, messages.Problem):
                raise CommandError(f"a bug in the worker:\n{message.text}", Exit.INTERNAL_ERROR)
            elif case:
                case.add(message)
        death, elapsed = child.death, time.monotonic() - started
        assert death is not None
        if not (done or lost) and ran < len(order.steps):
            # Between two cases, a death falls to the next, whose confirmation will clear it.
            case = case or Transcript(messages.Began(order.steps[ran].case), child.output)
            yield replace(case.cut_short(death), worker=self._number, elapsed=elapsed)
        elif not lost and (death.returncode != 0 or not done):
            output = str(child.output.take_all())
            result = Result(
                adapter="",
                case=EXIT_CASE,
                status=death.status,
                message=death.describe(output),
                output=output,
            )
            yield Aftermath(result, self._number, elapsed)
        child.output.take_all()
        return done and order.clean_exit


def _each(
    batches: Iterator[list[messages.AnyMessage]], after_batch: Callable[[], None]
) -> Iterator[messages.AnyMessage]:
    for batch in batches:
        yield from batch
        after_batch()
