"""Which of a suite's cases `--case` and `--shard` choose."""

from __future__ import annotations

from collections.abc import Sequence

from gpuconform.model.names import (
    case_selected,
    leading_parts,
    may_be_within,
    near_matches,
    selected_cases,
    shard_of,
)
from gpuconform.runner.events import Collection
from gpuconform.runner.settings import Settings

#: Each costs a search for ids that are like it.
_MOST_UNMATCHED = 10


def choose_cases(found: Collection, settings: Settings) -> tuple[list[str], list[str]]:
    """Those that are selected, and those of them that are in this shard."""
    selectors, shard = settings.cases, settings.shard
    # A file that could not be collected may have held a selected case, of any shard.
    selected = [
        file
        for file in found.results
        if file in found.shared or not selectors or any(may_be_within(s, file) for s in selectors)
    ]
    selected += selected_cases(selectors, found.cases)
    broken = {file for file, result in found.results.items() if result.status.went_wrong}
    return selected, [
        case
        for case in selected
        if not shard or case in broken or shard_of(case, shard[1]) == shard[0]
    ]


def unmatched_selectors(
    settings: Settings, selected: Sequence[str], collections: Sequence[Collection]
) -> list[str]:
    if not settings.cases or not collections:
        return []
    named = {part for case in set(selected) for part in leading_parts(case)}
    files = {file for found in collections for file in found.results}.intersection(selected)
    unmatched = [
        selector
        for selector in settings.cases
        if selector not in named
        if not any(case_selected(file, selector) for file in files)
        if "*" not in selector or not selected_cases([selector], selected)
    ]
    cases = {case for found in collections for case in found.cases}
    notes = [
        f"--case {selector} matches no case. {near_matches(selector, cases)}"
        for selector in unmatched[:_MOST_UNMATCHED]
    ]
    more = len(unmatched) - len(notes)
    return notes + [f"{more:,} more of --case match no case"] * bool(more)
