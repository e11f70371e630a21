"""Makes a trace small, by steps that leave it valid and its failure the same."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace

from gpuconform.scripting import data
from gpuconform.scripting.dialect import Dialect, Ending, Style, Transfer
from gpuconform.scripting.shrink import model, same_failure
from gpuconform.scripting.shrink.slicing import Slicer
from gpuconform.scripting.trace import (
    STORE,
    Death,
    NotRefused,
    Trace,
    Unscriptable,
    WrongError,
    WrongValues,
)

#: A failure that comes only now and then gets this many chances to show that it can come.
_FIRST_TRIES = 3
_LAST_TRIES = 4
_MANY_STEPS = 64
#: How many values are checked, where all that are expected cannot be written in a line.
_WINDOW = 8
#: An array of up to this many bytes may be a call's settings, and not a buffer's contents.
_SETTINGS = 128
#: A trial may take this many seconds more than the last, since a changed kernel is in no cache.
_COMPILING = 15.0
#: A trial counts as a hang after this many seconds. The finished script waits in full.
_TRIAL_PATIENCE = 3.0


class Shrinker:
    """`history` has each trace that failed as it should, smallest last."""

    def __init__(
        self, dialect: Dialect, style: Style, seconds: float, on_trial: Callable[[], None]
    ) -> None:
        self.history: list[Trace] = []
        self.out_of_time = False
        self._dialect = dialect
        self._limit = style.patience
        self._style = replace(style, patience=min(style.patience, _TRIAL_PATIENCE))
        self._deadline = time.monotonic() + seconds
        self._has_budget, self._free_tries = seconds > 0, 0
        self._on_trial = on_trial
        self._signature: str | None = None
        self._tried: dict[str, bool] = {}
        self.ending = Ending(0, "")

    @property
    def best(self) -> Trace:
        return self.history[-1]

    def shrink(self, trace: Trace) -> bool:
        """Return whether the failure came at all."""
        slicer = Slicer(trace, self._dialect.effects(trace))
        last_subcase = [step.id for step in trace.steps if step.epoch == trace.steps[-1].epoch]
        starts = [(), last_subcase, trace.by_id()]
        cuts = list(map(slicer.cut, dict.fromkeys(map(slicer.keeping, starts))))
        for _ in range(1 if _hangs(trace) else _FIRST_TRIES):
            self._tried.clear()
            if any(map(self._fails, cuts)):
                break
        else:
            return False
        if not self._is_modelled():
            self._drop_steps(with_data=True)
        if self._is_modelled():
            self._drop_steps(with_data=False)
            self._squeeze()
            self._drop_steps(with_data=False)
            self._allow_last_tries()
            any(map(self._fails_as_modelled, model.with_plain_data(self.best, self._transfers())))
        self._allow_last_tries()
        self._narrow_check()
        self._blank_idle_data()
        if _hangs(trace):  # it is known by its line, which a simpler trace may spell otherwise
            self._signature = None
        if any(map(self._fails, self._dialect.simplified(self.best))):
            self._drop_steps(with_data=True)
        return True

    def _allow_last_tries(self) -> None:
        """Those that make a script readable are few, so they are made even when time is up."""
        self._free_tries = _LAST_TRIES if self._has_budget else 0

    def _fails(self, trace: Trace) -> bool:
        """Try a trace, and make it the best if it fails in the same way."""
        try:
            script = self._dialect.write(trace, self._style)
        except Unscriptable:
            if self.history:
                return False
            raise
        if script in self._tried:
            return self._tried[script] and script == self._dialect.write(self.best, self._style)
        if self.history and time.monotonic() > self._deadline:
            self.out_of_time, self._free_tries = True, self._free_tries - 1
            if self._free_tries < 0:
                return False
        self._on_trial()
        ending = self._dialect.try_out(script, self._limit + _TRIAL_PATIENCE)
        signature = same_failure.signature(trace, script, ending)
        same = signature is not None and self._signature in (None, signature)
        self._tried[script] = same
        if same or not self.history:
            self.ending = ending
        if same:
            self._signature, self._limit = signature, _COMPILING + 4 * ending.seconds
            self.history.append(trace)
        return same

    def _drop_steps(self, *, with_data: bool) -> None:
        """Delta debugging, over the steps that the failure's meaning does not rest on."""
        slicer = Slicer(self.best, self._dialect.effects(self.best))
        fails = self._fails if with_data else self._fails_as_modelled
        steps = self.best.by_id()
        kept = frozenset(steps)
        chosen = sorted(kept - slicer.keeping((), with_data=with_data))

        def try_without(dropped: Collection[int]) -> None:
            nonlocal chosen, kept
            self.out_of_time |= time.monotonic() > self._deadline
            if not self.out_of_time:
                rest = [step for step in chosen if step not in dropped]
                fewer = slicer.keeping(rest, with_data=with_data)
                if fewer == kept or fails(slicer.cut(fewer)):
                    chosen, kept = rest, fewer

        # A failure that takes very many calls mostly needs one kind, with the others among them.
        names = {step: steps[step].name for step in chosen if len(chosen) > _MANY_STEPS}
        for name, _ in Counter(names.values()).most_common():
            try_without({step for step, own in names.items() if own == name})
        size = len(chosen)
        while size and not self.out_of_time:
            for stop in range(len(chosen), 0, -size):
                try_without(set(chosen[max(stop - size, 0) : stop]))
            size //= 2

    def _narrow_check(self) -> None:
        failure = self.best.failure
        if not isinstance(failure, WrongValues) or failure.any_order:
            return
        spelling = data.short_spelling(data.of_array(failure.expected), self.best.seeds)
        if failure.expected.size > _WINDOW and not 0 < len(spelling) < 80:
            first = same_failure.first_wrong_index(self.ending)
            window = failure.expected[first : first + _WINDOW]
            narrow = replace(failure, start=failure.start + first * failure.stride, expected=window)
            self._fails(replace(self.best, failure=narrow))

    def _blank_idle_data(self) -> None:
        """Where no value is checked and no kernel runs, what a buffer holds cannot matter."""
        trace = self.best
        steered = any(effect.steered for effect in self._dialect.effects(trace).values())
        if not steered and isinstance(trace.failure, Death | NotRefused | WrongError):
            self._fails(
                model.with_hosts(
                    trace, lambda _, old: old if len(old) <= _SETTINGS else bytes(len(old))
                )
            )

    # With a model, what is expected is worked out anew for each change.

    def _transfers(self) -> list[Transfer]:
        if any(step.name == STORE for step in self.best.steps):
            return []  # the model does not follow what the case writes to its own memory
        return self._dialect.transfers(self.best) or []

    def _is_modelled(self) -> bool:
        failure, transfers = self.best.failure, self._transfers()
        all_valid = not any(step.may_fail or step.error for step in self.best.steps[:-1])
        if not transfers or not all_valid or self.best.steps[-1].may_fail:
            return False
        memory = model.simulate(self.best, transfers)
        if memory is not None and isinstance(failure, WrongValues):
            return not failure.any_order and model.bears_out(memory, failure)
        return memory is not None and isinstance(failure, Death | WrongError)

    def _fails_as_modelled(self, trace: Trace) -> bool:
        transfers = self._dialect.transfers(trace)
        memory = None if transfers is None else model.simulate(trace, transfers)
        if memory is not None and isinstance(trace.failure, WrongValues):
            expected = model.expectation(memory, trace.failure.host)
            return expected is not None and self._fails(replace(trace, failure=expected))
        return memory is not None and self._fails(trace)

    def _squeeze(self) -> None:
        """Shorten each stretch between two edges, from the last to the first."""
        limit = None
        while not self.out_of_time:
            transfers = self._transfers()
            left = [gap for gap in model.gaps(transfers) if limit is None or gap[1] <= limit]
            if not left:
                return
            limit, stop = left[-1]
            for length in model.shorter_lengths(stop - limit, transfers):
                by = stop - limit - length
                if self._fails_as_modelled(model.squeezed(self.best, transfers, stop, by)):
                    break


def _hangs(trace: Trace) -> bool:
    return isinstance(trace.failure, Death) and trace.failure.returncode is None
