"""Finds and unpacks conda packages. This is the only module that needs py-rattler."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

from gpuconform.catalog.locate import home_folder
from gpuconform.install.recipes import Recipe
from gpuconform.model.exits import CommandError, Exit

#: Called with a line of news, and the bytes done and in all once packages are on their way.
Progress = Callable[[str, int, int], None]

_INDEX_SECONDS = 120
_DOWNLOAD_SECONDS = 1800

_T = TypeVar("_T")


class Channel:
    """conda-forge, or the mirror that GPUCONFORM_CHANNEL names."""

    def __init__(self) -> None:
        try:
            import rattler

            self.platform = str(rattler.Subdir.current())
        except (ImportError, AttributeError):
            raise CommandError(
                "installing drivers needs py-rattler 0.30 or newer: "
                "pip install 'gpuconform[drivers]'"
            ) from None
        self._rattler = rattler
        self._source = os.environ.get("GPUCONFORM_CHANNEL") or "conda-forge"
        self._gateway = rattler.Gateway(
            cache_dir=home_folder() / "cache" / "conda", client=self._client(_INDEX_SECONDS)
        )

    def packages_by_version(self, recipe: Recipe) -> dict[str, str]:
        """The package that holds each version of the driver for this platform, oldest first."""
        names = [recipe.package, *recipe.older_packages]
        query = self._gateway.query([self._source], [self.platform, "noarch"], names, False)
        records = [record for part in self._wait(query, "cannot read the index") for record in part]
        records.sort(key=lambda record: (record.version, -names.index(record.name.normalized)))
        return {str(record.version): record.name.normalized for record in records}

    def solve(self, specs: list[str]) -> list[Any]:
        solving = self._rattler.solve(
            [self._source],
            specs,
            gateway=self._gateway,
            virtual_packages=self._rattler.VirtualPackage.detect(),
        )
        records: list[Any] = self._wait(solving, f"cannot get {specs[0]} for {self.platform}")
        return records

    def unpack(self, records: list[Any], folder: Path, prefix: Path, progress: Progress) -> Path:
        """Build, somewhere in `folder`, a tree that will work once it is moved to `prefix`."""
        installing = self._rattler.install(
            records,
            folder / "prefix",
            alternative_target_prefix=prefix,
            cache_dir=folder / "packages",
            client=self._client(_DOWNLOAD_SECONDS),
            execute_link_scripts=False,
            reporter=self._reporter(records, progress),
        )
        self._wait(installing, f"cannot get the packages of {prefix.name}")
        return folder / "prefix"

    def _client(self, seconds: int) -> Any:
        from rattler.networking import RetryMiddleware

        return self._rattler.Client([RetryMiddleware(2)], timeout=seconds)

    def _reporter(self, records: list[Any], progress: Progress) -> Any:
        from rattler.install import InstallerReporter

        sizes = {record.name.normalized: record.size or 0 for record in records}
        total = sum(sizes.values())
        names: dict[int, str] = {}
        done: dict[int, int] = {}

        class Reporter(InstallerReporter):  # type: ignore[misc]
            def on_populate_cache_start(self, operation: int, package_name: str) -> int:
                names[operation] = package_name
                return operation

            def on_download_start(self, cache_entry: int) -> int:
                return cache_entry

            def on_download_progress(self, download_idx: int, received: int, _: int | None) -> None:
                done[download_idx] = received
                progress("", sum(done.values()), total)

            def on_populate_cache_complete(self, cache_entry: int) -> None:
                done[cache_entry] = sizes[names[cache_entry]]
                progress("", sum(done.values()), total)

        return Reporter()

    def _wait(self, work: Coroutine[Any, Any, _T], failure: str) -> _T:
        try:
            return asyncio.run(work)
        except Exception as error:
            # rattler's errors share no base class.
            if type(error).__module__ != "rattler.exceptions":
                raise
            cause = " ".join(str(error).split())[:600]
            if "error sending request" in cause or "timed out" in cause:
                cause = f"the channel cannot be reached; check the network and proxy ({cause})"
            raise CommandError(f"{failure}: {cause}", Exit.INCOMPLETE) from None
