"""What is known of a failure, as fields. Its message says the same in words, for people."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum

#: ROCm, Mesa and wgpu end the process with such words, where others give an error.
_GPU_FAULT = re.compile(
    r"(?:fault|exception) by GPU|GPU (?:hang|hung)|CS has been (?:rejected|cancelled)"
    r"|(?:device|context)[ _](?:is |was )?lost",
    re.IGNORECASE,
)

#: As `Facts.shared_by`.
WHOLE_SESSION = "."


class Phase(StrEnum):
    DISCOVER = "discover"
    COLLECT = "collect"
    SETUP = "setup"
    CALL = "call"
    TEARDOWN = "teardown"
    #: The fixtures of a class, module or session came down, after the last case that took them.
    SHARED_TEARDOWN = "shared-teardown"
    EXIT = "exit"


@dataclass(frozen=True, kw_only=True)
class Facts:
    #: None for a death within a case, which does not say how far it had got.
    phase: Phase | None = None
    #: How the process ended by itself. Both are None if it lives, or was killed at its deadline.
    signal: int | None = None
    exit_code: int | None = None
    last_words: str = ""
    #: Python's, and then the native one.
    stack: str = ""
    #: The top of a crash's native stack, each as a library and a function, if that has a name.
    frames: tuple[str, ...] = ()
    #: It hung where a hang had been confirmed before.
    repeats_hang: bool = False
    #: The name of the exception's class.
    exception: str = ""
    #: The statement of the test that went wrong, and then that of a helper's failed assertion.
    statements: tuple[str, ...] = ()
    #: Where those are, as `file:line`.
    locations: tuple[str, ...] = ()
    #: Why the device counts as lost, and the failure after which it was checked.
    loss: str = ""
    before_loss: str = ""
    #: Counted from the start of the bytes that were compared.
    first_wrong_byte: int | None = None
    #: The id of the validation layer's error, where that is the failure.
    layer: str = ""
    #: pytest has counted it as a failed subtest, whatever xfail the test has.
    in_subtest: bool = False
    #: The id of the class, module or package whose fixture raised as it was torn down.
    shared_by: str = ""
    #: That fixture's name.
    fixture: str = ""

    @property
    def returncode(self) -> int | None:
        """In subprocess's form."""
        return -self.signal if self.signal else self.exit_code


def has_harmed_device(status: str, words: str) -> bool:
    """Whether to repeat this failure would hang, fault or reset a real GPU again."""
    return status in ("timeout", "lost") or (status == "crash" and bool(_GPU_FAULT.search(words)))


def loss_message(before_loss: str, loss: str) -> str:
    return f"{before_loss}\nThe device did not survive: {loss}".strip()
