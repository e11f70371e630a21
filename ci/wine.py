"""Run gpuconform as a Windows program under Wine, with Direct3D 12 on lavapipe.

usage: python ci/wine.py COMMAND [ARGUMENTS]     any gpuconform command, such as `adapters`
       python ci/wine.py --python [ARGUMENTS]    the Windows Python itself, as for a reproducer

The first use fills the folder `wine` in gpuconform's home, or GPUCONFORM_WINE_HOME.
It needs Debian's wine, wine64, xvfb, binutils-mingw-w64-x86-64 and npm.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from bootstrap import say
from wine_setup import LINKER, provide_python, windows_path

from gpuconform.catalog.locate import home_folder
from gpuconform.install.drivers import driver_prefix, install_driver
from gpuconform.model.exits import CommandError, Exit

#: Each program, and the Debian packages that bring it.
_PROGRAMS = {
    "wine": "wine wine64",
    "Xvfb": "xvfb",
    LINKER: "binutils-mingw-w64-x86-64",
    "npm": "npm",
}
#: numpy calls functions that Wine's C runtime lacks. The last ones are turned off: they would
#: offer downloads, add menus, and hold a crash in a dialog whatever the process's error mode.
_OVERRIDES = "ucrtbase=n,b;d3dcompiler_47=n;mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
#: These would point the Windows Python at the host's files, or Wine at the user's own prefix.
_HOST_ONLY = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV", "WAYLAND_DISPLAY", "WINEARCH")
_GRACE_SECONDS = 30
_QUIET: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)


def wine_folder() -> Path:
    return Path(os.environ.get("GPUCONFORM_WINE_HOME") or home_folder() / "wine").absolute()


class Wine:
    """A running prefix."""

    def __init__(self, python: Path, environ: dict[str, str]) -> None:
        self._python = python
        self.environ = environ

    def start(self, arguments: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """Start the Windows Python. Its streams are pipes: Wine 8 gives it no use of a file."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"env": self.environ, **pipes, **options}
        return subprocess.Popen(["wine", str(self._python), *arguments], **options)


@contextlib.contextmanager
def running_wine() -> Iterator[Wine]:
    """Prepare and start Wine, and end it afterwards with everything that runs in it."""
    if missing := [packages for name, packages in _PROGRAMS.items() if not shutil.which(name)]:
        raise CommandError(f"this needs Debian's packages: apt-get install {' '.join(missing)}")
    folder = wine_folder()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    with _sole_use(folder), _display() as display:
        python = provide_python(folder)
        environ = _environment(folder, python, display)
        (folder / "prefix").mkdir(exist_ok=True)
        _end_prefix(environ)  # a run that was killed outright leaves it running
        try:
            # Started apart, so that Wine's own services hold none of our pipes and miss Ctrl-C.
            for command in (["wineserver", "--persistent"], ["wine", "wineboot"]):
                if subprocess.call(command, env=environ, start_new_session=True, **_QUIET):
                    raise CommandError(f"'{' '.join(command)}' failed in {folder}", Exit.INCOMPLETE)
            yield Wine(python, environ)
        finally:
            _end_prefix(environ)


def _end_prefix(environ: dict[str, str]) -> None:
    for flag in ("-k", "-w"):
        subprocess.call(["wineserver", flag], env=environ, **_QUIET)


def _environment(folder: Path, python: Path, display: str) -> dict[str, str]:
    lavapipe = install_driver("lavapipe")
    return {
        "WINEDEBUG": "-all",
        **{name: value for name, value in os.environ.items() if name not in _HOST_ONLY},
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDLLOVERRIDES": _OVERRIDES,
        "WINEPATH": windows_path(python.parent / "Library" / "bin"),
        # With OpenGL as its renderer, Wine would call lavapipe a GeForce GTX 470.
        "WINE_D3D_CONFIG": "renderer=vulkan",
        # Otherwise each device's descriptor heaps take 1.9 GB of lavapipe's memory.
        "VKD3D_CONFIG": "virtual_heaps",
        "DISPLAY": display,
        "LC_ALL": "C.UTF-8",  # Wine reads file names in the locale's encoding
        "VK_DRIVER_FILES": lavapipe.manifest,
        "VK_ICD_FILENAMES": lavapipe.manifest,
        # Wine loads libxcb before the driver does, and the system's may be too old for it.
        "LD_LIBRARY_PATH": str(driver_prefix(lavapipe.name, lavapipe.version) / "lib"),
        "MESA_SHADER_CACHE_DIR": str(folder / "shaders"),
        # The host's installed drivers are Linux libraries, which a Windows process cannot load.
        "GPUCONFORM_HOME": windows_path(folder / "home"),
    }


@contextlib.contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    """Ending the prefix would end another run in it too."""
    with (folder / "lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"waiting for another run in {folder}")
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _display() -> Iterator[str]:
    """Wine reaches Vulkan only through its X11 driver."""
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "640x480x24"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as server:
        try:
            assert server.stdout is not None
            if not (number := server.stdout.readline().decode().strip()):
                raise CommandError("Xvfb did not start", Exit.INCOMPLETE)
            yield f":{number}"
        finally:
            server.terminate()


def _relay(source: IO[bytes], target: int) -> None:
    while data := os.read(source.fileno(), 1 << 16):
        with contextlib.suppress(OSError):  # nobody reads it, and the run goes on
            os.write(target, data)


def _for_windows(argument: str) -> str:
    """Give a drive to an absolute path, also after `--flag=`. Relative ones work as they are."""
    flag, equals, value = argument.partition("=") if argument[:2] == "--" else ("", "", argument)
    is_path = value.startswith("/") and Path(*Path(value).parts[:2]).exists()
    return f"{flag}{equals}Z:{value}" if is_path else argument


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__)
        return 0 if arguments else Exit.BAD_INPUT
    if sys.platform != "linux":
        raise CommandError("this runs only on Linux")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    command = arguments[1:] if arguments[0] == "--python" else ["-m", "gpuconform", *arguments]
    with running_wine() as wine:
        environ = {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", **wine.environ}
        child = wine.start(list(map(_for_windows, command)), env=environ, start_new_session=True)
        assert child.stdin is not None
        child.stdin.close()
        streams = ((child.stdout, 1), (child.stderr, 2))
        relays = [threading.Thread(target=_relay, args=pair, daemon=True) for pair in streams]
        for relay in relays:
            relay.start()
        try:
            status = child.wait()
        except (KeyboardInterrupt, SystemExit):
            # Wine turns SIGINT into Ctrl-C, at which the supervisor finishes its journal.
            child.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_SECONDS)
            raise
    for relay in relays:
        relay.join()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except CommandError as error:
        say(str(error))
        sys.exit(error.status)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
