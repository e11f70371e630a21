"""The search over a range of versions. It does no I/O."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    #: The ends of the part of the range whose results can be compared.
    oldest: str | None = None
    newest: str | None = None
    #: Oldest first. There are several where a version is like neither end.
    changes: list[Change] = field(default_factory=list)


def search(versions: Sequence[str], differs: Differs) -> Answer:
    """`versions` go from old to new."""
    answer = _ends(versions, differs)
    start, newest = answer.oldest, answer.newest
    while start and newest and differs(start, newest):
        span = versions[versions.index(start) : versions.index(newest) + 1]
        answer.changes.append(_first_change(span, differs))
        start = answer.changes[-1].after
    return answer


def _ends(versions: Sequence[str], differs: Differs) -> Answer:
    """The outermost versions that gave a result, unless a skip in one keeps them from comparing."""

    def speaking(candidates: Iterable[str]) -> Iterator[str]:
        return (version for version in candidates if differs(version, version) is not None)

    if (oldest := next(speaking(versions), None)) is None:
        return Answer()
    newest = next(speaking(reversed(versions[versions.index(oldest) + 1 :])), None)
    if newest is None or differs(oldest, newest) is not None:
        return Answer(oldest, newest)
    pairs = sorted(
        itertools.combinations(speaking(versions), 2),
        key=lambda pair: versions.index(pair[0]) - versions.index(pair[1]),
    )
    differing = [pair for pair in pairs if differs(*pair)]
    agreeing = [pair for pair in pairs if differs(*pair) is False]
    return Answer(*[*differing, *agreeing, (oldest, None)][0])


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
