"""The end of a night: merge its runs, compare with the night before, and build the site.

usage: python publish.py RUNS HISTORY OUT

RUNS holds a folder for each of tonight's runs. HISTORY keeps the journals of the last nights. OUT
gets site/, junit.xml, summary.md and diff.md. They are written whatever the results say, and then
the exit status tells: 1 for a regression, 3 for a missing shard, 5 if no run arrived.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

JOURNAL = "results.jsonl"
NIGHTS_KEPT = 30
#: GitHub drops a step's summary of more than 1 MiB.
MAX_DIFF_CHARACTERS = 200_000
NOTHING_TESTED = 5


def gpuconform(*arguments: str | Path, bearable: int = 0) -> tuple[int, str]:
    command = [sys.executable, "-X", "utf8", "-m", "gpuconform", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    print(done.stdout, end="", flush=True)
    if done.returncode not in (0, bearable):
        sys.exit(done.returncode)
    return done.returncode, done.stdout


def publish(runs: Path, history: Path, out: Path) -> int:
    journals = sorted(runs.rglob(JOURNAL))
    # A job that died before its first record has left nothing to merge, and counts as missing.
    arrived = [journal.parent for journal in journals if journal.stat().st_size]
    if not arrived:
        print(f"no run arrived in {runs}", file=sys.stderr)
        return NOTHING_TESTED
    tonight = out / "tonight"
    merged, _ = gpuconform("merge", *arrived, "--out", tonight, bearable=3)
    shutil.copy(tonight / "junit.xml", out)
    gpuconform("report", tonight, "--format", "markdown", "--out", out / "summary.md")

    nights = sorted(journal.parent for journal in history.glob(f"{'[0-9]' * 6}/{JOURNAL}"))
    compared, changes = 0, "There is no earlier night to compare with.\n"
    if nights:
        compared, changes = gpuconform("diff", nights[-1], tonight, bearable=1)
    if len(changes) > MAX_DIFF_CHARACTERS:
        changes = f"{changes[:MAX_DIFF_CHARACTERS]}\n[the job's log has the rest]\n"
    block = textwrap.indent(changes, "    ")  # so that no driver's words are read as markup
    (out / "diff.md").write_text(f"## Since the night before\n\n{block}", encoding="utf-8")

    nights.append(history / f"{int(nights[-1].name) + 1 if nights else 1:06}")
    nights[-1].mkdir(parents=True, exist_ok=True)
    shutil.copy(tonight / JOURNAL, nights[-1])
    for old in nights[:-NIGHTS_KEPT]:
        shutil.rmtree(old)
    gpuconform("report", *nights[-NIGHTS_KEPT:], "--format", "html", "--out", out / "site")
    return merged or compared


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("runs", "history", "out"):
        parser.add_argument(name, type=Path)
    sys.exit(publish(**vars(parser.parse_args())))
