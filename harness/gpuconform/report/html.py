"""The HTML report: one file that needs no server and no network."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gpuconform.report.files import write_atomically
from gpuconform.report.matrix import Matrix
from gpuconform.report.plain import plain_html
from gpuconform.results.run import Run


def write_page(runs: Sequence[Run], path: Path) -> None:
    head = '<!doctype html><meta charset="utf-8"><title>gpuconform</title>'
    write_atomically(path, [head.encode(), plain_html(Matrix(runs)).encode()])
