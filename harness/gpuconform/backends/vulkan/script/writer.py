"""Spells recorded calls in ctypes, with the structures and constants that they use."""

from __future__ import annotations

import base64
import ctypes
import re
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from gpuconform.backends.manifests import VULKAN_LOADER
from gpuconform.backends.vulkan.calls import OWNERS, command
from gpuconform.backends.vulkan.device import ERROR_KINDS
from gpuconform.backends.vulkan.physical import PORTABILITY, SUBSET, encoded
from gpuconform.backends.vulkan.registry import Member, registry
from gpuconform.backends.vulkan.script.features import needed_request
from gpuconform.backends.vulkan.script.helpers import BASE, HELPERS
from gpuconform.backends.vulkan.script.recording import (
    ANSWER,
    CODE,
    GLOBAL,
    ITEM,
    KIND,
    MEMORY,
    OPEN,
    UNKNOWN,
)
from gpuconform.backends.vulkan.structures import c_type, vk
from gpuconform.protocol.device import Target
from gpuconform.scripting.dialect import Style
from gpuconform.scripting.trace import HOST, Ref, Step, Trace, Unscriptable
from gpuconform.scripting.write import folding
from gpuconform.scripting.write.python import PythonWriter
from gpuconform.scripting.write.writer import numbered

OWNER_NAMES = dict(zip(OWNERS, ("instance", "adapter", "device"), strict=True))
_SCALAR_NAMES = {
    **{getattr(ctypes, f"c_uint{bits}"): f"u{bits}" for bits in (8, 16, 32, 64)},
    ctypes.c_int32: "i32",
    ctypes.c_float: "f32",
    ctypes.c_char: "u8",
}
#: What they are given or return may hold an address, which is another in each process.
_ADDRESSES = re.compile(r"Address|WithTemplate|GetDescriptor(EXT|SetHostMapping)|ViewHandle")


def adapter_words(target: Target) -> list[str]:
    return [re.sub(r"\s*\(.*", "", target.device.name)]


def api_version(target: Target) -> int:
    major, minor = map(int, target.device.versions["vulkan"].split(".")[:2])
    return encoded((major, minor))


def device_request(trace: Trace, style: Style, opening: Step) -> dict[str, Any]:
    """A failure may need a feature that no call does, so a literal script has them all."""
    whole: dict[str, Any] = opening.args["request"]
    return whole if style.literal else needed_request(trace, opening)


class _Nouns(dict[str, str]):
    def get(self, kind: str, default: Any = None) -> Any:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.removeprefix("Vk")).lower()
        own = {HOST: "data", "VkCommandBuffer": "commands", "VkCommandPool": "pool"}
        return (own | {"VkQueue": "other_queue"}).get(kind, words)


class VulkanWriter(PythonWriter):
    imports = {}  # noqa: RUF012
    helpers = HELPERS
    refusals = "RuntimeError"
    nouns = _Nouns()
    driver_variables = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")

    @cached_property
    def _shaders(self) -> dict[bytes, tuple[str, str]]:
        """The name and the source of each."""
        return {}

    def opening(self) -> list[str]:
        fields = f"pApplicationInfo=VkApplicationInfo(apiVersion={api_version(self.target):#x})"
        if SUBSET in self.target.device.features:
            fields += (
                ", flags=VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR, enabledExtensionCount=1"
                f', ppEnabledExtensionNames=array(text, b"{PORTABILITY}")'
            )
        each = "a in adapters[: count.value]"
        return [
            f'instance = create("vkCreateInstance", VkInstanceCreateInfo({fields}), None)',
            "count, adapters = u32(64), (ptr * 64)()",
            'call("vkEnumeratePhysicalDevices", instance, count, adapters)',
            *self.choosing("adapter", adapter_words(self.target), each, "name_of(a)"),
        ]

    def closing(self) -> list[str]:
        is_submitted = any(step.name.startswith("vkQueue") for step in self.trace.steps)
        return ['call("vkDeviceWaitIdle", device)'] * is_submitted

    def is_other_than(self, accepted: Sequence[str]) -> str:
        codes = [code for code, kind in ERROR_KINDS.items() if kind in accepted]
        codes += [name for name in accepted if name.startswith("VK_")]
        return f"str(error).split()[-1] not in {self.value(codes)}" if codes else ""

    def alias(self, step: Step) -> str | None:
        owner = self.names.get(step.target.step, "") if step.target else ""
        if step.name == MEMORY:
            return f"memory_of[{owner}]"
        if step.name == ITEM:
            return f"{owner}[{step.args['index']}]"
        return "None" if can_be_left_out(step, self.trace) else None

    def call(self, step: Step) -> str:
        args = dict(step.args)
        if step.name == OPEN:
            return self._open(device_request(self.trace, self.style, step))
        if step.name == "buffer":
            return self._buffer(args["size"], args["usage"], args["memory"])
        if step.name == "bind_new_memory":
            given = [self._spell(args[key]) for key in ("noun", "resource")]
            given += [self._choices(args["choices"]), *[str(args["flags"])] * bool(args["flags"])]
            return f"bind_new_memory({', '.join(given)})"
        if not step.name.startswith("vk"):
            return f"{step.name}({', '.join(map(self._spell, args.values()))})"
        return self._command(step)

    def _command(self, step: Step) -> str:
        called, args = command(step.name), full_arguments(step, self.steps)
        words = [f'"{offered_name(self.target, step.name)}"']
        for member in called.parameters.values():
            if member.name in args:
                word = self._spell(args[member.name], member)
                words.append(f"f32({word})" if member.type == "float" and word[0] != "a" else word)
            elif member not in called.outputs:
                words.append(OWNER_NAMES.get(member.type, "None" if member.depth else "0"))
        if called.outputs and (count := output_count(step.name, args)) != 1:
            words.append(f"count={count}")
        return f"{'create' if called.outputs else 'call'}({', '.join(words)})"

    def _buffer(self, size: int, usage: int | None, choices: list[int]) -> str:
        words = [self.value(size)]
        if usage is not None:
            words.append(self._named("VkBufferUsageFlags", usage))
        if choices:
            words.append(f"choices={self._choices(choices)}")
        if (usage or 0) & vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT:
            words.append("flags=VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT")
        return f"new_buffer({', '.join(words)})"

    def _choices(self, choices: list[int]) -> str:
        coherent = vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT
        if choices == [coherent | vk.MEMORY_PROPERTY_HOST_CACHED_BIT, coherent]:
            return "HOST_MEMORY"
        return f"[{', '.join(self._named('VkMemoryPropertyFlags', it) for it in choices)}]"

    def _open(self, request: dict[str, Any]) -> str:
        extensions = request["ppEnabledExtensionNames"]
        words = [f'b"{name}"' for name in extensions]
        words += [
            f"{k}={_features(request[k])}" for k in ("pEnabledFeatures", "pNext") if request[k]
        ]
        return f"open_device({', '.join(words)})"

    def _spell(self, value: Any, member: Member | None = None) -> str:
        if isinstance(value, dict):
            return self._record(value)
        if member is None or isinstance(value, Ref):
            return self.value(value)
        if isinstance(value, list):
            items = [self._spell(item, member._replace(depth=0)) for item in value]
            if not items or (len(items) == 1 and isinstance(value[0], dict) and member.depth):
                return items[0] if items else "None"
            kind = "text" if member.type == "char" else _type_name(member.type)
            return f"array({kind}, {', '.join(items)})"
        if isinstance(value, str):
            return f"ctypes.create_string_buffer({value.encode()!r})"
        return self._named(member.type, value) if type(value) is int else self.value(value)

    def _record(self, value: dict[str, Any]) -> str:
        kind = value[KIND]
        if kind == UNKNOWN:
            raise Unscriptable(f"it passes {value['what']}")
        if kind == GLOBAL:
            return str(value["name"])
        if kind == CODE:
            name = numbered("SHADER", len(self._shaders))
            return self._shaders.setdefault(value["content"], (name, value["source"]))[0]
        members = {member.name: member for member in registry().members(kind)}
        fields = [
            f"{key}={self._spell(item, members[key])}"
            for key, item in value.items()
            if key != KIND and item not in (None, [])
        ]
        return f"{kind}({', '.join(fields)})"

    def _named(self, kind: str, value: int) -> str:
        return constant_name(kind, value) or self.value(value)

    def _helpers_for(self, blocks: Sequence[str]) -> list[str]:
        """In reverse: the last comes first in the script."""
        table, offset = registry(), str(vk.PhysicalDeviceProperties.deviceName.offset)
        helpers = [it.replace("{name_offset}", offset) for it in super()._helpers_for(blocks)]
        code = "\n".join([*blocks, *helpers])
        constants = sorted(set(re.findall(r'(?<!")\bVK_\w+', code)) & table.constants.keys())
        calls = {*re.findall(r'"(vk\w+)"', code), "vkBindBufferMemory", "vkBindImageMemory"}
        errors = {step.error.code for step in self.trace.steps if step.error} | set(ERROR_KINDS)
        base = BASE.strip().format(
            loader=self.value(VULKAN_LOADER),
            errors=self.value({table.constants[e]: e for e in sorted(errors) if e[:3] == "VK_"}),
            checked=self.value(sorted(c for c in calls if command(c).returns == "VkResult")),
        )
        definitions = _definitions(re.findall(r"\bVk\w+", code))
        values = [f"{name} = {table.constants[name]:#x}" for name in constants]
        shaders = [shader_text(content, *named) for content, named in self._shaders.items()]
        wrapped = (_wrapped(text.split("\n")) for text in ("\n".join(definitions), base))
        return [*reversed(shaders), *helpers, "\n".join(values), *wrapped]


def _wrapped(lines: list[str]) -> str:
    return "\n".join(part for line in lines for part in folding.wrap(line))


def can_be_left_out(step: Step, trace: Trace) -> bool:
    """A query's answer is in the later calls. An address there would point at nothing."""
    is_query = step.makes == ANSWER and not _ADDRESSES.search(step.name)
    return is_query and step is not trace.steps[-1]


def full_arguments(step: Step, steps: Mapping[int, Step]) -> dict[Any, Any]:
    """Those of a command, with the counts that follow from them."""
    if step.makes == ANSWER or _ADDRESSES.search(step.name):
        raise Unscriptable(f"a script cannot repeat {step.name}")
    called, args = command(step.name), dict(step.args)
    if step.name == "vkCmdCopyBuffer" and "size" in args:
        region = {key: args.pop(key) for key in ("srcOffset", "dstOffset", "size")}
        args["pRegions"] = [{KIND: "VkBufferCopy", **region}]
    for member in called.parameters.values():
        if member.const and member.counter in called.parameters and args.get(member.name):
            args.setdefault(member.counter, _length(args[member.name], steps))
    return args


def _length(value: Any, steps: Mapping[int, Step]) -> int:
    if isinstance(value, Ref):
        host = steps[value.step]
        return int(value.window[1] if value.window else host.value or host.args["data"].size)
    return len(value) if isinstance(value, list) else 1


def output_count(name: str, args: Mapping[Any, Any]) -> int:
    holder, _, field = (command(name).outputs[0].length or "").partition("->")
    return int(args[holder][field] if field else args[holder]) if holder else 1


def offered_name(target: Target, name: str) -> str:
    """The extension's name for a command, where the device may be older than the core's."""
    commands, features = registry().commands, target.device.features
    version = commands[name]["version"]
    if version is None or "VK_VERSION_{}_{}".format(*version) in features:
        return name
    return next((other for other, entry in commands.items() if entry["alias"] == name), name)


def constant_name(kind: str, value: int) -> str:
    """Empty for a value that has none."""
    table = registry()
    kind = table.aliases.get(kind, kind)
    if kind in table.values and "Flags" in kind:
        names = table.bits_of(kind, value)
        return " | ".join(names) if len(names) == value.bit_count() else ""
    if kind in table.values:
        return table.name_of(kind, value)
    return "VK_WHOLE_SIZE" * ((kind, value) == ("VkDeviceSize", vk.WHOLE_SIZE))


def _features(link: dict[str, Any]) -> str:
    kind = registry().structures[link[KIND]]["sType"]
    names = [m.name for m in registry().members(link[KIND]) if m.type == "VkBool32"]
    words = [f"{name}={place}" for place, name in enumerate(names) if link.get(name)]
    words += [f"pNext={_features(link['pNext'])}"] if link.get("pNext") else []
    return f"features({', '.join([str(kind), str(len(names)), *words])})"


def _type_name(name: str) -> str:
    name = registry().aliases.get(name, name)
    if name in registry().structures:
        return name
    return _SCALAR_NAMES.get(c_type(name)) or f"ctypes.{c_type(name).__name__}"


def _definitions(names: list[str]) -> list[str]:
    """Each structure after those that it holds."""
    table, lines = registry(), {}

    def define(name: str) -> None:
        if name in lines or name not in table.structures:
            return
        entry, members = table.structures[name], table.members(name)
        words = [str(entry["sType"]), *["ctypes.Union"] * entry["union"]]
        for member in members[0 if entry["sType"] is None else 2 :]:
            if member.bits:
                raise Unscriptable(f"{name} has bit fields")
            is_pointer = member.depth or member.type.startswith("PFN_")
            kind = "ptr" if is_pointer else _type_name(member.type)
            define(kind)
            sizes = "".join(f" * {size}" for size in reversed(member.dimensions))
            words.append(f"{member.name}={kind}{sizes}")
        lines[name] = f"{name} = structure({', '.join(words)})"

    for name in names:
        define(name)
    return list(lines.values())


def shader_text(content: bytes, name: str, source: str, *, as_words: bool = True) -> str:
    packed = base64.b64encode(zlib.compress(content, 9)).decode()
    unpacking = f"zlib.decompress(base64.b64decode(  # SPIR-V{', of the above' * bool(source)}\n"
    unpacking += textwrap.fill(packed, 100, initial_indent='"""') + '"""))'
    value = f"np.frombuffer({unpacking}, np.uint32)" if as_words else unpacking
    return f"{as_comment(source)}{name} = {value}"


def as_comment(source: str) -> str:
    """It stays a source that compiles, so a directive or a comment is never broken."""
    lines: list[str] = []
    for line in filter(str.strip, source.splitlines()):
        margin = " " * (len(line) - len(line.lstrip()) + 4)
        parts = textwrap.wrap(
            line, 98, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
        )
        lines += [line] if re.search(r"#|//", line) else parts
    return "".join(f"# {line}\n" for line in lines)
