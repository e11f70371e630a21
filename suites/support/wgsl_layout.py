"""Checks that a shader finds each scalar of a type where the host's model puts it."""

import random
import re

import numpy as np

from gpuconform import nonzero_bytes
from support.webgpu import compile_shader, dispatch, read, upload
from support.wgsl import require_f16, run, shader
from support.wgsl_types import parse_type, round_up

#: Bytes after the value, so that a layout that is too long shows where it reads and writes.
_SLACK = 256
#: Halves that count up from here are ordinary f16 values, and pairs of them ordinary f32 values.
_FIRST_HALF = 0x3C00


def _numbered_bytes(size):
    """Data in which every scalar has a value that tells its offset."""
    return (np.arange(round_up(16, size + _SLACK) // 2, dtype=np.uint16) + _FIRST_HALF).view("u1")


def _bits(data, leaf):
    return int.from_bytes(data[leaf.offset : leaf.offset + leaf.size].tobytes(), "little")


def _indexed_at_run_time(path):
    return re.sub(r"\[(\d+)\]", r"[zero + \1]", path)


def _load(variable, path, leaf):
    value = leaf._replace(path=path).load(variable)
    return f"bitcast<u32>(f32({value}))" if leaf.scalar == "f16" else f"bitcast<u32>({value})"


def _store(variable, path, leaf, word):
    value = f"bitcast<{leaf.scalar}>({word})" if leaf.size == 4 else f"f16(bitcast<f32>({word}))"
    return leaf._replace(path=path).store(variable, value)


def _as_word(data, leaf):
    """A leaf's value as it passes through a u32: an f16 travels as the bits of an f32."""
    bits = _bits(data, leaf)
    return bits if leaf.size == 4 else int(np.float32(np.uint16(bits).view("f2")).view("u4"))


def check_reads(webgpu, text, space):
    """Read every scalar by constant indices, by run-time indices, and from a copy of the whole."""
    __tracebackhide__ = True
    require_f16(webgpu, text)
    layout = parse_type(text)
    ways = {"by member": ("source", str), "by run-time index": ("source", _indexed_at_run_time)}
    body = "let zero = data[0];"
    if layout.constructible:
        ways["from a whole load"] = ("whole", str)
        body += "let whole = source;"
    reads = [(way, leaf) for way in ways for leaf in layout.leaves]
    for slot, (way, leaf) in enumerate(reads):
        variable, spell = ways[way]
        body += f"data[{slot + 1}] = {_load(variable, spell(leaf.path), leaf)};"
    declarations = (
        f"{layout.declarations} @group(0) @binding(1) var<{space}> source: {layout.name};"
    )
    source = _numbered_bytes(layout.size)
    seen = run(webgpu, shader(body, declarations), np.zeros(len(reads) + 1, "u4"), source)
    for (way, leaf), word in zip(reads, seen[1:].tolist(), strict=True):
        if word != _as_word(source, leaf):
            offsets = range(0, source.size - 3, 2)
            found = [at for at in offsets if _as_word(source, leaf._replace(offset=at)) == word]
            got = f"offset {found[0]}" if found else f"the value {word:#x}, which is nowhere"
            raise AssertionError(
                f"source{leaf.path} read {way}: expected offset {leaf.offset}, got {got}"
            )


def _write_in_every_way(webgpu, text):
    """Store the same value in several ways. Returns the value, the filler, and each way's bytes."""
    require_f16(webgpu, text)
    layout = parse_type(text)
    source = _numbered_bytes(layout.size)

    def stores(variable, spell=str):
        return "".join(
            _store(variable, spell(leaf.path), leaf, f"data[{slot + 1}]")
            for slot, leaf in enumerate(layout.leaves)
        )

    ways = {"by member": stores("out1"), "by run-time index": stores("out2", _indexed_at_run_time)}
    if layout.constructible:
        ways["whole"] = f"var value: {layout.name}; {stores('value')} out3 = value;"
        ways["as a copy of a buffer"] = "out4 = out1;"
    declarations = layout.declarations + "".join(
        f"@group(0) @binding({slot}) var<storage, read_write> out{slot}: {layout.name};"
        for slot in range(1, len(ways) + 1)
    )
    code = shader("let zero = data[0];" + "".join(ways.values()), declarations)
    words = np.uint32([0, *(_as_word(source, leaf) for leaf in layout.leaves)])
    # Each target has a filler of its own, so that padding copied from another one shows.
    before = {way: nonzero_bytes(source.size, seed) for seed, way in enumerate(ways)}
    targets = {way: upload(webgpu, filler) for way, filler in before.items()}
    dispatch(webgpu, compile_shader(webgpu, code), upload(webgpu, words), *targets.values())
    return source, {way: (before[way], read(webgpu, targets[way], "u1")) for way in ways}


def check_writes(webgpu, text):
    """Every scalar lands at its offset, and no other byte changes."""
    __tracebackhide__ = True
    layout = parse_type(text)
    source, results = _write_in_every_way(webgpu, text)
    for way, (before, after) in results.items():
        for leaf in layout.leaves:
            if _bits(after, leaf) != _bits(source, leaf):
                value = source[leaf.offset : leaf.offset + leaf.size].tobytes()
                found = after.tobytes().find(value)
                raise AssertionError(
                    f"out{leaf.path} written {way}: expected offset {leaf.offset}, "
                    f"got {f'offset {found}' if found >= 0 else 'no write'}"
                )
            before[leaf.offset : leaf.offset + leaf.size] = after[leaf.offset :][: leaf.size]
        if (changed := np.flatnonzero(before != after)).size:
            raise AssertionError(
                f"a value written {way} changed {changed.size} bytes of padding or beyond, "
                f"first at {changed[0]}"
            )


def generated_structs(count, leaves, seed, *, attributes=False):
    """Random structs, the same in every run. `attributes` puts @align and @size on members."""
    # Only `random()` is promised to give the same sequence in every version of Python.
    draw = random.Random(seed).random

    def pick(choices):
        return choices[int(draw() * len(choices))]

    def member(depth):
        kind = pick(["leaf", "leaf", "leaf", "array", "struct"]) if depth else "leaf"
        if kind == "array":
            return f"array<{member(depth - 1)},{pick([1, 2, 3])}>"
        if kind == "struct":
            return braces([member(depth - 1) for _ in range(pick([1, 2, 3]))])
        return pick(leaves)

    def attributed(text):
        layout = parse_type(text)
        align = f"@align({layout.align * pick([1, 2, 4])})"
        size = f"@size({layout.size + pick([0, 4, 12, 20])})"
        return pick(["", align, size, align + size]) + text

    def braces(members):
        return "{" + ",".join(members) + "}"

    structs = []
    while len(structs) < count:
        members = [member(2) for _ in range(pick([2, 3, 4, 5]))]
        text = braces(map(attributed, members) if attributes else members)
        if len(parse_type(text).leaves) <= 32:
            structs.append(text)
    return {text: text for text in structs}


def declaring(text, space="storage, read_write"):
    """A module that uses one buffer of this type, and does nothing with it."""
    layout = parse_type(text)
    variable = f"@group(0) @binding(1) var<{space}> source: {layout.name};"
    return shader("_ = &source;", f"{layout.declarations} {variable}")
