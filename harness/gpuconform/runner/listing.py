"""`run --list`: the cases that a run would have."""

from __future__ import annotations

import contextlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from gpuconform.runner.events import Collection
from gpuconform.runner.executors.base import Executor
from gpuconform.runner.executors.kinds import suite_for
from gpuconform.runner.per_adapter.case_choice import choose_cases, unmatched_selectors
from gpuconform.runner.selection import select_adapters
from gpuconform.runner.session import Session
from gpuconform.runner.settings import Settings


@dataclass
class Listing:
    #: Those of any selected adapter.
    cases: list[str] = field(default_factory=list)
    #: Why some may be missing.
    gaps: list[str] = field(default_factory=list)
    is_empty_shard: bool = False


def list_cases(settings: Settings) -> Listing:
    with Session(settings, owns_process=True) as session:
        suite = suite_for(settings, session.workspace)
        selection = select_adapters(session.workspace, settings, suite)
        executors = suite.executors([f.target for f in selection.findings if f.target])
        with ThreadPoolExecutor(settings.job_count) as pool:
            try:
                collections = list(pool.map(_collect, executors))
            finally:
                session.stop.set()
    gaps = [message for message, incomplete in selection.notes if incomplete]
    gaps += [f"{f.record.id}: {f.record.reason}" for f in selection.findings if f.death]
    gaps += ["no adapter is usable"] * (not collections)
    cases, selected = [], []
    for found in collections:
        chosen, planned = choose_cases(found, settings)
        selected += chosen
        cases += [case for case in planned if case not in found.results]
        gaps += [
            f"{file} cannot be listed: {result.message}"
            for file, result in found.results.items()
            if file in planned and result.status.went_wrong and file not in found.other_apis
        ]
    gaps += unmatched_selectors(settings, selected, collections)
    is_empty_shard = bool(settings.shard and selected and not cases)
    return Listing(list(dict.fromkeys(cases)), list(dict.fromkeys(gaps)), is_empty_shard)


def _collect(executor: Executor) -> Collection:
    with contextlib.closing(executor):
        return executor.collect()
