"""Sizes, offsets and windows at the places where drivers break. A window is a slice of bytes."""

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

#: Where a counter of 8, 16, 24 or 32 bits, signed or not, runs out.
INTEGER_EDGES = (1 << 8, 1 << 15, 1 << 16, 1 << 24, 1 << 31, 1 << 32)


def round_up(value, unit):
    return -(-value // unit) * unit


def round_down(value, unit):
    return value // unit * unit


def around(value, unit=1):
    """The value and its two neighbours."""
    return [value - unit, value, value + unit]


def boundary_sizes(limit, unit=1, start=1):
    """Multiples of `unit` from `start` to `limit`: the first few, and around each power of two."""
    sizes = {count * unit for count in range(1, 10)}
    for exponent in range(limit.bit_length() + 1):
        sizes.update(around(round_up(1 << exponent, unit), unit))
    return sorted(size for size in sizes if start <= size <= limit)


def size_classes(limit, unit=1):
    """A size just past each power of two, and one midway to the next: an allocator's buckets."""
    powers = [1 << exponent for exponent in range(2, limit.bit_length())]
    sizes = {round_up(size, unit) for power in powers for size in (power + 1, power * 3 // 2)}
    return sorted(size for size in sizes if size <= limit)


def boundary_windows(size, unit=1, edges=None):
    """Windows of a buffer that start at, end at or straddle each edge, and that touch its ends.

    The edges are by default the powers of four from 16 up.
    """
    end = round_down(size, unit)
    if edges is None:
        edges = [1 << exponent for exponent in range(4, size.bit_length(), 2)]
    spans = [(0, end), (0, unit), (0, end - unit), (unit, end), (unit, end - unit)]
    spans.append((end - unit, end))
    for edge in (round_up(edge, unit) for edge in edges):
        spans += [(0, edge), (edge, end), (edge - unit, edge + unit), (edge, edge + unit)]
        spans += [(unit, edge), (unit, edge + unit), (unit, edge + 2 * unit)]
    return [slice(a, b) for a, b in dict.fromkeys(spans) if 0 <= a < b <= end]


def probe_windows(size, unit=1, width=256):
    """A few small, disjoint windows that stand for a large buffer: its ends and integer edges."""
    end, width = round_down(size, unit), round_up(width, 2 * unit)
    edges = [edge for edge in (*INTEGER_EDGES, GIB) if edge % unit == 0]
    spans = [(0, width), (end - width, end)]
    spans += [(edge - width // 2, edge + width // 2) for edge in edges]
    merged = []
    for start, stop in sorted((max(a, 0), min(b, end)) for a, b in spans if a < end):
        if merged and start < merged[-1].stop:
            start = merged.pop().start
        merged.append(slice(start, stop))
    return merged


def packed_windows(offsets, sizes, alignment=256, guard=16):
    """A window for each offset and size, laid out in one buffer with guard bytes between them.

    Each starts at its offset past a multiple of `alignment`. Returns them and the buffer's size.
    """
    windows, end = [], 0
    for offset in offsets:
        for size in sizes:
            start = round_up(end + guard, alignment) + offset
            end = start + size
            windows.append(slice(start, end))
    return windows, round_up(end + guard, alignment)


def describe(window):
    return f"window {window.start}..{window.stop}"
