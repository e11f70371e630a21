"""Every way that the portable interface has to put bytes into a buffer, or to get them out."""

import contextlib

from gpuconform import assert_same_bytes, nonzero_bytes
from support.boundaries import describe
from support.word_kernels import copy_words

#: From the host, through a mapping, by a copy on the device, and by a kernel.
ROUTES = ("host", "mapping", "copy", "kernel")


def route_unit(gpu, route):
    """What the route's offsets and sizes are multiples of."""
    return 4 if route == "kernel" else gpu.limits.copy_alignment


@contextlib.contextmanager
def freeing(gpu, buffer):
    """Free a buffer after the block, so that a sweep holds one subcase's memory at a time."""
    try:
        yield buffer
    finally:
        gpu.free(buffer)


def put(gpu, route, buffer, data, offset=0):
    if route == "host":
        gpu.write(buffer, data, offset)
    elif route == "mapping":
        gpu.write_mapped(buffer, data, offset)
    else:
        with freeing(gpu, gpu.upload(data)) as source:
            if route == "copy":
                gpu.copy(source, buffer, None, offset)
            else:
                copy_words(gpu, source, buffer, source.size, result_offset=offset)


def get(gpu, route, buffer, window=None):
    if route == "host":
        return gpu.read(buffer, window)
    if route == "mapping":
        return gpu.read_mapped(buffer, window)
    offset, size = buffer.span(window)
    # The result starts dirty, or a transfer that never happens would pass for one of zeros.
    with freeing(gpu, gpu.upload(b"\xee" * size)) as result:
        if route == "copy":
            gpu.copy(buffer, result, window)
        else:
            copy_words(gpu, buffer, result, size, source_offset=offset)
        return gpu.read(result)


class Mirror:
    """A buffer that starts full of distinct bytes, and the bytes that it should hold."""

    def __init__(self, gpu, size, seed=0, *, read_only=False):
        self.gpu = gpu
        self.expected = nonzero_bytes(size, seed)
        self.buffer = gpu.upload(self.expected, read_only=read_only)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.gpu.free(self.buffer)

    def put(self, route, window, seed=1):
        self.expected[window] = data = nonzero_bytes(window.stop - window.start, seed)
        put(self.gpu, route, self.buffer, data, window.start)

    def clear(self, window):
        self.gpu.clear(self.buffer, window)
        self.expected[window] = 0

    def fill(self, pattern, window):
        self.gpu.fill(self.buffer, pattern, window)
        self.expected[window].reshape(-1, pattern.size)[:] = pattern

    def copy_from(self, source, window, offset):
        self.gpu.copy(source.buffer, self.buffer, window, offset)
        self.expected[offset : offset + window.stop - window.start] = source.expected[window]

    def words(self, window=slice(None)):
        """The expected words of a window, to read or to assign to."""
        return self.expected[window].view("u4")

    def check(self, note=""):
        __tracebackhide__ = True
        assert_same_bytes(self.gpu.read(self.buffer), self.expected, note)

    def check_windows(self, windows):
        """Check every byte, and name the window nearest to the first wrong one."""
        __tracebackhide__ = True
        seen = self.gpu.read(self.buffer)
        first = int((seen != self.expected).argmax()) if seen.size == self.expected.size else 0
        nearest = min(windows, key=lambda w: max(w.start - first, first - w.stop))
        assert_same_bytes(seen, self.expected, describe(nearest))
