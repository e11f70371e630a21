"""Tells whether a script ended in the failure that it was written for."""

from __future__ import annotations

import re

from gpuconform.scripting.dialect import Ending
from gpuconform.scripting.trace import Death, Trace, WrongError, WrongValues

_PLACE = re.compile(r"panicked at (\S+?:\d+)|(\S+:\d+): [^\n]*Assertion")
_WRONG_VALUE = re.compile(r"expected (\S+), got (\S+), at index (\d+)")
#: What faulthandler prints for a hang. The last frame is the script's own.
_HANG = re.compile(r"^Timeout \(.*?, line (\d+) in <module>", re.MULTILINE | re.DOTALL)


def place_of_death(output: str) -> str:
    """The line of its own source that a driver named as it aborted."""
    found = _PLACE.search(output)
    return (found[1] or found[2]) if found else ""


def complaint(ending: Ending) -> str:
    """The line in which a script says what it expected and what it got."""
    lines = [line for line in ending.output.splitlines() if line.startswith("expected")]
    return lines[-1] if lines and ending.returncode == 1 else ""


def first_wrong_index(ending: Ending) -> int:
    found = _WRONG_VALUE.match(complaint(ending))
    return int(found[3]) if found else 0


def signature(trace: Trace, script: str, ending: Ending) -> str | None:
    """What must stay the same while a script shrinks. None if this is not the failure at all."""
    failure = trace.failure
    if isinstance(failure, Death) and failure.returncode is None:
        hang = _HANG.search(ending.output)
        calls = (
            re.findall(r'\w+(?=\()|"\w+"', script.splitlines()[int(hang[1]) - 1]) if hang else []
        )
        return f"hang in {calls[:2]}" if hang else complaint(ending) or None
    if isinstance(failure, Death):
        own_fault = ending.returncode == 1 and "Traceback (most recent" in ending.output
        same = (ending.returncode, place_of_death(ending.output))
        return "death" if same == (failure.returncode, failure.place) and not own_fault else None
    line = complaint(ending)
    if isinstance(failure, WrongValues) and (found := _WRONG_VALUE.match(line)):
        # Numbers change as it shrinks, but data that is lost is not data that is left over.
        return str([float(value) == 0 for value in found.groups()[:2]])
    if isinstance(failure, WrongError) and (error := trace.steps[-1].error):
        words = re.findall(r"[A-Za-z_]{4,}", error.detail)[-1:]
        if error.kind != "lost" and not any(word in line for word in (error.code, *words)):
            return None
    return re.sub(r"\d+", "", line) or None
