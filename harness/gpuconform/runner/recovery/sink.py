"""Where recovery puts its results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from gpuconform.model.records import Result


class ResultSink(Protocol):
    def latest(self, case: str) -> Result | None: ...

    def suspect(self, result: Result, worker: int) -> None: ...

    def final(self, result: Result, sequence: Sequence[str] = ()) -> None:
        """`sequence` is the cases to run to see it again, where that is not the case alone."""

    def withdraw(self, case: str) -> None: ...

    def other_api(self, result: Result, api: str) -> None: ...

    def give_up_forks(self, case: str) -> None:
        """That case has shown that they misbehave, so every later worker is a fresh process."""
