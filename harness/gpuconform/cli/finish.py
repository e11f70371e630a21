"""What `run` and `resume` do once the journal is closed: write the reports, show the matrix."""

from __future__ import annotations

import importlib
import threading
from collections.abc import Iterator, Sequence

from gpuconform.model.exits import Exit
from gpuconform.model.records import KnownIssue
from gpuconform.report import terminal
from gpuconform.report.progress import say
from gpuconform.results.run import Run, load_run
from gpuconform.results.verdicts import applies_to_adapter
from gpuconform.runner.settings import Settings

_MEANING = {
    Exit.OK: "nothing new",
    Exit.NEW_RESULTS: "something went wrong that was not expected",
    Exit.INCOMPLETE: "the run is incomplete",
    Exit.NOTHING_TESTED: "nothing was tested",
    Exit.INTERRUPTED: "interrupted",
    Exit.TERMINATED: "terminated",
}
_WRITERS = "gpuconform.report.run_files"


def load_writers_meanwhile() -> None:
    """The supervisor has little else to do while its first workers start."""
    timer = threading.Timer(0.5, importlib.import_module, [_WRITERS])
    timer.daemon = True
    timer.start()


def finish_run(run: Run, settings: Settings, issues: Sequence[KnownIssue], status: Exit) -> Exit:
    for line in terminal.summary(run, list(_unused(run, settings, issues))):
        say(line)
    folder = run.folder
    resumable = status in (Exit.INTERRUPTED, Exit.TERMINATED) and "run" in run.headers[0].settings
    run.results.clear()
    # From the journal, where the home folder is written `~`.
    importlib.import_module(_WRITERS).write_run_files(load_run(folder))
    say(f"Report: {folder / 'index.html'}")
    meaning = _MEANING[status]
    if status is Exit.NEW_RESULTS and settings.strict:
        meaning = "with --strict, every case must pass or skip"
    say(f"Exit {status.value}: {meaning}" + f"; 'gpuconform resume {folder}' goes on" * resumable)
    return status


def _unused(run: Run, settings: Settings, issues: Sequence[KnownIssue]) -> Iterator[KnownIssue]:
    """The user's entries that matched nothing, and built-in ones where a whole run was made."""
    matched = {issue.origin for result in run.all_results() for issue in result.known}
    narrowed = (
        settings.suites or settings.keyword or settings.cases or settings.subcase or settings.shard
    )
    whole = settings.builtin and run.complete and not narrowed
    adapters = [run.adapters[column] for column in run.results if run.adapters[column].is_cpu]
    for issue in issues:
        is_users = issue.origin.rpartition(":")[
            0
        ] in settings.expect or not issue.origin.startswith("drivers/")
        if issue.origin not in matched and (
            is_users
            or (
                whole
                and not issue.intermittent
                and any(applies_to_adapter(issue, a) for a in adapters)
            )
        ):
            yield issue
