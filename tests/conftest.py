import itertools
import json

import pytest

import helpers
from gpuconform.model.names import adapter_matches


@pytest.fixture(scope="session")
def adapters():
    """The records of `gpuconform adapters --json`."""
    done = helpers.gpuconform("adapters", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="session")
def find_adapter(adapters):
    """Gives the id of a usable adapter that matches a pattern, a system driver's for choice."""

    def find(pattern):
        ids = [a["id"] for a in adapters if a["usable"] and adapter_matches(pattern, a["id"])]
        helpers.require(ids, f"an adapter that matches {pattern}")
        return min(ids, key=lambda adapter: "@" in adapter)

    return find


@pytest.fixture(scope="session")
def lavapipe(find_adapter):
    return find_adapter("wgpu-vulkan/lavapipe")


@pytest.fixture(scope="session")
def pocl(find_adapter):
    return find_adapter("opencl/pocl")


@pytest.fixture
def run_suite(tmp_path, request):
    """Writes some files as a user's suite, and runs it: on lavapipe, unless told otherwise."""
    numbers = itertools.count(1)

    def run(files, *arguments, adapter=True, env=None):
        suite = helpers.write_files(tmp_path / "suite", files)
        if adapter is True:
            adapter = request.getfixturevalue("lavapipe")
        if adapter:
            arguments = ("--adapter", adapter, *arguments)
            env = {**helpers.only_driver_of(adapter, tmp_path), **(env or {})}
        return helpers.run(tmp_path / f"out{next(numbers)}", ".", *arguments, cwd=suite, env=env)

    return run
