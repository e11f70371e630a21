"""Probes each driver in a process of its own, side by side."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from gpuconform.backends.registry import all_backends
from gpuconform.catalog.installed import installed_drivers
from gpuconform.model import messages
from gpuconform.model.device import DeviceInfo, Source
from gpuconform.model.job import Job
from gpuconform.model.names import (
    DISCOVER_CASE,
    adapter_could_match,
    near_matches,
    wildcard_matches,
)
from gpuconform.model.records import Result
from gpuconform.runner.child import Child
from gpuconform.runner.deaths import last_words
from gpuconform.runner.naming import Finding, Probed, by_manifest, name_adapters
from gpuconform.runner.settings import command_line
from gpuconform.runner.workspace import Workspace


def discover(
    workspace: Workspace, patterns: Sequence[str] = (), backends: Collection[str] | None = None
) -> list[Finding]:
    """Find the adapters, less those of drivers that no pattern can match, or of other backends."""
    installed = installed_drivers()
    sources = [
        _with_needs(source)
        for backend in all_backends().values()
        if backend.exists_here
        if backends is None or backend.name in backends
        if not patterns or any(_could_match(pattern, backend.name) for pattern in patterns)
        for source in backend.sources(os.environ, installed)
        if not patterns or any(_could_match(p, backend.name, _sure_name(source)) for p in patterns)
    ]
    with ThreadPoolExecutor(max(1, len(sources))) as pool:
        try:
            probed = [
                row for rows in pool.map(lambda s: _probe(workspace, s), sources) for row in rows
            ]
        except BaseException:
            workspace.stop.set()
            raise
    return name_adapters(probed)


def why_unmatched(pattern: str, findings: list[Finding]) -> str:
    records = [finding.record for finding in findings]
    if broken := [record for record in records if adapter_could_match(pattern, record.id)]:
        causes = "; ".join(f"{record.id}: {record.reason} ({record.advice})" for record in broken)
        return f"{pattern} matches nothing usable. {causes}"
    usable = [record.id.split("/") for record in records if record.usable]
    depth = pattern.strip("/").count("/") + 1
    containing = ["/".join(parts) for parts in usable if pattern.lower() in "/".join(parts)]
    hint = near_matches(pattern, ("/".join(parts[:depth]) for parts in usable))
    if containing:
        hint = f"Did you mean {' or '.join(containing)}?"
    return f"{pattern} matches no adapter. {hint}".strip()


def install_command(python: str, requirements: Iterable[str]) -> str:
    return command_line([python, "-m", "pip", "install", *requirements])


def _sure_name(source: Source) -> str | None:
    known = by_manifest(source)
    return known.driver if known and not known.family else None


def _could_match(pattern: str, backend: str, driver: str | None = None) -> bool:
    """Whether a pattern can match an id that starts so. When in doubt, it can."""
    parts = re.sub(r"@[^/*]*", "", pattern.strip().lower()).split("/")
    for part, name in zip(parts, (backend, driver), strict=False):
        if name is None:
            break
        if "*" in part:  # which may stand for several parts
            return name.startswith(part.partition("*")[0])
        if part and not wildcard_matches(part, name):
            return False
    return True


def _with_needs(source: Source) -> Source:
    known = by_manifest(source)
    needs = {k: v for k, v in (known.environment if known else {}).items() if k not in os.environ}
    return replace(source, environment={**needs, **source.environment})


def _probe(workspace: Workspace, source: Source) -> list[Probed]:
    if source.problem:
        return [Probed(source, reason=source.problem)]
    rows: list[Probed] = []
    while _probe_once(workspace, source, rows):
        pass
    return rows


def _probe_once(workspace: Workspace, source: Source, rows: list[Probed]) -> bool:
    """Add a row for each device from the next on. Return whether a death left some untried."""
    job = Job(timeout=workspace.timeout, source=source, first_device=len(rows))
    child = Child(workspace, job, workspace.environment(source, builtin=True))
    devices: list[DeviceInfo] = []
    problem, done = None, False
    try:
        for message in (message for batch in child.watch() for message in batch):
            if isinstance(message, messages.Devices):
                devices = message.devices
            elif isinstance(message, messages.Tried):
                rows.append(Probed(source, devices[len(rows)], message.error))
            elif isinstance(message, messages.Problem):
                problem = message
            elif isinstance(message, messages.Done):
                done = True
        output = str(child.output.take_all())
    finally:
        child.close()
    if not done:
        assert child.death is not None
        device = devices[len(rows)] if len(rows) < len(devices) else None
        words = child.death.describe(output)
        death = Result(
            adapter="", case=DISCOVER_CASE, status=child.death.status, message=words, output=output
        )
        doing = "being opened" if device else "being listed"
        reason = f"{death.status} while {doing}: {' '.join(words.split('stack:')[0].split())}"
        rows.append(Probed(source, device, reason, death=death))
        return len(rows) < len(devices)
    if problem and problem.kind == "missing":
        command = install_command(workspace.python, all_backends()[source.backend].requirements)
        rows.append(Probed(source, None, f"the module {problem.text} is not installed", command))
    elif not rows:
        words = " ".join(last_words(output).rpartition("\n")[2].split())[-200:]
        fallback = "the driver offers no device" + (f" ({words})" if words else "")
        rows.append(Probed(source, None, problem.text if problem else fallback))
    return False
