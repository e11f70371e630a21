"""Says which file is being collected, so that a death or an error there lands on that file."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from gpuconform.protocol import messages
from gpuconform.protocol.job import PytestJob
from gpuconform.protocol.status import Status
from gpuconform.worker.channel import Channel
from gpuconform.worker.device_session import DeviceSession
from gpuconform.worker.pytest.collection.case_ids import CaseIds
from gpuconform.worker.pytest.outcomes import other_api, skip_reason


class Collecting:
    def __init__(
        self, job: PytestJob, channel: Channel, ids: CaseIds, devices: DeviceSession | None
    ) -> None:
        self._devices = devices
        self._channel = channel
        self._ids = ids
        self._fatal = {Path(file) for file in job.fatal_files}
        self._fatal_folders = {file.parent for file in self._fatal if file.name == "conftest.py"}
        self._only = None if job.only_files is None else {Path(file) for file in job.only_files}
        #: A conftest that pytest loads at its start has raised, and has its result.
        self.conftest_failed = False

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config
    ) -> Generator[None, Any, Any]:
        self._announce_conftests(early_config)
        try:
            return (yield)
        except Exception as error:
            path, cause = getattr(error, "path", None), error.__cause__
            if path is None or cause is None:
                raise
            case = self._ids.of_file(path, early_config.rootpath)
            self._report(case, Status.ERROR, f"{type(cause).__name__}: {cause}", cause)
            self.conftest_failed = True
            raise

    def _announce_conftests(self, config: pytest.Config) -> None:
        # pytest has no hook for this.
        original = config.pluginmanager._importconftest

        def import_conftest(path: Path, *args: Any, **kwargs: Any) -> ModuleType:
            if path in self._fatal:
                return ModuleType("conftest")
            if config.pluginmanager.has_plugin(str(path)):
                return original(path, *args, **kwargs)
            self._announce(self._ids.of_file(path, config.rootpath), path)
            module = original(path, *args, **kwargs)
            self._announce("", "")
            return module

        config.pluginmanager._importconftest = import_conftest  # type: ignore[assignment,method-assign]

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_pass_over_fatal_files(self, collector: pytest.Collector) -> Any:
        path = collector.path
        is_fatal = path in self._fatal or not self._fatal_folders.isdisjoint(path.parents)
        is_unwanted = self._only is not None and path not in self._only
        if (is_fatal or is_unwanted) and isinstance(collector, pytest.File):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if collector.path.is_file():
            self._announce(self._ids.of_node(collector).partition("::")[0], collector.path)
        report: pytest.CollectReport = yield
        call = getattr(report, "call", None)
        error = call.excinfo.value if call and call.excinfo else None
        if report.skipped:
            self._report(self._ids.of_node(collector), Status.SKIP, skip_reason(report), error)
        elif report.failed:
            self._report(
                self._ids.of_node(collector) or ".", Status.ERROR, report.longreprtext, error
            )
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, Any]:
        self._announce("", "")
        return (yield)

    def _announce(self, case: str, path: Path | str) -> None:
        if self._devices:
            self._devices.reached(went_wrong=False)
            self._devices.next_step()
        self._channel.step(messages.Collecting(case, str(path), self._channel.mark()))

    def _report(self, case: str, status: Status, message: str, error: BaseException | None) -> None:
        reached = self._devices and self._devices.reached(went_wrong=status.went_wrong)
        api = other_api(error) or (reached.needs if reached else None)
        # What an earlier file learnt of the adapter may be kept for this one.
        consulted = self._devices.consulted(ever=True) if self._devices else []
        self._channel.send(messages.FileResult(case, status, message, api, consulted))


def conftest_source(config: pytest.Config) -> bytes:
    """Of several with one module name, `sys.modules` has only the last."""
    files = (vars(module).get("__file__") for module in config.pluginmanager._conftest_plugins)
    return b"".join(Path(file).read_bytes() for file in files if file and Path(file).is_file())


def suite_source(rootdir: Path, items: Iterable[pytest.Item]) -> bytes:
    """The collected files, and the modules under the rootdir that they imported."""
    files = {item.path for item in items}
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and file.startswith(str(rootdir)):
            inside = file[len(str(rootdir)) :]
            if "-packages" not in inside and not file.startswith(sys.base_prefix + "/lib"):
                files.add(Path(file))
    return b"".join(path.read_bytes() for path in sorted(files) if path.is_file())
