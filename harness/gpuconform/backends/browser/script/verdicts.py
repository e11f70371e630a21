"""The lines that end a page's `test`, which returns what was wrong, or nothing."""

from __future__ import annotations

import json
import math
from typing import Any

from gpuconform.backends.browser.script import arrays
from gpuconform.backends.browser.script.calls import Speller, inert
from gpuconform.scripting.trace import (
    ACCEPTED,
    Data,
    NotRefused,
    SameAsSeen,
    Trace,
    WrongError,
    WrongResult,
    WrongValues,
)
from gpuconform.scripting.write.checks import wanted_errors


def verdict(speller: Speller) -> list[str]:
    """For a failure that is about errors, `error` has what the calls in question gave."""
    trace, v = speller.trace, speller.value
    last = trace.steps[-1]
    match failure := trace.failure:
        case WrongValues():
            return _compare_values(trace, speller.names[failure.host], failure)
        case WrongResult(step=step, expected=expected):
            name, said = speller.names[step], v(f"expected {json.dumps(expected)}, got ")
            said = f"`expected ${{{v(expected)}}}, got `" if speller.is_asked(expected) else said
            return [f"if ({name} !== {v(expected)}) return {said} + JSON.stringify({name});"]
        case SameAsSeen(results=results):
            tests = [_is_same(trace, speller.names[step], seen) for step, seen in results.items()]
            shown = ", ".join(
                f"[...{speller.names[step]}.slice(0, 32)]"
                if isinstance(seen, Data)
                else speller.names[step]
                for step, seen in results.items()
            )
            return [
                f"if ({' && '.join(tests)})",
                f"  return `expected what the case demands, got ${{JSON.stringify([{shown}])}}`;",
            ]
        case NotRefused(accepted=accepted):
            complaint = f"expected {wanted_errors(accepted)}, {ACCEPTED}"
            return [f"if (!error) return {v(complaint)};"]
        case WrongError(accepted=None):
            return ["if (error) return `expected no error, got ${error}`;"]
        case WrongError(accepted=tuple(accepted)) if last.error:
            wanted = wanted_errors(accepted) if accepted else "another error or none"
            complaint = v(f"expected {wanted}, got ")
            return [f"if (error?.startsWith({v(last.error.code)})) return {complaint} + error;"]
    return []


def _compare_values(trace: Trace, name: str, failure: WrongValues) -> list[str]:
    expected, dtype = failure.expected, failure.expected.dtype.name
    step = failure.stride // expected.itemsize
    stop = failure.start + (expected.size - 1) * failure.stride + expected.itemsize
    is_whole = (failure.start, stop) == (0, trace.by_id()[failure.host].value)
    seen = name if is_whole else f"{name}.slice({failure.start}, {stop})"
    seen = seen if dtype == "uint8" else f"new {arrays.array_type(dtype)}({seen}.buffer)"
    seen += f".filter((_, i) => i % {step} === 0)" * (step > 1) + ".sort()" * failure.any_order
    if failure.highest is not None and math.isnan(failure.highest):
        return [
            f"seen = {seen}[0];",
            "if (!Number.isNaN(seen)) return `expected NaN, got ${seen}`;",
        ]
    if failure.highest is not None:
        low, high = (json.dumps(float(end)) for end in (expected[0], failure.highest))
        complaint = f"`expected {low} to {high}, got ${{seen}}`"
        return [
            f"seen = {seen}[0];",
            f"if (!({low} <= seen && seen <= {high})) return {complaint};",
        ]
    if expected.size == 1 and expected.dtype.kind in "iu":
        number, suffix = expected.item(), "n" * (expected.itemsize == 8)
        complaint = f"`expected {number}, got ${{seen}}, at index 0`"
        return [f"seen = {seen}[0];", f"if (seen !== {number}{suffix}) return {complaint};"]
    wanted = Data(expected.nbytes, dtype, expected.tobytes())
    return [
        f"seen = {seen};",
        f"expected = {arrays.spell(wanted, trace.seeds, dtype)};",
        "at = expected.findIndex((value, i) => value !== seen[i]);",
        "if (at >= 0) return `expected ${expected[at]}, got ${seen[at]}, at index ${at}`;",
    ]


def _is_same(trace: Trace, name: str, seen: Any) -> str:
    if isinstance(seen, Data):
        return f"{arrays.spell(seen, trace.seeds, 'uint8')}.every((byte, i) => byte === {name}[i])"
    if isinstance(seen, list):
        return f"JSON.stringify({name}) === JSON.stringify({inert(json.dumps(seen))})"
    return f"{name} === {inert(json.dumps(seen))}"
