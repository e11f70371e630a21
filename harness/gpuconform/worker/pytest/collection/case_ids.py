"""Case ids: node ids, made the same on every adapter and in every run."""

from __future__ import annotations

import functools
import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pytest

from gpuconform.model.redaction import Redactor
from gpuconform.protocol.device import Target

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+| 0x[0-9a-f]{8,}(?=>)")


@functools.cache
def _redactor(config: pytest.Config) -> Redactor:
    return Redactor(["--", *map(str, config.invocation_params.args)])


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def as_first_collected(
    items: dict[str, pytest.Item], first: Collection[str]
) -> dict[str, pytest.Item]:
    """A parameter that is new in each process, such as a UUID, keeps the id that it had first."""
    missing: dict[str, list[str]] = {}
    for case in first:
        if case not in items:
            missing.setdefault(case.partition("[")[0], []).append(case)
    if not missing:
        return items
    known = set(first)
    renamed: dict[str, str] = {}
    for function, cases in missing.items():
        new = [c for c in items if c not in known and c.startswith(f"{function}[")]
        if len(new) == len(cases):
            renamed.update(zip(new, cases, strict=True))
    return {renamed.get(case, case): item for case, item in items.items()}


class CaseIds:
    def __init__(self, target: Target | None, suites: Mapping[str, str]) -> None:
        names = {target.device.name, *target.device.aliases} - {""} if target else set()
        names |= {name.encode("unicode_escape").decode() for name in names}
        longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        self._device = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])") if names else None
        self._suites = {Path(folder): name for name, folder in suites.items()}
        # The present time, as time.time(), time.time_ns() and datetime.now() give it.
        now = time.time()
        epochs = "|".join({str(int(now + ahead))[:-4] for ahead in (0, 600)})
        clock = r"[T _]\d\d:\d\d:\d\d\.\d+"
        self._now = re.compile(
            rf"(?:{epochs})(?<!\d{{7}})\d{{4}}(?:\.\d+|\d{{9}})(?!\d)"
            rf"|(?:{time.strftime('%Y-%m-%d')}|{time.strftime('%Y-%m-%d', time.gmtime())}){clock}"
        )
        self._files: dict[Path, str | None] = {}

    def of_file(self, path: Path, rootdir: Path) -> str:
        if name := self._in_suite(path):
            return name
        return path.relative_to(rootdir).as_posix() if path.is_relative_to(rootdir) else path.name

    def of_node(self, node: pytest.Item | pytest.Collector) -> str:
        file, separator, rest = node.nodeid.partition("::")
        if self._suites or not file:  # pytest gives no file for one outside its rootdir
            file = self.of_file(node.path, node.config.rootpath)
        name, bracket, parameters = rest.partition("[")
        if parameters:
            parameters = self._now.sub("<time>", without_addresses(parameters))
            if self._device:
                parameters = self._device.sub("<device>", parameters)
            parameters = _redactor(node.config).identifier(parameters)
        return file + separator + name + bracket + parameters

    def index(self, items: Iterable[pytest.Item]) -> dict[str, pytest.Item]:
        seen: Counter[str] = Counter()
        cases = {}
        for item in items:
            case = self.of_node(item).encode("utf-8", "backslashreplace").decode()
            seen[case] += 1
            cases[case if seen[case] == 1 else f"{case}#{seen[case]}"] = item
        return cases

    def _in_suite(self, path: Path) -> str | None:
        """Another package's suite is outside the rootdir, and goes by its entry point's name."""
        if path not in self._files:
            self._files[path] = next(
                (
                    Path(self._suites[folder], path.relative_to(folder)).as_posix()
                    for folder in (path, *path.parents)
                    if folder in self._suites
                ),
                None,
            )
        return self._files[path]
