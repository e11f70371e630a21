"""One adapter's search with random kernels: batch after batch, until its time is up."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from gpuconform.explore.adapter_search import OVERTIME, AdapterSearch
from gpuconform.explore.investigation import ONCE, Finding
from gpuconform.explore.random_kernels.batch_queue import BatchQueue
from gpuconform.explore.random_kernels.evidence import KernelEvidence
from gpuconform.explore.random_kernels.player import Batch, KernelPlayer
from gpuconform.explore.random_kernels.triage import KernelTriage
from gpuconform.kernels import operations
from gpuconform.kernels.traits import CONSTRUCTS, Trigger, is_met, matcher, operation_trait
from gpuconform.model.exits import CommandError
from gpuconform.model.names import EXPLORE_PREFIX, near_matches
from gpuconform.model.records import KnownIssue
from gpuconform.report.text import plural
from gpuconform.runner import AdapterGone

#: A kernel that is not fully shrunk has too many traits to steer by.
_SHORTEST_PATIENCE = 120.0
#: After so many batches in a row with no kernel, there will be none.
_MOST_SKIPPED = 20
#: Each has a compiler in its memory, and all but one are idle while a finding is shrunk.
_MOST_WORKERS = 8
#: The summary names so many of the operations that were not reached, and the journal all.
_NAMED = 12


def triggers_of(issues: Iterable[KnownIssue]) -> list[Trigger]:
    return list(dict.fromkeys(tuple(text.split()) for issue in issues for text in issue.avoid))


def _operation_traits(pattern: str) -> list[str]:
    names = filter(matcher([pattern]), operations.names())
    overloads = (it for name in names for it in operations.overloads_by_types(name).values())
    forms = ((), (True,), (False, True), (True, False))
    return [operation_trait(overload, form) for overload in overloads for form in forms]


def check_triggers(issues: Iterable[KnownIssue]) -> None:
    """A misspelt trait would steer around nothing, and an empty entry around everything."""
    for issue in issues:
        for pattern in (it for trigger in triggers_of([issue]) for it in trigger or ("",)):
            name, has_type, _ = pattern.partition(":")
            choices = list(operations.names() if has_type else CONSTRUCTS)
            if has_type and is_met((name,), choices):
                name, choices = pattern, _operation_traits(name)
            if not is_met((name,), choices):
                hint = f"Write '{name}:*'." if name in operations.names() else ""
                cause = f"no kernel has the trait {pattern[:60]!r}. "
                cause += hint or near_matches(name[:60], choices)
                raise CommandError(f"{issue.origin}: 'avoid': {cause}")


class KernelSearch(AdapterSearch[KernelPlayer]):
    HELD_CASE, COUNTED = f"{EXPLORE_PREFIX}kernels", "kernels"
    EVIDENCE = KernelEvidence
    WHY_SKIPPED = "they could not avoid the defects that are known, or the device lacks too much"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._unreached: dict[str, None] = {}
        self._operations = self._batch_size = 0
        #: Spent on batches, and not on findings.
        self._seconds = 0.0
        self._skips: Counter[str] = Counter()

    def _open(self) -> KernelPlayer:
        return KernelPlayer(self._session, self._target)

    def _search(
        self, player: KernelPlayer, deadline: float, patience: float, most: int | None
    ) -> None:
        patience = max(patience, _SHORTEST_PATIENCE)
        triggers = triggers_of(self._judge.issues)
        triage = KernelTriage(
            player, self._report, triggers, deadline + OVERTIME, patience, self._spares_device
        )
        names, self._batch_size = player.describe()
        self._unreached, self._operations = dict.fromkeys(names), len(names)
        players = [player, *(self._open() for _ in range(min(self._jobs, _MOST_WORKERS) - 1))]
        queue = BatchQueue(players, self._seed)
        try:
            self._play_all(queue, triage, deadline, most)
        finally:
            queue.close()
            mishaps = [mishap for it in players for mishap in it.mishaps]
            for mishap in mishaps[:1]:
                self._report(Finding(mishap, 0, hits=len(mishaps), doubt=ONCE))

    def _play_all(
        self, queue: BatchQueue, triage: KernelTriage, deadline: float, most: int | None
    ) -> None:
        number, skipped = 1, 0
        while self._goes_on(deadline):
            started, known = time.monotonic(), len(triage.triggers)
            last = most and number + max(0, most - self._counts["kernels"] - 1) // self._batch_size
            batch = queue.take(number, last, triage.triggers)
            self._seconds += time.monotonic() - started
            self._count(batch, number, triage)
            skipped = 0 if batch.counts else skipped + 1
            if skipped == _MOST_SKIPPED:
                raise AdapterGone(f"{skipped} batches in a row were skipped: {batch.why_skipped}")
            if len(triage.triggers) == known:  # or else it comes again, since one may hide another
                number += 1
                if most and self._counts["kernels"] >= most:
                    break
        started = time.monotonic()
        leftovers = queue.leftovers(triage.triggers)
        self._seconds += time.monotonic() - started
        for number, batch in leftovers.items():
            self._count(batch, number, triage)

    def _count(self, batch: Batch, number: int, triage: KernelTriage) -> None:
        self._counts.update(batch.counts or {"skipped": self._batch_size})
        if not batch.counts:
            self._skips[batch.why_skipped] += 1
        if batch.failure:
            self._counts["went wrong"] += batch.counts["kernels"]
            triage.sort(batch.failure, number)
        else:
            self._unreached = {it: None for it in self._unreached if it not in batch.reached}

    def _account(self) -> str:
        counts, unreached = self._counts, list(self._unreached)
        rate = counts["kernels"] / max(self._seconds, 1e-3)
        text = (
            f"{plural(counts['kernels'], 'kernel')} at {rate:.1f} a second, "
            f"{plural(len(self._evidence), 'finding')}, "
            f"{self._operations - len(unreached)} of {self._operations} operations held"
        )
        for why, _ in self._skips.most_common(1):
            text += f", {counts['skipped']:,} more kernels skipped (most often: {why})"
        more = f" and {len(unreached) - _NAMED} more" * (len(unreached) > _NAMED)
        return text + f"; not reached: {', '.join(unreached[:_NAMED])}{more}" * bool(unreached)

    def _observations(self) -> dict[str, str]:
        steered = (issue.id or issue.origin for issue in self._judge.issues if issue.avoid)
        return {
            **{name: str(count) for name, count in self._counts.items()},
            "milliseconds": str(round(1000 * self._seconds)),
            "not reached": ", ".join(self._unreached),
            "steered around": ", ".join(dict.fromkeys(steered)),
        }
