"""Reduces a trace that fails in one launch to that launch, with its buffers in mapped memory.

The transfers around it, and most of what a script must declare, then fall away.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpuconform.backends.vulkan.physical import SUBSET
from gpuconform.backends.vulkan.script.features import (
    is_compiled,
    is_plain,
    needed_request,
    records_in,
)
from gpuconform.backends.vulkan.script.recording import OPEN
from gpuconform.backends.vulkan.structures import vk
from gpuconform.scripting import data
from gpuconform.scripting.trace import (
    CAP,
    HOST,
    STORE,
    Data,
    Death,
    Key,
    Ref,
    SameAsSeen,
    Step,
    Trace,
    WrongError,
    WrongValues,
)

#: The steps of a reduced trace, beside its data and the one that opens the device.
COMPILE, LAUNCH, OUTPUT = "compile", "launch", "output"

#: Memory that the host can map may be scarce.
_LARGEST_BUFFER = 16 << 20
#: Up to this size a buffer's data needs no variable of its own.
_LISTED_BYTES = 256


class _NoLaunch(Exception):
    """The trace does something that the reduced one could not."""


@dataclass(frozen=True)
class _Output:
    """A buffer from this offset on, as a launch left it."""

    launch: int
    binding: int
    offset: int = 0


def reduced_to_launch(trace: Trace) -> Trace | None:
    """It is as valid as the trace, and a sound driver gives it the same results."""
    try:
        return _Reduction(trace).result()
    except _NoLaunch:
        return None


def _demand(condition: object) -> None:
    if not condition:
        raise _NoLaunch


class _Reduction:
    """Follows what each buffer holds, in the order in which the calls take effect."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._steps = trace, trace.by_id()
        #: By buffer, and by the step that loaded it. None is a mixture.
        self._holds: dict[int, Data | _Output | None] = {}
        self._sets: dict[int, list[dict[str, Any]]] = {}
        #: Each dispatch's pipeline, and what each of its buffers held.
        self._launches: dict[int, tuple[Step, list[Data | _Output | None]]] = {}
        #: The last dispatch of each submission.
        self._submitted: dict[int, int] = {}

    def result(self) -> Trace:
        trace, last = self._trace, self._trace.steps[-1]
        openings = [step for step in trace.steps if step.name == OPEN]
        _demand(len(openings) == 1 and not any(it.name in (CAP, STORE) for it in trace.steps))
        _demand(all(is_plain(step) for step in trace.steps if step.name != OPEN))
        _demand(not any(step.may_fail or (step.error and step is not last) for step in trace.steps))
        request = needed_request(trace, openings[0])
        _demand(SUBSET not in request["ppEnabledExtensionNames"])
        self._follow()
        if isinstance(trace.failure, WrongValues | SameAsSeen):
            steps = self._with_outputs(trace.suspects())
        else:
            _demand(isinstance(trace.failure, Death) or trace.failure == WrongError(None))
            if last.name == "vkCreateComputePipelines":
                steps = [self._compiling(last)]
            else:
                _demand(last.id in self._submitted)
                steps = self._launching(self._submitted[last.id])
            steps[-1] = replace(steps[-1], returned=last.returned, error=last.error)
        opening = replace(openings[0], args={"request": request})
        steps[0] = replace(steps[0], target=Ref(opening.id))
        return replace(trace, steps=(opening, *steps))

    def _follow(self) -> None:
        recorded: defaultdict[Ref, list[Step]] = defaultdict(list)
        for step in self._trace.steps:
            args = step.args
            if step.name == "buffer":
                _demand(args["size"] <= _LARGEST_BUFFER)
                self._holds[step.id] = data.of_array(np.zeros(args["size"], np.uint8))
            elif step.name == "store":
                self._put(self._mapped(args["address"]), args["offset"], self._data(args["data"]))
            elif step.name == "load":
                self._holds[step.id] = self._part(self._mapped(args["address"]), args["offset"])
            elif step.name == "vkUpdateDescriptorSets":
                writes = args["pDescriptorWrites"] or []
                _demand(not args["pDescriptorCopies"] and len({it["dstSet"] for it in writes}) == 1)
                _demand(writes[0]["dstSet"].step not in self._sets)
                self._sets[writes[0]["dstSet"].step] = writes
            elif step.name.startswith("vkCmd"):
                recorded[args["commandBuffer"]].append(step)
            elif step.name == "submit":
                self._submit(step, recorded.pop(args["commands"], []))

    def _submit(self, submission: Step, commands: list[Step]) -> None:
        bound: dict[str, Any] = {}
        for step in commands:
            args = step.args
            if step.name == "vkCmdUpdateBuffer":
                _demand("dataSize" not in args)
                self._put(args["dstBuffer"], args["dstOffset"], self._data(args["pData"]))
            elif step.name == "vkCmdFillBuffer":
                count = min(args["size"], self._size(args["dstBuffer"])) // 4
                words = data.of_array(np.full(count, args["data"], np.uint32))
                self._put(args["dstBuffer"], args["dstOffset"], words)
            elif step.name == "vkCmdCopyBuffer":
                _demand("size" in args)
                source, target = self._part(args["srcBuffer"], args["srcOffset"]), args["dstBuffer"]
                is_whole = args["size"] == self._size(target)
                fits = not isinstance(source, Data) or source.size == args["size"]
                self._holds[target.step] = source if is_whole and fits else None
            elif step.name == "vkCmdDispatch":
                self._dispatch(step, bound)
                self._submitted[submission.id] = step.id
            else:
                bound |= {str(key): value for key, value in args.items()}

    def _dispatch(self, step: Step, bound: dict[str, Any]) -> None:
        sets = bound.get("pDescriptorSets") or []
        _demand(len(sets) == 1 and not bound["firstSet"] and not bound["pDynamicOffsets"])
        _demand(sets[0].step in self._sets and "pipeline" in bound)
        pipeline, buffers = self._steps[bound["pipeline"].step], []
        for binding, write in enumerate(self._sets[sets[0].step]):
            views = write.get("pBufferInfo") or []
            _demand(write.get("dstBinding", 0) == binding and len(views) == 1)
            view = views[0]
            whole = (self._size(view["buffer"]), vk.WHOLE_SIZE)
            _demand(not view.get("offset") and view["range"] in whole)
            buffers.append(view["buffer"].step)
        _demand(len(set(buffers)) == len(buffers))
        self._launches[step.id] = pipeline, [self._holds[it] for it in buffers]
        self._holds |= {it: _Output(step.id, binding) for binding, it in enumerate(buffers)}

    def _made_by(self, value: Any, name: str) -> Step:
        _demand(isinstance(value, Ref) and self._steps[value.step].name == name)
        return self._steps[value.step]

    def _size(self, buffer: Any) -> int:
        return int(self._made_by(buffer, "buffer").args["size"])

    def _data(self, host: Any) -> Data | None:
        step = self._steps[host.step]
        return step.args["data"] if step.name == HOST and not host.window else None

    def _mapped(self, address: Any) -> Any:
        mapping = self._made_by(address, "vkMapMemory").args
        _demand(mapping["offset"] == 0 and isinstance(mapping["memory"], Ref))
        return self._steps[mapping["memory"].step].target

    def _put(self, buffer: Any, offset: int, content: Data | None) -> None:
        size = self._size(buffer)
        is_whole = content and not offset and content.size == size
        self._holds[buffer.step] = content if is_whole else None

    def _part(self, buffer: Any, offset: int) -> Data | _Output | None:
        held = self._holds[self._made_by(buffer, "buffer").id]
        if isinstance(held, _Output):
            return replace(held, offset=held.offset + offset)
        return None if offset else held

    def _compiling(self, pipeline: Step) -> Step:
        _demand(pipeline.name == "vkCreateComputePipelines" and not pipeline.args["pipelineCache"])
        request, *others = pipeline.args["pCreateInfos"]
        stage = request["stage"]
        _demand(not others and stage["pName"] == "main" and not stage.get("pSpecializationInfo"))
        module = self._made_by(stage["module"], "vkCreateShaderModule").args["pCreateInfo"]
        layout = self._made_by(request["layout"], "vkCreatePipelineLayout").args["pCreateInfo"]
        _demand(len(layout.get("pSetLayouts") or ()) == 1 and not layout.get("pPushConstantRanges"))
        making = self._made_by(layout["pSetLayouts"][0], "vkCreateDescriptorSetLayout")
        bindings = list(records_in(making.args["pCreateInfo"].get("pBindings")))
        kinds = (vk.DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER)
        for number, it in enumerate(bindings):
            _demand((it.get("binding", 0), it.get("descriptorCount")) == (number, 1))
            _demand(it.get("descriptorType") in kinds)
        _demand(bindings and "source" in module["pCode"] and is_compiled(module["pCode"]))
        types = [it["descriptorType"] for it in bindings]
        return Step(pipeline.id, COMPILE, None, {"code": module["pCode"], "types": types})

    def _launching(self, dispatch: int) -> list[Step]:
        pipeline, contents = self._launches[dispatch]
        compiling = self._compiling(pipeline)
        _demand(len(contents) == len(compiling.args["types"]))
        hosts, arrays = [], list[Data | Ref]()
        for number, content in enumerate(contents, self._trace.steps[-1].id + 1):
            if not isinstance(content, Data):
                raise _NoLaunch
            if content.size > _LISTED_BYTES:
                hosts.append(Step(number, HOST, None, {"data": content}, HOST))
            arrays.append(Ref(number) if content.size > _LISTED_BYTES else _in_words(content))
        groups = [self._steps[dispatch].args[f"groupCount{axis}"] for axis in "XYZ"]
        launch = Step(dispatch, LAUNCH, Ref(compiling.id), {"arrays": arrays, "groups": groups})
        return [compiling, *hosts, launch]

    def _with_outputs(self, loads: list[int]) -> list[Step]:
        outputs = {it: held for it in loads if isinstance(held := self._holds.get(it), _Output)}
        launches = {output.launch for output in outputs.values()}
        _demand(len(launches) == 1 and all(self._steps[it].name == "load" for it in loads))
        _demand(len(outputs) == len(loads))
        steps = self._launching(launch := launches.pop())
        for load, output in outputs.items():
            size = self._steps[load].args["size"]
            place: dict[Key, Any] = {"binding": output.binding, "offset": output.offset}
            steps.append(Step(load, OUTPUT, Ref(launch), place, HOST, value=size))
        return steps


def _in_words(content: Data) -> Data:
    """The fixture passes bytes, of which a list is longer and says less."""
    is_bytes = content.dtype == "uint8" and content.content and content.size % 4 == 0
    return replace(content, dtype="uint32", expression=None) if is_bytes else content
