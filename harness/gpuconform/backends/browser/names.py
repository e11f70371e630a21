"""wgpu-py's spelling of WebGPU's names, and JavaScript's."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping


@functools.cache
def js_name(name: str) -> str:
    """`max-texture-dimension-2d` is `maxTextureDimension2D`, and `map_state` is `mapState`."""
    return re.sub(r"[-_](\dd|.)", lambda match: match[1].upper(), name)


def limits_from_js(limits: Mapping[str, int]) -> dict[str, int]:
    return {re.sub(r"\dD|[A-Z]", r"-\g<0>", name).lower(): limits[name] for name in limits}
