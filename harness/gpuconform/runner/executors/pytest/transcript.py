"""Puts the messages of one worker together into the results of its cases."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import replace

from gpuconform.model.records import Result, Subcase
from gpuconform.protocol import messages
from gpuconform.protocol.facts import loss_message
from gpuconform.protocol.job import LATER_FAULT, OUTSIDE_SUBCASES
from gpuconform.protocol.status import Status
from gpuconform.runner.events import Ran, summarise_subcases
from gpuconform.runner.process.deaths import Death
from gpuconform.runner.process.output import Excerpt, Output

#: Of a passing case's output, this much is kept at each end.
_PASSING_OUTPUT = 1000
#: Past this many, a subcase keeps less of its message and its output.
_SUBCASES_IN_FULL = 100


class Transcript:
    """One case, from its Began to its Finished or its worker's death."""

    def __init__(self, began: messages.Began, output: Output) -> None:
        self.result = Result(adapter="", case=began.case, status=Status.PASS, rules=began.rules)
        self._output = output
        self._started = time.monotonic()
        self._printed: Excerpt | None = None
        self._counts: Counter[str] = Counter()
        self._sweep: list[str] = []
        self._reached = 0
        self._subcase: str | None = None
        self._subtest: messages.InSubtest | None = None
        self._checking: str | None = None
        self._so_far: messages.Outcome | None = None
        #: The case as it stood when the fixtures that it shares began to come down.
        self.leaving: messages.Leaving | None = None

    @property
    def is_checking(self) -> bool:
        return self._checking is not None

    def add(self, message: messages.Message) -> None:
        if isinstance(message, messages.SubcaseBegan):
            self._take(message.mark)
            if self._subcase is not None:
                self._counts[Status.PASS.value] += 1
            self._subcase = message.id
            self._reached += message.id is not None
        elif isinstance(message, messages.InSubtest):
            self._take(message.mark)
            self._subcase, self._subtest = message.id, message
        elif isinstance(message, messages.SubcaseEnded):
            output = self._take(message.mark)
            self._end_subcase(
                Subcase(message.id, message.status, message.message, output, message.facts)
            )
        elif isinstance(message, messages.Observed):
            self.result.observations[message.name] = message.value
        elif isinstance(message, messages.Sweep):
            self._sweep = message.subcases
        elif isinstance(message, messages.Checking):
            self._checking = message.message
        elif isinstance(message, messages.WentWrong):
            self._so_far = message.outcome
        elif isinstance(message, messages.Leaving):
            self.leaving = message

    def finish(self, message: messages.Finished | messages.Leaving) -> Ran:
        last, result, outcome = self._take(message.mark), self.result, message.outcome
        result.seconds = message.seconds
        if outcome is None and not self._counts and self._printed is None:
            return Ran(result)
        outcome = outcome or messages.Outcome()
        result.xfail, result.exit_work = outcome.xfail, outcome.exit_work
        if result.subcases and outcome.status is Status.FAIL and not outcome.message:
            outcome.status = Status.PASS
        elif self._counts.keys() == {Status.SKIP.value} and outcome.status is Status.PASS:
            outcome.status, outcome.message = Status.SKIP, "every subtest was skipped"
        self._conclude_faults([outcome, *outcome.later], last)
        event = Ran(result, other_api=outcome.other_api, consulted=outcome.consulted)
        if self.leaving and (held := self.leaving.outcome) and not held.status.went_wrong:
            event.before_teardown = Result(
                adapter="",
                case=result.case,
                status=held.status,
                message=held.message,
                xfail=held.xfail,
            )
        return event

    def cut_short(self, death: Death) -> Ran:
        """The worker has ended during this case."""
        excerpt = self._output.take_all()
        last = self._keep(excerpt)
        self.result.seconds = round(time.monotonic() - self._started, 3)
        own = Subcase(OUTSIDE_SUBCASES, death.status, death.describe(last), last, death.facts(last))
        if self._checking is not None:
            loss = f"its check was {own.message}"
            own.status, own.message = Status.LOST, loss_message(self._checking, loss)
            own.facts = replace(death.facts(last), loss=loss, before_loss=self._checking)
        if self._subcase is not None:
            own.id = self._subcase
            self._end_subcase(own)
        subcases = self.result.subcases
        if not (subcases and subcases[-1].status.is_death):
            first = self._so_far if self._checking is None else None
            if self._subtest:
                own.message += "\nAny subtests behind that did not run."
            if first and first.message:
                self.result.xfail = first.xfail
                self._conclude_faults(
                    [first, messages.Fault(own.status, own.message, "", own.facts)], last
                )
            else:
                self._conclude(own)
            return Ran(self.result)
        left = self._sweep[self._reached :]
        if self._subtest and self._subtest.id is not None:
            left = [f"any subtests after {self._subtest.id}"]
            if self._sweep or not self._subtest.can_go_on:
                self.result.subcases_left, left = left + self._sweep[self._reached :], []
        self._conclude(Subcase(OUTSIDE_SUBCASES, Status.PASS))
        return Ran(self.result, stopped_at=subcases[-1].id, left=left)

    def _take(self, mark: int) -> str:
        excerpt = self._output.take(mark)
        return self._keep(excerpt) if excerpt else ""

    def _keep(self, excerpt: Excerpt) -> str:
        self._printed = self._printed or Excerpt()
        self._printed.extend(excerpt)
        return str(excerpt)

    def _end_subcase(self, part: Subcase) -> None:
        self._subcase = None
        self._counts[part.status.value] += 1
        if part.status.went_wrong:
            if len(self.result.subcases) >= _SUBCASES_IN_FULL:
                part.message, part.output = _ends(part.message, 500), _ends(part.output, 500)
            self.result.subcases.append(part)
        elif part.status is Status.SKIP:
            self.result.subcases_skipped.append(
                Subcase(part.id, part.status, _ends(part.message, 200))
            )

    def _conclude_faults(self, faults: list[messages.Fault], last: str) -> None:
        """Where there are several, each is a part of the result, with a verdict of its own."""
        parts = [
            Subcase(
                LATER_FAULT if place else OUTSIDE_SUBCASES,
                fault.status,
                fault.message,
                last,
                fault.facts,
            )
            for place, fault in enumerate(faults)
        ]
        if len(parts) > 1:
            for part, fault in zip(parts, faults, strict=True):
                part.output = "\n".join(filter(None, [last.rstrip("\n"), fault.details]))
            self.result.subcases += [part for part in parts[:-1] if part.status.went_wrong]
        self._conclude(parts[-1], "\n\n".join(filter(None, (fault.details for fault in faults))))

    def _conclude(self, own: Subcase, details: str = "") -> None:
        """`own` is what happened outside any subcase."""
        result = self.result
        printed = str(self._printed or "")
        result.status, result.message, result.facts = own.status, own.message, own.facts
        result.subcase_counts = dict(self._counts)
        if result.subcases:
            if own.status.went_wrong:
                result.subcases.append(own)
            summarise_subcases(result)
        if result.status.went_wrong:
            result.output = "\n".join(filter(None, [printed.rstrip("\n"), details]))
        else:
            result.output = _ends(printed, _PASSING_OUTPUT)


def _ends(text: str, kept: int) -> str:
    return text if len(text) <= 2 * kept else f"{text[:kept]}\n[...]\n{text[-kept:]}"
