"""The search over a range of versions. It does no I/O."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

#: Whether two versions differ, or None if they cannot be compared. A version that says nothing
#: cannot be compared with any, itself included.
Differs = Callable[[str, str], bool | None]


class Change(NamedTuple):
    before: str
    after: str
    #: Each was tried and said nothing, so any of them may be the first that differs.
    between: Sequence[str]


@dataclass
class Answer:
    #: The oldest version that gave a result, and the newest that can be compared with it.
    oldest: str | None = None
    newest: str | None = None
    #: Oldest first. There are several where a version is like neither end.
    changes: list[Change] = field(default_factory=list)


def search(versions: Sequence[str], differs: Differs) -> Answer:
    """`versions` go from old to new."""
    oldest = next((v for v in versions if differs(v, v) is not None), None)
    if oldest is None:
        return Answer()
    later = versions[versions.index(oldest) + 1 :]
    newest = next((v for v in reversed(later) if differs(oldest, v) is not None), None)
    answer, start = Answer(oldest, newest), oldest
    while newest is not None and differs(start, newest):
        span = versions[versions.index(start) : versions.index(newest) + 1]
        answer.changes.append(_first_change(span, differs))
        start = answer.changes[-1].after
    return answer


def _first_change(versions: Sequence[str], differs: Differs) -> Change:
    """The two ends are known to differ."""
    same, different = 0, len(versions) - 1
    silent: set[int] = set()
    while candidates := [i for i in range(same + 1, different) if i not in silent]:
        middle = candidates[len(candidates) // 2]
        verdict = differs(versions[0], versions[middle])
        if verdict is None:
            silent.add(middle)
        elif verdict:
            different = middle
        else:
            same = middle
    return Change(versions[same], versions[different], versions[same + 1 : different])
