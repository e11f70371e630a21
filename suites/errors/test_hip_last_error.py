"""The error that HIP saves for each thread. Both queries return it as their own status."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from gpuconform import GpuError, expect_refusal, rule

pytestmark = rule("hip.error.last")

CODE = "hipErrorInvalidDevice"


def cause_error(hip):
    with contextlib.suppress(GpuError):
        hip.call("hipGetLastError")
    hip.call("hipPeekAtLastError")
    with expect_refusal(CODE):
        hip.call("hipSetDevice", hip.call("hipGetDeviceCount"))


def test_get_resets_and_peek_does_not(hip):
    """Peeking shows the error any number of times, and getting shows it once."""
    cause_error(hip)
    for query in ("hipPeekAtLastError", "hipPeekAtLastError", "hipGetLastError"):
        with expect_refusal(CODE):
            hip.call(query)
    hip.call("hipPeekAtLastError")
    hip.call("hipGetLastError")


def test_a_later_success(hip):
    """Before HIP 7.0 a call that succeeds overwrites the error. Since then the error stays."""
    stays = hip.call("hipRuntimeGetVersion") >= 70_000_000
    cause_error(hip)
    hip.allocate(256)
    with expect_refusal(CODE) if stays else contextlib.nullcontext():
        hip.call("hipGetLastError")


def test_each_thread_has_its_own(hip):
    """Another thread neither sees the error nor resets it."""
    cause_error(hip)
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(hip.call, "hipGetLastError").result()
        except GpuError as error:
            pytest.fail(f"a new thread saw {error.code}")
    with expect_refusal(CODE):
        hip.call("hipGetLastError")
