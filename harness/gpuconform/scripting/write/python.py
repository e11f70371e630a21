"""Writes a trace as a Python script. A backend's subclass spells the calls."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from gpuconform.model.redaction import own_redactor
from gpuconform.protocol.device import Source
from gpuconform.scripting.write import folding, sources
from gpuconform.scripting.write.body import body
from gpuconform.scripting.write.statements import StatementWriter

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
_LONGEST_PLAIN_SOURCE = 1200
#: A verdict leaves through sys.exit, so an exception is none. git bisect skips status 125.
_CANNOT_RUN = (
    "sys.excepthook = lambda *error: sys.__excepthook__(*error) or sys.exit(125)  # cannot run"
)


class PythonWriter(StatementWriter):
    #: By the text that calls for each.
    imports: ClassVar[Mapping[str, str]]
    #: The variables by which a user chooses a driver, for a driver from `drivers install`.
    driver_variables: ClassVar[Sequence[str]] = ()

    @abstractmethod
    def opening(self) -> list[str]:
        """The lines that find the adapter: by the words on the command line, or else this one."""

    def choosing(self, variable: str, words: Sequence[str], each: str, name: str) -> list[str]:
        """An opening. `each` is a `for` clause over `a`, and `name` is what `a` calls itself."""
        return [
            f"words = sys.argv[1:] or {self.value(list(words))}  # or name another as arguments",
            f"found = [a for {each} if all(w in {name} for w in words)]",
            f'assert found, f"no {variable} is named {{words}}"',
            f"{variable} = {self.chosen}",
        ]

    @property
    def chosen(self) -> str:
        """This adapter, among those that were `found` by their name."""
        twin = re.search(r"~(\d+)$", self.target.id)
        return f"found[min({int(twin[1])}, len(found)) - 1]" if twin else "found[0]"

    def shortened(self, lines: list[str]) -> list[str]:
        """A last chance to make the finished statements read better."""
        return lines

    def text(self) -> str:
        dictionaries = self._name_everything()
        lines = [*self.opening(), *(f"{name} = {{}}" for name in dictionaries), *body(self)]
        if self.style.polished:
            lines = [part for line in self.shortened(lines) for part in folding.wrap(line)]
        blocks = [f"{name} = {self._long_string(text)}" for text, name in self._sources.items()]
        blocks.append("\n".join(lines))
        blocks[:0] = reversed(self._helpers_for(blocks))
        head = [f"# {line}".rstrip() for line in self._head()]
        opening = "\n".join([*head, *self._imports("\n".join(blocks))])
        return "\n\n".join([opening, *blocks]) + "\n"

    def _long_string(self, text: str) -> str:
        if '"""' in text or text.endswith(("\\", '"')):
            return self.value(text)
        if "\\" in text:
            return f'r"""{text}"""'
        forms = [f'"""{sources.packed(text)}"""']
        if self.style.polished and len(text) > _LONGEST_PLAIN_SOURCE:
            forms.append(folding.fold_text(text))
        literal = min(forms, key=lambda form: form.count("\n") + len(form) / 100)
        return literal.replace('"""', '"""\\\n', 1)

    def _imports(self, code: str) -> list[str]:
        setup = _driver_setup(self.target.source, self.driver_variables, self.value)
        setup.insert(0, _CANNOT_RUN)
        code = "\n".join([code, *setup])
        standard = [name for name in _STANDARD_MODULES if re.search(rf"(?<![\w.]){name}\.", code)]
        imports = {"np.": "import numpy as np", **self.imports}
        others = dict.fromkeys(line for sign, line in imports.items() if sign in code)
        return [f"import {', '.join(standard)}", *setup, *others]


def driver_variables(source: Source, choosing: Sequence[str]) -> dict[str, str]:
    """What a script sets. `choosing` are the variables that choose a driver."""
    return {
        name: value
        for name, value in source.environment.items()
        if value is not None and name != "PATH" and (source.label or name not in choosing)
    }


def _driver_setup(
    source: Source, choosing: Sequence[str], spell: Callable[[str], str]
) -> list[str]:
    """The system's drivers are found unaided. One from `drivers install` is used where it is.

    A build is named even where it is missing, so that the system's driver never stands in for it.
    """

    def path(text: str) -> str:
        return own_redactor().python_path(text, spell)

    lines = [
        f"os.environ.setdefault({spell(name)}, {path(value)})"
        for name, value in driver_variables(source, choosing).items()
    ]
    lines += [f"ctypes.CDLL({path(library)})" for library in source.preload]
    if source.label and source.library and not source.is_build:
        return [f"if os.path.exists({path(source.library)}):", *(f"    {line}" for line in lines)]
    return lines
