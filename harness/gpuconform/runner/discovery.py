"""Probes each driver in a process of its own, side by side, and names what they offer."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from gpuconform.backends.base import Backend
from gpuconform.backends.registry import all_backends
from gpuconform.catalog.installed import installed_drivers
from gpuconform.catalog.stacks import Recognition, recognise_manifest, recognise_report
from gpuconform.model import messages
from gpuconform.model.device import DeviceInfo, Source, Target
from gpuconform.model.job import Job
from gpuconform.model.names import (
    DISCOVER_CASE,
    NO_DEVICE,
    adapter_matches,
    near_matches,
    slug,
    wildcard_matches,
)
from gpuconform.model.records import Adapter, Result
from gpuconform.runner.child import Child
from gpuconform.runner.deaths import last_words
from gpuconform.runner.workspace import Workspace


@dataclass
class Finding:
    """One row of `adapters`."""

    record: Adapter
    #: None unless it is usable.
    target: Target | None = None
    #: The `<discover>` result, if its driver died or hung.
    death: Result | None = None

    @property
    def physical_device(self) -> str:
        """The same for every adapter that shares this one's hardware."""
        return "cpu" if self.record.is_cpu else self.record.id.rpartition("/")[2]


@dataclass
class _Probed:
    source: Source
    device: DeviceInfo | None = None
    reason: str | None = None
    advice: str = ""
    death: Result | None = None


def discover(
    workspace: Workspace, patterns: Sequence[str] = (), apis: Collection[str] | None = None
) -> list[Finding]:
    """Find the adapters, less those of drivers that no pattern can match, or of other APIs."""
    installed = installed_drivers()
    sources = [
        _with_needs(source)
        for backend in all_backends().values()
        if not backend.platforms or sys.platform in backend.platforms
        if apis is None or backend.api in apis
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
    return _name(probed)


def why_unmatched(pattern: str, findings: list[Finding]) -> str:
    records = [finding.record for finding in findings]
    if broken := [record for record in records if adapter_matches(pattern, record.id)]:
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
    return shlex.join([python, "-m", "pip", "install", *requirements])


def _by_manifest(source: Source) -> Recognition | None:
    return recognise_manifest(source.backend, source.name) or recognise_manifest(
        source.backend, os.path.basename(source.library or "")
    )


def _sure_name(source: Source) -> str | None:
    known = _by_manifest(source)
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
    known = _by_manifest(source)
    needs = {k: v for k, v in (known.environment if known else {}).items() if k not in os.environ}
    return replace(source, environment={**needs, **source.environment})


def _probe(workspace: Workspace, source: Source) -> list[_Probed]:
    if source.problem:
        return [_Probed(source, reason=source.problem)]
    rows: list[_Probed] = []
    while _probe_once(workspace, source, rows):
        pass
    return rows


def _probe_once(workspace: Workspace, source: Source, rows: list[_Probed]) -> bool:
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
                rows.append(_Probed(source, devices[len(rows)], message.error))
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
        rows.append(_Probed(source, device, reason, death=death))
        return len(rows) < len(devices)
    if problem and problem.kind == "missing":
        command = install_command(workspace.python, all_backends()[source.backend].requirements)
        rows.append(_Probed(source, None, f"the module {problem.text} is not installed", command))
    elif not rows:
        words = " ".join(last_words(output).rpartition("\n")[2].split())[-200:]
        fallback = "the driver offers no device" + (f" ({words})" if words else "")
        rows.append(_Probed(source, None, problem.text if problem else fallback))
    return False


def _name(probed: list[_Probed]) -> list[Finding]:
    findings = [_finding(row, all_backends()[row.source.backend]) for row in probed]
    # Another architecture's manifest for a driver that works says nothing.
    working = {f.record.id.rpartition("/")[0] for f in findings if f.record.device is not None}
    pairs = [
        (finding, row)
        for finding, row in zip(findings, probed, strict=True)
        if row.device or row.death or finding.record.id.rpartition("/")[0] not in working
    ]
    seen: Counter[str] = Counter()
    for finding, row in sorted(pairs, key=lambda p: p[1].device.location if p[1].device else ""):
        record = finding.record
        seen[record.id] += 1
        if seen[record.id] > 1:
            record.id += f"~{seen[record.id]}"
        if row.device and record.usable:
            finding.target = Target(record.id, row.source, row.device)
        if finding.death:
            finding.death.adapter = record.id
    return sorted((finding for finding, _ in pairs), key=lambda finding: finding.record.id)


def _finding(row: _Probed, backend: Backend) -> Finding:
    source, device = row.source, row.device
    known = _by_manifest(source)
    if device and (known is None or known.family):
        known = recognise_report(backend.name, device.driver) or known
    if known:
        driver = known.driver
    elif device:
        driver = slug(re.split(r"[\s(]+\d", device.driver)[0])  # its name, less its version
    else:
        driver = slug(re.sub(r"^(lib|\d+_)|[_-]icd\b.*|\..*", "", source.name))
    label = f"@{source.label}" if source.label else ""
    record = Adapter(
        id=f"{backend.name}/{driver}{label}/{_device_name(device, driver)}",
        backend=backend.name,
        driver=driver,
        usable=row.reason is None,
        reason=row.reason,
        notes=list(backend.notes),
    )
    if row.reason is not None:
        record.advice = row.advice or (known and known.advice) or backend.advice
    if device:
        record.device, record.driver_version = device.name, device.driver_version
        record.is_cpu, record.versions = device.is_cpu, device.versions
        record.limits, record.features = device.limits, device.features
        record.notes += device.notes
    return Finding(record, death=row.death)


def _device_name(device: DeviceInfo | None, driver: str) -> str:
    if device is None:
        return NO_DEVICE
    if device.is_cpu:
        return "cpu"
    # Drivers add their compiler's or the kernel's version in brackets, and GL adds "/PCIe/SSE2".
    name = re.sub(r"\([^()]*\d\.\d[^()]*\)|/PCIe?\b.*", "", device.name)
    return re.sub(rf"^(?:(?:{driver}|nvidia|amd|intel|apple|mesa)-)+", "", slug(name))
