"""Narrows a device's request to the features that a script needs, so that it runs on more drivers.

A feature that is missing makes the script invalid, so where in doubt all of them stay.
"""

from __future__ import annotations

import array
import re
from collections.abc import Iterator
from typing import Any

from gpuconform.backends.vulkan.physical import SUBSET
from gpuconform.backends.vulkan.registry import registry
from gpuconform.backends.vulkan.script.recording import CODE, KIND, OPEN, UNKNOWN
from gpuconform.scripting.trace import Step, Trace

#: The calls that the portable fixture makes, none of which needs a feature.
_PLAIN_CALL = re.compile(
    r"vk(Cmd(Fill|Update|Copy)Buffer|CmdBind(Pipeline|DescriptorSets)|CmdDispatch|Destroy\w+"
    r"|(Map|Unmap|Free)Memory|DeviceWaitIdle|(Allocate|Update)DescriptorSets"
    r"|Create(Descriptor(Pool|SetLayout)|PipelineLayout|ShaderModule|ComputePipelines))|(?!vk).*"
)
#: Transfers, and uniform and storage buffers.
_PLAIN_USAGE = 0x33
#: With these, and with none, a shader's capabilities tell which features it needs.
_PLAIN_EXTENSION = re.compile(
    r"GL_(EXT_shader_(explicit_arithmetic|subgroup_extended)_types\w*|EXT_shader_(8|16)bit_storage"
    r"|EXT_shader_atomic_\w+|EXT_spirv_intrinsics|KHR_shader_subgroup_\w+"
    r"|KHR_memory_scope_semantics)"
)
HEADER_WORDS, _SPIRV_1_3 = 5, 0x10300
_OP_CAPABILITY, _OP_TYPE_FLOAT = 17, 22
#: For each opcode of an atomic that has no capability for floats, the place of its value.
_PLAIN_ATOMICS = {227: 2, 228: 4, 229: 2}
_SUBGROUPS, _UNUSUAL_TYPES = {*range(62, 69), 6026}, {9, 11, 22, 39}
#: A pattern for the features and extensions that each capability needs.
_NEEDS = {
    **dict.fromkeys((0, 1, *range(61, 69)), ""),
    9: "shaderFloat16",
    10: "shaderFloat64",
    11: "shaderInt64",
    12: r"shader\w+Int64Atomics",
    22: "shaderInt16",
    39: "shaderInt8",
    4433: "storageBuffer16BitAccess",
    4434: r"\w*torageBuffer16BitAccess",
    4448: "storageBuffer8BitAccess",
    4449: r"\w*torageBuffer8BitAccess",
    **dict.fromkeys(range(4464, 4469), "VK_KHR_shader_float_controls"),
    **dict.fromkeys((5345, 5346), r"vulkanMemoryModel\w*"),
    6026: r"shaderSubgroupRotate\w*",
    **{
        capability: rf"shader\w+Float{bits}Atomic{operation}"
        for operation, own in (("Add", (6095, 6033, 6034)), ("MinMax", (5616, 5612, 5613)))
        for bits, capability in zip((16, 32, 64), own, strict=True)
    },
}


def instructions(content: bytes) -> Iterator[array.array[int]]:
    """The words of each, in SPIR-V that a compiler made."""
    words, at = array.array("I", content), HEADER_WORDS
    while at < len(words):
        yield words[at : at + (words[at] >> 16)]
        at += max(words[at] >> 16, 1)


def is_compiled(code: dict[str, Any]) -> bool:
    """From GLSL or HLSL, and so not written or spoilt by a case."""
    return code["source"].startswith("#version") or "numthreads" in code["source"]


def needed_request(trace: Trace, opening: Step) -> dict[str, Any]:
    """The VkDeviceCreateInfo of the step that opens a device."""
    request: dict[str, Any] = opening.args["request"]
    calls = [step for step in trace.steps if step.name != OPEN]
    is_usual = opening.args["is_usual"] and SUBSET not in request["ppEnabledExtensionNames"]
    if not is_usual or not all(map(is_plain, calls)):
        return request
    shaders = [it for step in calls for it in records_in(dict(step.args)) if it[KIND] == CODE]
    patterns = [pattern for shader in shaders for pattern in _needs_of(shader)]
    return request if None in patterns else _narrowed(request, "|".join(filter(None, patterns)))


def records_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and KIND in value:
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records_in(item)


def is_plain(step: Step) -> bool:
    if step.name == "buffer":
        return not (step.args["usage"] or 0) & ~_PLAIN_USAGE
    records = records_in(dict(step.args))
    has_more = any(it[KIND] == UNKNOWN or it.get("pNext") or it.get("flags") for it in records)
    return not has_more and bool(_PLAIN_CALL.fullmatch(step.name))


def _needs_of(code: dict[str, Any]) -> Iterator[str | None]:
    """None stands for a need that is not known."""
    extensions = re.findall(r"#\s*extension\s+(\w+)", code["source"])
    is_known = is_compiled(code) and all(map(_PLAIN_EXTENSION.fullmatch, extensions))
    if not is_known or array.array("I", code["content"])[1] > _SPIRV_1_3:
        yield None
        return
    module = [(it[0] & 0xFFFF, it) for it in instructions(code["content"])]
    capabilities = {it[1] for opcode, it in module if opcode == _OP_CAPABILITY}
    yield from map(_NEEDS.get, capabilities)
    if capabilities & _SUBGROUPS and capabilities & _UNUSUAL_TYPES:
        yield "shaderSubgroupExtendedTypes"
    floats = {it[1]: it[2] for opcode, it in module if opcode == _OP_TYPE_FLOAT}
    bits_of = {it[2]: floats[it[1]] for _, it in module if len(it) > 2 and it[1] in floats}
    for opcode, it in module:
        if opcode in _PLAIN_ATOMICS and (bits := bits_of.get(it[_PLAIN_ATOMICS[opcode]])):
            yield rf"shader\w+Float{bits}Atomics"


def _narrowed(request: dict[str, Any], pattern: str) -> dict[str, Any]:
    table, is_needed = registry(), re.compile(pattern).fullmatch
    offered = request["ppEnabledExtensionNames"]
    wanted, chain = list(filter(is_needed, offered)), None

    def kept(link: dict[str, Any]) -> dict[str, Any]:
        return {name: on for name, on in link.items() if name != KIND and is_needed(name)}

    for link in reversed(list(records_in(request["pNext"]))):
        if own := kept(link):
            chain = {KIND: link[KIND], **own, "pNext": chain}
            wanted += [it for it in table.structures[link[KIND]]["extensions"] if it in offered]
    for name in wanted:  # which grows
        wanted += [it for it in table.extensions.get(name, ()) if it in {*offered} - {*wanted}]
    core = request["pEnabledFeatures"]
    extensions = [name for name in offered if name in wanted]
    return request | {
        "pNext": chain,
        "pEnabledFeatures": {KIND: core[KIND], **kept(core)} if kept(core) else None,
        "ppEnabledExtensionNames": extensions,
        "enabledExtensionCount": len(extensions),
    }
