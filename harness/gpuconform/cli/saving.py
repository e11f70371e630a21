"""Saves records that were computed, not run, as a folder like that of any run."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path

from gpuconform.model.records import AnyRecord
from gpuconform.report.run_files import write_run_files
from gpuconform.report.tally import describe, tally
from gpuconform.report.text import plural
from gpuconform.results.folder import claimed
from gpuconform.results.journal import JournalWriter
from gpuconform.results.run import load_run

_BATCH = 10_000


def save_run(records: Sequence[AnyRecord], folder: Path) -> None:
    with contextlib.ExitStack() as stack:
        journal = stack.enter_context(claimed(folder))
        try:
            with contextlib.closing(JournalWriter(journal)) as writer:
                for start in range(0, len(records), _BATCH):
                    writer.write(records[start : start + _BATCH])
            # Read back, so that the reports have `~` where the journal has.
            run = load_run(folder)
            write_run_files(run)
        except BaseException:
            stack.close()  # Windows removes no file that is open
            journal.unlink()  # nothing can resume it, and it would bar the next try
            raise
    counted = tally(run.results)
    adapters = plural(len(counted.columns), "adapter")
    print(f"{folder}: {describe(counted.total) or 'no results'} on {adapters}")
