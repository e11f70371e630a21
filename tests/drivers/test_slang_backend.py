"""SlangPy as a backend, and what keeps the frameworks suite honest."""

import importlib.util
import subprocess
import sys

import pytest

import helpers

SLANG_VULKAN = "slang-vulkan/lavapipe@*"
FRAMEWORKS = ("halide", "slangpy", "taichi", "tvm")


def require_module(name):
    helpers.require(importlib.util.find_spec(name), f"the module {name}")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home folder with the newest lavapipe, since SlangPy cannot use Debian's."""
    require_module("slangpy")
    env = {"GPUCONFORM_HOME": tmp_path_factory.mktemp("home")}
    done = helpers.gpuconform("drivers", "install", "lavapipe", env=env)
    helpers.require(done.returncode == 0, f"an installed lavapipe: {done.stderr}")
    return env


def run_builtin(tmp_path, adapter, *arguments, env=None):
    env = {**helpers.only_driver_of(adapter, tmp_path), **(env or {})}
    return helpers.run(tmp_path / "out", "--adapter", adapter, *arguments, env=env)


def test_slang_and_wgpu_describe_each_vulkan_driver_alike(adapters):
    require_module("slangpy")
    by_id = {adapter["id"]: adapter for adapter in adapters}
    rows = [row for row in adapters if row["id"].startswith("slang-vulkan/lavapipe")]
    helpers.require(rows, "lavapipe")
    for row in rows:
        twin = by_id[row["id"].replace("slang-", "wgpu-")]
        assert (row["device"], row["driver_version"]) == (twin["device"], twin["driver_version"])
        assert row["limits"]["max-storage-buffer-range"] == 128 << 20
        if row["driver_version"].startswith("22."):
            assert not row["usable"]
            assert "lacks VK_KHR_shader_non_semantic_info" in row["reason"]


def test_its_device_runs_under_the_installed_validation_layer(tmp_path, home):
    assert helpers.gpuconform("drivers", "install", "validation", env=home).returncode == 0
    source = """
        def test_it(gpu):
            assert bytes(gpu.read(gpu.upload(b"abcd"))) == b"abcd"
            assert "libVkLayer_khronos_validation" in open("/proc/self/maps").read()
    """
    suite = helpers.write_files(tmp_path / "suite", {"test_it.py": source})
    run = helpers.run(tmp_path / "out", suite, "--adapter", SLANG_VULKAN, "--validate", env=home)
    assert (run.returncode, run.statuses()) == (0, {"test_it": "pass"})


AS_ON_A_GPU = """
import pytest

@pytest.fixture(autouse=True)
def skips_what_is_hazardous(gpu, monkeypatch):
    monkeypatch.setattr(gpu, "why_not_hazardous", "it needs --hazardous")
"""


@pytest.mark.slow
def test_a_real_gpu_gets_no_invalid_spir_v_from_slang(tmp_path, home):
    assert helpers.gpuconform("drivers", "install", "validation", env=home).returncode == 0
    env = home | {"PYTHONPATH": helpers.write_files(tmp_path, {"as_on_a_gpu.py": AS_ON_A_GPU})}
    suites = "--suite=arithmetic", "--suite=control_flow"
    words = "--adapter", SLANG_VULKAN, *suites, "--validate", "--", "-p", "as_on_a_gpu"
    run = helpers.run(tmp_path / "out", *words, env=env, timeout=1800)
    assert run.returncode == 0, run.text


@pytest.mark.parametrize("pattern", [SLANG_VULKAN, "slang-cpu"])
def test_portable_cases_pass_and_what_slangpy_lacks_is_a_skip(tmp_path, home, pattern):
    cases = [
        "invocation_ids/test_grid.py::test_each_invocation_runs_once_with_its_own_ids[2x3x5]",
        "descriptor_binding/test_offsets.py::test_adjacent_windows_of_one_buffer[static]",
        "buffer_allocation/test_transfers.py::test_a_read_gives_its_window[mapping]",
        "clear/test_windows.py::test_clearing_a_whole_buffer_spares_its_neighbours",
        "clear/test_windows.py::test_a_long_clear_has_no_gaps",
    ]
    run = run_builtin(tmp_path, pattern, *(f"--case={case}" for case in cases), env=home)
    assert run.returncode == 0
    assert [run[case]["status"] for case in cases] == ["pass"] * 4 + ["skip"]
    assert "only a whole buffer" in run[cases[-1]]["message"]


USER_SUITE = """
    import pytest
    import slangpy as spy

    WAYS = {
        "default": lambda: spy.Device(),
        "helper": lambda: spy.create_device(),
        "description": lambda: spy.Device(spy.DeviceDesc()),
        "dictionary": lambda: spy.Device({"enable_hot_reload": False}),
        "by-type": lambda: spy.Device(spy.DeviceType.cpu),
        "other-type": lambda: spy.Device(type=spy.DeviceType.vulkan),
    }

    @pytest.mark.parametrize("way", WAYS)
    def test_device(way):
        device = WAYS[way]()
        assert device.info.type == spy.DeviceType.cpu
        device.close()

    def test_that_fails():
        assert spy.Device().info.type == spy.DeviceType.vulkan
"""


def test_a_users_suite_gets_the_pinned_device_however_it_asks(run_suite, find_adapter):
    require_module("slangpy")
    statuses = run_suite({"test_own.py": USER_SUITE}, adapter=find_adapter("slang-cpu")).statuses()
    assert statuses.pop("test_device[other-type]") == "skip"
    assert statuses.pop("test_that_fails") == "fail"
    assert list(statuses.values()) == ["pass"] * 5


def test_a_defect_of_slangpy_is_found_and_known(tmp_path, home):
    arguments = ("--suite", "frameworks", "-k", "narrow or dirty")
    run = run_builtin(tmp_path, SLANG_VULKAN, *arguments, env=home)
    assert run.returncode == 0
    assert run["test_clear_of_narrow_elements"]["verdict"] == "known"
    assert run["test_zeros_in_the_place_of_a_dirty_tensor[read-only]"]["status"] == "pass"


def test_collecting_the_frameworks_suite_imports_no_framework(tmp_path):
    helpers.write_files(tmp_path, {f"{name}.py": "raise SystemExit(9)" for name in FRAMEWORKS})
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-p", "no:cacheprovider", "frameworks"],
        cwd=helpers.ROOT / "suites",
        env=helpers.environment({"PYTHONPATH": tmp_path}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"test_{name}" in done.stdout for name in FRAMEWORKS)


def test_a_missing_framework_is_a_skip_that_says_what_to_install(tmp_path, lavapipe):
    hide = f"import sys; sys.modules.update(dict.fromkeys({FRAMEWORKS}))"
    site = helpers.write_files(tmp_path / "site", {"sitecustomize.py": hide})
    run = run_builtin(tmp_path, lavapipe, "--suite", "frameworks", env={"PYTHONPATH": site})
    assert run.returncode == 5
    assert set(run.statuses().values()) == {"skip"}
    for case, result in run.results().items():
        (name,) = [name for name in FRAMEWORKS if f"/test_{name}" in case]
        assert f"pip install 'gpuconform[{name}]'" in result["message"]


TAICHI_FINDS_NO_DEVICE = """
    from gpuconform.backends.import_hooks import after_import

    def patch(misc):
        misc.is_arch_supported = lambda arch: False

    after_import("taichi.lang.misc", patch)
"""


def test_taichis_fall_back_to_the_cpu_is_not_a_pass(tmp_path, lavapipe):
    require_module("taichi")
    site = helpers.write_files(tmp_path / "site", {"sitecustomize.py": TAICHI_FINDS_NO_DEVICE})
    case = "frameworks/test_taichi_ndarray.py::test_free_and_reuse"
    arguments = ("--case", case, "--confirm-time", "0.01")
    run = run_builtin(tmp_path, lavapipe, *arguments, env={"PYTHONPATH": site})
    assert run[case]["verdict"] == "new"
    assert "asked for vulkan, Taichi fell back to" in run[case]["message"]
    assert run.returncode != 0
