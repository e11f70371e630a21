"""pytest-cov across workers: each only measures, and one last session reports on all of them."""

from __future__ import annotations

import os
import shutil
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from gpuconform.protocol import messages
from gpuconform.protocol.job import COVERAGE_FOLDER, PytestJob
from gpuconform.worker.channel import Channel

_DATA = "data"


def _plugin(config: pytest.Config) -> Any:
    """pytest-cov's, if it is measuring."""
    plugin = config.pluginmanager.get_plugin("_cov")
    return plugin if getattr(plugin, "cov_controller", None) else None


class Measuring:
    def __init__(self, job: PytestJob) -> None:
        self._folder = Path(job.shared_folder, COVERAGE_FOLDER, Path(job.channel).stem)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, Any, Any]:
        options = vars(early_config.known_args_namespace)
        if options.get("cov_source") and not options.get("no_cov"):
            # A folder for each session, since one that starts erases the data that it finds.
            self._folder.mkdir(parents=True)
            os.environ["COVERAGE_FILE"] = str(self._folder / _DATA)
        return (yield)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if plugin := _plugin(session.config):
            plugin.options.cov_report, plugin.options.cov_fail_under = {}, None
            session.config.pluginmanager.register(_Saving(plugin.cov_controller.cov))


class _Saving:
    """Writes what has been measured after each case, since the next may kill the worker."""

    def __init__(self, coverage: Any) -> None:
        # `save` would also search the source for files that never ran, each time.
        self._save = getattr(coverage._collector, "flush_data", coverage.save)

    def pytest_runtest_logfinish(self) -> None:
        self._save()


class Reporting:
    """Stands in for the test loop, around which pytest-cov combines, reports and judges."""

    def __init__(self, job: PytestJob, channel: Channel) -> None:
        self._folder = Path(job.shared_folder, COVERAGE_FOLDER)
        self._channel = channel

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        own = Path(_plugin(session.config).cov_controller.combining_cov.config.data_file)
        own.parent.mkdir(parents=True, exist_ok=True)
        for number, file in enumerate(self._folder.glob(f"*/{_DATA}*")):
            if not file.name.endswith("-journal"):
                shutil.copyfile(file, f"{own}.gpuconform.{number}")
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        plugin = _plugin(session.config)
        if plugin.cov_total is None:  # it raised, and the supervisor shows how
            return
        table = plugin.cov_report.getvalue().strip()
        failure = ""
        if session.testsfailed:
            total, needed = plugin.cov_total, plugin.options.cov_fail_under
            failure = f"coverage is below the required {needed:g}%: the total is {total:.2f}%"
        self._channel.send(messages.Coverage(table, failure, bool(plugin.options.cov_fail_under)))
        os._exit(0)  # the suite's own hooks would judge a session in which no test ran
