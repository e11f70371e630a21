"""Writes a trace as a Python script. A backend's subclass spells the calls."""

from __future__ import annotations

import itertools
import json
import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from gpuconform.model.device import Target
from gpuconform.scripting import checks, data, folding, sources
from gpuconform.scripting.body import body
from gpuconform.scripting.dialect import Style
from gpuconform.scripting.trace import (
    CAP,
    DROP,
    HOST,
    STORE,
    Data,
    Death,
    NotRefused,
    Ref,
    Step,
    Trace,
    WrongError,
)
from gpuconform.scripting.variables import name_variables

_STANDARD_MODULES = (
    "base64",
    "contextlib",
    "ctypes",
    "faulthandler",
    "os",
    "resource",
    "sys",
    "types",
    "zlib",
)
_LONGEST_INLINED = 48
_LONGEST_PLAIN_SOURCE = 1200
_MOST_SOURCE_LINES = 20
_BYTES = re.compile(r"np\.uint8\)(\[\d+:\]|\.copy\(\))?$")


class PythonWriter(ABC):
    """Writes one script."""

    #: By the text that calls for it: an import, or a definition. One may call for a later one.
    imports: ClassVar[Mapping[str, str]]
    helpers: Mapping[str, str] = {}
    #: The exceptions by which a call is refused.
    refusals: str
    #: The variable's name for each kind of object, where that is not the kind.
    nouns: ClassVar[Mapping[str, str]] = {}
    #: Kinds of object that need no variable when only the next call uses them.
    fleeting: ClassVar[frozenset[str]] = frozenset()
    #: Kinds of object that live until a call ends them, used or not.
    lasting: frozenset[str] = frozenset()
    #: The adapter's limit on the size of a buffer, and how a script asks for it.
    largest_size: ClassVar[tuple[str, str]] = ("", "")
    #: The variables by which a user chooses a driver, for a driver from `drivers install`.
    driver_variables: ClassVar[Sequence[str]] = ()

    def __init__(self, trace: Trace, style: Style, target: Target) -> None:
        self.trace, self.style, self.target = trace, style, target
        self.steps = trace.by_id()
        self.users: defaultdict[int, list[Step]] = defaultdict(list)
        for step in trace.steps:
            for ref in step.refs():
                self.users[ref.step].append(step)
        self.names: dict[int, str] = {}
        self._inlined: set[int] = set()
        self._doubtful_sizes = [
            step.args.get("size", step.args.get(2))
            for step in trace.steps
            if step.makes in ("buffer", "mem")
            if isinstance(trace.failure, NotRefused | WrongError | Death)
        ]
        self._constants: dict[str, str] = {}

    @abstractmethod
    def opening(self) -> list[str]:
        """The lines that find the adapter: by the words on the command line, or else this one."""

    @abstractmethod
    def call(self, step: Step) -> str:
        """An expression for the step, or a statement if it makes nothing."""

    def alias(self, step: Step) -> str | None:
        """An expression that stands for the step wherever it is used, such as `device.queue`."""
        return None

    def ends(self, step: Step) -> bool:
        """Whether the step is the end of the lasting object that it is given."""
        return step.name == DROP

    def copies_at_once(self, step: Step, host: int) -> bool:
        """Whether the step has finished with this host memory when it returns, and leaves it be."""
        return True

    def is_other_than(self, accepted: Sequence[str]) -> str:
        """A test that `error` is none of these kinds or codes. Empty if there can be none."""
        return ""

    def closing(self) -> list[str]:
        """Lines that wait for whatever is under way, in a script for a crash or a hang."""
        return []

    def choosing(self, variable: str, words: Sequence[str], each: str, name: str) -> list[str]:
        """An opening. `each` is a `for` clause over `a`, and `name` is what `a` calls itself."""
        twin = re.search(r"~(\d+)$", self.target.id)
        found = f"found[min({int(twin[1])}, len(found)) - 1]" if twin else "found[0]"
        return [
            f"words = sys.argv[1:] or {self.value(list(words))}  # or name another as arguments",
            f"found = [a for {each} if all(w in {name} for w in words)]",
            f'{variable} = {found} if found else sys.exit(f"no {variable} is named {{words}}")',
        ]

    @property
    def except_refusal(self) -> str:
        several = "," in self.refusals
        return f"except {f'({self.refusals})' if several else self.refusals} as error:"

    def value(self, value: Any) -> str:
        if isinstance(value, Ref):
            name = self.names[value.step]
            if value.window is None:
                return name
            return f"{self._as_bytes(value.step)}[{value.window[0]}:{sum(value.window)}]"
        if isinstance(value, Data):
            return data.spell(value, self.trace.seeds, for_trial=not self.style.polished)
        if isinstance(value, dict):
            return f"{{{', '.join(f'{self.value(k)}: {self.value(v)}' for k, v in value.items())}}}"
        if isinstance(value, list | tuple):
            items = list(map(self.value, value))
            if isinstance(value, tuple):
                return f"({', '.join(items)}{',' * (len(items) == 1)})"
            return folding.fold_items(items) if self.style.polished else f"[{', '.join(items)}]"
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if isinstance(value, str):
            plain = value.isascii() and value.isprintable()
            return json.dumps(value) if plain else repr(value)
        return self._number(value) if type(value) is int else repr(value)

    def _number(self, value: int) -> str:
        """A size at the adapter's largest is written so, since another driver's is not the same."""
        name, expression = self.largest_size
        rest = value - self.target.device.limits.get(name, 0)
        if not name or value < 1 << 26 or abs(rest) > 4096 or value not in self._doubtful_sizes:
            return data.number(value)
        return expression + (f" {'+' if rest > 0 else '-'} {abs(rest)}" if rest else "")

    def source(self, text: str) -> str:
        """The name of a constant that holds a kernel's source, or the source itself if short."""
        if not re.fullmatch(r"[ -~\n]*", text) or '"""' in text or text.endswith(("\\", '"')):
            return self.value(text)
        text = text if self.style.literal else sources.laid_out(text)
        if "\n" not in text and len(text) < 50:
            return self.value(text)
        count = len(self._constants)
        return self._constants.setdefault(text, f"SOURCE{count + 1 if count else ''}")

    def text(self) -> str:
        dictionaries = self._name_everything()
        lines = [*self.opening(), *(f"{name} = {{}}" for name in dictionaries), *body(self)]
        if self.style.polished:
            lines = [part for line in lines for part in folding.wrap(line)]
        blocks = ["\n".join(lines)]
        for text, name in reversed(self._constants.items()):
            blocks.insert(0, f"{name} = {self._long_string(text)}")
        for sign, definition in self.helpers.items():
            if any(re.search(rf"(?<![\w.]){re.escape(sign)}", block) for block in blocks):
                blocks.insert(0, definition.strip())
        head = [
            f"# {line}".rstrip()
            for paragraph in self.style.head
            for line in textwrap.wrap(paragraph, 98, subsequent_indent="  ", break_on_hyphens=False)
        ]
        opening = "\n".join([*head, *self._imports("\n".join(blocks))])
        return "\n\n".join([opening, *blocks]) + "\n"

    def _long_string(self, text: str) -> str:
        if "\\" in text:
            return f'r"""{text}"""'
        is_long = self.style.polished and len(text) > _LONGEST_PLAIN_SOURCE
        literal = folding.fold_text(text) if is_long else f'"""{text}"""'
        if literal.count("\n") > _MOST_SOURCE_LINES:
            literal = f'"""{sources.packed(text)}"""'
        return literal.replace('"""', '"""\\\n', 1)

    def _imports(self, code: str) -> list[str]:
        setup = checks.driver_setup(self.target.source, self.driver_variables, self.value)
        code = "\n".join([code, *setup])
        standard = [name for name in _STANDARD_MODULES if re.search(rf"(?<![\w.]){name}\.", code)]
        imports = {"np.": "import numpy as np", **self.imports}
        others = dict.fromkeys(line for sign, line in imports.items() if sign in code)
        return [f"import {', '.join(standard)}", *setup, *others]

    def _name_everything(self) -> list[str]:
        suspects, lives = set(self.trace.suspects()), {}
        checked = (
            set() if isinstance(self.trace.failure, Death | NotRefused | WrongError) else suspects
        )
        calls = [step for step in self.trace.steps if step.name != HOST]
        following = {before.id: after for before, after in itertools.pairwise(calls)}
        for step in self.trace.steps:
            users = self.users[step.id]
            if self.alias(step) is not None:
                self._inlined.add(step.id)
            elif step.id in checked:
                lives[step.id] = ("result", math.inf)
            elif step.name == HOST:
                done = all(u.name != STORE and self.copies_at_once(u, step.id) for u in users)
                if (
                    done
                    and len(users) == 1
                    and len(self.value(step.args["data"])) <= _LONGEST_INLINED
                ):
                    self._inlined.add(step.id)
                else:
                    # Data is moved out of a block that may be refused, so its name must be its own.
                    ends = done and users and not any(u.may_fail or u.error for u in users)
                    lives[step.id] = ("data", users[-1].id if ends else math.inf)
            elif (
                step.makes in self.fleeting
                and users == [following.get(step.id)]
                and (self._may_move_into(step, users[0], suspects))
            ):
                self._inlined.add(step.id)
            elif step.makes and not step.error and (users or step.makes in self.lasting):
                ended = users and (step.makes not in self.lasting or self.ends(users[-1]))
                noun = self.nouns.get(step.makes, step.makes)
                lives[step.id] = (noun, self._last_use(step.id) if ended else math.inf)
        self.names, dictionaries = name_variables(lives)
        return dictionaries

    def _may_move_into(self, step: Step, user: Step, suspects: set[int]) -> bool:
        """Never into or out of a `try`, and never two calls deep."""
        nested = any(self.steps[ref.step].makes in self.fleeting for ref in step.refs())
        same_side = (step.may_fail, step.id in suspects) == (user.may_fail, user.id in suspects)
        return same_side and not (nested or step.error or user.name == DROP)

    def _last_use(self, step: int) -> float:
        """What is written out in place is used where its own user is."""
        users = self.users[step]
        through = [self._last_use(u.id) for u in users if self.alias(u) or u.makes in self.fleeting]
        return max([step, *(user.id for user in users), *through])

    def _as_bytes(self, host: int) -> str:
        made = self.steps[host]
        plain = made.name == HOST and _BYTES.search(self.value(made.args["data"]))
        return self.names[host] if plain else f"np.frombuffer({self.names[host]}, np.uint8)"

    def _statements(self, step: Step) -> list[str]:
        if step.name == CAP:
            return checks.memory_cap(step.args["bytes"])
        if step.name == DROP and step.target:
            name = self.names.get(step.target.step)
            return [f"del {name}"] if name and step.target.step not in self._inlined else []
        if step.name == STORE and step.target:
            start, stored = step.args["offset"], step.args["data"]
            text = self.value(stored)
            text += "" if _BYTES.search(text) else ".view(np.uint8)"
            return [f"{self._as_bytes(step.target.step)}[{start}:{start + stored.size}] = {text}"]
        is_host = step.name == HOST
        text = self.value(step.args["data"]) if is_host else self.alias(step) or self.call(step)
        if step.id in self._inlined:
            self.names[step.id] = text
            return []
        return [f"{self.names[step.id]} = {text}" if step.id in self.names else text]

    def statements(self, steps: Sequence[Step]) -> list[str]:
        statements = [line for step in steps for line in self._statements(step)]
        return folding.fold(statements) if self.style.polished else statements
