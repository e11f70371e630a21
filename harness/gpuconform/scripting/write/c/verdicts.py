"""The statements that compare a C program's results with the right ones."""

from __future__ import annotations

import math
from collections.abc import Mapping

from gpuconform.scripting import data
from gpuconform.scripting.trace import Data, SameAsSeen, Trace, Unscriptable, WrongValues
from gpuconform.scripting.write.c import values

#: How to print each kind of number, and the type that this takes.
_FORMATS = {"f": ("%.17g", "double"), "i": ("%lld", "long long")}
_UNSIGNED = "%llu", "unsigned long long"


def compare_values(trace: Trace, failure: WrongValues, name: str) -> tuple[list[str], list[str]]:
    """The definitions that it needs, and the statements."""
    expected, kind = failure.expected, values.type_name(failure.expected.dtype)
    form, wide = _FORMATS.get(expected.dtype.kind, _UNSIGNED)
    count, place = values.number(expected.size), name + f" + {failure.start}" * bool(failure.start)
    if failure.highest is not None:
        reading = [f"{kind} seen;", f"memcpy(&seen, {place}, sizeof seen);"]
        if math.isnan(failure.highest):
            verdict = f'    FAIL("expected NaN, got {form}", (double)seen);'
            return [], [*reading, "if (seen == seen)", verdict]
        low, high = (values.number(float(end)) for end in (expected[0], failure.highest))
        return [], [
            *reading,
            f"double low = {low}, high = {high};",
            "if (!(low <= seen && seen <= high))",
            f'    FAIL("expected {form} to {form}, got {form}", low, high, (double)seen);',
        ]
    size = values.number(expected.nbytes)
    lines = [
        f"uint8_t *right = host({size});",
        *values.filling("right", data.of_array(expected), trace.seeds),
        f"{kind} *expected = (void *)right, *seen = (void *)host({size});",
        f"memcpy(seen, {place}, {size});"
        if failure.stride == expected.itemsize
        else f"for (size_t i = 0; i < {count}; i++) "
        f"memcpy(seen + i, {place} + i * {failure.stride}, sizeof *seen);",
        *[f"qsort(seen, {count}, sizeof *seen, ascending);"] * failure.any_order,
        f"for (size_t i = 0; i < {count}; i++)",
        "    if (seen[i] != expected[i])",
        f'        FAIL("expected {form}, got {form}, at index %zu",',
        f"            ({wide})expected[i], ({wide})seen[i], i);",
    ]
    order = (
        "static int ascending(const void *one, const void *other) {\n"
        f"    const {kind} *a = one, *b = other;\n"
        "    return (*a > *b) - (*a < *b);\n}"
    )
    return [order] * failure.any_order, lines


def compare_with_seen(trace: Trace, failure: SameAsSeen, names: Mapping[int, str]) -> list[str]:
    lines = ["int is_as_seen = 1;"]
    for step, seen in failure.results.items():
        if isinstance(seen, Data):
            lines += [
                f"uint8_t *seen{step} = host({seen.size});",
                *values.filling(f"seen{step}", seen, trace.seeds),
                f"is_as_seen &= !memcmp({names[step]}, seen{step}, {seen.size});",
            ]
        elif isinstance(seen, int):
            lines.append(f"is_as_seen &= {names[step]} == {values.number(seen)};")
        else:
            raise Unscriptable("its check is on a result that C does not have")
    complaint = "expected what the case demands, got the result that was seen"
    return [*lines, f'if (is_as_seen) FAIL("{complaint}");']
