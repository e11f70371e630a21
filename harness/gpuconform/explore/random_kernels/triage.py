"""Confirms and shrinks a kernel that went wrong, groups it by its cause, and steers around that."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from gpuconform.explore.investigation import ONCE, Finding
from gpuconform.explore.random_kernels.player import KernelFailure, KernelPlayer
from gpuconform.explore.triage import DeviceAtRisk
from gpuconform.kernels.sample import Sample
from gpuconform.kernels.shrinker import Shrinker, Wrong
from gpuconform.kernels.traits import EVERYWHERE, Trigger, is_met, telling, traits_of
from gpuconform.protocol.status import Status

_TRIES_AGAIN = 2
#: Broken code may hang, crash or give wrong values, by what else is in it. Where this many tries
#: since the last step went wrong in another way, that way counts as the same failure. A compiler's
#: own crash or refusal is no such way: it is a defect of its own.
_MOST_MISSES = 3
#: A case id names no more than these.
_NAMED_TRAITS = 6


@dataclass(eq=False)
class KernelFinding(Finding):
    failure: KernelFailure
    #: The traits of other shrunk kernels that were put down to the same cause.
    variants: list[str] = field(default_factory=list)
    #: The other ways in which it went wrong, before it was this small.
    other_symptoms: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        named = ",".join(sorted(self.traits or ())[:_NAMED_TRAITS]) or "plain"
        return f"kernel-{self.failure.symptom}[{self.doubt if self.traits is None else named}]"

    def has_cause_of(self, other: KernelFinding) -> bool:
        """By the compiler's words or the place of its crash, or else by traits, whatever types."""
        own, theirs = self.failure, other.failure
        if own.way != theirs.way or (own.cause and own.facts.frames != theirs.facts.frames):
            return False
        if self.traits is None or other.traits is None:
            return self.name == other.name and (bool(own.cause) or self.doubt == ONCE)
        if self.known:  # which must not cover for another defect
            return self.traits == other.traits
        if own.cause:
            return True
        return bool(self.traits) and _named(self.traits) <= _named(other.traits)


def _untyped(traits: frozenset[str]) -> set[str]:
    return {re.sub(r":\w+", ":*", trait, count=1) for trait in traits}


def _named(traits: frozenset[str]) -> set[str]:
    """Without types, and without which arguments are constants."""
    return {re.sub(r":.*", ":*", trait) for trait in traits}


class _Tries:
    """Says whether a kernel goes wrong as the failure in hand did. `met` hears of every failure."""

    def __init__(
        self,
        player: KernelPlayer,
        failure: KernelFailure,
        triggers: list[Trigger],
        met: Callable[[KernelFailure], None],
    ) -> None:
        self._player, self._first, self._met = player, failure, met
        had = traits_of(failure.sample.whole)
        self._avoided = [it for it in triggers if not is_met(it, had)]
        self._misses = 0
        #: The ways that count as the same failure.
        self.ways = [failure.way]
        #: Its stores go astray, so that the process may crash anywhere.
        self._strays = failure.has_spoilt_memory
        #: The last of these that was not a hang in haste, and whether there was one but the first.
        self.last, self.is_confirmed = failure, False
        self.is_hasty = False

    def is_same(self, other: KernelFailure) -> bool:
        is_stray = self._strays and other.status is Status.CRASH and not other.has_own_words
        return is_stray or other.way in self.ways

    def goes_wrong(self, sample: Sample, *, fresh: bool = False) -> Wrong | None:
        traits = traits_of(sample.whole)
        if any(is_met(it, traits) for it in self._avoided):  # it would slide to a known defect
            return None
        was_hasty = self.is_hasty
        if (again := self._player.play(sample, fresh=fresh, hasty=was_hasty)) is None:
            return None
        self._met(again)
        self.is_hasty |= again.status is Status.TIMEOUT
        if sample is self._first.sample and again.status is self._first.status is Status.CRASH:
            self._strays |= again.way != self._first.way and not again.has_own_words
        if not self.is_same(again):
            if again.cause or (self._first.cause and not self._strays):
                return None
            self._misses += 1
            if self._misses < _MOST_MISSES:
                return None
            self.ways.append(again.way)
        self._misses = 0
        if not (was_hasty and again.status is Status.TIMEOUT):
            self.last, self.is_confirmed = again, True
        return again.wrong


@dataclass
class KernelTriage:
    player: KernelPlayer
    #: Records a finding, and sets its `known`.
    report: Callable[[Finding], None]
    #: What the generator is to leave out. Each finding adds to it.
    triggers: list[Trigger]
    #: On the monotonic clock, when work on the failure in hand ends.
    last_call: float
    #: The most seconds for shrinking one finding.
    patience: float
    #: A hang, a fault or a lost device ends the search.
    spares_device: bool
    findings: list[KernelFinding] = field(default_factory=list)
    _pending: list[KernelFailure] = field(default_factory=list)

    def sort(self, failure: KernelFailure, batch: int) -> None:
        """Account for a failure, and for those in other ways that shrinking it brings."""
        self._pending, seen = [failure], {failure.way}
        try:
            self._spare_device(failure)
            while self._pending and time.monotonic() < self.last_call:
                found = self._investigate(self._pending[0], batch, seen)
                del self._pending[0]
                self._set_aside(found)
                self._add(found)
        finally:
            while self._pending:  # the run was stopped, or the time is up
                self._add(KernelFinding(self._pending.pop(0), batch))

    def _set_aside(self, found: KernelFinding) -> None:
        """Those that have its traits, and name no cause of their own."""
        for other in list(self._pending):
            if found.traits and not other.cause and found.traits <= traits_of(other.sample.whole):
                self._pending.remove(other)
                found.other_symptoms.append(other.symptom)

    def _spare_device(self, failure: KernelFailure) -> None:
        if self.spares_device and failure.has_harmed_device:
            raise DeviceAtRisk

    def _investigate(
        self, failure: KernelFailure, batch: int, seen: set[tuple[str, ...]]
    ) -> KernelFinding:
        def met(again: KernelFailure) -> None:
            if again.way not in seen:
                seen.add(again.way)
                self._pending.append(again)
            self._spare_device(again)

        tries = _Tries(self.player, failure, self.triggers, met)
        # A whole timeout for each try would leave a hang unshrunk.
        tries.is_hasty = failure.status is Status.TIMEOUT
        if not any(tries.goes_wrong(failure.sample, fresh=True) for _ in range(_TRIES_AGAIN)):
            return KernelFinding(failure, batch, doubt=ONCE)
        shrinker = Shrinker(
            failure.sample, tries.last.wrong, tries.goes_wrong, self.player.expected
        )
        try:
            smallest = shrinker.shrink(min(self.last_call, time.monotonic() + self.patience))
        finally:
            self._pending[0] = tries.last  # which is what a stopped run reports
            self._pending[1:] = [it for it in self._pending[1:] if not tries.is_same(it)]
        traits = frozenset(telling(traits_of(shrinker.best.whole)))
        # Most traits of a kernel that is still large have nothing to do with the cause.
        is_named = smallest or len(traits) <= _NAMED_TRAITS
        if tries.last.sample is not shrinker.best or not tries.is_confirmed:
            # It has hung only in haste, as it would if it were merely slow.
            tries.is_hasty = False
            if not (is_named and tries.goes_wrong(shrinker.best, fresh=True)):
                return KernelFinding(tries.last, batch, confirmed=tries.is_confirmed)
        found = KernelFinding(tries.last, batch, confirmed=True, smallest=smallest)
        found.traits = traits if is_named else None
        found.other_symptoms = [it[0] for it in tries.ways if it[0] != tries.last.symptom]
        return found

    def _add(self, new: KernelFinding) -> None:
        same = next((it for it in self.findings if it.has_cause_of(new)), None)
        if same:
            same.hits += 1
            same.variants += [",".join(sorted(new.traits))] if new.traits else []
        else:
            self.findings.append(new)
            self.report(new)
        if not new.traits:
            return
        # A cause that has come in two types or forms would otherwise be shrunk in every one.
        earlier = (same and same.traits) or frozenset()
        wider = (it(new.traits) for it in (_untyped, _named) if it(new.traits) == it(earlier))
        # No kernel could avoid `shift_right:*`, since each has such a shift by a literal.
        patterns = next((it for it in wider if not is_met((*it,), EVERYWHERE)), set(new.traits))
        trigger = tuple(sorted(re.sub(r"(:[a-z]+\d*)x\d+", r"\1x*", it) for it in patterns))
        if trigger not in self.triggers:
            self.triggers.append(trigger)
