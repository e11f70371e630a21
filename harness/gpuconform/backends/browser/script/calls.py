"""Spells recorded WebGPU calls, and their arguments, in JavaScript."""

from __future__ import annotations

import inspect
import itertools
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from gpuconform.backends.browser.arguments import method_name
from gpuconform.backends.browser.names import js_name
from gpuconform.backends.browser.script import arrays
from gpuconform.backends.webgpu import interface
from gpuconform.backends.webgpu.effects import LIMIT, WAIT
from gpuconform.backends.webgpu.script import flag_family, flag_names, limits_to_require
from gpuconform.scripting import data
from gpuconform.scripting.record.limits import Formula, Limit
from gpuconform.scripting.trace import HOST, STORE, Data, Ref, Step, Unscriptable
from gpuconform.scripting.write.writer import Writer

_COPIES = ("read_mapped", "write_mapped")
_WINDOW_OF_DATA = {"data_offset", "data_size", "size"}


class Source(str):
    """JavaScript that is already written."""


def inert(code: str) -> str:
    """A string literal that can neither end the page's script nor open a comment in it."""
    return re.sub(r"<(?=[/!])", r"\\x3c", code)


class Speller(Writer):
    def ask(self, limit: Limit) -> str:
        return f"{self.names[limit.owner]}.limits.{js_name(limit.name)}"

    def value(self, value: Any) -> str:
        match value:
            case Source():
                return value
            case Ref(step=step, window=window):
                name = self.names[step]
                return f"bytes({name}).slice({window[0]}, {sum(window)})" if window else name
            case Data():
                return arrays.spell(value, self.trace.seeds)
            case Mapping():
                given = {key: item for key, item in value.items() if item is not None}
                if given.get("has_dynamic_offset") is False:  # the default, in each binding
                    del given["has_dynamic_offset"]
                fields = [self._field(str(key), item) for key, item in given.items()]
                return f"{{ {', '.join(fields)} }}" if fields else "{}"
            case list() | tuple():
                return f"[{', '.join(map(self.value, value))}]"
            case Formula() if self.is_asked(value):
                return value.spelled(self._limits, "Math.floor({} / {})")
            case int() if not isinstance(value, bool):
                return data.number(value)
            case float() if not math.isfinite(value):
                return str(value).replace("inf", "Infinity").replace("nan", "NaN")
        return inert(json.dumps(value))

    def _field(self, key: str, value: Any) -> str:
        if key == "constants":
            items = (f"{self.value(str(k))}: {self.value(v)}" for k, v in value.items())
            return f"constants: {{ {', '.join(items)} }}"
        value = _flags("ShaderStage", value) if key == "visibility" else value
        name, text = js_name(key), self.value(value)
        return name if name == text else f"{name}: {text}"

    def device_of(self, step: Step) -> Step | None:
        while step.target:
            step = self.steps[step.target.step]
            if step.makes == "device":
                return step
        return None

    def call(self, step: Step) -> str:
        """An expression for the step."""
        if step.name == HOST:
            return self.value(step.args["data"])
        assert step.target is not None
        v, args, owner = self.value, self._arguments(step), self.value(step.target)
        kind = self.steps[step.target.step].makes or ""
        if text := self._special(step, owner, args):
            return text
        if step.name in interface.ATTRIBUTES.get(kind, ()):
            return f"{owner}.{js_name(step.name)}"
        parameters = inspect.signature(interface.METHODS[kind][step.name]).parameters
        if all(parameter.kind is parameter.KEYWORD_ONLY for parameter in parameters.values()):
            words = [v(args)] if args else []
        else:
            words = self._in_order([args.get(name) for name in parameters])
        text = f"{owner}.{method_name(step.name)}({', '.join(words)})"
        if step.name == "pop_error_scope_sync":
            return f"(await {text})?.constructor.name ?? null"
        if step.name == "get_mapped_range":
            return f"new Uint8Array({text})"
        return f"await {text}" if step.name.endswith("_sync") else text

    def _in_order(self, values: list[Any]) -> list[str]:
        while values and values[-1] is None:
            values.pop()
        return ["undefined" if value is None else self.value(value) for value in values]

    def _special(self, step: Step, owner: str, args: dict[str, Any]) -> str:
        """The fixture's calls that JavaScript lacks."""
        v = self.value
        if step.name == STORE:
            return f"bytes({owner}).set({self._bytes(args['data'])}, {args['offset']})"
        if step.name in _COPIES:
            return self._copy(step, owner)
        if step.name == "create_buffer_with_data":
            return f"upload({owner}, {v(args['data'])}, {v(args['usage'])})"
        if step.name == "read_buffer":
            window = [args.get("buffer_offset") or None, args.get("size") or None]
            words = self._in_order([args["buffer"], *window])
            return f"await read({owner.removesuffix('.queue')}, {', '.join(words)})"
        if step.name == LIMIT and step.target:
            return self.ask(Limit(step.target.step, args["limit"]))
        return {
            WAIT: f"await {owner}.queue.onSubmittedWorkDone()",
            "lost": f"await lostReason({owner})",
            "features": f"[...{owner}.features].sort()",
            "sync_wait": f"await {owner}",
            "collect_uncaptured_errors": f"takeErrors = collectErrors({owner})",
            "take_uncaptured_errors": "await takeErrors()",
        }.get(step.name, "")

    def _bytes(self, value: Ref | Data) -> str:
        text = self.value(value)
        is_bytes = re.match(r"new Uint8Array|randomBytes|concat|bytes", text)
        return text if is_bytes else f"bytes({text})"

    def _copy(self, step: Step, buffer: str) -> str:
        """Mapped ranges may not overlap, so copies that do share one of the whole mapping."""
        same = [s for s in self.trace.steps if s.target == step.target and not s.error]
        maps = [s for s in same if "mode" in s.args and s.id < step.id]
        opened, start = (maps[-1].id, maps[-1].args.get("offset", 0)) if maps else (-1, 0)
        length = maps[-1].args.get("size") if maps else None

        def window(copy: Step) -> tuple[int, int | None]:
            offset, size = copy.args.get("buffer_offset"), copy.args.get("size")
            offset = start if offset is None else offset
            if ref := copy.args.get("data"):
                made = self.steps[ref.step]
                size = made.args["data"].size if made.name == HOST else made.value
                size = -(-(ref.window[1] if ref.window else size) // 4) * 4
            return offset, start + length - offset if size is None and length else size

        later = itertools.takewhile(lambda s: s.name != "unmap", (s for s in same if s.id > opened))
        copies = [s for s in later if s.name in _COPIES and not s.may_fail]
        spans = sorted((at, at + (size or math.inf)) for at, size in map(window, copies))
        offset, size = window(step)
        if step in copies and any(a[1] > b[0] for a, b in itertools.pairwise(spans)):
            memory = f"mapping{copies[0].id}"
            whole = f"{buffer}.getMappedRange({', '.join(self._in_order([start, length]))})"
            memory = f"({memory} = {whole})" if step is copies[0] else memory
            words = self._in_order([Source(memory), offset - start, size])
        else:
            words = [f"{buffer}.getMappedRange({', '.join(self._in_order([offset, size]))})"]
        view = f"new Uint8Array({', '.join(words)})"
        if step.name == "write_mapped":
            return f"{view}.set({self._bytes(step.args['data'])})"
        return f"{view}.slice()" if step.args.get("copy", True) else view

    def _arguments(self, step: Step) -> dict[str, Any]:
        args = {str(k): value for k, value in step.args.items() if k != "label" or value}
        for name, value in args.items():
            if family := flag_family(step, name):
                args[name] = _flags(family, value)
        match step.name:
            case "request_device_sync":
                args["required_limits"] = self._limits_of(step)
                return {name: value for name, value in args.items() if value}
            case "create_shader_module":
                if not isinstance(args["code"], str):
                    raise Unscriptable("a browser takes only WGSL")
                args["code"] = Source(self.source(args["code"]))
            case "write_buffer" | "set_immediates" if args.keys() & _WINDOW_OF_DATA:
                args["data"] = Source(self._bytes(args["data"]))  # so that its window is in bytes
            case "set_bind_group":
                offsets = args.get("dynamic_offsets_data") or None
                if args.get("dynamic_offsets_data_start") is not None:
                    offsets = Source(f"new Uint32Array({self.value(offsets or [])})")
                args |= {"bind_group": args["bind_group"] or Source("null")}
                args |= {"dynamic_offsets_data": offsets}
        return args

    def _limits_of(self, request: Step) -> Any:
        """A request for the adapter's best stays one, whichever adapter that is."""
        given, best = request.args.get("required_limits") or {}, self.target.device.limits
        if not best or given.keys() != best.keys():
            return given
        own = self.value(limits_to_require(self.trace, request, best))
        all_best = f"limitsOf({self.value(request.target)})"
        return Source(all_best if own == "{}" else f"{{ ...{all_best}, {own[2:]}")


def _flags(family: str, value: Any) -> Any:
    names = [f"GPU{family}.{name}" for name in flag_names(family, value)]
    return Source(" | ".join(names)) if names else value
