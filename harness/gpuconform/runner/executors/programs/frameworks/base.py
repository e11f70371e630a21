"""What each test framework provides: its arguments, its listing, and a reader of its output."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from gpuconform.model.records import Result
from gpuconform.protocol.device import Target
from gpuconform.protocol.status import Status
from gpuconform.runner.executors.programs.launch import Launch, Listed, outcome
from gpuconform.runner.process.output import Excerpt

#: Of an unfinished line, this much waits for the rest of a mark or of a pattern's match.
_LONGEST_MARK = 16 << 10
#: Outside a case, a framework may repeat all the names that it was given on one line.
_LONGEST_FRAMING = 1 << 20


class Answer(NamedTuple):
    #: None if it was killed at its deadline.
    returncode: int | None
    text: str

    @property
    def died(self) -> bool:
        return is_death(self.returncode)


def is_death(returncode: int | None) -> bool:
    """A deadline, a signal, or one of Windows's exceptions."""
    return returncode is None or not 0 <= returncode <= 0xFFFF


class Ask(Protocol):
    def __call__(self, words: Sequence[str], *, bare: bool = False) -> Answer:
        """Run the program with these, after its launch's arguments unless it is `bare`."""


@dataclass(frozen=True)
class Request:
    """What a listing is made from."""

    ask: Ask
    launch: Launch
    selection: tuple[str, ...]
    #: The names of `--caselist`.
    caselist: Sequence[str] | None
    #: An unused path in a temporary folder.
    scratch: Path


class Began(NamedTuple):
    name: str


class SharedEnd:
    """The fixture that the last cases shared has been torn down."""


class Ambiguous:
    """The case has started a copy of itself, whose words cannot be told from its own."""


#: A result is the end of the case that had begun.
Sign = Began | Result | SharedEnd | Ambiguous


class Reader:
    """Follows one process's output. Whatever is no mark is the text of the present or next case."""

    #: The framework's own words. Each match ends itself, since the rest may not have come yet.
    marks: ClassVar[re.Pattern[bytes] | None] = None
    #: Its other words about the run, in which CTest's patterns are not looked for.
    framing: ClassVar[re.Pattern[bytes] | None] = None

    def __init__(self, launch: Launch, names: Sequence[str], scratch: Path) -> None:
        self.launch, self.names, self.scratch = launch, names, scratch
        #: The case that has begun and not ended.
        self.current: str | None = None
        #: The framework has said that its run is over.
        self.is_done = False
        self.has_failures = False
        #: What went wrong in a fixture after its cases.
        self.late_failure = ""
        checks = launch.checks
        patterns = (*checks.pass_patterns, *checks.fail_patterns, *checks.skip_patterns)
        self._patterns = {pattern: re.compile(pattern.encode(), re.DOTALL) for pattern in patterns}
        self._matched: set[str] = set()
        self._text, self._recent, self._unread = Excerpt(), b"", b""

    def feed(self, data: bytes) -> Iterator[Sign]:
        data, position = self._unread + data, 0
        for mark in self.marks.finditer(data) if self.marks else ():
            if mark.start() > position:
                self.keep(data[position : mark.start()])
            position = mark.end()
            if sign := self.read(mark):
                yield sign
        longest = _LONGEST_FRAMING if self.framing and self.current is None else _LONGEST_MARK
        cut = max(position, data.rfind(b"\n") + 1, len(data) - longest)
        if cut > position:
            self.keep(data[position:cut])
        self._unread = data[cut:]

    def keep(self, text: bytes) -> None:
        self._text.add(text)
        if self._patterns:
            recent = self._recent + (self.framing.sub(b"", text) if self.framing else text)
            self._matched.update(name for name, it in self._patterns.items() if it.search(recent))
            self._recent = recent[-_LONGEST_MARK:]

    def peek(self) -> str:
        return str(self._text) if self._text else ""

    def take(self) -> str:
        """The text since the last call."""
        text, self._text = self.peek(), Excerpt()
        return text

    def end(self) -> None:
        """The process has ended."""
        self.keep(self._unread)
        self._unread = b""

    def take_matches(self) -> set[str]:
        """Those of the launch's patterns that the output has matched since the last call."""
        matched, self._matched, self._recent = self._matched, set(), b""
        return matched

    def has_matched(self, patterns: Sequence[str]) -> str | None:
        """One of them that `take_matches` would give."""
        return min(self._matched.intersection(patterns), default=None)

    def read(self, mark: re.Match[bytes]) -> Sign | None:
        raise NotImplementedError

    def at_exit(self, returncode: int) -> Result | None:
        """The result of the first case that has none. None says that the exit was a death."""
        if not self.is_done or self.current is not None:
            return None
        return outcome(Status.ERROR, "the program ended without running it", self.take())

    def last_output(self) -> str:
        """The text before a death."""
        return self.take()

    def own_words(self) -> str:
        """The same, less all that the framework has said."""
        text = self.last_output()
        return text_of(self.framing.sub(b"", text.encode())) if self.framing else text

    def explains(self, returncode: int) -> bool:
        """Whether its cases' results account for this exit code."""
        return returncode == 0 or (returncode == 1 and self.has_failures)

    def leaves_fixture(self, following: str | None) -> bool:
        """Whether a SharedEnd is still to come before that case, or before the end."""
        return False


class Framework:
    title: ClassVar[str]
    #: A program that holds one of these is of this framework.
    signs: ClassVar[tuple[bytes, ...]] = ()
    reader: ClassVar[type[Reader]]
    #: How many cases a process runs at most. With 1, the reader's `at_exit` gives each result.
    most_cases: ClassVar[int] = 1
    #: Whether the names of a process's cases go on its command line.
    names_are_arguments: ClassVar[bool] = True
    #: Its cases are the project's own code, which may leave anything for the exit to do.
    is_users: ClassVar[bool] = True
    #: With these arguments, failing cases do not set its exit code.
    exit_zero: ClassVar[tuple[str, ...]] = ()
    #: A listing may take this many timeouts.
    listing_timeouts: ClassVar[int] = 1

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
        """Those that select cases, and the rest, less any that would change the report or order."""
        return [], list(arguments)

    def named_by(self, selection: Sequence[str]) -> str | None:
        """The one name that a selection spells, if it does."""
        return None

    def list_cases(self, request: Request) -> list[Listed] | None:
        """In the order in which they run. None if the program gave no listing."""
        raise NotImplementedError

    def idle_arguments(self) -> list[str] | None:
        """With these it starts and exits, and runs no case."""
        return None

    def command(self, launch: Launch, cases: Sequence[Listed], scratch: Path) -> list[str]:
        """`scratch` is an empty folder that goes with the process."""
        raise NotImplementedError

    def shuffled(self, command: list[str], seed: int) -> list[str] | None:
        """The command, with its cases in a random order."""
        return None

    def reader_of(self, cases: Sequence[Listed]) -> type[Reader]:
        return self.reader

    def variables(self, launch: Launch, target: Target | None) -> dict[str, str | None]:
        """What to set for it. None removes a variable."""
        return {}

    def stacks(self, launch: Launch) -> set[str] | None:
        """The APIs that it tests, where that is known without a look at the program."""
        return None


def text_of(data: bytes) -> str:
    return data.decode(errors="replace")
