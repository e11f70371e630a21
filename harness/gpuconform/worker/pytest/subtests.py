"""Names each of pytest's and unittest's subtests before it runs, and goes on behind a fatal one.

A subtest is a block in its test, so the next worker runs the test again from its start. It keeps
quiet until it has passed the last fatal subtest, and leaves out the block of each.
"""

from __future__ import annotations

import dis
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from inspect import CO_ASYNC_GENERATOR, CO_GENERATOR
from types import FrameType, ModuleType
from typing import Any

from _pytest._io.saferepr import saferepr

from gpuconform.backends import import_hooks
from gpuconform.protocol import messages
from gpuconform.worker.channel import Channel
from gpuconform.worker.pytest.collection.case_ids import without_addresses
from gpuconform.worker.pytest.outcomes import clip

_NO_MESSAGE = object()


def name_of(message: object, parameters: Mapping[str, str]) -> str:
    parts = [message, *(f"{key}={value}" for key, value in parameters.items())]
    name = ",".join(str(part) for part in parts if part is not None)
    return clip(without_addresses(name)) or "subtest"


class Subtests:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        #: The subtest that this case must get past before it reports any.
        self.awaited: str | None = None
        self.fatal: Collection[str] = ()
        #: Those that are running, from the outermost, and whether each could be left out.
        self.open: list[tuple[str, bool]] = []
        self.seen: Counter[str] = Counter()

    def install(self) -> None:
        import_hooks.after_import("unittest.case", self._patch_unittest)
        for module, name in (
            ("_pytest.subtests", "Subtests"),
            ("pytest_subtests.plugin", "SubTests"),
        ):
            if fixture := getattr(sys.modules.get(module), name, None):
                fixture.test = self._wrap_fixture(fixture.test)

    def _wrap_fixture(self, original: Callable[..., Any]) -> Callable[..., _Block]:
        def test(fixture: object, /, msg: str | None = None, **kwargs: Any) -> _Block:
            return _Block(self, msg, kwargs, original(fixture, msg, **kwargs))

        return test

    def _patch_unittest(self, module: ModuleType) -> None:
        original = module.TestCase.subTest

        def sub_test(case: Any, /, msg: object = _NO_MESSAGE, **params: Any) -> Any:
            given = () if msg is _NO_MESSAGE else (msg,)
            inner = original(case, *given, **params)
            outer = getattr(getattr(case, "_subtest", None), "params", {})
            shown = params | {key: outer[key] for key in outer if key not in params}
            return _Block(self, str(msg) if given else None, shown, inner)

        module.TestCase.subTest = sub_test

    def number(self, name: str) -> str:
        self.seen[name] += 1
        return name if self.seen[name] == 1 else f"{name}#{self.seen[name]}"

    def announce(self) -> None:
        if self.awaited is None:
            name, can_go_on = self.open[-1] if self.open else (None, False)
            self._channel.step(messages.InSubtest(name, self._channel.mark(), can_go_on))


class _LeftOut(BaseException):
    pass


class _Block:
    def __init__(
        self,
        subtests: Subtests,
        message: object,
        parameters: Mapping[str, object],
        inner: AbstractContextManager[object],
    ) -> None:
        self._subtests = subtests
        self._name = name_of(message, {key: saferepr(v) for key, v in parameters.items()})
        self._inner = inner
        self._tracers: tuple[FrameType, Any, Any] | None = None

    def __enter__(self) -> object:
        subtests, frame = self._subtests, sys._getframe(1)
        self._name = subtests.number(self._name)
        can_leave_out = _is_with_statement(frame)
        if can_leave_out and self._name in subtests.fatal:
            # Only a tracer can raise inside a block before the block's first instruction.
            self._tracers = frame, frame.f_trace, sys.gettrace()
            frame.f_trace, frame.f_trace_opcodes = _leave, True
            sys.settrace(lambda *_: None)
            return None
        subtests.open.append((self._name, can_leave_out))
        subtests.announce()
        return self._inner.__enter__()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool | None:
        __tracebackhide__ = True
        subtests = self._subtests
        if self._tracers:
            frame, own_tracer, tracer = self._tracers
            frame.f_trace, frame.f_trace_opcodes = own_tracer, False
            sys.settrace(tracer)
            if self._name == subtests.awaited:
                subtests.awaited = None
                subtests.announce()
            return kind is _LeftOut
        try:
            return self._inner.__exit__(kind, error, traceback)
        finally:
            subtests.open = [each for each in subtests.open if each[0] != self._name]
            subtests.announce()


def _leave(*_: object) -> None:
    raise _LeftOut


def _is_with_statement(frame: FrameType) -> bool:
    """Not where a helper enters it for the test, since the block is then in another frame."""
    code = frame.f_code
    is_helper = code.co_flags & (CO_GENERATOR | CO_ASYNC_GENERATOR)
    return not is_helper and dis.opname[code.co_code[frame.f_lasti]] == "BEFORE_WITH"
