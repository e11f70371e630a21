"""Calls made with no current context."""

from concurrent.futures import ThreadPoolExecutor

from gpuconform import expect_refusal, rule, sweep
from support.cuda import assert_works

#: Calls that take no handle from which the driver could tell a context.
CALLS = {
    "cuMemAlloc": lambda cuda: cuda.allocate(256),
    "cuMemAllocPitch": lambda cuda: cuda.allocate_pitched(256, 2),
    "cuMemGetInfo": lambda cuda: cuda.memory_info(),
    "cuStreamCreate": lambda cuda: cuda.create_stream(),
    "cuCtxSynchronize": lambda cuda: cuda.synchronize(),
    "cuCtxGetDevice": lambda cuda: cuda.call("cuCtxGetDevice"),
}


@rule("cuda.error.no-context")
@sweep(call=CALLS)
def test_a_call_after_the_context_was_popped(cuda, call):
    """A call that works with a context fails without one, and the context is none the worse."""
    call(cuda)
    context = cuda.call("cuCtxPopCurrent")
    try:
        with expect_refusal("CUDA_ERROR_INVALID_CONTEXT"):
            call(cuda)
    finally:
        cuda.call("cuCtxPushCurrent", context)
    assert_works(cuda)


@rule("cuda.error.no-context")
@sweep(call=CALLS)
def test_a_new_thread_has_no_context(cuda, call):
    """A context is current only in the threads that were given it."""
    context = cuda.call("cuCtxGetCurrent")
    with ThreadPoolExecutor(1) as thread:
        with expect_refusal("CUDA_ERROR_INVALID_CONTEXT"):
            thread.submit(call, cuda).result()
        thread.submit(cuda.call, "cuCtxSetCurrent", context).result()
        thread.submit(call, cuda).result()
