"""Time gpuconform beside its peers, and print the table of docs/reference/speed.md.

Run it on an idle Linux machine, in an environment that has gpuconform. The contenders take turns
within each round, so that a change in the machine's load falls on all alike.
"""

from __future__ import annotations

import argparse
import compileall
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmark_load import OURS, PEERS, Load, Pin, timed
from benchmark_program import ProgramLoad
from benchmark_suites import LIBRARIES, Suite, Suites

import gpuconform
from gpuconform.backends.registry import all_backends
from gpuconform.backends.vulkan.spec import SHADERC_VARIABLE
from gpuconform.catalog.installed import installed_drivers
from gpuconform.cli.options import count
from gpuconform.model.names import adapter_matches
from gpuconform.results.run import load_run
from gpuconform.runner import Finding, Session, Settings

ROWS = (
    *("clean", "aborts", "heavy", "kernels", "hangs", "torch", "torch-clean", "torch-poison"),
    *("program", "ctest", "help", "adapters", "scale", "gpu"),
)
ON_REQUEST = ("heavy-asking", "torch-asking", "jax", "cupy", "workers", "gpu-workers", "jobs")
COMMAND = ("-m", "gpuconform")
PROGRAM_CASES, PROGRAM_ABORTS = 2000, 20
GPU_BACKENDS = ("wgpu-vulkan", "vulkan", "opencl", "cuda")
HANG_DEADLINE = 5

#: What is measured, against what, the seconds of that and of ours, the outcome, and the target.
Row = tuple[str, str, float | None, float, str, str]


def medians(contenders: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            times[name].append(contenders[name]())
    return {name: statistics.median(seconds) for name, seconds in times.items()}


class Benchmark:
    """A method for each of ROWS."""

    def __init__(self, options: argparse.Namespace, scratch: Path, session: Session) -> None:
        self._options = options
        self._scratch = scratch
        self._session = session
        self._suites: dict[str, Suites | None] = {}
        self._rounds: int = options.rounds
        self._long_rounds = max(1, options.rounds // 3)

    def clean(self) -> Iterator[Row]:
        yield from self._against_peers(0, {"plain pytest": "1.24x", "tuned xdist": "2.2x"})

    def aborts(self) -> Iterator[Row]:
        yield from self._against_peers(self._options.aborts, {"tuned xdist": "6x"})

    def heavy(self, *, asks: bool = False) -> Iterator[Row]:
        yield from self._with_aborts("a heavy import", self._on("opencl/pocl"), "", asks=asks)

    def heavy_asking(self) -> Iterator[Row]:
        return self.heavy(asks=True)

    def torch(self) -> Iterator[Row]:
        return self._with_aborts("PyTorch", self._on_cuda("PyTorch"), "3x")

    def torch_asking(self) -> Iterator[Row]:
        return self._with_aborts("PyTorch", self._on_cuda("PyTorch"), "", asks=True)

    def jax(self) -> Iterator[Row]:
        return self._with_aborts("JAX", self._on_cuda("JAX"), "")

    def cupy(self) -> Iterator[Row]:
        return self._with_aborts("CuPy", self._on_cuda("CuPy"), "")

    def torch_clean(self) -> Iterator[Row]:
        if suites := self._on_cuda("PyTorch"):
            suite = suites.adding("PyTorch", 300)
            yield self._race("PyTorch, no aborts", suite, "plain pytest", "1.0x")

    def torch_poison(self) -> Iterator[Row]:
        if suites := self._on_cuda("PyTorch"):
            yield self._race("PyTorch, a poisoner", suites.poisoned(), "plain pytest", "25 s")

    def kernels(self) -> Iterator[Row]:
        if suites := self._on("opencl/pocl"):
            suite, one = suites.compiling(20), suites.compiling(1)
            runs = {
                "plain": functools.partial(suite.seconds, "plain pytest"),
                OURS: functools.partial(suite.seconds, OURS),
                "one plain": functools.partial(one.seconds, "plain pytest"),
                "one": functools.partial(one.seconds, OURS),
            }
            medians({**runs}, 1)  # to fill the caches
            theirs, ours, one_plain, one_ours = medians({**runs}, self._rounds).values()
            outcome = f"{ours / theirs:.2f}x the time: {ours - theirs:.2f} s more"
            target = f"our start-up more, {one_ours - one_plain:.2f} s"
            yield "20 kernels on PoCL, again", "plain pytest", theirs, ours, outcome, target

    def workers(self) -> Iterator[Row]:
        """Each run has an empty cache, so that there is work to share."""
        if suites := self._on("opencl/pocl"):
            suite, count = suites.compiling(40), 4

            def cold(*words: str) -> float:
                cache = f"--set-env=POCL_CACHE_DIR={tempfile.mkdtemp(dir=self._scratch)}"
                return suite.seconds(OURS, cache, *words)

            runs = {str(n): functools.partial(cold, f"--workers={n}") for n in (1, count)}
            theirs, ours = medians({**runs}, self._long_rounds).values()
            name, outcome = f"40 kernels, `--workers {count}`", f"{theirs / ours:.2f}x the speed"
            yield name, "one worker", theirs, ours, outcome, ""

    def hangs(self) -> Iterator[Row]:
        if not (suites := self._on("opencl/pocl")):
            return
        layer, out = self._scratch / "libhanging.so", tempfile.mkdtemp(dir=self._scratch)
        source = Path(__file__).with_name("hanging_layer.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", layer, source], check=True)
        words = ["--suite=clear", f"--adapter={suites.adapter}", f"--timeout={HANG_DEADLINE}"]
        theirs = self._built_in(*words)
        hanging = [*COMMAND, "run", f"--out={out}", *words]
        ours = timed(hanging, self._scratch, [1], OPENCL_LAYERS=str(layer), HANG="poll").seconds
        new = [result for result in load_run(Path(out)).all_results() if result.verdict == "new"]
        if any(result.status != "timeout" or "libhanging" not in result.message for result in new):
            raise SystemExit("a case that hung is no timeout, or one that did not is `new`")
        outcome = f"{(ours - theirs) / HANG_DEADLINE:.1f} deadlines more"
        yield f"`clear`, {len(new)} cases hang", "none hangs", theirs, ours, outcome, "15 deadlines"

    def program(self) -> Iterator[Row]:
        load = self._program
        runs: dict[str, Callable[[], float]] = {
            "bare": load.bare,
            "start-up": lambda: load.ours("load::Load.RoundTrip/0"),
            OURS: lambda: load.ours("load"),
        }
        bare, start_up, ours = medians(runs, 3 * self._rounds).values()
        outcome = f"{(ours - start_up) / bare:.2f}x the time, plus {start_up:.2f} s of start-up"
        yield "GoogleTest, no aborts", "the bare program", bare, ours, outcome, "1.5x"

    def ctest(self) -> Iterator[Row]:
        load, aborts = self._program, PROGRAM_ABORTS
        runs = {"ctest": lambda: load.ctest(aborts), OURS: lambda: load.ours(".", aborts)}
        theirs, ours = medians({**runs}, self._long_rounds).values()
        outcome = f"{theirs / ours:.1f}x the speed"
        yield f"GoogleTest, {aborts} aborts", "`ctest -j2`", theirs, ours, outcome, "5x"

    def help(self) -> Iterator[Row]:
        words = {"bare": ["-c", "pass"], OURS: [*COMMAND, "--help"]}
        contenders = {name: functools.partial(self._seconds, *words[name]) for name in words}
        theirs, ours = medians({**contenders}, 10 * self._rounds).values()
        yield "`--help`", "bare Python", theirs, ours, f"{ours / theirs:.2f}x the time", "near 1x"

    def adapters(self) -> Iterator[Row]:
        """As in a plain installation, which lacks the bindings of the optional stacks."""
        optional = {backend.binding for backend in all_backends().values()}
        optional -= {"wgpu", "pyopencl", "vulkan_object"}
        hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(optional)}))"
        code = f"{hide}; from gpuconform.cli.main import main; sys.exit(main())"
        targets = [
            finding.target
            for finding in self._findings
            if finding.target and all_backends()[finding.record.backend].binding not in optional
        ]

        def listing() -> float:
            done = timed(["-c", code, "adapters", "--json"], self._scratch)
            usable = [row["id"] for row in json.loads(done.stdout) if row["usable"]]
            if usable != [target.id for target in targets]:
                raise SystemExit(f"`adapters` found other adapters than before: {usable}")
            return done.seconds

        def alone(place: int) -> float:
            started = time.perf_counter()
            self._session.discover([targets[place].id])
            return time.perf_counter() - started

        probes = {t.id: functools.partial(alone, place) for place, t in enumerate(targets)}
        times = medians({OURS: listing, **probes}, self._rounds)
        ours, slowest = times.pop(OURS), max(times.values())
        name, outcome = f"`adapters`, {len(targets)} usable", f"{ours / slowest:.2f}x the time"
        yield name, "the slowest probe alone", slowest, ours, outcome, "near 1x"

    def scale(self) -> Iterator[Row]:
        tests = self._options.tests
        loads = {f"{n:,} cases": Load(self._scratch, self._pin, n) for n in (tests, 10 * tests)}
        runs = {name: functools.partial(load.seconds, OURS) for name, load in loads.items()}
        (few, short), (many, long) = medians({**runs}, self._long_rounds).items()
        outcome = f"{long / short:.1f}x the time, {loads[many].peak_bytes / 1e6:.0f} MB"
        yield many, few, short, long, outcome, "11x, and a supervisor under 200 MB"

    def gpu_workers(self) -> Iterator[Row]:
        return self.gpu("--workers=2")

    def gpu(self, *flags: str) -> Iterator[Row]:
        real = [f for f in self._findings if f.target and not f.record.is_cpu]
        real = [f for f in real if f.record.backend in GPU_BACKENDS]
        adapters = [f.record for f in real if f.hardware.may_be(real[0].hardware)]
        if not adapters:
            print("No real GPU here, so its row is left out.", file=sys.stderr)
            return
        words = [*flags, *(f"--adapter={adapter.id}" for adapter in adapters)]
        ours = medians({OURS: lambda: self._built_in(*words)}, self._long_rounds)[OURS]
        name = f"all suites on {adapters[0].device}: {', '.join(a.backend for a in adapters)}"
        yield " ".join([name, *flags]), "", None, ours, f"{ours:.0f} s", "60 s"

    def jobs(self) -> Iterator[Row]:
        software = [f.record for f in self._findings if f.target and f.record.is_cpu]
        words = [f"--adapter={a.id}" for a in software if a.backend.startswith(("wgpu", "opencl"))]
        cores = self._session.settings.job_count
        runs = {
            str(jobs): functools.partial(self._built_in, "--suite=clear", f"--jobs={jobs}", *words)
            for jobs in (cores, 1, 2 * cores)
        }
        times = medians({**runs}, self._long_rounds)
        ours, name = times.pop(str(cores)), f"`clear` on {len(words)} drivers, `--jobs {cores}`"
        for jobs, theirs in times.items():
            yield name, f"`--jobs {jobs}`", theirs, ours, f"{theirs / ours:.2f}x the speed", ""

    @functools.cached_property
    def _findings(self) -> list[Finding]:
        return self._session.discover()

    @functools.cached_property
    def _program(self) -> ProgramLoad:
        for target in (finding.target for finding in self._session.discover(["opencl/pocl"])):
            if target and adapter_matches("opencl/pocl", target.id):
                return ProgramLoad(self._scratch, target, PROGRAM_CASES)
        raise SystemExit("the GoogleTest rows need the system's PoCL")

    @functools.cached_property
    def _pin(self) -> Pin:
        pattern = self._options.adapter
        for target in (finding.target for finding in self._session.discover([pattern])):
            if target and adapter_matches(pattern, target.id) and target.backend.startswith("wgpu"):
                summary = target.device.aliases[0]
                variables = {"WGPUPY_WGPU_ADAPTER_NAME": summary}
                target.source.apply_to(variables)
                pin = Pin(target.id, summary, variables)
                for contender in (OURS, *PEERS):  # to fill the caches
                    Load(self._scratch, pin, 1).seconds(contender)
                return pin
        raise SystemExit(f"no wgpu driver of this system's own matches {pattern}")

    def _against_peers(self, aborts: int, targets: dict[str, str]) -> Iterator[Row]:
        load = Load(self._scratch, self._pin, self._options.tests, aborts)
        runs = {name: functools.partial(load.seconds, name) for name in (OURS, *targets)}
        times = medians({**runs}, self._rounds)
        for peer, target in targets.items():
            outcome = f"{times[peer] / times[OURS]:.2f}x the speed"
            yield f"{aborts or 'no'} aborts", peer, times[peer], times[OURS], outcome, target

    def _on(self, pattern: str) -> Suites | None:
        if pattern not in self._suites:
            self._suites[pattern] = None
            for target in (finding.target for finding in self._session.discover([pattern])):
                if target and adapter_matches(pattern, target.id) and not self._suites[pattern]:
                    variables: dict[str, str] = {}
                    target.source.apply_to(variables)
                    driver = target.device.library
                    self._suites[pattern] = Suites(self._scratch, target.id, driver, variables)
        if not self._suites[pattern]:
            print(f"No adapter matches {pattern}, so a row is left out.", file=sys.stderr)
        return self._suites[pattern]

    def _on_cuda(self, library: str) -> Suites | None:
        if not find_spec(LIBRARIES[library][0].removeprefix("import ")):
            print(f"{library} is not installed, so a row is left out.", file=sys.stderr)
            return None
        if suites := self._on("cuda"):
            # Or the first contender would spend seconds reading the library from the disk.
            suites.adding(library, 1).seconds("plain pytest")
        return suites

    def _with_aborts(
        self, library: str, suites: Suites | None, target: str, *, asks: bool = False
    ) -> Iterator[Row]:
        if suites:
            name = f"{library}, 5 aborts" + ", starts the driver at import" * asks
            yield self._race(name, suites.adding(library, 300, 5, asks=asks), "tuned xdist", target)

    def _race(self, name: str, suite: Suite, peer: str, target: str) -> Row:
        runs = {who: functools.partial(suite.seconds, who) for who in (peer, OURS)}
        theirs, ours = medians({**runs}, self._long_rounds).values()
        return name, peer, theirs, ours, f"{theirs / ours:.2f}x the speed", target

    def _seconds(self, *arguments: str) -> float:
        return timed(arguments, self._scratch).seconds

    def _built_in(self, *arguments: str) -> float:
        """Exit 0 or 1 says that the run was complete, and that each adapter tested something."""
        out = tempfile.mkdtemp(dir=self._options.keep or self._scratch)
        done = timed([*COMMAND, "run", f"--out={out}", *arguments], self._scratch, (0, 1))
        for column, results in load_run(Path(out)).results.items():
            new = sum(result.verdict == "new" for result in results.values())
            seconds = sum(result.seconds for result in results.values())
            print(f"{column}: {len(results)} cases in {seconds:.0f} s, {new} new", file=sys.stderr)
        return done.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=(*ROWS, *ON_REQUEST), default=ROWS)
    parser.add_argument("--rounds", type=count, default=3, help="a third for the long rows")
    parser.add_argument("--tests", type=count, default=5000)
    parser.add_argument("--aborts", type=count, default=20)
    parser.add_argument("--adapter", default="wgpu-vulkan/lavapipe")
    parser.add_argument("--keep", type=os.path.abspath, help="a folder for gpu's and jobs' runs")
    options = parser.parse_args()
    if options.aborts > min(options.tests, 100) and "aborts" in options.rows:
        parser.error("--aborts is more than the tests, or than xdist's 100 restarts")
    if options.keep:
        os.makedirs(options.keep, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Session(Settings()) as session:
        # No installed driver, and compiled modules for all, as after any ordinary installation.
        for tool in installed_drivers():
            if tool.name == "shaderc":
                os.environ.setdefault(SHADERC_VARIABLE, tool.manifest)
        os.environ.update(GPUCONFORM_HOME=f"{scratch}/home")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        compileall.compile_dir(Path(gpuconform.__file__).parent, quiet=2)
        if "adapters" in options.rows:
            timed([*COMMAND, "adapters"], Path(scratch))
        benchmark = Benchmark(options, Path(scratch), session)
        print("| what | against | that, s | gpuconform, s | outcome | target |")
        print("|---|---|--:|--:|--:|--:|", flush=True)
        for name in options.rows:
            for row in getattr(benchmark, name.replace("-", "_"))():
                cells = (f"{c:.3g}" if isinstance(c, float) else c or "" for c in row)
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
