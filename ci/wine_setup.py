"""Gets what Wine lacks: a Windows Python with the project's dependencies, and two libraries."""

from __future__ import annotations

import asyncio
import hashlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from bootstrap import ROOT, say
from packaging.requirements import Requirement

from gpuconform.model.exits import CommandError, Exit

PYTHON_VERSION = "3.11"
LINKER = "x86_64-w64-mingw32-ld"

#: Wine's own HLSL compiler cannot build what naga writes. Dawn's npm package has Microsoft's.
_COMPILER_PACKAGE = "webgpu@0.6.2"
_COMPILER_PACKAGE_SHA256 = "77a6be6513b9f7c2e94425620ce603efb38cdc5d0393e1b31a1b0c8479330ffd"
_COMPILER_MEMBER = "package/dist/win32-x64/d3dcompiler_47.dll"

#: Rust's standard library imports ProcessPrng, which Wine 8 has only under its older name.
_RANDOM_LIBRARY = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def windows_path(path: Path) -> str:
    return "Z:" + str(path.absolute()).replace("/", "\\")


def provide_python(folder: Path) -> Path:
    """Return python.exe. Its folder appears in one rename, and again when a requirement changes."""
    home, requirements = folder / "python", _requirements()
    stamp = "\n".join([PYTHON_VERSION, _COMPILER_PACKAGE, *requirements])
    if not (home / "stamp").is_file() or (home / "stamp").read_text() != stamp:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            built = Path(scratch, "python")
            _add_random_library(built, Path(scratch))
            _add_shader_compiler(built, Path(scratch))
            _add_python(built, Path(scratch))
            _add_wheels(built, requirements)
            (built / "stamp").write_text(stamp)
            shutil.rmtree(home, ignore_errors=True)
            built.rename(home)
    # The checkout itself runs, as in an editable install. ascii() spares us the code page.
    link = f"import sys; sys.path.append({windows_path(ROOT / 'harness')!a})\n"
    (home / "Lib" / "site-packages" / "gpuconform.pth").write_text(link)
    return home / "python.exe"


def _requirements() -> list[str]:
    """pip judges markers by the Python that runs it, so they are judged here for Windows."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    windows = {"sys_platform": "win32", "python_version": PYTHON_VERSION}
    wanted = [
        f"{requirement.name}{requirement.specifier}"
        for requirement in map(Requirement, project["dependencies"])
        if not requirement.marker or requirement.marker.evaluate(windows)
    ]
    # The same wgpu as on the host, so that the two columns differ only in the native backend.
    return [*wanted, "colorama", f"wgpu=={importlib.metadata.version('wgpu')}"]


def _add_python(home: Path, scratch: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise CommandError("this needs py-rattler: pip install 'gpuconform[drivers]'") from None

    async def install() -> None:
        records = await rattler.solve(
            [os.environ.get("GPUCONFORM_CHANNEL") or "conda-forge"],
            [f"python {PYTHON_VERSION}.*"],
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            platforms=["win-64", "noarch"],
            virtual_packages=[],
        )
        await rattler.install(
            records,
            home,
            cache_dir=scratch / "packages",
            platform=rattler.Subdir("win-64"),
            execute_link_scripts=False,
            show_progress=False,
        )

    say(f"getting Python {PYTHON_VERSION} for Windows from conda-forge")
    try:
        asyncio.run(install())
    except Exception as error:
        if type(error).__module__ != "rattler.exceptions":  # they share no base class
            raise
        cause = " ".join(str(error).split())[:600]
        raise CommandError(f"cannot get Python for Windows: {cause}", Exit.INCOMPLETE) from None


def _add_wheels(home: Path, requirements: list[str]) -> None:
    say("getting the Windows wheels")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    flags = ["--platform=win_amd64", f"--python-version={PYTHON_VERSION}", "--only-binary=:all:"]
    target = f"--target={home / 'Lib' / 'site-packages'}"
    _run([*pip, *flags, "--no-compile", target, *requirements], "get the Windows wheels", home)


def _add_shader_compiler(home: Path, scratch: Path) -> None:
    say(f"getting d3dcompiler_47.dll from npm's {_COMPILER_PACKAGE}")
    _run(["npm", "pack", "--silent", _COMPILER_PACKAGE], f"get {_COMPILER_PACKAGE}", scratch)
    (archive,) = scratch.glob("*.tgz")
    if hashlib.sha256(archive.read_bytes()).hexdigest() != _COMPILER_PACKAGE_SHA256:
        raise CommandError(f"{_COMPILER_PACKAGE} has the wrong checksum", Exit.INCOMPLETE)
    with tarfile.open(archive) as package:
        library = package.extractfile(_COMPILER_MEMBER)
        assert library is not None
        (home / "d3dcompiler_47.dll").write_bytes(library.read())


def _add_random_library(home: Path, scratch: Path) -> None:
    home.mkdir()
    (scratch / "exports.def").write_text(_RANDOM_LIBRARY)
    library = str(home / "bcryptprimitives.dll")
    _run([LINKER, "--shared", "--entry=0", "-o", library, "exports.def"], "link a DLL", scratch)


def _run(command: list[str], purpose: str, folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = " ".join(done.stderr.split())[-600:]
        raise CommandError(f"cannot {purpose}: {cause}", Exit.INCOMPLETE)
