"""Records results, each with the victims that its case is proved to have."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from gpuconform.model.records import Result
from gpuconform.protocol.status import Status, Verdict
from gpuconform.results.verdicts import Judge
from gpuconform.runner.recovery.sink import ResultSink

_PARTNERS_NAMED = 5


class Harm:
    def __init__(self, sink: ResultSink, judge: Judge) -> None:
        self._sink, self._judge = sink, judge
        #: For each culprit: its victims, the sequence that shows it, and what the first one met.
        self._harm: dict[str, tuple[list[str], list[str], Result]] = {}

    def blame(self, culprits: list[str], before: list[str], harmed: list[Result]) -> None:
        """`harmed` has the first result of each victim, and `before` the cases that bring it."""
        for culprit in culprits:
            victims, _, _ = self._harm.setdefault(
                culprit, ([], [*before, harmed[0].case], harmed[0])
            )
            victims += [result.case for result in harmed]
            if (own := self._sink.latest(culprit)) and not own.provisional:
                self.record(own)

    def record(self, result: Result, sequence: Sequence[str] = ()) -> None:
        if result.case not in self._harm:
            self._sink.final(result, sequence)
            return
        victims, sequence, met = self._harm[result.case]
        result = replace(result, victims=list(dict.fromkeys([*result.victims, *victims])))
        if self._judge.judge(result).verdict is not Verdict.NEW:
            partners = [case for case in sequence[:-1] if case != result.case]
            if len(partners) > _PARTNERS_NAMED:
                partners[_PARTNERS_NAMED:] = [f"{len(partners) - _PARTNERS_NAMED} more"]
            after = f"after it and {', '.join(partners)}" if partners else "after it"
            result.message = f"{after}, {met.case} ends in {met.status}: {met.message}"
            result.status, result.confirmed, result.xfail = Status.POISON, True, None
            result.output, result.facts = met.output, met.facts
        self._sink.final(result, sequence)
