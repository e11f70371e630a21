"""A refusal, in the same form for every API, and the two ways to handle one in a case."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Literal

from gpuconform.testing import context

ErrorKind = Literal["invalid", "out-of-memory", "lost", "other"]
Layer = Literal["binding", "driver"]


class GpuError(Exception):
    """An API reported an error.

    `code` is the API's own name for it, such as `CL_INVALID_VALUE` or `GPUValidationError`.
    `layer` says whether the Python binding refused the call, or the native code beneath it.
    """

    def __init__(
        self, kind: ErrorKind, code: str, detail: str = "", layer: Layer = "driver"
    ) -> None:
        text = f"{code} from the {layer}"
        super().__init__(f"{text}: {detail}" if detail else text)
        self.kind = kind
        self.code = code
        self.detail = detail
        self.layer = layer


@contextlib.contextmanager
def expect_refusal(*accepted: str) -> Iterator[None]:
    """Demand that the block raises a GpuError with one of these kinds or codes.

    With none named, any error but a lost device will do.
    """
    __tracebackhide__ = True
    wanted = " or ".join(accepted) or "an error"
    try:
        yield
    except GpuError as error:
        fits = {error.kind, error.code} & set(accepted) if accepted else error.kind != "lost"
        if not fits:
            raise AssertionError(f"expected {wanted}, got {error}") from error
        _note_layer(error.layer)
    else:
        raise AssertionError(f"expected {wanted}, but the call was accepted")


def _note_layer(layer: Layer) -> None:
    case = context.current()
    earlier = case.observations.get("refused by", layer)
    case.observe("refused by", layer if earlier == layer else "binding and driver")


@contextlib.contextmanager
def observe_outcome(name: str) -> Iterator[None]:
    """Record whether the block was accepted, or how it was refused."""
    try:
        yield
    except GpuError as error:
        if error.kind == "lost":
            raise
        context.observe(name, f"{error.code} from the {error.layer}")
    else:
        context.observe(name, "accepted")
