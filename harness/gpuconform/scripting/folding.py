"""Folds statements that differ only in their numbers into loops, and wraps long lines."""

from __future__ import annotations

import bisect
import itertools
import json
import operator
import re
from collections.abc import Iterator, Sequence

_STRING = r'"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\''
_NUMBER = re.compile(rf"{_STRING}|(?<![\w.])(?<!\*\*)(\d+)(?![\w.]|\*\*)")
_BREAK = re.compile(rf"{_STRING}|[(\[{{]|[)\]}}]|, | (?=for |if |\| )")
_LONGEST_BODY = 48
_SHORTEST_RUN = 12
_WIDTH = 100


def fold(statements: Sequence[str]) -> list[str]:
    """One level of loops. Each statement is one logical line."""
    shapes = list(map(_shape, statements))
    outlines, lines, at = [shape for shape, _ in shapes], [], 0
    while at < len(statements):
        period, count = _best_repeat(outlines, at)
        rounds = [
            [n for _, numbers in shapes[start : start + period] for n in numbers]
            for start in range(at, at + period * count, period)
        ]
        count = _regular_start(rounds) or count
        loop = _loop(rounds[:count], "i") if period * (count - 1) > 2 else None
        if loop:
            header, columns = loop
            terms = iter(columns)
            lines.append(f"{header}:")
            lines += ["    " + _fill(shape, terms) for shape, _ in shapes[at : at + period]]
            at += period * count
        else:
            lines.append(statements[at])
            at += 1
    return lines


def fold_items(items: Sequence[str]) -> str:
    """A list's text, as a comprehension where its items are long and follow a rule."""
    shapes = list(map(_shape, items))
    if len(items) > 3 and len({shape for shape, _ in shapes}) == 1 and len("".join(items)) > 60:
        loop = _loop([numbers for _, numbers in shapes], "n")
        if loop and "range(" in loop[0]:
            return f"[{_fill(shapes[0][0], iter(loop[1]))} {loop[0]}]"
    return f"[{', '.join(items)}]"


def fold_text(text: str) -> str:
    """A long string's literal, with each long run of like parts made by a comprehension."""
    lines = text.splitlines(keepends=True)
    parts = [p for it in lines for p in (re.split(r"(?<=, )", it) if len(it) > _WIDTH else [it])]
    pieces, plain = [], ""
    for shape, run in itertools.groupby(parts, lambda part: re.sub(r"\d+", "\0", part)):
        group = list(run)
        rounds = [list(map(int, re.findall(r"\d+", part))) for part in group]
        count = 0 if re.search(r"(?<!\d)0\d", "".join(group)) else _regular_start(rounds)
        if count and (loop := _loop(rounds[:count], "n")):
            between = shape.replace("{", "{{").replace("}", "}}").split("\0")
            terms = [term if term.isdigit() else f"{{{term}}}" for term in loop[1]]
            filled = "".join(map(operator.add, between, [*terms, ""]))
            pieces += [f'"""{plain}"""', f'"".join(f{json.dumps(filled)} {loop[0]})']
            plain = ""
        plain += "".join(group[count:])
    return " + \\\n    ".join([*pieces, f'"""{plain}"""'])


def wrap(line: str) -> list[str]:
    """Break inside brackets, as far out as a reasonably full line allows."""
    if "\n" in line or line.lstrip().startswith("#"):
        return line.split("\n")
    margin = " " * (len(line) - len(line.lstrip()) + 4)
    breaks, depth = [], 0
    for token in _BREAK.finditer(line):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth and token[0] in ("(", "[", ", ", " ") and line[token.end()] not in ")]":
            breaks.append((token.end(), depth))
    lines, start = [], 0
    while len(rest := margin * bool(start) + line[start:]) > _WIDTH:
        room = _WIDTH - (len(rest) - len(line[start:]))
        fitting = [(at, depth) for at, depth in breaks if start < at <= start + room]
        if not fitting:
            break
        at, _ = max(fitting, key=lambda place: place[0] - 32 * place[1])
        lines.append(margin * bool(start) + line[start:at].rstrip())
        start = at
    return [*lines, rest]


def _shape(statement: str) -> tuple[str, list[int]]:
    numbers = [int(found[1]) for found in _NUMBER.finditer(statement) if found[1]]
    return _NUMBER.sub(lambda found: "\0" if found[1] else found[0], statement), numbers


def _fill(shape: str, terms: Iterator[str]) -> str:
    def term(place: re.Match[str]) -> str:
        text = next(terms)
        around = shape[max(place.start() - 2, 0) : place.end() + 2]
        return f"({text})" if " " in text and re.search(r"[-*%/]", around) else text

    return re.sub("\0", term, shape)


def _best_repeat(shapes: Sequence[str], at: int) -> tuple[int, int]:
    best = (1, 1)
    for period in range(1, min(_LONGEST_BODY, (len(shapes) - at) // 2) + 1):
        count, body = 1, shapes[at : at + period]
        while shapes[at + count * period : at + (count + 1) * period] == body:
            count += 1
        if period * (count - 1) > best[0] * (best[1] - 1):
            best = (period, count)
    return best


def _regular_start(rounds: Sequence[Sequence[int]]) -> int:
    """How many of the first rounds follow a formula, if that is enough for a loop of their own."""

    def is_irregular(count: int) -> bool:
        return not all(_term(column, "i") for column in zip(*rounds[:count], strict=True))

    count = bisect.bisect(range(1, len(rounds) + 1), False, key=is_irregular)
    return count if count >= _SHORTEST_RUN else 0


def _loop(rounds: Sequence[Sequence[int]], counter: str) -> tuple[str, list[str]] | None:
    """The `for` clause, and the term that stands for each number in the body."""
    columns = list(zip(*rounds, strict=True))
    terms = [_term(column, counter) for column in columns]
    listed = list(dict.fromkeys(c for c, term in zip(columns, terms, strict=True) if not term))
    if len(set(terms) - set(map(str, rounds[0]))) > 2 * len(rounds) - 2:
        return None  # a few rounds fit a formula by chance
    if not listed:
        name = counter if any(counter in term for term in terms) else "_"
        return f"for {name} in range({len(rounds)})", terms
    if len(listed) > 4:
        return None
    names = dict(zip(listed, "abcd", strict=False))
    rows = list(zip(*listed, strict=True)) if len(listed) > 1 else list(listed[0])
    variables = ", ".join(names.values())
    header = f"for {variables} in {rows}"
    if any(counter in term for term in terms):
        variables = f"({variables})" if len(names) > 1 else variables
        header = f"for {counter}, {variables} in enumerate({rows})"
    return header, [term or names[column] for column, term in zip(columns, terms, strict=True)]


def _term(column: Sequence[int], counter: str) -> str:
    """A formula in the counter that gives these numbers, or nothing."""
    first = column[0]
    change = next((at for at, value in enumerate(column) if value != first), 0)
    if not change:
        return str(first)
    step = column[change] - first
    again = next((at for at in range(change, len(column)) if column[at] == first), len(column))
    if any(value != first + step * (at % again // change) for at, value in enumerate(column)):
        return ""
    text = counter + (f" % {again}" if again < len(column) else "")
    text += (f" // {change}" if change > 1 else "") + (f" * {abs(step)}" if abs(step) > 1 else "")
    return f"{first} {'+' if step > 0 else '-'} {text}" if first else text
