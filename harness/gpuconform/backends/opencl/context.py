"""A context and its queue: what the device supports, and the lifetime of what a case creates."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Self

import numpy as np
import pytest

from gpuconform.backends.opencl import api
from gpuconform.backends.opencl.marshal import Constant, Handle
from gpuconform.backends.opencl.signatures import RELEASES, SIGNATURES
from gpuconform.testing.compare import Bytes
from gpuconform.testing.errors import GpuError

_QUERIES = {
    "device": "clGetDeviceInfo",
    "mem": "clGetMemObjectInfo",
    "event": "clGetEventInfo",
    "kernel": "clGetKernelWorkGroupInfo",
    "program": "clGetProgramBuildInfo",
}

#: They stay until the process ends, and with them the host memory that their commands name.
_ABANDONED: list[Context] = []


class Context:
    def __init__(self, device: Handle) -> None:
        self.device = device
        #: Released at `reset`, last first.
        self._owned: dict[Handle, None] = {}
        #: Released at `settle`, with whether each is a command's.
        self._events: dict[Handle, bool] = {}
        self._unset_events: dict[Handle, None] = {}
        self._queues: dict[Handle, None] = {}
        self._mapped: dict[Handle, Handle] = {}
        #: Host memory that commands may still use, and that memory objects are made of.
        self._in_flight: list[object] = []
        self._backing: list[object] = []
        self._others: list[Self] = []
        self._may_fail = False
        self._device_answers: dict[Constant, Bytes] = {}

        self.version = (1, 0)
        if found := re.search(r"(\d+)\.(\d+)", self.text("VERSION")):
            self.version = (int(found[1]), int(found[2]))
        self.context = self._keep(self.call("clCreateContext", None, 1, [device], None, None))
        self.queue = self._keep(self.create_queue())

    def call(self, name: str, *arguments: Any) -> Any:
        """Make a C call. Return what it creates, or else its event, or else None."""
        if self.version < SIGNATURES[name].since:
            pytest.skip("{} needs OpenCL {}.{}".format(name, *SIGNATURES[name].since))
        if name.startswith("clEnqueue"):
            self._in_flight += [item for item in arguments if isinstance(item, np.ndarray)]
        created, event = api.call(name, *arguments)
        if event:
            self._events[event] = True
        if created:
            self._adopt(created, arguments)
        elif name in RELEASES.values():
            self._forget(arguments[0])
        elif name == "clEnqueueUnmapMemObject" and isinstance(arguments[2], Handle):
            self._forget(arguments[2])
        elif name == "clSetUserEventStatus":
            self._unset_events.pop(arguments[0], None)
        return created or event

    def release(self, handle: Handle) -> None:
        self.call(RELEASES[handle.kind], handle)

    def create_queue(self, properties: Constant = 0) -> Handle:
        queue: Handle = self.call("clCreateCommandQueue", self.context, self.device, properties)
        return queue

    def another_context(self, *, may_fail: bool = False) -> Self:
        """A second fixture on the same device. `may_fail` lets its commands end abnormally."""
        other = type(self)(self.device)
        other._may_fail = may_fail
        self._others.append(other)
        return other

    def abandon(self) -> None:
        """Never wait for this context or release it, because a command in it will not end."""
        if not self._may_fail:
            raise RuntimeError("only a context from another_context(may_fail=True) can be left")
        if self not in _ABANDONED:
            _ABANDONED.append(self)

    def query(self, name: Constant, of: Handle | None = None) -> Bytes:
        """The bytes of a property of the device, or of a buffer, event, kernel or program."""
        if of is None:
            if name not in self._device_answers:
                self._device_answers[name] = self.query(name, self.device)
            return self._device_answers[name]
        subject = (of, self.device) if of.kind in ("kernel", "program") else (of,)
        size = np.zeros(1, np.uintp)
        self.call(_QUERIES[of.kind], *subject, name, 0, None, size)
        answer = np.zeros(int(size[0]), np.uint8)
        if answer.size:
            self.call(_QUERIES[of.kind], *subject, name, answer.size, answer, None)
        return answer

    def info(self, name: Constant, of: Handle | None = None) -> int:
        """A property that is one unsigned number."""
        answer = self.query(name, of)
        return int(answer.view(f"u{answer.size}")[0])

    def sizes(self, name: Constant, of: Handle | None = None) -> tuple[int, ...]:
        return tuple(self.query(name, of).view(np.uintp).tolist())

    def text(self, name: Constant, of: Handle | None = None) -> str:
        return self.query(name, of).tobytes().partition(b"\0")[0].decode(errors="replace")

    def status(self, event: Handle) -> int:
        """0 once complete, above 0 until then, and below 0 after a failure."""
        status = np.ones(1, np.int32)
        self.call("clGetEventInfo", event, "COMMAND_EXECUTION_STATUS", 4, status, None)
        return int(status[0])

    def settle(self) -> None:
        """Wait for every queue, release every event, and raise if a command ended abnormally."""
        if self in _ABANDONED:
            return
        try:
            while self._unset_events:
                self.call("clSetUserEventStatus", self._unset_events.popitem()[0], 0)
            for other in self._others:
                other.settle()
            self._finish_commands()
        except GpuError:
            if not self._may_fail:
                raise
        finally:
            while self._events:
                self.release(self._events.popitem()[0])

    def reset(self) -> None:
        """Release what a case created. Whatever went wrong in it, `settle` has said already."""
        while self._others:
            if (other := self._others.pop()) not in _ABANDONED:
                other.close()
        while self._mapped:
            mapping, buffer = self._mapped.popitem()
            if not buffer.released:
                with contextlib.suppress(GpuError):
                    self.call("clEnqueueUnmapMemObject", self.queue, buffer, mapping, 0, None)
        with contextlib.suppress(GpuError):
            self.settle()
        while self._owned:
            self.release(self._owned.popitem()[0])
        self._backing.clear()

    def close(self) -> None:
        self.reset()
        self.release(self.queue)
        self.release(self.context)

    def _finish_commands(self) -> None:
        if len(self._queues) > 1:
            for queue in self._queues:
                self.call("clFlush", queue)
        for queue in self._queues:
            try:
                self.call("clFinish", queue)
            except GpuError as error:
                # The queue is a valid one. This is how some drivers report a device that faulted.
                if error.code == "CL_INVALID_COMMAND_QUEUE":
                    raise GpuError("lost", error.code, error.detail) from None
                raise
        self._in_flight.clear()
        for event, is_command in self._events.items():
            if is_command and (status := self.status(event)) < 0:
                raise api.error_for(status, "a command ended abnormally")

    def _adopt(self, created: Handle, arguments: tuple[Any, ...]) -> None:
        if created.kind == "mapping":
            self._mapped[created] = arguments[1]
        elif created.kind == "event":
            self._events[created] = False
            self._unset_events[created] = None
        else:
            self._owned[created] = None
        if created.kind == "queue":
            self._queues[created] = None
        elif created.kind == "mem":
            self._backing += [item for item in arguments if isinstance(item, np.ndarray)]

    def _keep(self, handle: Handle) -> Handle:
        """Let an object outlive the case that created it."""
        del self._owned[handle]
        return handle

    def _forget(self, handle: Handle) -> None:
        handle.released = True
        for held in (self._owned, self._events, self._unset_events, self._queues, self._mapped):
            held.pop(handle, None)
