"""Portable kernels: a WGSL body and a C body over the same named arrays of 32-bit words.

| meaning                  | WGSL                  | C                         |
|--------------------------|-----------------------|---------------------------|
| ID in the whole grid     | `global_id.x`         | `GLOBAL_ID(x)`            |
| ID in the group          | `local_id.x`          | `LOCAL_ID(x)`             |
| flat ID in the group     | `local_index`         |                           |
| the group's ID           | `group_id.x`          | `GROUP_ID(x)`             |
| number of groups         | `group_count.x`       | `GROUP_COUNT(x)`          |
| size of a group          | `group_size.x`        | `GROUP_SIZE(x)`           |
| add to an `atomic` array | `atomicAdd(&a[i], n)` | `ATOMIC_ADD(a, i, n)`     |
| a float's bits           | `bitcast<u32>(f)`     | `FLOAT_BITS(f)`           |
| a word's bits as a float | `bitcast<f32>(u)`     | `BITS_FLOAT(u)`           |

The C ID macros have the API's own type, with no cast. A backend's prelude defines the macros and
`uint`, and `KERNEL`, `READ_ARRAY(name)` and `WRITE_ARRAY(name)` for the signature. C bodies keep to
what OpenCL C, CUDA, HIP and Slang share: no pointer arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Literal

Access = Literal["read", "write", "atomic"]
Extent = tuple[int, int, int]

_WGSL_ARRAYS = {
    "read": "var<storage, read> {}: array<u32>;",
    "write": "var<storage, read_write> {}: array<u32>;",
    "atomic": "var<storage, read_write> {}: array<atomic<u32>>;",
}
_WGSL_BUILTINS = {
    "global_id": "@builtin(global_invocation_id) global_id: vec3u",
    "local_id": "@builtin(local_invocation_id) local_id: vec3u",
    "local_index": "@builtin(local_invocation_index) local_index: u32",
    "group_id": "@builtin(workgroup_id) group_id: vec3u",
    "group_count": "@builtin(num_workgroups) group_count: vec3u",
}


@dataclass(frozen=True, eq=False)
class Kernel:
    program: Program
    name: str
    #: In binding order. A `write` array may be read too.
    arrays: Mapping[str, Access]
    wgsl: str
    c: str

    def wgsl_source(self, group_size: Extent) -> str:
        """A whole module whose entry point is `main`, with array i at binding i of group 0."""
        size = ", ".join(map(str, group_size))
        lines = [
            f"@group(0) @binding({slot}) {_WGSL_ARRAYS[access].format(name)}"
            for slot, (name, access) in enumerate(self.arrays.items())
        ]
        if "group_size" in self.wgsl:
            lines.append(f"const group_size = vec3u({size});")
        builtins = ", ".join(text for name, text in _WGSL_BUILTINS.items() if name in self.wgsl)
        lines += [f"@compute @workgroup_size({size})", f"fn main({builtins}) {{", self.wgsl, "}"]
        return "\n".join(lines)

    def c_source(self) -> str:
        """The kernel's function, to follow a backend's prelude."""
        parameters = ", ".join(
            f"{'READ' if access == 'read' else 'WRITE'}_ARRAY({name})"
            for name, access in self.arrays.items()
        )
        return f"KERNEL void {self.name}({parameters}) {{\n{self.c}\n}}"


class Program:
    """Kernels that are compiled together, because one compilation can cost 1,000 runs."""

    def __init__(self) -> None:
        self.kernels: dict[str, Kernel] = {}

    def kernel(self, name: str, arrays: Mapping[str, Access], *, wgsl: str, c: str) -> Kernel:
        """Add a kernel. Do so at import, so that the program is whole before it is compiled."""
        if name in self.kernels:
            raise ValueError(f"the program already has a kernel named {name!r}")
        wgsl, c = (indent(dedent(body).strip(), "    ") for body in (wgsl, c))
        self.kernels[name] = Kernel(self, name, dict(arrays), wgsl, c)
        return self.kernels[name]

    def c_source(self) -> str:
        return "\n\n".join(kernel.c_source() for kernel in self.kernels.values())


def extent(size: int | Iterable[int]) -> Extent:
    """Fill the axes that were left out with 1."""
    x, y, z = (*(size if isinstance(size, Iterable) else (size,)), 1, 1)[:3]
    return int(x), int(y), int(z)
