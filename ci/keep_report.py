"""Put a finished run into reports/, and write the summary of all that is there.

usage: python ci/keep_report.py [NAME RUN]
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from gpuconform.model.exits import CommandError
from gpuconform.report.files import write_atomically
from gpuconform.report.markdown import write_markdown
from gpuconform.results.journal import JOURNAL_NAME, journal_path, record_fields
from gpuconform.results.lock import locked
from gpuconform.results.merge import merge_runs
from gpuconform.results.ownership import Output, refuse_foreign, refuse_input
from gpuconform.results.privacy.public_records import PublicRecords
from gpuconform.results.run import load_run, records_of

REPORTS = Path(__file__).resolve().parent.parent / "reports"
SUMMARY = REPORTS / "summary.md"

#: The folders of a path, on the machine that ran it or that built a driver. The system's own stay.
_FOLDERS = re.compile(r"(?<![\w./>*)\]])(?!/usr/|/etc/)~?(?:/[\w.+@-]+)+/?")


def _last_part(path: re.Match[str]) -> str:
    """A source file keeps its own folder, which tells one `mod.rs` from another."""
    parts = path[0].split("/")
    kept = 2 if "." in parts[-1] and len(parts) > 3 else 1
    return path[0] if len(parts) < 3 else "/".join(["…", *parts[-kept:]])


def without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_folders, value))
    return _FOLDERS.sub(_last_part, value) if isinstance(value, str) else value


def publish(name: str, folder: Path) -> None:
    """Only the last word on each case is kept, as `merge` keeps it."""
    run = load_run(folder)
    if not run.complete:
        raise CommandError(f"{folder} is incomplete")
    journal = REPORTS / name / JOURNAL_NAME
    refuse_input(journal, [journal_path(folder)])
    refuse_foreign(journal, Output.JOURNAL)
    public = PublicRecords().batch(list(map(record_fields, records_of(merge_runs([run]).run))))
    lines = (
        json.dumps(without_folders(fields), ensure_ascii=False, separators=(",", ":"))
        for fields in public
    )
    write_atomically(journal, (f"{line}\n".encode() for line in lines))


def write_summary(path: Path) -> None:
    write_markdown([load_run(file) for file in sorted(REPORTS.glob(f"*/{JOURNAL_NAME}"))], path)


def main(arguments: list[str]) -> int:
    if len(arguments) not in (0, 2) or (arguments and not re.fullmatch(r"\w[\w-]*", arguments[0])):
        print(__doc__, file=sys.stderr)
        return 2
    try:
        with locked(SUMMARY):
            refuse_foreign(SUMMARY, Output.SUMMARY)
            if arguments:
                publish(arguments[0], Path(arguments[1]))
            write_summary(SUMMARY)
    except CommandError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
