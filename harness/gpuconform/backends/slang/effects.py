"""What each recorded call relies on, and what it does to memory. Calls take effect in order."""

from __future__ import annotations

from gpuconform.scripting.dialect import Effect, Place, Transfer
from gpuconform.scripting.trace import DROP, Ref, Step, Trace, refs_in

_ALIGNMENT = 4


def effects_of(trace: Trace) -> dict[int, Effect]:
    steps, effects = trace.by_id(), {}
    first_writers: dict[int, int] = {}
    room: set[int] = set()
    for step in trace.steps:
        bound = {ref.step for ref in refs_in(step.args.get("buffers"))}
        effect = effects[step.id] = Effect(
            reads=bound | {ref.step for ref in refs_in(step.args.get("source"))},
            writes={ref.step for ref in refs_in(step.args.get("target"))},
            steered=step.name == "dispatch",
            frees=step.name == DROP,
            waits=step.name == "wait",
        )
        effect.writes |= {buffer for buffer in bound if not steps[buffer].args["read_only"]}
        # Without what first filled a buffer, a lost write would show only where garbage differs.
        effect.after = {first_writers.setdefault(buffer, step.id) for buffer in effect.writes}
        if step.name == "allocate" and (step.may_fail or step.error):
            effect.after |= room  # whether it is refused may turn on what is held
        if step.epoch and step.name in ("allocate", DROP):
            room.add(step.id)
    return effects


def transfers_of(trace: Trace) -> list[Transfer] | None:
    if any(step.name == "dispatch" or ref.window for step in trace.steps for ref in step.refs()):
        return None
    steps = trace.by_id()
    moving = (step for step in trace.steps if step.name != "wait" and step.name[0] != "<")
    return [_transfer(step, steps) for step in moving]


def _transfer(step: Step, steps: dict[int, Step]) -> Transfer:
    args = step.args

    def place(side: str) -> Place:
        key = f"{side}_offset"
        memory = args.get(side, Ref(step.id)).step
        return Place(memory, args[key], key) if key in args else Place(memory)

    source: Place | bytes | None = place("source") if "source" in args else None
    if step.name == "clear":
        source, size = b"\0", steps[args["target"].step].args["size"]
    elif "size" in args:
        size = args["size"]
    else:
        host = steps[args["source"].step]
        size = host.value or host.args["data"].size
    size_key = "size" if "size" in args else None
    return Transfer(step.id, source, place("target"), size, size_key, bool(step.makes), _ALIGNMENT)
