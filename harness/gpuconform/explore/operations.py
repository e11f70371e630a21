"""A sequence as plain data, and the bytes that each of its operations reads and writes."""

from __future__ import annotations

import math
from enum import StrEnum
from typing import NamedTuple

from gpuconform.explore.kernels import KERNELS, Use

WORD = 4

Extent = tuple[int, int, int]
ONE: Extent = (1, 1, 1)


class Kind(StrEnum):
    """Each is the method of `Gpu` with that name."""

    ALLOCATE = "allocate"
    FREE = "free"
    WRITE = "write"
    WRITE_MAPPED = "write_mapped"
    READ = "read"
    READ_MAPPED = "read_mapped"
    COPY = "copy"
    CLEAR = "clear"
    FILL = "fill"
    DISPATCH = "dispatch"
    FINISH = "finish"


READS = (Kind.READ, Kind.READ_MAPPED)


class Span(NamedTuple):
    """Bytes of a buffer. No two allocations in a sequence have the same number."""

    buffer: int
    offset: int = 0
    size: int = 0
    #: A binding whose offset is given at the dispatch.
    dynamic: bool = False

    @property
    def end(self) -> int:
        return self.offset + self.size

    @property
    def is_moved(self) -> bool:
        return self.dynamic and self.offset > 0

    def overlaps(self, other: Span) -> bool:
        return self.buffer == other.buffer and self.offset < other.end and other.offset < self.end


class Operation(NamedTuple):
    kind: Kind
    #: A copy's source and target, a dispatch's bindings, the whole of a new buffer, or one window.
    spans: tuple[Span, ...] = ()
    read_only: bool = False
    #: Of the data or the pattern.
    seed: int = 0
    #: A fill's pattern has `width` bytes, which themselves repeat after `period`.
    width: int = 1
    period: int = 1
    kernel: str = ""
    groups: Extent = ONE
    group_size: Extent = ONE
    #: What is read is compared with the model.
    checked: bool = True

    @property
    def invocations(self) -> int:
        return math.prod(self.groups) * math.prod(self.group_size)

    def uses(self) -> list[tuple[Use, Span]]:
        """How it uses each span. Of a binding, that is the part which the kernel touches."""
        if self.kind is Kind.DISPATCH:
            return [
                (use, span._replace(size=WORD if use == "atomic" else WORD * self.invocations))
                for use, span in zip(KERNELS[self.kernel].arrays.values(), self.spans, strict=True)
            ]
        if self.kind is Kind.COPY:
            return [("read", self.spans[0]), ("write", self.spans[1])]
        if self.kind in (Kind.ALLOCATE, Kind.FREE, Kind.FINISH):
            return []
        return [("read" if self.kind in READS else "write", self.spans[0])]

    def reads(self) -> list[Span]:
        return [span for use, span in self.uses() if use != "write"]

    def writes(self) -> list[Span]:
        return [span for use, span in self.uses() if use != "read"]


Sequence = tuple[Operation, ...]


def write_to(span: Span) -> Operation:
    """A write whose data differs from that of the writes around it."""
    seed = (span.buffer * 31 + span.offset * 7 + span.size) % 997
    return Operation(Kind.WRITE, (span._replace(dynamic=False),), seed=seed)


def joined(earlier: list[Sequence], last: Sequence) -> Sequence:
    """What a worker did over several sequences, as one. Only the reads of the last are checked."""
    whole: list[Operation] = []
    first_number = 0
    for position, sequence in enumerate([*earlier, last]):
        is_last, live, highest = position == len(earlier), {}, first_number
        for operation in sequence:
            spans = tuple(s._replace(buffer=s.buffer + first_number) for s in operation.spans)
            whole.append(operation._replace(spans=spans, checked=operation.checked and is_last))
            if operation.kind is Kind.ALLOCATE:
                live[spans[0].buffer] = Operation(Kind.FREE, (Span(spans[0].buffer),))
                highest = max(highest, spans[0].buffer)
            elif operation.kind is Kind.FREE:
                del live[spans[0].buffer]
        if not is_last:
            whole += [Operation(Kind.FINISH), *live.values()]
        first_number = highest + 1
    return tuple(whole)


def feeding(sequence: Sequence, spans: list[Span]) -> list[int]:
    """The positions of the operations whose results can reach these bytes, by the specification."""
    wanted, positions = set(spans), []
    for position in reversed(range(len(sequence))):
        operation = sequence[position]
        if any(written.overlaps(span) for written in operation.writes() for span in wanted):
            positions.append(position)
            wanted.update(operation.reads())
    return positions[::-1]
