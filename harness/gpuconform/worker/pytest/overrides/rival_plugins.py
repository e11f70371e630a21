"""Switches off what, in a user's configuration, would fight the supervisor."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from typing import Any

import pytest

#: They stop, repeat, fork, time or skip cases behind the supervisor's back.
_RIVAL_PLUGINS = (
    "faulthandler",
    "flaky",
    "isolate",
    "lfplugin",
    "lfplugin-collwrapper",
    "nfplugin",
    "pytest-retry",
    "pytest_forked",
    "pytest_isolate",
    "rerunfailures",
    "stepwiseplugin",
    "timeout",
    # Their names where `-p` loads them.
    "flaky.flaky_pytest_plugin",
    "pytest_isolate.plugin",
    "pytest_rerunfailures",
    "pytest_retry.retry_plugin",
    "pytest_timeout",
)
_TIMEOUT_PLUGIN = ("timeout", "pytest_timeout")
#: The marks, and the flags of the same names, that ask for a process for each test.
OWN_PROCESS = frozenset({"forked", "isolate"})
#: The marks by which a test needs others in its process: pytest-xdist's, pytest-dependency's,
#: pytest-order's, and that of the recipe in pytest's manual.
_LINKING = frozenset({"xdist_group", "dependency", "order", "incremental"})
_RETRY_FLAGS = {"reruns": "--reruns", "retries": "--retries", "force_flaky": "--force-flaky"}
_NO_RETRIES = (
    "is not honoured, since a failure stands unless --allow-flaky or a known issue allows it"
)
_OVERRIDES: dict[str, Any] = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "maxfail": 0,
    "usepdb": False,
    "trace": False,
    "color": "no",
    "tbstyle": "short",
    # Each worker sees only a part of the run, and would overwrite the others' file.
    "xmlpath": None,
}
_RUN_NOTHING = {
    "collectonly": "--collect-only",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "showfixtures": "--fixtures",
    "show_fixtures_per_test": "--fixtures-per-test",
    "markers": "--markers",
    "cacheshow": "--cache-show",
    "help": "--help",
    "version": "--version",
}


def unhonoured_flags(config: pytest.Config) -> list[str]:
    return [f"{flag} {_NO_RETRIES}" for n, flag in _RETRY_FLAGS.items() if config.getoption(n, 0)]


def linked(items: Mapping[str, pytest.Item], mark_names: set[str]) -> list[str]:
    """The cases that no cut may part. `mark_names` has those of all their marks."""
    names = _LINKING & mark_names
    return [case for case, it in items.items() if any(map(it.get_closest_marker, names))]


def unhonoured_mark(item: pytest.Item) -> str:
    """Why it cannot be run as its marks ask, or nothing."""
    isolate, flaky = item.get_closest_marker("isolate"), item.get_closest_marker("flaky")
    if isolate and (isolate.args or isolate.kwargs):
        return "the limits of its isolate mark are not honoured; a timeout mark sets a deadline"
    passes = getattr(getattr(item, "obj", None), "_flaky_min_passes", 1)
    if (flaky.kwargs.get("min_passes") or 1 if flaky else passes) > 1:
        return "the min_passes of its flaky mark is not honoured"
    return ""


def unhonoured_retry(item: pytest.Item) -> str:
    """For the message of a test that has failed, and that a plugin would have tried again."""
    asks = item.get_closest_marker("flaky") or hasattr(getattr(item, "obj", 0), "_flaky_max_runs")
    return f"\nIts flaky mark {_NO_RETRIES}." if asks else ""


class _NoTimer:
    """Leaves pytest-timeout only its limit on the whole session."""

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool:
        return True


class _SilentReporter:
    """Stands in for the terminal reporter: its methods are there, and none of its hooks."""

    def __init__(self, reporter: object) -> None:
        self._reporter = reporter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)


class _TallyingReporter(_SilentReporter):
    """Also keeps `stats`, by which a suite's own hooks may judge its session."""

    def __init__(self, reporter: Any) -> None:
        super().__init__(reporter)
        self.stats.pop("warnings", None)  # pytest tells each new plugin of those so far
        self.pytest_warning_recorded = reporter.pytest_warning_recorded
        self.pytest_deselected = reporter.pytest_deselected

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.stats.setdefault("error" if report.failed else "skipped", []).append(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if type(report) is pytest.TestReport and report.passed and not hasattr(report, "wasxfail"):
            category = "passed" if report.when == "call" else ""  # asking costs time
        else:
            category, *_ = self.config.hook.pytest_report_teststatus(
                report=report, config=self.config
            )
        self.stats.setdefault(category, []).append(report)


def _has_session_timeout(config: pytest.Config) -> bool:
    if not hasattr(config.option, "session_timeout"):  # an old release
        return False
    return bool(config.option.session_timeout or config.getini("session_timeout"))


class RivalPlugins:
    def __init__(self, temp_folder: str, *, keeps_tallies: bool) -> None:
        self._reporter = _TallyingReporter if keeps_tallies else _SilentReporter
        self._temp_folder = temp_folder

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        options = vars(config.option)
        for name, flag in _RUN_NOTHING.items():
            if options.get(name):
                raise pytest.UsageError(f"with {flag} pytest would test nothing")
        options.update({name: value for name, value in _OVERRIDES.items() if name in options})
        options["basetemp"] = self._temp_folder
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        for name in filter(plugins.has_plugin, _RIVAL_PLUGINS):
            if name in _TIMEOUT_PLUGIN and _has_session_timeout(session.config):
                plugins.register(_NoTimer())
            else:
                plugins.unregister(name=name)
        if reporter := plugins.get_plugin("terminalreporter"):
            plugins.unregister(reporter)
            plugins.register(self._reporter(reporter), "terminalreporter")
