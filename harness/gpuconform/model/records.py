"""The records of a journal, results.jsonl. docs/reference/journal.md describes the format."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from gpuconform.protocol.facts import Facts
from gpuconform.protocol.status import Status, Verdict

FORMAT = 1


class Column(NamedTuple):
    """One column of the matrix."""

    env: str
    adapter: str

    def __str__(self) -> str:
        return f"{self.adapter} [{self.env}]" if self.env else self.adapter


class Severity(StrEnum):
    """How grave a defect is, from the worst down."""

    WRONG_DATA = "wrong-data"
    CRASH = "crash"
    REFUSAL = "refusal"
    VALIDATION = "validation"
    #: A binding departs from the specification on purpose. It is not counted as a defect.
    DIFFERENCE = "difference"


class KnownIssue(Struct, kw_only=True, omit_defaults=True):
    """One `[[known]]` entry. A result carries a copy of each that it matched."""

    cases: list[str] = []
    adapters: list[str] = []
    #: Patterns for `--env` names. Empty means any.
    envs: list[str] = []
    versions: dict[str, str] = {}
    status: Status
    subcases: list[str] = []
    #: A `*` in `cases` and `subcases` is that character, and no wildcard.
    exact: bool = False
    signature: str = ""
    #: More pieces that must be there, as the signature must.
    also: list[str] = []
    #: Pieces of which one must be in the message. Numbers match whole, and `*` is more digits.
    values: list[str] = []
    #: The statements that must be the ones to go wrong, where the result says which did.
    statements: list[str] = []
    #: Each must be a piece of one of the top native frames, where the result has those.
    frames: list[str] = []
    intermittent: bool = False
    #: What random kernels leave out. Each has patterns for traits that bring the defect together.
    avoid: list[str] = []
    #: A short name for the defect. Entries with one id describe one defect.
    id: str = ""
    rule: str = ""
    #: The component at fault, or "unknown".
    owner: str = ""
    severity: Severity | None = None
    #: For each adapter that showed it, the last versions that did, such as {"driver": "3.1"}.
    seen: dict[str, dict[str, str]] = {}
    #: It was read from the driver's source and never seen, so it is left out of the counts.
    predicted: bool = False
    why: str = ""
    upstream: str = ""
    repro: str = ""
    #: Where it was read, as `file:line`.
    origin: str = ""


class Subcase(Struct, omit_defaults=True):
    """A subcase that went wrong, or was skipped."""

    id: str
    status: Status = Status.FAIL
    message: str = ""
    output: str = ""
    facts: Facts | None = None


class Attempt(Struct, omit_defaults=True):
    """One of the runs of a case that its final status rests on."""

    status: Status
    #: What ran before it in its worker: "alone", "after 12 cases".
    setting: str = ""
    message: str = ""
    facts: Facts | None = None


class Record(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    pass


class RunRecord(Record, kw_only=True, tag="run"):
    format: int = FORMAT
    #: ISO 8601, in UTC.
    started: str = ""
    host: dict[str, Any] = {}
    versions: dict[str, Any] = {}
    args: list[str] = []
    seed: int = 1
    #: "2/3" for the second of three shards.
    shard: str | None = None
    env: str = ""
    #: It goes on with the run above it.
    resumed: bool = False
    #: What `resume` needs to go on. Private.
    settings: dict[str, Any] = {}


class Adapter(Record, kw_only=True, tag="adapter"):
    id: str
    env: str = ""
    backend: str = ""
    driver: str = ""
    driver_version: str | None = None
    device: str | None = None
    usable: bool = True
    reason: str | None = None
    #: What to install or set to make it usable.
    advice: str = ""
    is_cpu: bool = False
    limits: dict[str, int] = {}
    features: list[str] = []
    versions: dict[str, str] = {}
    notes: list[str] = []
    #: The driver's library, and the linker's build id or else "sha256:" and the file's hash.
    library: str = ""
    build_id: str = ""
    #: Which card it is, where the driver tells.
    pci: str = ""
    uuid: str = ""
    #: False if no case that ran here opened the adapter. None, where that cannot be told, counts
    #: as tested. The last record of a column wins.
    tested: bool | None = None

    @property
    def column(self) -> Column:
        return Column(self.env, self.id)


class AdapterRecord(Record, kw_only=True):
    """A record about one adapter."""

    adapter: str
    env: str = ""

    @property
    def column(self) -> Column:
        return Column(self.env, self.adapter)


class Plan(AdapterRecord, kw_only=True, tag="plan"):
    cases: list[str] = []
    #: A hash of the suite's files, by which `resume` sees that it has changed.
    digest: str = ""


class Unplan(AdapterRecord, kw_only=True, tag="unplan"):
    """A case has no result here after all: it is for another API, or an explained `<exit>`."""

    case: str


class Start(AdapterRecord, kw_only=True, tag="start"):
    case: str
    #: A sweep goes on after this subcase, which ended the last worker.
    after: str | None = None
    #: Cases with the same number ran in the same process.
    worker: int = 0
    #: It runs again, to confirm a result or to find a culprit.
    replay: bool = False
    #: It was running when the run was cut off, and now has the whole machine to itself.
    alone: bool = False


class Survived(AdapterRecord, kw_only=True, tag="survived"):
    """The case has run alone, and did not take the machine down."""

    case: str


class Result(AdapterRecord, kw_only=True, tag="result"):
    case: str
    status: Status
    verdict: Verdict | None = None
    seconds: float = 0.0
    message: str = ""
    output: str = ""
    #: Of the failure that `message` tells of.
    facts: Facts | None = None
    subcases: list[Subcase] = []
    #: How many subcases ended in each status.
    subcase_counts: dict[str, int] = {}
    #: Subcases that never ran, because their sweep was given up.
    subcases_left: list[str] = []
    #: Subcases that were skipped, each with its reason.
    subcases_skipped: list[Subcase] = []
    attempts: list[Attempt] = []
    #: Whether running it again bore the result out. None where nothing needed confirming.
    confirmed: bool | None = None
    #: Confirmation is still to come, and with it a later record.
    provisional: bool = False
    #: It left something that runs, or is waited for, as its process exits.
    exit_work: bool = False
    victims: list[str] = []
    #: On a victim: the cases that made it fail.
    culprits: list[str] = []
    rules: list[str] = []
    observations: dict[str, str] = {}
    known: list[KnownIssue] = []
    #: The known issues whose case or subcases did not run.
    untried: list[KnownIssue] = []
    #: The defects that show only at times, and did not this time.
    unseen: list[KnownIssue] = []
    #: The reason of the suite's own `xfail`, where one applied.
    xfail: str | None = None
    #: The command that shows it again.
    rerun: str = ""

    def as_part(self, name: str = "") -> Subcase:
        return Subcase(name, self.status, self.message, self.output, self.facts)


class Suspect(AdapterRecord, kw_only=True, tag="suspect"):
    """An unexpected result that awaits confirmation. It stands if no result follows."""

    result: Result
    worker: int = 0


class Note(Record, kw_only=True, tag="note"):
    """Something about the run that its reader should know."""

    message: str
    adapter: str = ""
    env: str = ""
    #: It says why the run is incomplete.
    incomplete: bool = False


class End(Record, kw_only=True, tag="end"):
    complete: bool = False
    exit: int | None = None
    seconds: float = 0.0


AnyRecord = RunRecord | Adapter | Plan | Unplan | Start | Survived | Result | Suspect | Note | End
