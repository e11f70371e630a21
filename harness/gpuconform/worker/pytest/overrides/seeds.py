"""Makes a user's suite draw the same random numbers when a case runs again.

A generator that the suite leaves unseeded is seeded for each file, shared fixture and test. One
that the suite seeds runs on from test to test, as under plain pytest, so its state is saved for
the reruns. The generators are those of `random`, numpy and Hypothesis.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import pickle
import random
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from gpuconform.backends import import_hooks
from gpuconform.protocol.job import PytestJob
from gpuconform.worker.unpatched import Real


class Seeds:
    """A pytest plugin for the whole session. What is drawn in it may end up in case ids."""

    def __init__(self, job: PytestJob) -> None:
        self._seed = job.seed
        #: Adapters run side by side, and must not draw the same ports and file names.
        self.prefix = f"{job.seed} {job.target.id if job.target else ''} "
        #: A plugin shuffles or seeds the tests by the run's seed.
        self.is_shared = False
        #: By module: the functions that seed its generator, and get and set its state.
        self.generators: dict[str, tuple[Callable[..., Any], ...]] = {}
        self.seeded_by_suite: set[str] = set()
        self._key = ""
        self._entropy = random.Random()
        self._pid = Real.getpid()
        self._watch(random, "getstate", "setstate")
        import_hooks.after_import("numpy.random", self._watch_numpy)

    def _watch(self, module: ModuleType, getter: str, setter: str) -> None:
        name, seed = module.__name__, module.seed
        self.generators[name] = seed, getattr(module, getter), getattr(module, setter)

        @functools.wraps(seed)
        def watched(*args: Any, **kwargs: Any) -> Any:
            # Hypothesis puts back the state that it found.
            if not sys._getframe(1).f_globals.get("__name__", "").startswith("hypothesis."):
                self.seeded_by_suite.add(name)
            return seed(*args, **kwargs)

        watched.__module__, watched.__qualname__ = name, "seed"  # by which it is pickled
        vars(module)["seed"] = watched
        seed(_number(self._key))

    def _watch_numpy(self, module: ModuleType) -> None:
        self._watch(module, "get_state", "set_state")
        # Where `default_rng()` gets its entropy. A test's own forks must each get their own.
        bits = vars(module.bit_generator)
        if fresh := bits.get("randbits"):
            bits["randbits"] = lambda count: (
                self._entropy.getrandbits if Real.getpid() == self._pid else fresh
            )(count)

    def move_to_this_process(self) -> None:
        self._pid = Real.getpid()

    def start_worker(self) -> None:
        self.move_to_this_process()
        self.reseed(self.prefix)

    def reseed(self, key: str) -> None:
        self._key, number = key, _number(key)
        self._entropy.seed(number)
        for name, (seed, _, _) in self.generators.items():
            if name not in self.seeded_by_suite:
                seed(number)
        if core := sys.modules.get("hypothesis.core"):
            # --hypothesis-seed would also switch off its database of failing examples.
            holder: Any = getattr(core, "threadlocal", core)
            holder._hypothesis_global_random = random.Random(number)

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        options = vars(config.option)
        if options.get("randomly_seed") == "default":
            options["randomly_seed"], self.is_shared = self._seed, True
        if str(options.get("random_order_seed")).startswith("default:"):
            options["random_order_seed"] = f"default:{self._seed}"
            self.is_shared |= bool(options.get("random_order_enabled"))
            self.is_shared |= not str(options.get("random_order_bucket")).startswith("default:")
        return (yield)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """Not from the run's seed, since a case's id is the same in every run."""
        if isinstance(collector, pytest.File):
            self.reseed(collector.nodeid)


class CaseSeeds:
    """A pytest plugin for one worker. `case` gives the id of the case that is running."""

    def __init__(self, seeds: Seeds, job: PytestJob, case: Callable[[], str]) -> None:
        self._seeds = seeds
        self._folder = Path(job.shared_folder)
        self._case = case
        self._is_due = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        self._is_due = True
        result = yield
        self._start_case()
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        if request.scope == "function":
            self._start_case()
        elif self._is_due:
            place = getattr(request, "param_index", 0)
            self._start(f"{request.node.nodeid} {request.fixturename} {place}")
        return (yield)

    def _start_case(self) -> None:
        """After the shared fixtures, which a rerun sets up and the first try may not have."""
        if self._is_due:
            self._is_due = False
            self._start(self._case())

    def _start(self, name: str) -> None:
        seeds, key = self._seeds, self._seeds.prefix + name
        seeds.reseed(key)
        path = self._folder / f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()}.random"
        try:
            states = pickle.loads(path.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):  # this is its first try
            states = {module: seeds.generators[module][1]() for module in seeds.seeded_by_suite}
            if states:
                with contextlib.suppress(OSError):  # the test may have a file system of its own
                    path.write_bytes(pickle.dumps(states))
            return
        for module, state in states.items():
            __import__(module)
            seeds.generators[module][2](state)


def _number(key: str) -> int:
    return int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:4])
