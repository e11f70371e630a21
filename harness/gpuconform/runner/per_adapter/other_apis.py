"""Accounts for the cases that each adapter of a run has left to another."""

from __future__ import annotations

from collections.abc import Sequence

from gpuconform.backends.registry import all_backends
from gpuconform.backends.watch.record import title_of
from gpuconform.model.names import selected_cases, shard_of
from gpuconform.model.records import Result
from gpuconform.protocol.status import Status
from gpuconform.runner.log import RunLog
from gpuconform.runner.per_adapter.adapter_run import AdapterRun

_MOST_NAMED = 5


def apis_of(run: AdapterRun) -> set[str]:
    """The names under which a case that needs this adapter's API is handed over."""
    backend = all_backends()[run.adapter.backend]
    return {backend.binding, backend.stack or backend.binding}


def record_cases_left_by_all(runs: Sequence[AdapterRun], log: RunLog) -> None:
    """They have not been tested anywhere, and that is no driver's fault."""
    left = [
        (run, _not_run(result, apis, runs))
        for run in runs
        for result, apis in run.log.handed_over.values()
        if not any(_took(other, result, run) for other in runs if apis_of(other).intersection(apis))
    ]
    for run, result in left:
        run.log.final(result)
        run.log.flush()
    if not log.settings.adapters and (cases := _for_no_adapter(runs, log)):
        named = ", ".join(cases[:_MOST_NAMED])
        more = f" and {len(cases) - _MOST_NAMED:,} more" * (len(cases) > _MOST_NAMED)
        log.note(
            f"no usable adapter suits the marks and fixtures of {named}{more}; "
            "--adapter or -k leaves such tests out",
            incomplete=True,
        )


def _took(run: AdapterRun, handed: Result, giver: AdapterRun) -> bool:
    if handed.case in run.log.handed_over:
        return False
    if (own := run.log.latest(handed.case)) is None:
        return "::" not in handed.case  # a file that is collected has no result
    if own.status is not Status.SKIP or not handed.status.went_wrong:
        return True
    # It would run under plain pytest, unless this adapter itself is why it skips.
    consulted = set(run.consulted_by(own))
    return bool(consulted & apis_of(run)) and not consulted & (apis_of(giver) - apis_of(run))


def _not_run(result: Result, apis: list[str], runs: Sequence[AdapterRun]) -> Result:
    needed = " or ".join(map(title_of, apis))
    why = f"it needs {needed}, and no such adapter is in this run"
    for run in runs:
        if apis_of(run).intersection(apis):
            why = f"it needs {needed} too, and a worker has only one API"
            if (own := run.log.latest(result.case)) and own.status is Status.SKIP:
                why = f"it needs {needed}, but skips on {run.adapter.id}: {own.message}"
    return Result(
        adapter="",
        case=result.case,
        status=Status.NOTRUN,
        message=f"{why}. Here it ended in: {result.message}",
        output=result.output,
    )


def _for_no_adapter(runs: Sequence[AdapterRun], log: RunLog) -> list[str]:
    selectors, shard = log.settings.cases, log.settings.shard
    kept = {case for run in runs for case in run.collection.cases}
    left_out = dict.fromkeys(case for run in runs for case in run.collection.left_out)
    return [
        case
        for case in selected_cases(selectors, list(left_out))
        if case not in kept
        if not shard or shard_of(case, shard[1]) == shard[0]
    ]
