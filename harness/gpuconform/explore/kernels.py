"""The kernels that sequences dispatch, as source text: this process may not load numpy.

Invocation i touches word i of each binding and no other, or adds to word 0 atomically. So no two
invocations race, and none leaves a binding that has a word for each. No kernel has a loop.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

#: An `update` array is read and then written.
Use = Literal["read", "write", "update", "atomic"]

_WGSL_FROM_GLOBAL = """\
let width = group_count * group_size;
let i = (global_id.z * width.y + global_id.y) * width.x + global_id.x;"""
_C_FROM_GLOBAL = """\
uint row = (uint)(GLOBAL_ID(z) * GROUP_COUNT(y) * GROUP_SIZE(y) + GLOBAL_ID(y));
uint i = (uint)(row * GROUP_COUNT(x) * GROUP_SIZE(x) + GLOBAL_ID(x));"""
_WGSL_FROM_LOCAL = """\
let group = (group_id.z * group_count.y + group_id.y) * group_count.x + group_id.x;
let i = group * group_size.x * group_size.y * group_size.z + local_index;"""
_C_FROM_LOCAL = """\
uint i = (uint)((GROUP_ID(z) * GROUP_COUNT(y) + GROUP_ID(y)) * GROUP_COUNT(x));
i = (uint)(((i + GROUP_ID(x)) * GROUP_SIZE(z) + LOCAL_ID(z)) * GROUP_SIZE(y));
i = (uint)((i + LOCAL_ID(y)) * GROUP_SIZE(x) + LOCAL_ID(x));"""


@dataclass(frozen=True)
class Kernel:
    arrays: dict[str, Use]
    wgsl: str
    c: str
    #: The model: numpy, over the words that the kernel touches, for `{count}` invocations.
    host: str

    def source(self, name: str) -> str:
        arrays = ", ".join(
            '"{}": "{}"'.format(array, "write" if use == "update" else use)
            for array, use in self.arrays.items()
        )
        wgsl, c = (body.replace("\n", "\n        ") for body in (self.wgsl, self.c))
        return (
            f'{name.upper()} = PROGRAM.kernel(\n    "{name}",\n    {{{arrays}}},\n'
            f'    wgsl="""\n        {wgsl}\n    """,\n    c="""\n        {c}\n    """,\n)'
        )


def _plain(arrays: dict[str, Use], statement: str, host: str) -> Kernel:
    return Kernel(
        arrays, f"{_WGSL_FROM_GLOBAL}\n{statement}", f"{_C_FROM_GLOBAL}\n{statement}", host
    )


#: The simplest first.
KERNELS = {
    "number_words": _plain(
        {"result": "write"},
        "result[i] = 0x01010101u + i;",
        "result[:] = 0x01010101 + np.arange({count})",
    ),
    "move_words": _plain(
        {"source": "read", "result": "write"}, "result[i] = source[i];", "result[:] = source"
    ),
    "add_ids": Kernel(
        {"total": "atomic"},
        f"{_WGSL_FROM_LOCAL}\natomicAdd(&total[0], i + 1u);",
        f"{_C_FROM_LOCAL}\nATOMIC_ADD(total, 0, i + 1u);",
        "total[:] += np.arange(1, {count} + 1).sum(dtype=np.uint32)",
    ),
    "fold_words": Kernel(
        {"source": "read", "total": "update"},
        f"{_WGSL_FROM_LOCAL}\ntotal[i] = total[i] * 31u + source[i] + i;",
        f"{_C_FROM_LOCAL}\ntotal[i] = total[i] * 31u + source[i] + i;",
        "total[:] = total * 31 + source + np.arange({count})",
    ),
    "swap_words": Kernel(
        {"left": "update", "right": "update"},
        f"{_WGSL_FROM_GLOBAL}\nlet kept = left[i]; left[i] = right[i]; right[i] = kept;",
        f"{_C_FROM_GLOBAL}\nuint kept = left[i]; left[i] = right[i]; right[i] = kept;",
        "left[:], right[:] = right.copy(), left.copy()",
    ),
    "mix_words": _plain(
        {"first": "read", "result": "write", "second": "read", "third": "read"},
        "result[i] = first[i] + 3u * second[i] + 5u * third[i];",
        "result[:] = first + 3 * second + 5 * third",
    ),
}
