"""Random kernels, with the interpreter standing in for a device."""

import functools

import numpy as np

from gpuconform import Program
from gpuconform import kernels as k
from gpuconform.explore.random_kernels.player import KernelFailure
from gpuconform.kernels import generator
from gpuconform.kernels.interpreter import SubgroupLayout, interpret
from gpuconform.protocol.facts import Facts
from gpuconform.testing.kernel_checks import Launch

SUBGROUP = 8


@functools.cache
def repertoire(target):
    lacking = {"wgsl": {"int8", "int16", "long-vectors"}, "opencl": set()}
    missing = lacking.get(target, {"long-vectors"})
    return generator.Repertoire(k.TARGETS[target], lambda it: it not in missing, SUBGROUP)


def interpreted(sample, target, function=None):
    own, data = sample.launch
    launch = Launch(Program().kernel(function or own), data)
    with np.errstate(all="ignore"):
        arrays = launch.arrays()
    return interpret(
        launch.kernel.tree,
        k.TARGETS[target],
        arrays,
        (sample.groups, 1, 1),
        (sample.group_size, 1, 1),
        subgroups=SubgroupLayout.in_order(SUBGROUP, sample.groups, sample.group_size),
        unset=launch.outputs(),
        most_turns=sample.most_turns,
    )


@functools.cache
def whole_batch():
    return generator.joined(generator.generate(repertoire("wgsl"), 1, 1))


def failure_of(status, message="", **facts):
    return KernelFailure((), (), status, message, sample=whole_batch(), facts=Facts(**facts))
