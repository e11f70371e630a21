"""Finds the few earlier cases that make something go wrong, and tells them from chance."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpuconform.model.job import Step

#: If more cases than this are needed, it is their sum that does it, and none is named.
MAX_CULPRITS = 4

#: Before anyone is blamed, the trouble must come with the culprits (True) and stay away without
#: them (False) in this order. No period fits it, so neither a case that fails every other time nor,
#: but once in 4,096, one that fails at random will pass for a victim.
PROOF = (True, False, False, True, True, False, True, False, False, False, True, True)
#: For trouble that takes a deadline to show.
SHORT_PROOF = (True, False, False)


class Unsteady(Exception):
    """From one and the same start, the trouble came once and stayed away once."""


class Search:
    """`shows(steps)` replays some steps in a fresh worker, and says whether the trouble came."""

    def __init__(self, shows: Callable[[list[Step]], bool], proof: Sequence[bool] = PROOF) -> None:
        self._shows = shows
        self._proof = proof
        self._seen: dict[tuple[Step, ...], bool] = {}

    def saw(self, steps: Sequence[Step], trouble: bool) -> None:
        if self._seen.setdefault(tuple(steps), trouble) != trouble:
            raise Unsteady

    def replay(self, steps: Sequence[Step]) -> bool:
        trouble = self._shows(list(steps))
        self.saw(steps, trouble)
        return trouble

    def culprits(self, history: Sequence[Step]) -> list[Step] | None:
        """The smallest part of a history that brings the trouble, in order. None if it is large.

        The history must have brought it, and an empty one not. This costs a binary search for
        each culprit, and then the proof.
        """
        found: list[Step] = []
        candidates = list(history)
        while candidates and not (found and self._brings(found)):
            if len(found) == MAX_CULPRITS:
                self._prove(history)
                return None
            # With `found`, the first `high` candidates bring it and the first `low` do not.
            low, high = 0, len(candidates)
            while high - low > 1:
                middle = (low + high) // 2
                if self._brings(candidates[:middle] + found):
                    high = middle
                else:
                    low = middle
            found.insert(0, candidates[low])
            candidates = candidates[:low]
        self._prove(found)
        return found

    def _brings(self, steps: Sequence[Step]) -> bool:
        known = self._seen.get(tuple(steps))
        return self.replay(steps) if known is None else known

    def _prove(self, steps: Sequence[Step]) -> None:
        for with_them in self._proof:
            if self.replay(steps if with_them else []) != with_them:
                raise Unsteady
