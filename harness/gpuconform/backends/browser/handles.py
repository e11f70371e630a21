"""The page's objects, as Python knows them, and which calls on them need no answer."""

from __future__ import annotations

import itertools
from typing import Any

#: On an open encoder or pass these report nothing: a fault in one comes out at `finish`.
_COMMANDS = frozenset(
    {
        *("begin_compute_pass", "clear_buffer", "copy_buffer_to_buffer", "copy_buffer_to_texture"),
        *("copy_texture_to_buffer", "copy_texture_to_texture", "set_pipeline", "set_bind_group"),
        *("dispatch_workgroups", "dispatch_workgroups_indirect", "end"),
    }
)

_numbers = itertools.count(1)


class Handle:
    """When the last reference goes, so does the page's object, and a buffer's memory with it."""

    def __init__(self, kind: str, parent: Handle | None, dropped: list[int]) -> None:
        self.number = next(_numbers)
        self.kind = kind
        self.parent = parent
        #: What it was made of or has recorded, which must last as long as it does.
        self.holds: list[Handle] = []
        #: Attributes that never change.
        self.constants: dict[str, Any] = {}
        #: An encoder or pass is surely in the state "open".
        self.open = False
        #: An encoder's: the number of the pass that has locked it, if nothing else has touched it.
        self.locked_by: int | None = None
        self._dropped = dropped

    def __del__(self) -> None:
        self._dropped.append(self.number)

    def keep(self, objects: list[Handle], made: Handle | None) -> None:
        if self.kind == "command_encoder":
            self.holds += objects
        elif self.kind == "compute_pass" and self.parent:
            self.parent.holds += objects
        elif made:
            made.holds += objects


def cannot_be_refused(
    target: Handle, name: str, named: dict[str, Any], plain: bool, made: Handle | None
) -> bool:
    """Whether the specification lets this call report no error, so that it can wait for another.

    It also follows the states of encoders and passes, so every call must come through here.
    """
    if target.kind in ("command_encoder", "compute_pass"):
        slices_offsets = named.get("dynamic_offsets_data_start") is not None
        quiet = target.open and plain and name in _COMMANDS and not slices_offsets
        if target.kind == "compute_pass" and target.parent:
            quiet &= target.parent.locked_by == target.number
            target.parent.open = quiet and name == "end"
        target.open = quiet and name not in ("begin_compute_pass", "end")
        target.locked_by = made.number if quiet and made else None
        if made:
            made.open = quiet
        return quiet
    if name == "create_command_encoder" and made:
        made.open = True
        return True
    return name == "destroy" and target.kind != "device"
