"""Writes recorded Vulkan calls as a C program."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpuconform.backends.manifests import VULKAN_LOADER
from gpuconform.backends.vulkan.calls import command
from gpuconform.backends.vulkan.device import ERROR_KINDS
from gpuconform.backends.vulkan.physical import PORTABILITY, SUBSET
from gpuconform.backends.vulkan.registry import Member, registry
from gpuconform.backends.vulkan.script.c_declarations import declarations, with_structure_types
from gpuconform.backends.vulkan.script.c_helpers import HELPERS
from gpuconform.backends.vulkan.script.recording import (
    CODE,
    GLOBAL,
    ITEM,
    KIND,
    MAPPING,
    MEMORY,
    OPEN,
    UNKNOWN,
)
from gpuconform.backends.vulkan.script.writer import (
    OWNER_NAMES,
    VulkanWriter,
    adapter_words,
    api_version,
    can_be_left_out,
    constant_name,
    device_request,
    full_arguments,
    output_count,
)
from gpuconform.backends.vulkan.structures import vk
from gpuconform.scripting.trace import Ref, Step, Unscriptable
from gpuconform.scripting.write.c import values
from gpuconform.scripting.write.c.writer import CWriter


class VulkanCWriter(CWriter):
    libraries = "-ldl"
    driver_variables = VulkanWriter.driver_variables

    @cached_property
    def helpers(self) -> dict[str, str]:  # type: ignore[override]
        return {sign: with_structure_types(text) for sign, text in HELPERS.items()}

    @cached_property
    def _shaders(self) -> dict[bytes, str]:
        return {}

    def preamble(self, code: str) -> list[str]:
        return [*declarations(code, self.target), f"#define LOADER {self.value(VULKAN_LOADER)}"]

    def opening(self) -> list[str]:
        request: dict[str, Any] = {
            KIND: "VkInstanceCreateInfo",
            "pApplicationInfo": {KIND: "VkApplicationInfo", "apiVersion": api_version(self.target)},
        }
        if SUBSET in self.target.device.features:
            request |= {"enabledExtensionCount": 1, "ppEnabledExtensionNames": [PORTABILITY]}
            request["flags"] = vk.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        words = f"argc > 1 ? argv[1] : {self.value(adapter_words(self.target)[0])}"
        is_chosen = " || ".join(f'getenv("{name}")' for name in self.driver_variables)
        return [f"find_adapter({self._record(request)}, {words}, argc < 2 && ({is_chosen}));"]

    def closing(self) -> list[str]:
        is_submitted = any(step.name.startswith("vkQueue") for step in self.trace.steps)
        return ["CHECK(vkDeviceWaitIdle(device));"] * is_submitted

    def error_codes(self, accepted: Sequence[str]) -> list[str]:
        codes = [code for code, kind in ERROR_KINDS.items() if kind in accepted]
        return codes + [name for name in accepted if name in registry().constants]

    def is_read_at_once(self, host: Step) -> bool:
        return any(Ref(host.id) in step.refs() for step in self.trace.steps if step.name[0] != "<")

    def call(self, step: Step) -> list[str]:
        args, v = step.args, self._spell
        match step.name:
            case _ if step.name == OPEN:
                request = device_request(self.trace, self.style, step)
                return [f"open_device({self._request(request)});"]
            case _ if step.name == MEMORY:  # which comes straight after the step that made it
                is_used = self.uses[step.id] > 0
                return [f"{self._declare(step)} = newest_memory;"] if is_used else []
            case _ if step.name == ITEM:
                self.names[step.id] = f"{v(step.target)}[{args['index']}]"
                return []
            case _ if can_be_left_out(step, self.trace):
                return []
            case "buffer":
                usage = (
                    vk.BUFFER_USAGE_STORAGE_BUFFER_BIT if args["usage"] is None else args["usage"]
                )
                has_address = usage & vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
                words = [
                    v(args["size"]),
                    constant_name("VkBufferUsageFlags", usage) or v(usage),
                    _choices(args["memory"] or [vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT]),
                    "VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT" if has_address else "0",
                ]
                return [f"{self._declare(step)} = new_buffer({', '.join(words)});"]
            case "bind_new_memory":
                words = [v(args["resource"]), _choices(args["choices"]), v(args["flags"])]
                return [f"bind_{args['noun'].lower()}({', '.join(words)});"]
            case "begin":
                return [f"{self._declare(step)} = begin();"]
            case "barrier" | "submit":
                return [f"{step.name}({v(args['commands'])});"]
            case "store":
                data, size = args["data"], v(self._size_of(args["data"]))
                return [f"memcpy({v(args['address'])} + {v(args['offset'])}, {v(data)}, {size});"]
            case "load":
                name, size = self.declare(step, "uint8_t *", "data"), v(args["size"])
                source = f"{v(args['address'])} + {v(args['offset'])}"
                return [f"{name} = memcpy(host({size}), {source}, {size});"]
        return [self._command(step)]

    def _declare(self, step: Step, count: int = 0) -> str:
        kind = step.makes or ""
        noun = VulkanWriter.nouns.get(kind)
        return self.declare(step, "uint8_t *" if kind == MAPPING else kind, noun, count)

    def _size_of(self, data: Ref) -> int:
        host = self.steps[data.step]
        return int(data.window[1] if data.window else host.value or host.args["data"].size)

    def _request(self, request: dict[str, Any]) -> str:
        fields = {key: it for key, it in request.items() if it and "queuecreate" not in key.lower()}
        return self._record({**fields, KIND: "VkDeviceCreateInfo"})

    def _command(self, step: Step) -> str:
        called, args = command(step.name), full_arguments(step, self.steps)
        words = []
        for member in called.parameters.values():
            if member.name in args:
                is_array = bool(member.dimensions)
                passed = member._replace(depth=1, dimensions=[]) if is_array else member
                words.append(self._spell(args[member.name], passed))
            elif member in called.outputs:
                count = output_count(step.name, args)
                words.append(self._declare(step, count) if count > 1 else f"&{self._declare(step)}")
            else:
                words.append(OWNER_NAMES.get(member.type, "NULL" if member.depth else "0"))
        text = f"{step.name}({', '.join(words)})"
        return f"CHECK({text});" if called.returns == "VkResult" else f"{text};"

    def _spell(self, value: Any, member: Member | None = None) -> str:
        is_pointer = bool(member and member.depth)
        if isinstance(value, dict):
            return "&" * (is_pointer and value[KIND] in registry().structures) + self._record(value)
        if member is None or isinstance(value, Ref | str):
            return self.value(value)
        if isinstance(value, list):
            items = ", ".join(self._spell(item, member._replace(depth=0)) for item in value)
            kind = "const char *" if member.type == "char" else member.type
            if not is_pointer:
                return f"{{{items or 0}}}"
            if len(value) == 1 and isinstance(value[0], dict):
                return self._spell(value[0], member) if items[0] == "(" else f"&{items}"
            return f"({kind}[]){{{items}}}" if value else "NULL"
        if value is None:
            return "NULL" if is_pointer else "0"
        return (type(value) is int and constant_name(member.type, value)) or self.value(value)

    def _record(self, value: dict[str, Any]) -> str:
        kind = value[KIND]
        if kind == UNKNOWN:
            raise Unscriptable(f"it passes {value['what']}")
        if kind == GLOBAL:
            return str(value["name"])
        if kind == CODE:
            return self._shader(value["content"], value["source"])
        members = {member.name: member for member in registry().members(kind)}
        fields = [
            f".{key} = {self._spell(item, members[key])}"
            for key, item in value.items()
            if key not in (KIND, "sType") and item not in (None, [])
        ]
        opening = with_structure_types(f"({kind}){{" + "0}" * (not fields))
        return opening + ", ".join(fields) + "}" * bool(fields)

    def _shader(self, content: bytes, source: str) -> str:
        if content not in self._shaders:
            name = self._shaders[content] = self.new_name("SHADER")
            lines = [f"The SPIR-V that was made from{':' if source else ' no source.'}"]
            lines += [f"    {line}" for line in source.splitlines() if line.strip()]
            words = np.frombuffer(content + bytes(-len(content) % 4), np.uint32).tolist()
            array = f"static const uint32_t {name}[] = {{{', '.join(map(hex, words))}}};"
            self.definitions.append("\n".join([*map(values.comment, lines), array]))
        return self._shaders[content]


def _choices(choices: Sequence[int]) -> str:
    names = (constant_name("VkMemoryPropertyFlags", it) or str(it) for it in choices)
    return f"(int[]){{{', '.join([*names, '-1'])}}}"
