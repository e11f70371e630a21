"""Finds the backends: each folder here that has a spec.py, and other packages' entry points."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path

from gpuconform.backends.base import Backend
from gpuconform.model.exits import CommandError

ENTRY_POINT_GROUP = "gpuconform.backends"


@functools.cache
def all_backends() -> dict[str, Backend]:
    from importlib.metadata import entry_points

    found: list[Backend] = []
    for spec in sorted(Path(__file__).parent.glob("*/spec.py")):
        found += importlib.import_module(f"{__package__}.{spec.parent.name}.spec").BACKENDS
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            backend = entry.load()
        except Exception as error:
            raise CommandError(f"the backend {entry.value} does not load: {error!r}") from error
        if not isinstance(backend, Backend):
            raise CommandError(f"the entry point {entry.value} is not a Backend")
        found.append(backend)
    return {backend.name: backend for backend in found}
