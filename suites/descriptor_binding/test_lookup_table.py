"""An image pipeline that has crashed drivers in their descriptor heaps."""

import numpy as np

from gpuconform import Program, assert_same_values, rule, sweep

WIDTH, HEIGHT, CHANNELS = 1280, 768, 3
GROUP = 16

# Portable arrays hold words, so an invocation unpacks four 16-bit samples and packs four bytes.
_STEP = """
    at = (y * {width}u + x * 4u + {lane}u) * {channels}u + channel;
    level = (picture[at / 2u] >> (at % 2u * 16u)) & 0xffffu;
    bytes |= ((table[level / 4u] >> (level % 4u * 8u)) & 0xffu) << {shift}u;
"""
_BODY = "".join(_STEP.format(width=WIDTH, channels=CHANNELS, lane=n, shift=8 * n) for n in range(4))
_BODY += f"    planes[(channel * {HEIGHT}u + y) * {WIDTH // 4}u + x] = bytes;"

APPLY_TABLE = Program().kernel(
    "apply_table",
    {"table": "read", "picture": "read", "planes": "write"},
    wgsl="    let x = global_id.x; let y = global_id.y; let channel = global_id.z;\n"
    "    var at = 0u; var level = 0u; var bytes = 0u;" + _BODY,
    c="    uint x = (uint)GLOBAL_ID(x), y = (uint)GLOBAL_ID(y), channel = (uint)GLOBAL_ID(z);\n"
    "    uint at, level, bytes = 0u;" + _BODY,
)


@rule("portable.binding.slots", "portable.binding.window", "portable.ids.values")
@sweep(read_only=[False, True])
def test_a_lookup_table_applied_to_an_image(gpu, read_only):
    """65,536 bytes map an interleaved 1280x768x3 image to planes, in groups of 16, twice over."""
    chance = np.random.default_rng(0)
    picture = chance.integers(0, 1 << 16, (HEIGHT, WIDTH, CHANNELS), np.uint16)
    picture[0, 0], picture[-1, -1] = 0, 0xFFFF
    source = gpu.upload(picture, read_only=read_only)
    planes = gpu.allocate(picture.size)
    for _ in range(2):
        table = chance.integers(0, 256, 1 << 16, np.uint8)
        bindings = [gpu.upload(table, read_only=read_only), source, planes]
        gpu.dispatch(APPLY_TABLE, bindings, (WIDTH // 4 // GROUP, HEIGHT, CHANNELS), GROUP)
        seen = gpu.read(planes).reshape(CHANNELS, HEIGHT, WIDTH)
        assert_same_values(seen, table[picture].transpose(2, 0, 1), "by channel, row and column")
