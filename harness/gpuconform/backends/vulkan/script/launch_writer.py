"""Spells a trace that has been reduced to one launch, with each structure where it is used."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from gpuconform.backends.manifests import VULKAN_LOADER
from gpuconform.backends.vulkan.registry import registry
from gpuconform.backends.vulkan.script.features import HEADER_WORDS, instructions, records_in
from gpuconform.backends.vulkan.script.launch import COMPILE, LAUNCH, OUTPUT
from gpuconform.backends.vulkan.script.recording import KIND, OPEN
from gpuconform.backends.vulkan.script.writer import (
    VulkanWriter,
    adapter_words,
    api_version,
    as_comment,
    shader_text,
)
from gpuconform.backends.vulkan.structures import vk
from gpuconform.scripting.trace import Step

_MOST_LINES = 100
#: OpSource, OpSourceExtension, OpName and OpMemberName, which repeat what the source says.
_DEBUG_OPCODES = (3, 4, 5, 6)

_HELPERS = """
def info(sType, pNext=None, **members):  # A structure, in C's order. Any later members are zero.
    members = {{"sType": sType, "pNext": pNext, **members, "rest": (u32 * 64)()}}
    kinds = {{int: u32, bytes: ctypes.c_char_p, type(None): ptr}}
    fields = [(name, kinds.get(type(it), type(it))) for name, it in members.items()]
    return pointer(type("info", (ctypes.Structure,), {{"_fields_": fields}})(*members.values()))

def call(name, *arguments):  # It adds a last argument, for the handle that a command may make.
    result = find(instance, name.encode())(*arguments, pointer(made := ptr()))
    if result < 0 and not name.startswith(("vkCmd", "vkGet", "vkUpdate")):  # these are void
        raise RuntimeError(f"{{name}} gave {{{result}}}")
    return made

def create(noun, sType, **members):
    return call(f"vkCreate{{noun}}", device, info(sType, flags=0, **members), None)
"""
_OPENING = """
find = ctypes.CDLL({loader}).vkGetInstanceProcAddr
find.restype, instance = ctypes.CFUNCTYPE(ctypes.c_int), None
app = info(0, name=None, version=0, engine=None, engineVersion=0, apiVersion={version:#x})
instance = call("vkCreateInstance", info(1, flags=0, application=app), None)
call("vkEnumeratePhysicalDevices", instance, count := pointer(u32(64)), adapters := (ptr * 64)())
words, found = sys.argv[1:] or {words}, []  # or name another as arguments
for adapter in map(ptr, adapters[: count[0]]):
    call("vkGetPhysicalDeviceProperties", adapter, about := ctypes.create_string_buffer(4096))
    found += [adapter] if all(word.encode() in about[{name}] for word in words) else []
assert found, f"no adapter is named {{words}}"
"""
_DEVICE = """
queues = info(2, flags=0, family={family}, count=1, priorities=pointer(ctypes.c_float(1)))
device = call("vkCreateDevice", {adapter}, info({fields}), None)
"""
_PIPELINE = """
bindings = np.uint32([[n, kind, 1, 0x20, 0, 0] for n, kind in enumerate({types})])
sets = pointer(create("DescriptorSetLayout", 32, count=len(bindings), bindings=bindings.tobytes()))
layout = create("PipelineLayout", 30, setCount=1, sets=sets)
module = create("ShaderModule", 16, size=u64(len(SHADER)), code=SHADER)
pipeline = call("vkCreateComputePipelines", device, None, 1, info(29, flags=0, type=u64(18),
    next=None, opts=0, stage=0x20, module=module, name=b"main", spec=None, layout=layout), None)
"""
_LAUNCH = """
buffers = {arrays}
pool = create("DescriptorPool", 33, maxSets=1, count={count}, sizes=bindings[:, 1:3].tobytes())
group = call("vkAllocateDescriptorSets", device, info(34, pool=pool, count=1, layouts=sets))
call("vkGetPhysicalDeviceMemoryProperties", {adapter}, types := (u32 * 256)())
for n, content in enumerate(buffers):
    buffer = create("Buffer", 12, size=u64(content.nbytes), usage=0x30)  # uniform or storage
    call("vkGetBufferMemoryRequirements", device, buffer, needs := (u64 * 3)())
    coherent = next(i for i in range(32) if needs[2] >> i & 1 and types[1 + 2 * i] & 6 == 6)
    memory = call("vkAllocateMemory", device, info(5, size=u64(needs[0]), type=coherent), None)
    call("vkBindBufferMemory", device, buffer, memory, u64(0))
    buffers[n] = call("vkMapMemory", device, memory, u64(0), u64(-1), 0)  # now its address
    ctypes.memmove(buffers[n], content.tobytes(), content.nbytes)
    call("vkUpdateDescriptorSets", device, 1, info(35, set=group, binding=n, element=0, count=1,
        type=int(bindings[n, 1]), images=None, buffers=bytes((ptr * 3)(buffer, 0, -1))), 0, None)
pool = create("CommandPool", 39, family={family})
commands = call("vkAllocateCommandBuffers", device, info(40, pool=pool, level=0, count=1))
call("vkBeginCommandBuffer", commands, info(42))
call("vkCmdBindPipeline", commands, 1, pipeline)  # 1 is the bind point for compute
call("vkCmdBindDescriptorSets", commands, 1, layout, 0, 1, pointer(group), 0, None)
call("vkCmdDispatch", commands, {groups})
shader_to_host = info(46, srcAccess=0x40, dstAccess=0x2000)  # a write, and then a read
call("vkCmdPipelineBarrier", commands, 0x800, 0x4000, 0, 1, shader_to_host, 0, None, 0, None)
call("vkEndCommandBuffer", commands)
batch = info(4, waitCount=0, waits=None, stages=None, count=1, commands=pointer(commands))
call("vkQueueSubmit", queue := call("vkGetDeviceQueue", device, {family}, 0), 1, batch, None)
call("vkQueueWaitIdle", queue)
"""


class LaunchWriter(VulkanWriter):
    imports = {  # noqa: RUF012
        "pointer(": "from ctypes import c_uint32 as u32, c_uint64 as u64, c_void_p as ptr, pointer"
    }

    def _arguments_of(self, name: str) -> Any:
        return next(step.args for step in self.trace.steps if step.name == name)

    def text(self) -> str:
        """The source takes fewer lines where that brings the script within its bound."""
        roomy, source = super().text(), self._arguments_of(COMPILE)["code"]["source"]
        forms = (source, _joined(source, r"\}"), _joined(source, "."))
        scripts = (roomy.replace(as_comment(source), as_comment(it), 1) for it in forms)
        return next((it for it in scripts if it.count("\n") <= _MOST_LINES), roomy)

    def opening(self) -> list[str]:
        name = vk.PhysicalDeviceProperties.deviceName
        return _filled(
            _OPENING,
            loader=self.value(VULKAN_LOADER),
            version=api_version(self.target),
            words=self.value(adapter_words(self.target)),
            name=f"{name.offset}:{name.offset + name.size}",
        )

    def alias(self, step: Step) -> str | None:
        if step.name != OUTPUT:
            return None
        start, size = step.args["offset"], step.value
        whole = f"ctypes.string_at(buffers[{step.args['binding']}], {start + size})"
        return whole + f"[{start}:]" * bool(start)

    def _statements(self, step: Step) -> list[str]:
        request, args = self._arguments_of(OPEN)["request"], step.args
        known = {
            "adapter": self.chosen,
            "family": request["pQueueCreateInfos"][0]["queueFamilyIndex"],
        }
        if step.name == OPEN:
            features = [f"features = {chain}" for chain in _feature_chain(request)]
            fields = ", ".join(["3", *["features"] * len(features), *_device_fields(request)])
            return [*features, *_filled(_DEVICE, fields=fields, **known)]
        if step.name == COMPILE:
            return _filled(_PIPELINE, types=self.value(args["types"]))
        if step.name == LAUNCH:
            arrays, groups = (", ".join(map(self.value, args[it])) for it in ("arrays", "groups"))
            count = len(args["arrays"])
            return _filled(_LAUNCH, arrays=f"[{arrays}]", groups=groups, count=count, **known)
        return super()._statements(step)

    def _helpers_for(self, blocks: Sequence[str]) -> list[str]:
        code, error = self._arguments_of(COMPILE)["code"], self.trace.steps[-1].error
        result = "result"
        if error and error.code in registry().constants:
            result = f"{error.code!r} if result == {registry().constants[error.code]} else result"
        shader = shader_text(_stripped(code["content"]), "SHADER", code["source"], as_words=False)
        return [_HELPERS.strip().format(result=result), shader]


def _filled(template: str, **values: object) -> list[str]:
    return template.strip().format(**values).split("\n")


def _joined(source: str, start: str) -> str:
    """Each line that has this start goes behind the one before, if there is room."""
    lines: list[str] = []
    for line in filter(str.strip, source.splitlines()):
        both = f"{lines[-1]} {line.strip()}" if lines else "#"
        fits = len(both) <= 98 and not re.search("#|//", both)
        lines[-1:] = [both] if fits and re.match(start, line.strip()) else [*lines[-1:], line]
    return "\n".join(lines)


def _feature_chain(request: dict[str, Any]) -> list[str]:
    """One expression, or none."""
    links = [(it, registry().structures[it[KIND]]["sType"]) for it in records_in(request["pNext"])]
    if core := request["pEnabledFeatures"]:
        links.append((core, vk.STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2))
    chain: list[str] = []
    for link, kind in links:
        chain = [f"info({', '.join([str(kind), *chain, *_switches(link)])})"]
    return chain


def _device_fields(request: dict[str, Any]) -> list[str]:
    words = ["flags=0", "count=1", "queues=queues"]
    if extensions := [f'b"{name}"' for name in request["ppEnabledExtensionNames"]]:
        names = f"pointer((ctypes.c_char_p * {len(extensions)})({', '.join(extensions)}))"
        words += ["layerCount=0", "layers=None", f"extensionCount={len(extensions)}"]
        words.append(f"extensions={names}")
    return words


def _switches(link: dict[str, Any]) -> list[str]:
    """The features that are on, with an array for each run of those that are off."""
    names = [it.name for it in registry().members(link[KIND]) if it.type == "VkBool32"]
    words, start = [], 0
    for place, name in enumerate(names):
        if link.get(name):
            words += [f"off{start}=(u32 * {place - start})()"] * (place > start) + [f"{name}=1"]
            start = place + 1
    return words


def _stripped(content: bytes) -> bytes:
    kept = [it for it in instructions(content) if it[0] & 0xFFFF not in _DEBUG_OPCODES]
    return content[: 4 * HEADER_WORDS] + b"".join(map(bytes, kept))
