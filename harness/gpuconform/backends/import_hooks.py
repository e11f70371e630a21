"""Patches a module as it is imported, so that a binding which a suite never uses stays unloaded."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Patch = Callable[[ModuleType], None]

_patches: dict[str, list[Patch]] = {}


def after_import(name: str, patch: Patch) -> None:
    _patches.setdefault(name, []).append(patch)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if name in sys.modules:
        patch(sys.modules[name])


def stay_first() -> None:
    """Go back in front of pytest's own finder, which keeps some modules to itself."""
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _patches:
            return None
        for finder in sys.meta_path:
            spec = None if finder is _Finder else finder.find_spec(name, path, target)
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        self._loader.exec_module(module)
        for patch in _patches.get(name, []):
            patch(module)
