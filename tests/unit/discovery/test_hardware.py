"""One card has a name under each driver, and its adapters must still take turns."""

import threading
from types import SimpleNamespace

import pytest

import helpers
from gpuconform.explore.search import in_rounds
from gpuconform.runner.discovery.hardware import Hardware
from gpuconform.runner.per_adapter.device_lock import DeviceLock

CPU = Hardware(is_cpu=True)
RADV = Hardware(driver="radv", pci="0000:03:00", uuid="01")
ROCM = Hardware(driver="amd", pci="03:00", uuid="02")
INTEL = Hardware(driver="anv", pci="0000:00:02", uuid="03")
GL = Hardware(driver="mesa")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (RADV, ROCM, True),
        (RADV, INTEL, False),
        (RADV, Hardware(driver="radv", pci="0001:03:00"), False),
        (RADV, Hardware(driver="radv", pci="0000:04:00", uuid="01"), True),
        (GL, RADV, True),
        (GL, INTEL, True),
        (Hardware(driver="radv", uuid="04"), RADV, False),
        (Hardware(driver="dzn", uuid="04"), RADV, True),
        (CPU, Hardware(is_cpu=True, driver="pocl", uuid="05"), True),
        (CPU, GL, False),
    ],
)
def test_two_adapters_are_one_card_unless_something_shows_them_apart(one, other, expected):
    assert one.may_be(other) == other.may_be(one) == expected


def test_a_card_that_is_taken_alone_is_taken_under_every_name():
    lock, had_turn = DeviceLock(8, threading.Event()), []

    def confirm():
        with lock.take(ROCM, alone=True, urgent=True):
            had_turn.append(ROCM)

    waiting = threading.Thread(target=confirm)
    with lock.take(INTEL, alone=True):
        with lock.take(RADV):
            waiting.start()
            helpers.wait_for(lambda: lock.is_wanted(RADV), "the confirmation to ask")
            assert lock.is_wanted(GL) and not lock.is_wanted(INTEL) and not had_turn
        waiting.join(30)
        assert had_turn == [ROCM]


def test_two_adapters_of_one_card_are_explored_in_turn():
    adapters = [SimpleNamespace(hardware=each) for each in (RADV, ROCM, INTEL, GL, CPU, CPU, CPU)]
    rounds = [[adapter.hardware for adapter in each] for each in in_rounds(adapters, jobs=3)]
    assert rounds == [[RADV, INTEL, CPU], [ROCM, CPU, CPU], [GL]]
