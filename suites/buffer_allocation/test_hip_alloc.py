"""Where HIP's allocator differs from CUDA's."""

import numpy as np

from gpuconform import GpuError, isolated, observe, rule, sweep
from support.cuda import assert_works


@rule("hip.alloc.size-zero")
def test_size_zero_gives_null(hip):
    """One byte gives a pointer, and none gives null with no error."""
    assert hip.allocate(1)
    assert hip.allocate(0) == 0


@rule("hip.alloc.size-zero")
@sweep(shape=[(0, 1), (16, 0), (0, 0)])
def test_a_pitched_size_of_zero_gives_null(hip, shape):
    """hipMallocPitch gives null with no error when either extent is zero."""
    assert hip.allocate_pitched(16, 1, None)[0]
    assert hip.allocate_pitched(*shape, None)[0] == 0


@rule("hip.free.pointer")
def test_freeing_null_does_nothing(hip):
    """Null is accepted."""
    hip.free(0)
    assert_works(hip)


@isolated
@rule("hip.free.pointer")
@sweep(pointer=["freed", "never-allocated", "pageable-host", "page-locked-host"])
def test_freeing_a_bad_pointer_fails(hip, pointer):
    """Only a live device pointer can be freed."""
    # The fixture must not hold this, since a wrong hipFree would release it.
    page_locked, pageable = int(hip.call("hipHostMalloc", 4096, 0)), np.zeros(4096, np.uint8)
    block = hip.allocate(4096)
    hip.free(block)
    bad = {"freed": block, "pageable-host": pageable.ctypes.data, "page-locked-host": page_locked}
    try:
        hip.free(bad.get(pointer, 4096))
    except GpuError as error:
        observe("hip.free.pointer", error.code)
    else:
        raise AssertionError("expected an error, but the call was accepted")
    assert_works(hip)
