"""Check the project: lint, format, types, import layers, then the tests.

usage: python3 ci/check.py [--all] [arguments for pytest]

--all installs every extra, so that the tests of the optional backends run too.
"""

from __future__ import annotations

import os
import sys

from bootstrap import PROGRAMS, PYTHON, ROOT, call, prepare_environment, provide_drivers, say

LINTERS = {
    "ruff check": [PYTHON, "-m", "ruff", "check"],
    "ruff format": [PYTHON, "-m", "ruff", "format", "--check"],
    **{
        # Each has a cache of its own, or each would throw away that of the one before.
        f"mypy for {platform}": [
            *(PYTHON, "-m", "mypy", "--platform", platform),
            *("--cache-dir", f".mypy_cache/{platform}"),
        ]
        for platform in ("linux", "darwin", "win32")
    },
    "lint-imports": [str(PROGRAMS / "lint-imports")],
}


def all_extras() -> list[str]:
    if sys.version_info < (3, 11):  # noqa: UP036 (prepare_environment is about to say so)
        return []
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return list(project["optional-dependencies"])


def main(arguments: list[str]) -> int:
    if arguments in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    prepare_environment(all_extras() if "--all" in arguments else ["drivers", "dev"])
    provide_drivers()
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)])
    failed = []
    for name, command in LINTERS.items():
        say(name)
        if call(command, cwd=ROOT):
            failed.append(name)
    if failed:
        say(f"FAILED: {', '.join(failed)}. The check fails whatever the tests say.")
    say("pytest")
    for_pytest = [argument for argument in arguments if argument != "--all"]
    return call([PYTHON, "-m", "pytest", *for_pytest], cwd=ROOT) or int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
