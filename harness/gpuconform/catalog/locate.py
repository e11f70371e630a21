"""Where the project's data, and the user's installed drivers, are."""

import os
from pathlib import Path

from gpuconform.model.exits import CommandError

SUITE_ENTRY_POINT_GROUP = "gpuconform.suites"

_PACKAGE = Path(__file__).resolve().parent.parent


def data_folder(name: str) -> Path:
    """`suites` or `drivers`. A checkout's own wins, since an editable install's copy goes stale."""
    checkout = _PACKAGE.parent.parent
    if _PACKAGE.parent.name == "harness" and (checkout / name).is_dir():
        return checkout / name
    return _PACKAGE / "_data" / name


def home_folder() -> Path:
    """The folder of installed drivers and caches. It may not exist, or be writable."""
    if chosen := os.environ.get("GPUCONFORM_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("gpuconform", appauthor=False)


def suite_folders() -> dict[str, Path]:
    """The built-in suites, then those that other packages add, by name."""
    from importlib.metadata import entry_points
    from importlib.util import find_spec

    suites = {
        folder.name: folder
        for folder in sorted(data_folder("suites").iterdir())
        if any(folder.glob("test_*.py"))
    }
    for entry in entry_points(group=SUITE_ENTRY_POINT_GROUP):
        try:
            spec = find_spec(entry.module)
        except ImportError:
            spec = None
        if spec is None or not spec.submodule_search_locations:
            raise CommandError(f"the suite {entry.name!r} names {entry.value}, which is no package")
        if entry.name in suites:
            raise CommandError(f"{entry.value} adds a second suite named {entry.name!r}")
        suites[entry.name] = Path(next(iter(spec.submodule_search_locations))).resolve()
    return suites
