"""The script of a kernel's finding has at most 100 lines, whatever the API."""

import os
import re
import signal
import subprocess
import sys

import pytest

import helpers
import stand_in_cuda
from gpuconform.repro.making import Request, make_script, script_suffix
from gpuconform.runner import Settings, discover

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="faults are planted on Linux")

#: `usual` is longer than most that shrinking leaves.
CASES = """
    import numpy as np
    from gpuconform import Program, check_kernel, run_kernel
    from gpuconform import kernels as k
    from gpuconform.testing.compare import fail_outside

    program = Program()
    DATA = [3735928559, 5, 4000000000, 2147483648]

    @program.kernel
    def usual(a: k.Read[k.u32], b: k.Read[k.u32], out: k.Write[k.u32]):
        total = a[k.global_id.x]
        for turn in range(3):
            if total % 2 == turn:
                continue
            total = k.min(total, b[k.global_id.x]) + turn
        out[k.global_id.x] = total

    def test_usual(gpu):
        check_kernel(gpu, usual, DATA, DATA[::-1], 4, group_size=4)

    def test_on_any_driver(gpu):
        *_, out = run_kernel(gpu, usual, DATA, DATA[::-1], 4, group_size=4)
        fail_outside(out[:1], 1, 1, "usual: 1 of 4 values are wrong, first out[0]: expected 1")

    @program.kernel
    def narrow(a: k.Read[k.u8], bound: k.Uniform[k.u32], out: k.Write[k.i64]):
        out[0] = k.i64(k.min(k.u32(a[0]), bound))

    def test_narrow(gpu):
        check_kernel(gpu, narrow, [200], 7, 1)

    @program.kernel
    def wide_subgroup(a: k.Read[k.u64], out: k.Write[k.u64]):
        out[k.global_id.x] = k.subgroup_add(k.min(a[k.global_id.x], 9))

    def test_wide_subgroup(gpu):
        check_kernel(gpu, wide_subgroup, DATA, 4, group_size=4)

    @program.kernel
    def float_atomic(a: k.Read[k.u32], out: k.Write[k.f32]):
        k.atomic_exchange(out[0], k.f32(k.min(a[0], 9)))

    def test_float_atomic(gpu):
        check_kernel(gpu, float_atomic, [5], np.float32([1]))
"""
FAULT = """
    from gpufaults.fault import fault
    from gpufaults.planting import plant

    def min_is_max(module):
        for it in module.instructions:
            if (it[0], it[4:5]) == (12, [38]):  # OpExtInst, with UMin
                it[4] = 41

    def has_launched(call):
        call.run()
        call.memory[call.name] = True
        return call.name == "vkQueueWaitIdle" and "vkCmdDispatch" in call.memory

    def own(call):
        {body}

    own.__module__ = "gpufaults.vulkan.arithmetic"
    fault(*{functions})(own)
    plant("vulkan.own")
"""
MISCOMPILE = ["vkCreateShaderModule"], "call.rewrite(min_is_max)"
COMPILING, RUNNING = ["vkCreateComputePipelines"], ["vkCmdDispatch", "vkQueueWaitIdle"]
WIDE_SUBGROUP = "shaderInt64 shaderSubgroupExtendedTypes"
FLOAT_ATOMICS = "shaderBufferFloat32Atomics shaderSharedFloat32Atomics"


def script_of(adapter, test, status, folder, monkeypatch, env):
    helpers.write_files(folder, {"test_cases.py": CASES, "pytest.ini": "[pytest]"})
    with monkeypatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, str(value))
        settings = Settings(
            paths=[str(folder / "test_cases.py")], timeout=5 if "timeout" in status else 60
        )
        target = next(it.target for it in discover(Settings(adapters=[adapter])) if it.target)
        request = Request(
            target=target,
            case=f"test_cases.py::{test}",
            out=folder / f"script{script_suffix(target)}",
            settings=settings,
            expected_status=status,
            finding="explore::kernel-wrong-data[continue,for,if,min:u32]",
            seconds=0.5,
        )
        made = make_script(request)
    assert made.reproduced, made.note
    assert made.lines <= 100 and "import gpuconform" not in made.text.decode()
    return made


def row(name, fault, status, ending, test="usual", features="", marks=pytest.mark.slow):
    return pytest.param(f"test_{test}", fault, status, ending, features, id=name, marks=marks)


@pytest.mark.parametrize(
    ("test", "fault", "status", "ending", "features"),
    [
        row("wrong", MISCOMPILE, "fail", 1, marks=()),
        row("subgroup", MISCOMPILE, "fail", 1, "wide_subgroup", WIDE_SUBGROUP, marks=()),
        row("narrow", MISCOMPILE, "fail", 1, "narrow", "shaderInt64 storageBuffer8BitAccess"),
        row("atomic", MISCOMPILE, "fail", 1, "float_atomic", FLOAT_ATOMICS),
        row("crash", (COMPILING, "call.crash()"), "crash", -signal.SIGSEGV, marks=()),
        row("refusal", (COMPILING, "call.answer(-13)"), "fail", 1),
        row("loss", (RUNNING, "has_launched(call) and call.answer(-4)"), "lost", 1),
        row("hang", (RUNNING, "has_launched(call) and call.hang()"), "timeout", 1),
    ],
)
def test_a_script_for_vulkan_is_short_and_valid_and_fails_only_with_the_fault(
    test, fault, status, ending, features, find_adapter, tmp_path, monkeypatch
):
    text = FAULT.format(functions=fault[0], body=fault[1])
    site = helpers.write_files(tmp_path / "site", {"sitecustomize.py": text})
    faulty = {"PYTHONPATH": os.pathsep.join([str(site), f"{helpers.ROOT}/ci/faults"])}
    made = script_of(find_adapter("vulkan/lavapipe"), test, status, tmp_path, monkeypatch, faulty)
    script = made.text.decode()
    assert made.answer.returncode == ending and max(map(len, script.splitlines())) <= 110
    assert set(re.findall(r"\b((?:shader|storage|uniform)\w+)=1", script)) == {*features.split()}
    validated = helpers.environment({"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"})
    held = subprocess.run(
        [sys.executable, made.path], env=validated, capture_output=True, text=True
    )
    assert held.returncode == 0 and "VUID" not in held.stdout + held.stderr, held


@pytest.mark.parametrize(
    "pattern", ["opencl/pocl", "wgpu-vulkan/lavapipe", "slang-cpu", "browser/swiftshader"]
)
def test_a_script_is_short(pattern, find_adapter, tmp_path, monkeypatch):
    script_of(find_adapter(pattern), "test_on_any_driver", "fail", tmp_path, monkeypatch, {})


@pytest.mark.parametrize("api", ["cuda", "hip"])
def test_a_script_for_a_stand_in_is_short(api, tmp_path, tmp_path_factory, monkeypatch):
    env = {**stand_in_cuda.variables(api, tmp_path_factory), f"{api.upper()}_VISIBLE_DEVICES": "1"}
    script_of(api, "test_on_any_driver", "fail", tmp_path, monkeypatch, env)
