"""Shows how an installation goes: a bar in a terminal, plain lines in a log."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator

from gpuconform.install.channel import Progress

_LOG_STEPS = 5


@contextlib.contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stdout.isatty():
        yield _Log()
        return
    import rich.progress

    columns = (rich.progress.BarColumn(), rich.progress.DownloadColumn())
    with rich.progress.Progress(*columns, transient=True) as display:
        bar = display.add_task("", visible=False)

        def show(news: str, done: int, total: int) -> None:
            display.update(bar, completed=done, total=total, visible=total > 0)
            if news:
                display.console.out(news, highlight=False)

        yield show


class _Log:
    def __init__(self) -> None:
        self._step = 0
        self._lock = threading.Lock()  # downloads report from several threads

    def __call__(self, news: str, done: int, total: int) -> None:
        step = done * _LOG_STEPS // total if total else 0
        with self._lock, contextlib.suppress(BrokenPipeError):
            if news or step > self._step:
                self._step = step
                print(news or f"  {done / 1e6:.0f} of {total / 1e6:.0f} MB", flush=True)
