"""Workers that open their device ahead change no result. lavapipe stands in for a real GPU."""

import itertools
import subprocess
import sys
import threading
from unittest.mock import Mock

import pytest

import helpers
from gpuconform.model.records import Adapter
from gpuconform.protocol.job import Order
from gpuconform.runner.discovery.hardware import Hardware
from gpuconform.runner.per_adapter.device_lock import DeviceLock
from gpuconform.runner.per_adapter.split import is_worth_it
from gpuconform.runner.per_adapter.workers import Workers
from gpuconform.runner.settings import Settings

CRASHING = "errors/test_webgpu_submit.py"
AS_ON_A_GPU = """
import sys, time
from gpuconform.cli.main import main
from gpuconform.runner.process import child
from gpuconform.runner.per_adapter import split

def has_spoken(self):
    for _ in range(6000):
        if self._channel.has_news():
            return True
        time.sleep(0.01)

def go_on(self, order, original=child.Child.go_on):
    print("on standby", flush=True)
    if sys.argv[1] == "killed":
        self._returncode()
        self._kill_worker()
    original(self, order)

split.is_worth_it = lambda *_: True
child.Child.has_spoken, child.Child.go_on = property(has_spoken), go_on
sys.exit(main(sys.argv[2:]))
"""


def findings(run):
    return {
        case: (r["status"], r["verdict"], r.get("subcase_counts"), r.get("attempts"))
        for case, r in run.results().items()
    }


@pytest.fixture(scope="module")
def plain(lavapipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    env = helpers.only_driver_of(lavapipe, folder)
    return helpers.run(folder / "out", "--adapter", lavapipe, "--case", CRASHING, env=env)


@pytest.mark.parametrize("fate", ["sound", "killed"])
def test_the_results_are_those_of_fresh_workers(fate, plain, lavapipe, tmp_path):
    words = ["run", "--adapter", lavapipe, "--case", CRASHING, "--jobs", "2", "--out", tmp_path]
    done = subprocess.run(
        [sys.executable, "-c", AS_ON_A_GPU, fate, *words],
        env=helpers.environment(helpers.only_driver_of(lavapipe, tmp_path)),
        capture_output=True,
        text=True,
    )
    run = helpers.Finished(tmp_path, done.returncode, done.stdout)
    assert (findings(run), run.returncode) == (findings(plain), 0), done.stdout + done.stderr
    workers = max(record.get("worker", 0) for record in plain.records)
    assert workers > 5
    assert done.stdout.count("on standby") == (workers - 1 if fate == "sound" else 1)


def test_nothing_is_alone_on_a_device_that_has_standbys():
    executor = Mock(run=lambda order, standbys: (event for event in ()))
    lock, confirming = DeviceLock(4, threading.Event()), threading.Event()
    workers = Workers(executor, Mock(), lock, Hardware(), (), itertools.count(), standbys=2)
    list(workers.run(Order(steps=[])))

    def confirm():
        with lock.take(Hardware(), alone=True, urgent=True):
            confirming.set()

    threading.Thread(target=confirm, daemon=True).start()
    helpers.wait_for(lambda: lock.is_wanted(Hardware()), "the confirmation to ask for its turn")
    assert not confirming.is_set()
    executor.end_standbys.assert_not_called()
    workers.close()
    executor.end_standbys.assert_called_once()
    assert confirming.wait(60)


def test_only_the_harmless_built_in_cases_on_a_real_gpu_get_them():
    gpu = Adapter(id="a/b/c")
    assert is_worth_it(gpu, Settings())
    assert not is_worth_it(Adapter(id="a/b/cpu", is_cpu=True), Settings())
    for settings in (Settings(paths=["."]), Settings(hazardous=True), Settings(exhaust=True)):
        assert not is_worth_it(gpu, settings)
