"""Runs an executor's workers, each in its turn at the device, and logs the start of each case."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass, replace

from gpuconform.protocol.job import Order
from gpuconform.runner.discovery.hardware import Hardware
from gpuconform.runner.events import (
    Aftermath,
    CaughtUp,
    DeviceRefused,
    Ran,
    Remarked,
    SessionEnded,
    SessionFailed,
    Started,
)
from gpuconform.runner.executors.base import Executor
from gpuconform.runner.log import AdapterLog
from gpuconform.runner.per_adapter.device_lock import DeviceLock


@dataclass
class Workers:
    """The real CaseRunner."""

    executor: Executor
    log: AdapterLog
    lock: DeviceLock
    device: Hardware
    isolated: Collection[str]
    #: Gives each worker its number.
    numbers: Iterator[int]
    #: How many workers may open the device ahead, while the one before them runs.
    standbys: int = 0
    busy_seconds: float = 0.0
    #: The standbys hold one turn together, so that nothing counts as alone beside them.
    _standbys_turn: contextlib.ExitStack | None = None
    _refusal: str | None = None

    def run(self, order: Order) -> Generator[Ran | Aftermath, None, None]:
        alone = order.replay or any(step.case in self.isolated for step in order.steps[:1])
        self.log.flush()
        fresh = alone or order.open_device
        if fresh or self.lock.is_wanted(self.device):
            self.close()
        with self.lock.take(self.device, alone=alone, urgent=order.replay):
            standbys = 0 if fresh else self._allow_standbys()
            number, started, started_cases = next(self.numbers), time.monotonic(), 0
            order = replace(order, sync=self.log.sync, fresh=order.fresh or self.log.fresh)
            events = self.executor.run(order, standbys)
            try:
                for event in events:
                    if isinstance(event, Started):
                        started_cases += 1
                        self.log.started(event.step, number, replay=order.replay)
                    elif isinstance(event, CaughtUp):
                        self.log.flush()
                    elif isinstance(event, DeviceRefused):
                        self._refusal = event.reason
                    elif isinstance(event, Remarked):
                        self.log.run_log.remark(event.text)
                    elif isinstance(event, SessionEnded):
                        self.log.session_ended(event.reasons, order.steps[:started_cases])
                    elif isinstance(event, SessionFailed):
                        self.log.session_failed(event.reason)
                    else:
                        event.worker = number
                        if isinstance(event, Ran) and event.is_proof:
                            self.log.mark_tested()
                        yield event
            finally:
                events.close()
                self.log.worker_ended()
                self.busy_seconds += time.monotonic() - started

    def device_problem(self) -> str | None:
        self._refusal = None
        deaths = list(self.run(Order(steps=[], open_device=True)))
        return deaths[0].result.message if deaths else self._refusal

    def close(self) -> None:
        self.executor.end_standbys()
        if self._standbys_turn:
            self._standbys_turn.close()
            self._standbys_turn = None

    def _allow_standbys(self) -> int:
        if self.standbys < 1 or self.lock.is_wanted(self.device):
            return 0
        if self._standbys_turn is None:
            self._standbys_turn = contextlib.ExitStack()
            self._standbys_turn.enter_context(self.lock.take(self.device))
        return self.standbys
