"""What a finding leaves: a pytest file, a standalone script, and a result that names both."""

from __future__ import annotations

import os
import re
import threading
from pathlib import Path

from msgspec.structs import replace

from gpuconform.explore import source
from gpuconform.explore.investigation import AFTER_OTHERS, ONCE, Finding
from gpuconform.model.exits import CommandError
from gpuconform.model.names import EXPLORE_PREFIX
from gpuconform.model.records import Attempt, Result
from gpuconform.model.redaction import own_redactor
from gpuconform.protocol.device import Target
from gpuconform.protocol.status import Status
from gpuconform.report.text import one_line, plural, printable
from gpuconform.repro.making import Made, Request, make_script, script_suffix
from gpuconform.runner import Settings, command_line

#: The folder, in a run's, of the tests and scripts.
FINDINGS = "findings"

#: A longer sequence is not quoted in its result.
_QUOTED_OPERATIONS = 12
#: Even a busy machine plays so many.
_CALLS_A_SECOND = 100
#: A longer sequence whose cause is unknown takes minutes to record, and no one could read it.
_SCRIPTED_OPERATIONS = 500


class Evidence:
    """Of one finding. `case` is its id, and `folder` the run's."""

    COMMAND = "gpuconform explore"
    #: The observation that counts how often it came.
    HITS = "sequences that met it"
    #: For shrinking the calls of the API itself. The finding is small already.
    SCRIPT_SECONDS = 10.0
    #: What the search numbers, and how a failure that was seen once was tried again.
    UNIT, RETRIES = "sequence", ("alone", "after all that its worker had done")

    def __init__(
        self, finding: Finding, case: str, target: Target, folder: Path, settings: Settings
    ) -> None:
        self.finding = finding
        self.case = case
        self._target = target
        self._folder = folder
        self._function = "test_" + _words(case.removeprefix(EXPLORE_PREFIX))
        self._test = Path(FINDINGS, _words(target.id), f"{self._function}.py")
        # The timeout was for each call, and in the test it is for all of them.
        timeout = settings.timeout + len(finding.failure.sequence) // _CALLS_A_SECOND
        paths = [os.path.abspath(folder / self._test)]
        self._settings = replace(settings, paths=paths, timeout=timeout)
        self._notes = {"test": self._test.as_posix()}
        self._outcome = ""

    def write_test(self, seed: int) -> None:
        failure = self.finding.failure
        head = [
            f"Found by '{self.COMMAND} --seed {seed}' on {self._target.id}:",
            *printable(own_redactor().text(failure.message)).splitlines()[:3],
            *self._caveats(),
        ]
        path = self._folder / self._test
        path.parent.mkdir(parents=True, exist_ok=True)
        # It makes the file's folder its rootdir, whatever project the run's folder is in.
        path.with_name("pytest.ini").write_text("[pytest]\n")
        # A driver's words may hold anything, and in a comment only a line's end matters.
        comment = "".join(f"# {line}".rstrip() + "\n" for line in "\n".join(head).splitlines())
        path.write_text(f"{comment}\n{self._test_source()}", "utf-8", errors="backslashreplace")

    def _test_source(self) -> str:
        return source.pytest_file(self.finding.failure.sequence, self._function)

    def _is_too_long(self) -> bool:
        finding = self.finding
        return finding.traits is None and len(finding.failure.sequence) > _SCRIPTED_OPERATIONS

    def write_script(self, stop: threading.Event) -> str:
        """Return a line that says where it is, or why there is none."""
        finding = self.finding
        if self._is_too_long():
            self._outcome = "It is too long for a script. A longer --max-time shrinks it further."
            return self._outcome
        script = self._test.with_name(self._function.removeprefix("test_"))
        script = script.with_suffix(script_suffix(self._target))
        request = Request(
            target=self._target,
            case=f"{self._test.name}::{self._function}",
            out=self._folder / script,
            settings=self._settings,
            expected_status=finding.failure.status,
            finding=self.case,
            seconds=self.SCRIPT_SECONDS,
            stop=stop,
        )
        try:
            made = make_script(request)
        except CommandError as error:  # the finding stands, and the search goes on
            made = Made(note=str(error))
        if made.reproduced:
            self._notes["script"] = script.as_posix()
            self._outcome = f"script: {request.out}"
        else:
            self._outcome = f"No standalone script could be made: {one_line(made.note)}"
        return self._outcome

    def result(self) -> Result:
        finding, failure = self.finding, self.finding.failure
        when = f"as {self.UNIT} {finding.first}" if finding.first else "on opening the device"
        attempts, status = [Attempt(failure.status, when, failure.message)], failure.status
        if finding.confirmed:
            attempts.append(Attempt(status, "alone", failure.message))
        elif finding.doubt == ONCE:
            tries = self.RETRIES if finding.first else ("in the next worker",)
            attempts += [Attempt(Status.PASS, how) for how in tries]
            status = Status.FLAKY
        return Result(
            adapter=self._target.id,
            case=self.case,
            status=status,
            message="\n".join(
                [failure.message, *self._caveats(), *self._quoted(), self._outcome]
            ).strip(),
            output=failure.output,
            attempts=attempts,
            confirmed=None if status is Status.FLAKY else finding.confirmed,
            observations={self.HITS: str(finding.hits), **self._notes},
            rerun=command_line(
                ["gpuconform", "run", *self._settings.alone(self._target.id, []).arguments()]
            ),
        )

    def _caveats(self) -> list[str]:
        finding = self.finding
        if not finding.first:
            return ["It came while the device was being opened, and the next worker opened it."]
        if finding.doubt == ONCE:
            return [f"It did not happen again: neither {', nor '.join(self.RETRIES)}."]
        if not finding.confirmed:
            if finding.doubt == AFTER_OTHERS:
                return ["Not confirmed: it does not happen alone."]
            return ["Not confirmed: the search ended before it was seen again."]
        caveats = []
        if finding.earlier:
            earlier = plural(finding.earlier, "earlier sequence")
            caveats.append(
                f"It came back only after {earlier}. The test holds what it needs of them."
            )
        if not finding.smallest:
            caveats.append("The time ran out before it was fully shrunk.")
        return caveats

    def _quoted(self) -> list[str]:
        sequence = self.finding.failure.sequence
        if len(sequence) > _QUOTED_OPERATIONS:
            return [f"after {len(sequence):,} calls, which {self._test.name} has"]
        lines = "\n".join(source.statements(sequence)).splitlines()
        calls = [f"  {line}" for line in lines if re.search(r"gpu\.|^pattern", line)]
        return ["calls:", *calls] if calls else []


def _words(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
