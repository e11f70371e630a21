"""Whose turn it is: how many workers are busy, and which has a device to itself."""

from __future__ import annotations

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator

from gpuconform.runner.discovery.hardware import Hardware
from gpuconform.runner.events import Stopped


class DeviceLock:
    def __init__(self, jobs: int, stop: threading.Event, adapters: int = 1) -> None:
        self.jobs = jobs
        #: How many workers each adapter may have beyond its one.
        self.to_spare = jobs // max(adapters, 1) - 1
        self._stop = stop
        self._changed = threading.Condition()
        #: The physical device of each busy worker, and whether it is to be alone there.
        self._busy: list[tuple[Hardware, bool]] = []
        self._wanted: Counter[Hardware] = Counter()

    def is_wanted(self, device: Hardware) -> bool:
        """Whether an urgent turn waits for it."""
        with self._changed:
            return any(count and device.may_be(other) for other, count in self._wanted.items())

    @contextlib.contextmanager
    def take(
        self, device: Hardware, *, alone: bool = False, urgent: bool = False
    ) -> Iterator[None]:
        with self._changed:
            self._wanted[device] += urgent
            while not self._stop.is_set() and not self._is_free(device, alone):
                self._changed.wait(0.05)
            self._wanted[device] -= urgent
            if self._stop.is_set():
                raise Stopped
            self._busy.append((device, alone))
        try:
            yield
        finally:
            with self._changed:
                self._busy.remove((device, alone))
                self._changed.notify_all()

    def _is_free(self, device: Hardware, alone: bool) -> bool:
        return len(self._busy) < self.jobs and not any(
            device.may_be(other) and (alone or other_alone) for other, other_alone in self._busy
        )
