"""The lines that end a Python script with its verdict."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuconform.scripting import data
from gpuconform.scripting.trace import (
    ACCEPTED,
    HOST,
    Data,
    NotRefused,
    SameAsSeen,
    Unscriptable,
    WrongError,
    WrongResult,
    WrongValues,
)
from gpuconform.scripting.write import folding
from gpuconform.scripting.write.statements import StatementWriter

_KINDS = {"invalid": "a validation error", "out-of-memory": "an out-of-memory error"}
_LISTED_BYTES = 96


def wanted_errors(accepted: Sequence[str]) -> str:
    return " or ".join(_KINDS.get(name, name) for name in accepted) or "an error"


def verdict(writer: StatementWriter) -> list[str]:
    """What follows the last call, or the `try` around the calls that should be refused."""
    match failure := writer.trace.failure:
        case WrongValues():
            return _compare_values(writer, failure)
        case WrongResult(step=step, expected=expected):
            name = writer.names[step]
            text = writer.value(expected)
            test = f"{name} is not None" if expected is None else f"{name} != {text}"
            said = repr(expected).replace('"', "'").replace("{", "{{").replace("}", "}}")
            said = f"{{{text}}}" if writer.is_asked(expected) else said
            return [f"if {test}:", f'    sys.exit(f"expected {said}, got {{{name}!r}}")']
        case SameAsSeen():
            return _compare_with_seen(writer, failure)
        case NotRefused(accepted=accepted):
            wanted, is_wrong = wanted_errors(accepted), writer.is_other_than(accepted)
            handler = _complain_if(is_wrong, wanted) or ['    print(f"refused: {error!r}")']
            complaint = f'    sys.exit("expected {wanted}, {ACCEPTED}")'
            return [writer.except_refusal, *handler, "else:", complaint]
        case WrongError(accepted=None):
            return [writer.except_refusal, '    sys.exit(f"expected no error, got {error!r}")']
        case WrongError(accepted=tuple(accepted)):
            error = writer.trace.steps[-1].error
            assert error is not None
            seen = "RuntimeError" if error.code == "OperationError" else error.code
            is_wrong = writer.is_other_than(accepted) or f"{writer.value(seen)} in repr(error)"
            wanted = wanted_errors(accepted) if accepted else "another error or none"
            return [writer.except_refusal, *_complain_if(is_wrong, wanted)]
    return writer.closing()


def _complain_if(test: str, wanted: str) -> list[str]:
    complaint = f'        sys.exit(f"expected {wanted}, got {{error!r}}")'
    return [f"    if {test}:", complaint] if test else []


def _compare_values(writer: StatementWriter, failure: WrongValues) -> list[str]:
    expected, size = failure.expected, failure.expected.itemsize
    skew, first, step = failure.start % size, failure.start // size, failure.stride // size
    seen = f"np.frombuffer({writer.names[failure.host]}, np.{expected.dtype.name})"
    made = writer.steps[failure.host]
    whole = made.args["data"].size if made.name == HOST else made.value
    if skew or (whole or 0) % size:
        count = (expected.size - 1) * step + 1
        seen = f"{seen[:-1]}, {count}, {failure.start})" + f"[::{step}]" * (step > 1)
    elif whole != expected.nbytes:
        stop = first + (expected.size - 1) * step + 1
        seen += f"[{data.number(first) if first else ''}:{data.number(stop)}"
        seen += f":{step}]" if step > 1 else "]"
    if failure.highest is not None and np.isnan(failure.highest):
        return [f"if not np.isnan(seen := {seen}[0]):", '    sys.exit(f"expected NaN, got {seen}")']
    if failure.highest is not None:
        ends = ", ".join(
            repr(float(end)).replace("inf", "np.inf") for end in (expected[0], failure.highest)
        )
        return [
            f"seen, low, high = float({seen}[0]), {ends}",
            "if not low <= seen <= high:",
            '    sys.exit(f"expected {low} to {high}, got {seen}")',
        ]
    if expected.size == 1 and expected.dtype.kind in "iu":
        return [
            f"if (seen := {seen}[0]) != {expected.item()}:",
            f'    sys.exit(f"expected {expected.item()}, got {{seen}}, at index 0")',
        ]
    spelling = data.spell_values(expected, writer.trace.seeds, for_trial=not writer.style.polished)
    return [
        f"seen = np.sort({seen})" if failure.any_order else f"seen = {seen}",
        f"expected = {spelling}",
        "for i in np.flatnonzero(seen != expected):",
        '    sys.exit(f"expected {expected[i]}, got {seen[i]}, at index {i}")',
    ]


def _compare_with_seen(writer: StatementWriter, failure: SameAsSeen) -> list[str]:
    pairs = [_result(writer.names[step], seen) for step, seen in failure.results.items()]
    results, seen = ([pair[side] for pair in pairs] for side in (0, 1))
    return [
        f"seen = {results[0] if len(pairs) == 1 else folding.fold_items(results)}",
        f"if seen == {writer.value(seen[0]) if len(pairs) == 1 else _in_runs(writer, seen)}:",
        '    sys.exit(f"expected what the case demands, got {seen}")',
    ]


def _in_runs(writer: StatementWriter, values: list[Any]) -> str:
    runs = [(value, len(list(run))) for value, run in itertools.groupby(values)]
    if len(runs) * 4 > len(values):
        return writer.value(values)
    return f"({' + '.join(f'[{writer.value(value)}] * {count}' for value, count in runs)})"


def _result(name: str, seen: Any) -> tuple[str, Any]:
    if not isinstance(seen, Data):
        return name, seen
    if seen.content is None:
        raise Unscriptable("the case's check is on more data than can be kept")
    if seen.size > _LISTED_BYTES:
        return f"zlib.crc32({name})", zlib.crc32(seen.content)
    dtype = "uint8" if seen.size % 4 else "uint32"
    return f"np.frombuffer({name}, np.{dtype}).tolist()", np.frombuffer(
        seen.content, dtype
    ).tolist()
