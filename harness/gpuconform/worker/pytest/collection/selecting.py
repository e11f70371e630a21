"""Picks an adapter's cases from the collected items, and reads their marks."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import pytest

from gpuconform.protocol.job import PytestJob
from gpuconform.testing import marks
from gpuconform.worker.device_session import DeviceSession
from gpuconform.worker.pytest import fixtures
from gpuconform.worker.pytest.collection.case_ids import as_first_collected
from gpuconform.worker.pytest.overrides import rival_plugins

_APART = {marks.ISOLATED, marks.EXHAUSTS_MEMORY, *rival_plugins.OWN_PROCESS}
_CONDITIONAL = {"skip", "skipif", "xfail"}


@dataclass
class Selection:
    #: By case.
    items: dict[str, pytest.Item] = field(default_factory=dict)
    isolated: list[str] = field(default_factory=list)
    #: The cases whose marks or fixtures keep them to other adapters.
    left_out: list[str] = field(default_factory=list)
    mark_names: set[str] = field(default_factory=set)
    #: Those of a user's cases that are settled not to run, and to be expected to fail.
    skipped: list[str] = field(default_factory=list)
    xfailed: list[str] = field(default_factory=list)

    def digest(self) -> str:
        settled = len(self.items), sorted(self.skipped), sorted(self.xfailed)
        return hashlib.sha256(ascii(settled).encode()).hexdigest()

    @property
    def has_our_marks(self) -> bool:
        return not self.mark_names.isdisjoint(marks.DESCRIPTIONS)


def select(
    collected: dict[str, pytest.Item],
    config: pytest.Config,
    job: PytestJob,
    devices: DeviceSession | None,
    ours: fixtures.Fixtures,
) -> Selection:
    if devices is None:
        return Selection(collected)
    chosen = Selection()
    all_apart = any(config.getoption(flag, False) for flag in rival_plugins.OWN_PROCESS)
    for case, item in as_first_collected(collected, job.first_cases).items():
        if not ours.applies(item, devices.target.id, devices.backend.api):
            chosen.left_out.append(case)
            continue
        chosen.items[case] = item
        every = {mark.name for mark in item.iter_markers()}
        chosen.mark_names |= every
        reason = fixtures.reason_to_skip(
            every & marks.DESCRIPTIONS.keys(),
            devices.target,
            hazardous=job.hazardous,
            exhaust=job.exhaust,
            thorough=job.thorough,
        )
        if job.subcase is not None and not hasattr(getattr(item, "obj", None), "swept_axes"):
            reason = "it has no subcases, and --subcase was given"
        if reason:
            item.add_marker(pytest.mark.skip(reason=reason))
        elif all_apart or every & _APART:
            chosen.isolated.append(case)
        if not job.suites:
            held = [*filter(_holds, item.iter_markers())] if every & _CONDITIONAL else []
            if reason or any(map(_keeps_from_running, held)) or _is_skipped_by_unittest(item):
                chosen.skipped.append(case)
            elif held:
                chosen.xfailed.append(case)
    return chosen


def _holds(mark: pytest.Mark) -> bool:
    """Whether it is sure to apply. A string, or an object that looks later, is left to a worker."""
    if mark.name not in _CONDITIONAL:
        return False
    conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
    plain = (it for it in conditions if type(it).__name__ in ("bool", "bool_", "int"))
    return mark.name == "skip" or not conditions or any(plain)


def _keeps_from_running(mark: pytest.Mark) -> bool:
    return mark.name != "xfail" or not mark.kwargs.get("run", True)


def _is_skipped_by_unittest(item: pytest.Item) -> bool:
    if not isinstance(item.parent, pytest.Class):
        return False
    owner = item.parent.obj
    method = getattr(owner, getattr(item, "originalname", item.name), None)
    return any(getattr(it, "__unittest_skip__", False) for it in (owner, method))


class Refusals:
    """Makes an error of each test that has a mark which cannot be honoured."""

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if reason := rival_plugins.unhonoured_mark(item):
            pytest.fail(reason, pytrace=False)
