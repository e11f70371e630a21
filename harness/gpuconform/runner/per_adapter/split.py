"""More workers on one adapter, where there are cores to spare.

A real GPU is slow to open and each known crash costs a worker, so standbys open the device ahead.
And the cases run in parts, side by side. Unless `--workers` asks for more, the cuts are where a
known issue ends the worker in any event, so each case has the same ones before it in its process
as it would with one worker.
"""

from __future__ import annotations

import bisect
import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from gpuconform.model.names import suite_of
from gpuconform.model.records import Adapter
from gpuconform.results.verdicts import Judge
from gpuconform.runner.events import AdapterGone
from gpuconform.runner.settings import Settings, core_count

T = TypeVar("T")

#: Its worker, and a standby or a software driver's threads.
_JOBS_FOR_A_PART = 2
_MOST_PARTS = 4
#: By this share of a part, a cut is moved to keep a file's cases and fixtures together.
_LEEWAY = 0.25
#: A case of these built-in suites compiles hundreds of kernels, and counts as so many others.
_WEIGHTS = {"arithmetic": 3}
#: As many as the deaths in a row that a sweep of the built-in suites has.
MAX_STANDBYS = 4


def is_worth_it(adapter: Adapter, settings: Settings) -> bool:
    """A user's suite opens its own device, and a GPU that is reset or filled keeps no other."""
    return settings.builtin and not (adapter.is_cpu or settings.hazardous or settings.exhaust)


def standbys_needed(cases: Sequence[str], judge: Judge) -> int:
    deaths = sum(any(issue.status.is_death for issue in judge.issues_for(case)) for case in cases)
    return min(deaths, MAX_STANDBYS)


def parts_of(
    cases: Sequence[str], judge: Judge, adapter: Adapter, settings: Settings, spare_jobs: int
) -> list[Sequence[str]]:
    """Runs of the cases that go side by side. A resumed run must get the same ones."""
    if settings.workers:
        count = 1 if settings.job_count == 1 else settings.workers
        files = [n for n in range(1, len(cases)) if _file_of(cases[n - 1]) != _file_of(cases[n])]
        shares, reach = _shares(cases, count, settings), len(cases) * _LEEWAY / count
        cuts = [_nearest([n for n in files if abs(n - it) <= reach], it) for it in shares]
    else:
        has_spare_cores = adapter.is_cpu and settings.builtin and settings.job_count <= core_count()
        if settings.sync or settings.maxfail:
            return [cases]
        if not (has_spare_cores or is_worth_it(adapter, settings)):
            return [cases]
        count = min((spare_jobs + 1) // _JOBS_FOR_A_PART, _MOST_PARTS)
        deaths = [
            place
            for place, case in enumerate(cases[:-1], 1)
            if any(i.status.is_death and not i.intermittent for i in judge.issues_for(case))
        ]
        cuts = [_nearest(deaths, it) for it in _shares(cases, count, settings) if deaths]
    bounds = sorted({0, *cuts, len(cases)})
    return [cases[start:end] for start, end in itertools.pairwise(bounds)]


def _shares(cases: Sequence[str], count: int, settings: Settings) -> list[int]:
    """The places that would cut the cases into parts of equal work."""
    weights = _WEIGHTS if settings.builtin else {}
    work = list(itertools.accumulate(weights.get(suite_of(case), 1) for case in cases))
    return [bisect.bisect(work, work[-1] * n / count) for n in range(1, count) if cases]


def _file_of(case: str) -> str:
    return case.partition("::")[0]


def _nearest(places: list[int], wanted: int) -> int:
    return min(places, key=lambda place: abs(place - wanted), default=wanted)


@contextlib.contextmanager
def meanwhile(work: Callable[[], T], stop: threading.Event) -> Iterator[Future[T]]:
    """Do it in a thread, which the block waits for. An error that ends the run stops it."""
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(work)
        except BaseException as error:
            if not isinstance(error, AdapterGone):
                stop.set()
            raise
