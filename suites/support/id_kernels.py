"""Portable kernels that report their IDs, and what the host expects of them."""

import numpy as np

from gpuconform import Program, assert_same_values
from support.transfers import freeing
from support.word_kernels import read_words

_program = Program()
_BUILTINS = ("global_id", "local_id", "group_id", "group_count", "group_size")
_FIELDS = [(name, axis) for name in _BUILTINS for axis in "xyz"]
_NAMES = [*(f"{name}.{axis}" for name, axis in _FIELDS), "local_index"]
_UNWRITTEN = b"\xee"

# An invocation's row follows from its group and local IDs, and from sizes that the host gives.
# One whose IDs are out of range is counted in the row after the last, and writes nothing else.
RECORD_IDS = _program.kernel(
    "record_ids",
    {"shape": "read", "visits": "atomic", "ids": "write"},
    wgsl="""
        let count = vec3u(shape[0], shape[1], shape[2]);
        let size = vec3u(shape[3], shape[4], shape[5]);
        if any(group_id >= count) || any(local_id >= size) {
            atomicAdd(&visits[shape[6]], 1u);
            return;
        }
        let outer = (group_id.z * count.y + group_id.y) * count.x + group_id.x;
        let row = ((outer * size.z + local_id.z) * size.y + local_id.y) * size.x + local_id.x;
        atomicAdd(&visits[row], 1u);
    """
    + "\n        ".join(f"ids[row * 16u + {i}u] = {name};" for i, name in enumerate(_NAMES)),
    c="""
        if (GROUP_ID(x) >= shape[0] || GROUP_ID(y) >= shape[1] || GROUP_ID(z) >= shape[2] ||
            LOCAL_ID(x) >= shape[3] || LOCAL_ID(y) >= shape[4] || LOCAL_ID(z) >= shape[5]) {
            ATOMIC_ADD(visits, shape[6], 1u);
            return;
        }
        uint outer = (uint)((GROUP_ID(z) * shape[1] + GROUP_ID(y)) * shape[0] + GROUP_ID(x));
        uint inner = (uint)((LOCAL_ID(z) * shape[4] + LOCAL_ID(y)) * shape[3] + LOCAL_ID(x));
        uint row = outer * shape[3] * shape[4] * shape[5] + inner;
        ATOMIC_ADD(visits, row, 1u);
        ids[row * 16u + 15u] = inner;
    """
    + "\n        ".join(
        f"ids[row * 16u + {i}u] = (uint){name.upper()}({axis});"
        for i, (name, axis) in enumerate(_FIELDS)
    ),
)

#: For each axis: the ID less a bias as an integer, its seventh, its sign, both as floats, and
#: the ID less the size of the grid, made of the other built-ins as signed integers.
#: `place` holds the first ID to report on x, the grid's reported extent, and the bias.
CONVERT_IDS = _program.kernel(
    "convert_ids",
    {"place": "read", "results": "write"},
    wgsl="""
        let x = global_id.x - place[0];
        if x >= place[1] || global_id.y >= place[2] || global_id.z >= place[3] { return; }
        let row = ((global_id.z * place[2] + global_id.y) * place[1] + x) * 18u;
        let moved = vec3i(global_id) - i32(place[4]);
        let floats = vec3f(global_id);
        let back = (vec3i(group_id) - vec3<i32>(group_count)) * vec3i(group_size) + vec3i(local_id);
    """
    + "\n        ".join(
        f"results[row + {6 * i}u] = u32(i32(global_id.{axis}) - i32(place[4])); "
        f"results[row + {6 * i + 1}u] = u32(moved.{axis} / 7); "
        f"results[row + {6 * i + 2}u] = u32(moved.{axis} < 0); "
        f"results[row + {6 * i + 3}u] = bitcast<u32>(f32(moved.{axis})); "
        f"results[row + {6 * i + 4}u] = bitcast<u32>(floats.{axis}); "
        f"results[row + {6 * i + 5}u] = u32(back.{axis});"
        for i, axis in enumerate("xyz")
    ),
    c="""
        uint across = (uint)GLOBAL_ID(x) - place[0];
        if (across >= place[1] || GLOBAL_ID(y) >= place[2] || GLOBAL_ID(z) >= place[3]) return;
        uint row = (uint)((GLOBAL_ID(z) * place[2] + GLOBAL_ID(y)) * place[1] + across) * 18u;
        int moved;
    """
    + "\n        ".join(
        f"moved = (int)GLOBAL_ID({axis}) - (int)place[4]; "
        f"results[row + {6 * i}u] = (uint)moved; "
        f"results[row + {6 * i + 1}u] = (uint)(moved / 7); "
        f"results[row + {6 * i + 2}u] = moved < 0 ? 1u : 0u; "
        f"results[row + {6 * i + 3}u] = FLOAT_BITS((float)moved); "
        f"results[row + {6 * i + 4}u] = FLOAT_BITS((float)GLOBAL_ID({axis})); "
        f"results[row + {6 * i + 5}u] = (uint)(((int)GROUP_ID({axis}) - (int)GROUP_COUNT({axis}))"
        f" * (int)GROUP_SIZE({axis}) + (int)LOCAL_ID({axis}));"
        for i, axis in enumerate("xyz")
    ),
)

#: For each built-in: 1 if taking 2 from it (it is 0 or 1) wraps around, and 0 if it goes negative.
ARE_UNSIGNED = _program.kernel(
    "are_unsigned",
    {"results": "write"},
    wgsl="\n".join(
        f"let v{i} = {name}.{axis}; results[{i}] = u32(v{i} - 2 > 0);"
        for i, (name, axis) in enumerate(_FIELDS)
    ),
    c="\n".join(
        f"results[{i}] = {name.upper()}({axis}) - 2 > 0 ? 1u : 0u;"
        for i, (name, axis) in enumerate(_FIELDS)
    ),
)


def grid_points(extent):
    """Every (x, y, z) below an extent, with x changing fastest."""
    return np.indices(extent[::-1], np.uint32).reshape(3, -1)[::-1].T


def unwritten(gpu, words):
    return freeing(gpu, gpu.upload(_UNWRITTEN * 4 * words))


def check_ids(gpu, groups, size):
    """Launch a grid, and check that each of its points ran once and saw the right IDs."""
    __tracebackhide__ = True
    inner, outer = grid_points(size), grid_points(groups)
    total = len(inner) * len(outer)
    shape = gpu.upload(np.array([*groups, *size, total], np.uint32))
    with (
        freeing(gpu, gpu.upload(bytes(4 * total + 4))) as visits,
        unwritten(gpu, 16 * total) as ids,
    ):
        gpu.dispatch(RECORD_IDS, [shape, visits, ids], groups, size)
        counts, seen = read_words(gpu, visits), read_words(gpu, ids).reshape(total, 16)
    assert counts[-1] == 0, f"{counts[-1]} invocations had IDs outside the grid"
    assert_same_values(counts[:-1], 1, "visits to each point, by group and then local index")
    local_id, group_id = np.tile(inner, (len(outer), 1)), np.repeat(outer, len(inner), axis=0)
    local_index = np.tile(np.arange(len(inner)), len(outer))
    columns = [*(group_id * size + local_id).T, *local_id.T, *group_id.T, *groups, *size]
    for name, column, expected in zip(_NAMES, seen.T, [*columns, local_index], strict=True):
        assert_same_values(column, expected, name)
