"""What each recorded call of CUDA or HIP relies on, and what it does to memory."""

from __future__ import annotations

from gpuconform.backends.cudalike import operations
from gpuconform.backends.cudalike.operations import MEMORY, OPERATIONS
from gpuconform.scripting.dialect import Effect, Place, Transfer
from gpuconform.scripting.trace import HOST, Ref, Step, Trace

_WAITS = ("synchronize", "synchronize_stream", "record_event", "wait_event")
_FREES = ("free", "free_host", "free_async", "destroy_pool")
#: These also wait for whatever the default stream has been given.
_BLOCKING = ("read", "write", "free")
_CHANGES = ("free", "destroy_", "unload_", "record_event", "trim_pool", "set_pool_attribute")
_MOVE_NOTHING = (
    *_WAITS,
    "free",
    "create_stream",
    "create_event",
    "destroy_",
    operations.DEVICE,
    HOST,
)


def effects_of(trace: Trace, memory_size: int) -> dict[int, Effect]:
    effects = {
        step.id: Effect(frees=step.name in _FREES, waits=step.name.startswith("synchronize"))
        for step in trace.steps
    }
    _note_data(trace, effects)
    _note_state(trace, effects)
    _note_order(trace, effects)
    _note_room(trace, effects, memory_size)
    return effects


def _is_unknown(step: Step) -> bool:
    return step.name not in OPERATIONS and not step.name.startswith("<")


def _note_data(trace: Trace, effects: dict[int, Effect]) -> None:
    steps = trace.by_id()
    first_writers: dict[int, int] = {}
    for step in trace.steps:
        effect = effects[step.id]
        if step.name == "launch" or _is_unknown(step):
            effect.steered = True
            effect.reads = {r.step for r in step.refs() if steps[r.step].makes in (*MEMORY, HOST)}
            effect.writes = {m for m in effect.reads if steps[m].name != HOST or _is_unknown(step)}
        for key, memory in (("source", effect.reads), ("target", effect.writes)):
            if isinstance(ref := step.args.get(key), Ref):
                memory.add(ref.step)
        # Without what first filled a block, a lost write would show only where garbage differs.
        effect.after |= {first_writers.setdefault(memory, step.id) for memory in effect.writes}


def _note_state(trace: Trace, effects: dict[int, Effect]) -> None:
    """A call that is not understood may rely on all before it, and change all after it."""
    changed: dict[int, int] = {}
    earlier: list[Step] = []
    barrier: set[int] = set()
    is_abandoned = False
    for step in trace.steps:
        after = effects[step.id].after
        after |= barrier | {changed[ref.step] for ref in step.refs() if ref.step in changed}
        if step.name.startswith(_CHANGES) or step.name == operations.PITCH:
            changed.update({ref.step: step.id for ref in list(step.refs())[:1]})
        if _is_unknown(step) or step.name == "pool_attribute":
            after |= {other.id for other in earlier if other.epoch == step.epoch}
        is_abandoned |= step.name == operations.ABANDON
        only_asks = "Get" in step.name and step.makes is not None
        if is_abandoned or (_is_unknown(step) and not only_asks):
            barrier, earlier = {step.id}, []
        elif step.name != HOST:
            earlier.append(step)


def _note_order(trace: Trace, effects: dict[int, Effect]) -> None:
    """With more than one stream, work needs each wait up to the next one for the whole device."""
    if not any(isinstance(step.args.get("stream"), Ref) for step in trace.steps):
        return
    waiting: list[int] = []
    default_is_busy = False
    for step in trace.steps:
        is_work = step.name == "launch" or step.name in operations.WITH_ASYNC_TWIN
        blocks = step.name in _BLOCKING and default_is_busy
        if step.name in _WAITS or blocks:
            for earlier in waiting:
                effects[earlier].after.add(step.id)
            waiting = []
        if step.name == "synchronize" or blocks:
            default_is_busy = False
        default_is_busy |= is_work and not step.args.get("stream")
        if is_work or blocks or step.name == "write" or "stream" in step.args:
            waiting.append(step.id)


def _note_room(trace: Trace, effects: dict[int, Effect], memory_size: int) -> None:
    """Whether an allocation is refused may turn on all that was taken and given back."""
    allocations = [step for step in trace.steps if step.name.startswith("allocate")]
    doubtful = {
        step.id
        for step in allocations
        if (step.may_fail or step.error) and 0 < operations.bytes_asked(step) <= memory_size
    }
    if not doubtful:
        return
    previous: set[int] = set()
    since: set[int] = set()
    for step in trace.steps:
        if step.id in doubtful:
            effects[step.id].after |= previous | since
            previous, since = {step.id}, set()
        elif step.epoch and step.name.startswith(("allocate", "free", "synchronize", "trim_pool")):
            since.add(step.id)


def transfers_of(trace: Trace) -> list[Transfer] | None:
    transfers = []
    for step in trace.steps:
        if not step.name.startswith(_MOVE_NOTHING):
            transfer = _transfer(step)
            if transfer is None:
                return None
            transfers.append(transfer)
    return transfers


def _transfer(step: Step) -> Transfer | None:
    args = step.args
    if step.name in ("allocate", "allocate_host"):
        return Transfer(step.id, None, Place(step.id), args["size"], "size", allocates=True)
    if "size" not in args or not (target := _place(step, "target")):
        return None
    if "value" in args:
        width = operations.element_size(step.name)
        pattern = (args["value"] % 256**width).to_bytes(width, "little")
        return Transfer(step.id, pattern, target, args["size"], "size", alignment=width)
    source = _place(step, "source")
    return source and Transfer(step.id, source, target, args["size"], "size")


def _place(step: Step, pointer: str) -> Place | None:
    ref, key = step.args.get(pointer), operations.offset_of(pointer)
    if not isinstance(ref, Ref) or ref.window:
        return None
    return Place(ref.step, step.args[key], key) if key in step.args else Place(ref.step)
