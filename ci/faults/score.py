"""Plant each driver fault in turn, run the suites, and report the share that they catch."""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpufaults.fault import BROKEN, FIRED, LOG_VARIABLE, Fault, all_faults

from gpuconform.model.records import Result
from gpuconform.model.status import Verdict
from gpuconform.results.run import load_run

HERE = Path(__file__).resolve().parent
SUITES = HERE.parents[1] / "suites"

#: The case that caught each fault last time, which is tried first. It saves time and no more.
CATCHERS = HERE / "catchers.json"

#: Arguments of `gpuconform run` that choose cases.
Selection = tuple[str, str]


class RunFailed(Exception):
    """A run says nothing about any fault."""


@dataclass
class Outcome:
    catcher: Result | None = None
    fired: bool = False
    #: The fault's own error, if it had one.
    broken: str = ""

    def describe(self) -> str:
        if self.broken:
            return self.broken
        if self.catcher:
            return f"caught: {self.catcher.status.value} in {self.catcher.case}"
        return "SURVIVED" if self.fired else "SURVIVED, and never fired"


class Scorer:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._adapters: dict[str, str] = {"opencl": options.opencl, "webgpu": options.webgpu}
        self._timeout: float = options.timeout
        self._likely_only: bool = options.likely_only
        self._folder = folder
        self._controls: dict[tuple[str, Selection], set[tuple[str, str]]] = {}

    def score(self, fault: Fault, last_catcher: str | None) -> Outcome:
        outcome = Outcome()
        for selection in self._selections(fault, last_catcher):
            self._try(fault, selection, outcome)
            if outcome.catcher or outcome.broken:
                break
        return outcome

    def _selections(self, fault: Fault, last_catcher: str | None) -> Iterator[Selection]:
        if last_catcher:
            yield "--case", last_catcher
        yield "--suite", fault.suite
        if not self._likely_only:
            suites = {path.parent.name for path in SUITES.glob("*/test_*.py")} - {fault.suite}
            yield from (("--suite", suite) for suite in sorted(suites))

    def _try(self, fault: Fault, selection: Selection, outcome: Outcome) -> None:
        """Only a result that the same run lacks without the fault can catch it."""
        key = fault.api, selection
        if key not in self._controls:
            unfaulted, _ = self._run(fault.api, selection)
            self._controls[key] = {(result.adapter, result.case) for result in unfaulted}
            for result in unfaulted:
                print(f"note: {result.case} is new with no fault, so it can catch none")
        anyway = self._controls[key]
        results, log = self._run(fault.api, selection, fault, most=len(anyway) + 1)
        outcome.fired |= FIRED in log
        outcome.broken = next((line for line in log if line.startswith(BROKEN)), "")
        if FIRED in log and not outcome.broken:
            fresh = (result for result in results if (result.adapter, result.case) not in anyway)
            outcome.catcher = next(fresh, None)

    def _run(
        self, api: str, selection: Selection, fault: Fault | None = None, most: int = 0
    ) -> tuple[list[Result], list[str]]:
        """Run the real command. Return its `new` results, and the lines of the fault's log."""
        name = fault.name if fault else f"{api}-unfaulted"
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._folder))
        log, out = folder / "fault.log", folder / "run"
        log.touch()
        command = [sys.executable, "-m", "gpuconform", "run", *selection, "--out", str(out)]
        command += ["--adapter", self._adapters[api], "--jobs", "1"]
        command += ["--timeout", str(self._timeout), *(["--maxfail", str(most)] if most else [])]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), os.getenv("PYTHONPATH")])),
            "GPU_FAULT": fault.name if fault else "",
            LOG_VARIABLE: str(log),
        }
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        # A case that was renamed is bad usage, and a suite may have nothing for one API.
        if done.returncode in (2, 5) and selection[0] == "--case":
            return [], []
        if done.returncode not in ((0, 1, 3) if fault else (0, 1)):
            last_words = (done.stderr.strip() or done.stdout.strip()).splitlines()[-1:]
            what = f"{' '.join(selection)} on {self._adapters[api]} ({name})"
            raise RunFailed(f"{what} gave exit {done.returncode}: {''.join(last_words)}")
        results = [item for item in load_run(out).all_results() if item.verdict is Verdict.NEW]
        return results, log.read_text("utf-8").splitlines()


def parse(arguments: Sequence[str] | None) -> tuple[argparse.Namespace, list[Fault]]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="FAULT", help="names, with * as a wildcard (default: all)")
    add("--list", action="store_true", help="describe the faults, and run nothing")
    add("--opencl", default="opencl/pocl", metavar="ADAPTER", help="default: %(default)s")
    add("--webgpu", default="wgpu-vulkan/lavapipe", metavar="ADAPTER", help="default: %(default)s")
    add("--likely-only", action="store_true", help="give up on a fault after its own suite")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="for each step that can hang")
    add("--out", type=Path, metavar="DIR", help="keep every run's journal here")
    add("--remember", action="store_true", help=f"record the cases that caught in {CATCHERS.name}")
    options = parser.parse_args(arguments)
    faults = all_faults()
    chosen = {}
    for pattern in options.patterns or ["*"]:
        if not (names := fnmatch.filter(faults, pattern)):
            parser.error(f"no fault matches {pattern!r}; --list shows them")
        chosen.update({name: faults[name] for name in names})
    return options, list(chosen.values())


def score_all(options: argparse.Namespace, faults: list[Fault], folder: Path) -> int:
    scorer, caught = Scorer(options, folder), 0
    catchers: dict[str, str] = json.loads(CATCHERS.read_text("utf-8"))
    for fault in faults:
        outcome = scorer.score(fault, catchers.get(fault.name))
        print(f"{fault.name}: {outcome.describe()}", flush=True)
        caught += outcome.catcher is not None
        if outcome.catcher and options.remember:
            catchers[fault.name] = outcome.catcher.case
            CATCHERS.write_text(json.dumps(catchers, indent=1, sort_keys=True) + "\n", "utf-8")
    print(f"caught {caught} of {len(faults)} faults ({100 * caught // len(faults)}%)")
    return int(caught < len(faults))


def main(arguments: Sequence[str] | None = None) -> int:
    options, faults = parse(arguments)
    if options.list:
        for fault in faults:
            print(f"{fault.name} ({fault.suite}): {fault.description}")
        return 0
    try:
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            return score_all(options, faults, options.out)
        with tempfile.TemporaryDirectory(prefix="faults-") as folder:
            return score_all(options, faults, Path(folder))
    except (RunFailed, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
