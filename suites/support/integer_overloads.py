"""The share of the integer operations, conversions and packing that a default run tries.

Every operation runs on every type from a buffer. Compiling is what costs, so the other forms get
fewer types.
"""

import math
import zlib
from functools import partial

from gpuconform import batched, operation_launch
from gpuconform import kernels as k
from support import operations

#: In one launch, enough for every pair of edge values and some random ones.
_NUMBERS = 768


def _rank(salt, thing):
    return zlib.crc32(f"{salt} {thing}".encode())


def _is_variant(overload):
    """Another way to write an operator, with no code of its own for each type."""
    return overload.name.startswith(("scalar_", "choose_")) or overload.name.endswith(
        ("_scalar", "_lanes", "_mask")
    )


def _is_rounded(overload):
    modes = "_nearest", "_toward_zero", "_up", "_down"
    return overload.name.startswith("to_") and overload.name.endswith(modes)


def _is_slang_on_cpu(gpu):
    return gpu.api == "slang" and "cpu" in gpu.kernel_target.options


def _spoils_a_batch(gpu, overload):
    """Slang's C++ and CUDA lack these functions, and finding each in a batch takes many builds."""
    scalar = k.scalar_of(overload.generic)
    is_narrow = overload.name in ("min", "max", "clamp", "abs") and scalar.bits < 32
    is_missing = is_narrow or overload.name in ("sign", "multiply_add")
    return is_missing and gpu.adapter.backend in ("slang-cpu", "slang-cuda")


def merged(gpu, launches):
    """As `batched`, with fewer programs, and kernels of a size that suits the compiler."""
    parts = 256 if _is_slang_on_cpu(gpu) else 12 if operations.is_rusticl(gpu) else 32
    return batched(gpu, launches, 256, parts=parts)


def _few_types(groups, count, salt):
    """Of each row, the lists of shapes of `count` types, from both signs in turn."""
    by_row = {}
    for alike in sorted(groups, key=lambda alike: _rank(salt, alike[0])):
        kinds = by_row.setdefault(alike[0].operation, {})
        kinds.setdefault(k.scalar_of(alike[0].generic).kind, []).append(alike)
    chosen = []
    for kinds in by_row.values():
        turns = [(turn, alike) for each in kinds.values() for turn, alike in enumerate(each)]
        chosen += [alike for _, alike in sorted(turns, key=lambda it: it[0])[:count]]
    return chosen


def _on_device(gpu, overload):
    needs = {"f16": "float16", "f64": "float64"}
    scalars = set(map(k.scalar_of, (*overload.arguments, overload.result)))
    names = [needs.get(str(it), f"int{it.bits}") for it in scalars if it.bits not in (1, 32)]
    return all(name in gpu.capabilities for name in names)


def _types_to_try(gpu, groups, form):
    plain = [alike for alike in groups if not _is_variant(alike[0])]
    if form == "buffer":
        return plain + _few_types([it for it in groups if _is_variant(it[0])], 2, form)
    plain = [alike for alike in plain if not _is_rounded(alike[0])]
    if form == "nested":
        return _few_types(plain, 1, form)
    # Every WebGPU implementation has a folder of its own, with code for each type.
    return plain if gpu.api == "webgpu" else _few_types(plain, 2, form)


def _vector(alike, form):
    """A source type keeps to one width, so that its conversions can share their buffers."""
    is_conversion = alike[0].operation.family == "conversion"
    vectors = [it for it in alike if not operations.is_scalar(it)] or alike
    return min(vectors, key=lambda it: _rank(form, it.generic if is_conversion else it))


def _is_tried_as_vector(gpu, alike, form):
    """WGSL's const declarations fold a vector of each operation, so here it folds the scalar."""
    is_folded_by_webgpu = form == "constant" and gpu.api == "webgpu"
    if is_folded_by_webgpu and alike[0].operation.family == "integer":
        return False
    return _rank(form, alike[0]) % 3 == 0


def usual(gpu, overloads, form):
    """From a buffer, each row has the scalar of every type, and vectors of some types.

    What the device lacks is there once for each row, to skip with the reason.
    """
    groups = operations.shapes(gpu, overloads)
    apart = _few_types([alike for alike in groups if _spoils_a_batch(gpu, alike[0])], 1, form)
    groups = [alike for alike in groups if not _spoils_a_batch(gpu, alike[0])]
    tried = _types_to_try(gpu, [alike for alike in groups if _on_device(gpu, alike[0])], form)
    absent = _types_to_try(gpu, [it for it in groups if not _on_device(gpu, it[0])], form)
    absent = _few_types(absent, 1, form)
    if form != "buffer":
        shaped = [
            _vector(it, form) if _is_tried_as_vector(gpu, it, form) else it[0] for it in tried
        ]
        return [*(alike[0] for alike in absent), *shaped]
    rounded = [alike for alike in tried if _is_rounded(alike[0])]
    as_vectors = _few_types([alike for alike in tried if not _is_rounded(alike[0])], 4, form)
    as_vectors += [it for it in _few_types(rounded, 1, form) if _rank(form, it[0]) % 2]
    plain = [
        it[0]
        for it in (*apart, *absent, *tried)
        if operations.is_scalar(it[0]) or it not in as_vectors
    ]
    return list(dict.fromkeys([*plain, *(_vector(alike, form) for alike in as_vectors)]))


def remaining(gpu, overloads, form):
    tried = set(usual(gpu, overloads, form))
    groups = operations.shapes(gpu, overloads)
    return [it for alike in groups if _on_device(gpu, alike[0]) for it in alike if it not in tried]


def _count(overload, form):
    width = max(math.prod(k.shape_of(type)) for type in overload.arguments)
    least = 10 if overload.operation.family == "packing" else 2  # a tie leaves a whole word open
    return max(least, 12 // width) if form == "constant" else max(64, _NUMBERS // width)


def _is_invalid_from_slang(overload, is_constant):
    """Whether the validation layer refuses the SPIR-V that Slang makes of it."""
    call = overload.name, k.scalar_of(overload.arguments[0])
    is_folded_half = is_constant and call == ("as_f16", k.i16)
    return overload.name == "multiply_add" or call == ("to_bool", k.f64) or is_folded_half


def _launch(gpu, overload, **options):
    is_slang = gpu.adapter.backend == "slang-vulkan"
    if is_slang and _is_invalid_from_slang(overload, options.get("constant", False)):
        gpu.require_hazardous()
    return operation_launch(gpu, overload, **options)


def checks(gpu, overloads, form):
    """An axis for `sweep`. Launches of one type come together, since they can be merged."""
    launch = partial(_launch, gpu, **operations.FORMS[form])
    ordered = sorted(overloads, key=lambda it: (str(it.generic), str(it.result)))
    launches = {str(it): partial(launch, it, count=_count(it, form)) for it in ordered}
    apart = {str(it): launches.pop(str(it)) for it in ordered if _spoils_a_batch(gpu, it)}
    return merged(gpu, launches) | batched(gpu, apart, 1)
