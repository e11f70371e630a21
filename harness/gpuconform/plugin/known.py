"""Known issues in plain pytest: a failure that one explains is reported as an xfail."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from gpuconform.catalog.known import load_known_issues
from gpuconform.model.exits import CommandError
from gpuconform.model.records import Adapter, Result, Subcase
from gpuconform.protocol.device import Target
from gpuconform.protocol.status import Status, Verdict
from gpuconform.report.text import reason
from gpuconform.results.verdicts import Judge
from gpuconform.testing.context import SweepFailed, current
from gpuconform.worker.pytest.collection.case_ids import CaseIds
from gpuconform.worker.pytest.outcomes import facts_of, failure_message


class KnownIssues:
    def __init__(
        self, config: pytest.Config, target: Target, adapter: Adapter, items: list[pytest.Item]
    ) -> None:
        files = [Path(config.invocation_params.dir, file) for file in config.option.gpu_expect]
        try:
            issues = load_known_issues(files, builtin=not config.option.gpu_no_builtin_expect)
        except CommandError as error:
            raise pytest.UsageError(str(error)) from None
        self._judge = Judge(issues, adapter)
        self._cases = {item: case for case, item in CaseIds(target, {}).index(items).items()}
        for item, case in self._cases.items():
            for issue in self._judge.issues_for(case):
                if issue.status.is_death or issue.status is Status.POISON:
                    why = f"known {issue.status}, which needs 'gpuconform run': {issue.why}"
                    item.add_marker(pytest.mark.xfail(run=False, reason=why))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report: pytest.TestReport = yield
        case = self._cases.get(item, "")
        telling = report.failed or (report.passed and report.when == "call")
        if not telling or hasattr(report, "wasxfail") or not self._judge.issues_for(case):
            return report
        result = Result(adapter="", case=case, status=Status.PASS)
        skipped = current().skipped.items()
        result.subcases_skipped = [Subcase(name, Status.SKIP, why) for name, why in skipped]
        if report.failed:
            error = call.excinfo.value if call.excinfo else None
            result.status = Status.FAIL if report.when == "call" else Status.ERROR
            result.message = failure_message(report, error)
            result.facts = facts_of(error)
            result.output = report.capstdout + report.capstderr + report.longreprtext
            if isinstance(error, SweepFailed):
                result.subcases = [
                    Subcase(name, Status.FAIL, text) for name, text in error.failures.items()
                ]
        verdict = self._judge.judge(result).verdict
        if verdict in (Verdict.KNOWN, Verdict.FIXED):
            report.outcome = "skipped" if verdict is Verdict.KNOWN else "passed"
            report.wasxfail = f"known issue: {reason(result)}"
        return report
