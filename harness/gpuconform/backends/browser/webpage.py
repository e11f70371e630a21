"""Writes a trace as one web page. Its title ends as PASS, or starts with FAIL or ERROR."""

from __future__ import annotations

import itertools
import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence

from gpuconform.backends.browser import snippets
from gpuconform.backends.browser.calls import Speller
from gpuconform.backends.browser.runtime import REQUESTS
from gpuconform.backends.browser.verdicts import verdict
from gpuconform.backends.webgpu.effects import LIMIT, SCOPES
from gpuconform.backends.webgpu.recording import NOUNS
from gpuconform.model.device import Target
from gpuconform.scripting import folding
from gpuconform.scripting.body import by_tolerance
from gpuconform.scripting.dialect import Style
from gpuconform.scripting.trace import (
    CAP,
    DROP,
    HOST,
    STORE,
    Death,
    NotRefused,
    Step,
    Trace,
    Unscriptable,
    WrongError,
)
from gpuconform.scripting.variables import name_variables

_NOUNS = {
    **NOUNS,
    "compute_pass": "pass",
    "render_pass": "pass",
    "pipeline_layout": "pipelineLayout",
}
_FILTERS = ("validation", "out-of-memory", "internal")
_ASSIGNED = re.compile(r"(?:^ *|\((?=mapping))(\w+) = ")
_LONGEST_INLINED = 48


class PageWriter:
    def __init__(self, trace: Trace, style: Style, target: Target) -> None:
        if any(step.name == CAP for step in trace.steps):
            raise Unscriptable("it exhausts memory under a cap, which a page cannot set")
        self._trace, self._style, self._target = trace, style, target
        self._steps = [step for step in trace.steps if step.name != DROP]
        self._speller = Speller(trace, style, target)
        self._inlined: set[int] = set()

    def text(self) -> str:
        body = [*(f"{name} = {{}};" for name in self._name_everything()), *self._body()]
        lines = _indented(_declared(body))
        if self._style.polished:
            lines = [part for line in lines for part in folding.wrap(line)]
        blocks = ["\n".join(["async function test() {", *lines, "}"])]
        for sign, definition in snippets.HELPERS.items():
            if any(re.search(rf"(?<![\w.]){re.escape(sign)}", block) for block in blocks):
                blocks.append(definition.strip())
        shaders = [f"const {name} = `\\\n{text}`;" for text, name in self._speller.shaders.items()]
        head = "\n".join(
            textwrap.fill(paragraph, 98, subsequent_indent="  ", break_on_hyphens=False)
            for paragraph in self._style.head
        )
        top = snippets.TOP.format(head=re.sub(r"(--!?)>", r"\1 >", head))
        return f"{top}\n" + "\n\n".join([*shaders, *blocks, snippets.BOTTOM])

    def _name_everything(self) -> list[str]:
        users: defaultdict[int, list[Step]] = defaultdict(list)
        for step in self._steps:
            for ref in step.refs():
                users[ref.step].append(step)
        is_about_errors = isinstance(self._trace.failure, Death | NotRefused | WrongError)
        checked = () if is_about_errors else self._trace.suspects()
        lives: dict[int, tuple[str, float]] = {}
        for step, following in itertools.zip_longest(self._steps, self._steps[1:]):
            used, noun = users[step.id], _NOUNS.get(step.makes or "", step.makes or "")
            is_short = step.name == HOST and len(self._speller.call(step)) <= _LONGEST_INLINED
            passes_on = step.makes == "command_buffer" and used == [following]
            if step.id in checked:
                lives[step.id] = ("result", math.inf)
            elif (
                step.name == "queue"
                or (is_short and len(used) == 1 and used[0].name != STORE)
                or (
                    passes_on
                    and not (step.may_fail or step.error or following.may_fail or following.error)
                )
            ):
                self._inlined.add(step.id)
            elif step.makes in ("adapter", "device"):
                lives[step.id] = (noun, math.inf)
            elif used:
                lives[step.id] = (noun, used[-1].id)
        self._speller.names, dictionaries = name_variables(lives)
        return dictionaries

    def _statements(self, step: Step) -> list[str]:
        name = self._speller.names.get(step.id)
        if step.makes == "adapter":
            request = self._speller.value(REQUESTS[self._target.device.index])
            asked = "Object.fromEntries(new URLSearchParams(location.search))"
            return [
                f"options = location.search && {asked};",
                f"{name} = await navigator.gpu?.requestAdapter(options || {request});",
                f'if (!{name}) throw "no adapter: start Chromium with --enable-unsafe-webgpu";',
            ]
        if step.name in (HOST, LIMIT, "limits", "features") and not (
            name or step.id in self._inlined
        ):
            return []
        text = self._speller.call(step)
        if step.id in self._inlined:
            self._speller.names[step.id] = text
            return []
        lines = [f"{name} = {text};" if name else f"{text};"]
        if step.makes == "device" and not step.error:
            lines += [
                f"{name}.onuncapturederror = ({{ error }}) => show(`ERROR: ${{error.message}}`);"
            ]
        return lines

    def _folded(self, steps: Sequence[Step]) -> list[str]:
        statements = [line for step in steps for line in self._statements(step)]
        return _in_javascript(folding.fold(statements)) if self._style.polished else statements

    def _guarded(self, steps: Sequence[Step], before: str, after: str) -> list[str]:
        """The steps in a call of `refusal`, which leaves the case's own scopes their errors."""
        device = self._speller.device_of(steps[-1])
        filters = []
        if device and device.id < steps[0].id and _is_balanced(steps):
            earlier = (
                s
                for s in self._steps
                if s.id < steps[0].id and s.target and s.target.step == device.id
            )
            taken = _open_scopes(list(earlier))
            filters = [name for name in _FILTERS if name not in taken and "" not in taken]
        owner = self._speller.names[device.id] if device and filters else "null"
        listed = "" if len(filters) == len(_FILTERS) else f", {self._speller.value(filters)}"
        opening = f"{before}await refusal({owner}, async () => {{"
        return [opening, *_indented(self._folded(steps)), f"}}{listed}){after}"]

    def _body(self) -> list[str]:
        failure, steps = self._trace.failure, self._steps
        error = steps[-1].error
        is_loss = isinstance(failure, WrongError) and error is not None and error.kind == "lost"
        tried, lines = self._first_tried(), []
        for group in by_tolerance(steps[:tried]):
            if group[-1].error:
                lines += self._guarded(group, "", "; // this is refused")
            elif group[0].may_fail:
                lines += self._guarded(group, "if (", ") return; // an error is a sound answer too")
            else:
                lines += self._folded(group)
        made = self._speller.device_of(steps[-1])
        if steps[tried:]:
            lines += self._guarded(
                steps[tried:], *(("", ".catch(() => {});") if is_loss else ("error = ", ";"))
            )
        device = self._speller.names[made.id] if made else ""
        if is_loss:
            complaint = '"expected the device to survive, but it was lost"'
            return [*lines, f'if ((await lostReason({device})) === "unknown") return {complaint};']
        if isinstance(failure, Death):
            seconds = f"{self._style.patience:g}"
            complaint = f'show("FAIL: expected it to end, but {seconds} s have passed")'
            return [
                f"timer = setTimeout(() => {complaint}, {seconds} * 1000);",
                *lines,
                *[f"await {device}.queue.onSubmittedWorkDone();"] * bool(device),
                "clearTimeout(timer);",
            ]
        return lines + verdict(self._trace, self._speller)

    def _first_tried(self) -> int:
        """Where the calls begin whose error, or lack of one, is the failure."""
        failure, steps = self._trace.failure, self._steps
        if isinstance(failure, NotRefused):
            return next(at for at, step in enumerate(steps) if step.id >= failure.first)
        if failure == WrongError(None):
            # The fixture sends calls in batches, so the error may be any earlier call's.
            first = max(
                at + 1
                for at, step in enumerate(steps[:-1])
                if step.error or step.may_fail or step.makes in ("adapter", "device")
            )
            if _is_balanced(steps[first:]):
                return first
        return len(steps) - isinstance(failure, WrongError)


def _open_scopes(steps: Sequence[Step]) -> list[str | None]:
    """Their filters. One that collects uncaptured errors is empty, and None is an end too many."""
    scopes: list[str | None] = []
    for step in steps:
        if step.name in SCOPES[:2] and not step.error:
            scopes.append(step.args.get("filter", ""))
        elif step.name in SCOPES[2:]:
            scopes[-1:] = [] if scopes and scopes[-1] is not None else [None]
    return scopes


def _is_balanced(steps: Sequence[Step]) -> bool:
    return not _open_scopes(steps) and all("uncaptured" not in step.name for step in steps)


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _in_javascript(folded: Sequence[str]) -> list[str]:
    """`folding` writes its loops in Python."""
    lines = []
    for in_loop, run in itertools.groupby(folded, lambda line: line.startswith("    ")):
        for line in run:
            if in_loop:
                line = re.sub(r"\b(i(?: % \d+)?) // (\d+)", r"Math.floor(\1 / \2)", line[2:])
            elif found := re.fullmatch(r"for \w in range\((\d+)\):", line):
                line = f"for (let i = 0; i < {found[1]}; i++) {{"
            elif found := re.fullmatch(r"for (.*) in (enumerate\()?(\[.*\])\)?:", line):
                names, rows = (found[n].translate(str.maketrans("()", "[]")) for n in (1, 3))
                names = f"[{names}]" if "," in names else names
                line = f"for (const {names} of {rows}{'.entries()' * bool(found[2])}) {{"
            lines.append(line)
        lines += ["}"] * in_loop
    return lines


def _declared(lines: Sequence[str]) -> list[str]:
    """A variable that is set once, and outside every block, is a constant."""
    counts = Counter(name for line in lines for name in _ASSIGNED.findall(line))
    firsts = [line.partition(" = ")[0] for line in lines]
    constants = {name for name in firsts if counts[name] == 1}
    others = [name for name in counts if name not in constants]
    declared = (f"const {x}" if n in constants else x for n, x in zip(firsts, lines, strict=True))
    return [*[f"let {', '.join(others)};"] * bool(others), *declared]
