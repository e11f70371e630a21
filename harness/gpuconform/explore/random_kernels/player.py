"""Has a supervised worker make and run a batch of random kernels, or run one that it is given."""

from __future__ import annotations

import pickle
import re
import signal
from dataclasses import dataclass, field, replace
from typing import Any

from gpuconform.explore.player import REFUSED, WRONG_DATA, Failure, Workers
from gpuconform.kernels import analysis
from gpuconform.kernels.sample import Sample
from gpuconform.kernels.shrinker import Wrong
from gpuconform.kernels.traits import Trigger
from gpuconform.model.exits import CommandError, Exit
from gpuconform.model.records import Result
from gpuconform.protocol.device import Target
from gpuconform.protocol.facts import Facts
from gpuconform.protocol.status import Status
from gpuconform.results.verdicts import wrong_parts
from gpuconform.runner import AdapterGone, Session

_SAMPLE, _ANSWER = "sample.pickle", "answer.pickle"
_PREAMBLE = f"""\
from gpuconform.worker.random_kernels import KernelWorker
worker = KernelWorker(*map(pathlib.Path(__file__).with_name, {(_SAMPLE, _ANSWER)}))
"""
_FIRST_WRONG = re.compile(r"values are wrong, first (\w+)\[(\d+)\](?:\.(\w+))?")
#: What a driver's refusal is raised as. Any other exception is our own.
_DRIVERS_ERRORS = ("", "AssertionError", "GpuError")
#: Ours too, since a check of the driver says what was wrong.
_BARE_ASSERT = "AssertionError:"
#: Only the host's own processor raises these.
_HOST_SIGNALS = (signal.SIGSEGV, signal.SIGILL, signal.SIGFPE)
#: The backends' functions that compile a kernel, before it is launched.
_COMPILING = re.compile(r" in (?:_build|_compile|_?pipeline)$", re.MULTILINE)
#: Its complaints, and its functions in a native stack.
_ALLOCATOR = re.compile(
    r"\b(?:malloc|realloc|free|munmap_chunk)\(\)|double free|corrupted |stack smashing"
    r"|#\d+ libc\.\S+ (?:__libc_)?(?:[mc]alloc|realloc|c?free|posix_memalign)$",
    re.MULTILINE,
)
#: In haste a kernel gets these seconds, and this many times what the slowest of its size took.
_HASTY_SECONDS, _HASTY_FACTOR = 1.5, 2
#: Until a batch has held. Software drivers take about this long.
_USUAL_SECONDS_PER_NODE = 0.001


@dataclass(frozen=True, kw_only=True)
class KernelFailure(Failure):
    sample: Sample
    facts: Facts

    @property
    def wrong(self) -> Wrong:
        found = _FIRST_WRONG.search(self.message) if self.status is Status.FAIL else None
        return Wrong(found[3] or found[1], int(found[2])) if found else Wrong()

    @property
    def symptom(self) -> str:
        if self.status is not Status.FAIL:
            return self.status.value
        return WRONG_DATA if self.wrong.buffer else REFUSED

    @property
    def has_harmed_device(self) -> bool:
        """A kernel can fault a GPU in many ways, so any crash counts but one of the host's own."""
        is_hosts = self.facts.signal in _HOST_SIGNALS or _COMPILING.search(self.facts.stack)
        return super().has_harmed_device or (self.status is Status.CRASH and not is_hosts)

    @property
    def _is_in_allocator(self) -> bool:
        return bool(_ALLOCATOR.search(f"{self.facts.last_words}\n{self.facts.stack}"))

    @property
    def has_own_words(self) -> bool:
        """It said why it ended, as an assertion or a panic does."""
        bare = replace(self, message=self.message.partition("\n")[0])
        return self.likeness != bare.likeness and not self._is_in_allocator

    @property
    def has_spoilt_memory(self) -> bool:
        """The allocator or Python itself crashed, long after the stray store that is to blame."""
        is_in_python = re.match("(?:lib)?python", "".join(self.facts.frames[:1]))
        is_bystander = self._is_in_allocator or (is_in_python and not self.has_own_words)
        return self.status is Status.CRASH and bool(is_bystander)

    @property
    def place(self) -> str:
        """Of a crash outside the kernel and `<generated code>`. In a stripped driver, an offset."""
        top = "".join(self.facts.frames[:1])
        if not top or top.startswith("<") or self.sample.whole.name in top:
            return ""
        unnamed = re.search(rf"#\d+ ({re.escape(top)}\S*)$", self.facts.stack, re.MULTILINE)
        return unnamed[1] if unnamed else top

    @property
    def cause(self) -> tuple[str, ...]:
        """The compiler's words and the place of its crash. Empty for what broken code may do."""
        if self.symptom == REFUSED:
            return self.likeness
        is_named = self.status is Status.CRASH and not self.has_spoilt_memory
        return (
            (*self.likeness, self.place) if is_named and (self.place or self.has_own_words) else ()
        )

    @property
    def way(self) -> tuple[str, ...]:
        """In which it went wrong."""
        return self.cause or (self.symptom,)


@dataclass
class Batch:
    #: Empty if it was skipped, and then there is a reason.
    counts: dict[str, int] = field(default_factory=dict)
    why_skipped: str = ""
    #: The names of the operations that ran.
    reached: set[str] = field(default_factory=set)
    #: The size of its tree.
    nodes: int = 0
    failure: KernelFailure | None = None


class KernelPlayer(Workers):
    def __init__(self, session: Session, target: Target) -> None:
        super().__init__(session, target, _PREAMBLE)
        self._timeout = session.settings.timeout
        #: For each node of its tree, of the slowest batch that held.
        self._seconds_per_node = 0.0
        self._is_collected = False

    def describe(self) -> tuple[list[str], int]:
        """The names of the operations that the adapter has, and the most kernels in a batch."""
        result, answer = self._ask(["worker.describe(gpu)"])
        if "names" not in answer:
            raise AdapterGone(f"it runs no random kernel: {result.message}")
        return answer["names"], answer["batch_size"]

    def play_batch(self, seed: int, number: int, triggers: list[Trigger]) -> Batch:
        (self.folder / _SAMPLE).unlink(missing_ok=True)
        statements = [f"worker.generate(gpu, {seed}, {number}, {triggers})", "worker.run()"]
        result, answer = self._ask(statements)
        if not wrong_parts(result):
            if Status.SKIP in result.subcase_counts:
                return Batch(why_skipped=result.subcases_skipped[0].message)
            self._seconds_per_node = max(self._seconds_per_node, result.seconds / answer["nodes"])
            return Batch(**answer)
        if not answer:
            _check_blame(result)
            raise AdapterGone(f"it went wrong before a kernel was run: {result.message}")
        sample = pickle.loads((self.folder / _SAMPLE).read_bytes())
        return Batch(**answer, failure=_failure(result, sample))

    def play(
        self, sample: Sample, *, fresh: bool = False, hasty: bool = False
    ) -> KernelFailure | None:
        """A sample that is undefined does not run. In haste, one that is only slow may time out."""
        seconds = None
        if hasty:
            per_node = self._seconds_per_node or _USUAL_SECONDS_PER_NODE
            usual = per_node * len(analysis.walk_with_callees(sample.launch[0]))
            seconds = min(_HASTY_SECONDS + _HASTY_FACTOR * usual, self._timeout)
        result, _ = self._ask([self._offer(sample), f"worker.run({seconds})"], fresh=fresh)
        return _failure(result, sample) if wrong_parts(result) else None

    def expected(self, sample: Sample, output: str) -> list[Any] | None:
        result, answer = self._ask([self._offer(sample), f"worker.tell_expected({output!r})"])
        _check_blame(result)
        return answer.get("rows")

    def _offer(self, sample: Sample) -> str:
        (self.folder / _SAMPLE).write_bytes(pickle.dumps(sample, 4))
        return "worker.prepare(gpu)"

    def _ask(self, statements: list[str], *, fresh: bool = False) -> tuple[Result, dict[str, Any]]:
        if not self._is_collected:
            self._collect()
            self._is_collected = True
        file = self.folder / _ANSWER
        file.unlink(missing_ok=True)
        result, history = self._run_opened(statements, fresh=fresh)
        history.append(())
        return result, pickle.loads(file.read_bytes()) if file.exists() else {}


def _check_blame(result: Result) -> None:
    for part in wrong_parts(result):
        is_drivers = (part.facts or Facts()).exception in _DRIVERS_ERRORS
        if part.status is Status.FAIL and (not is_drivers or part.message.strip() == _BARE_ASSERT):
            words = f"a bug in the making of random kernels: {part.message}\n{part.output}"
            raise CommandError(words, Exit.INTERNAL_ERROR)


def _failure(result: Result, sample: Sample) -> KernelFailure:
    _check_blame(result)
    part = max(wrong_parts(result), key=lambda part: part.status.severity)
    facts = part.facts or Facts()
    return KernelFailure((), (), part.status, part.message, part.output, sample=sample, facts=facts)
