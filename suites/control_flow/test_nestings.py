"""Branches, loops and switches inside each other, with each jump out of them."""

from functools import partial

import pytest

from gpuconform import Program, batched, check_kernel, rule, sweep, thorough
from gpuconform import kernels as k
from support.flow.launches import (
    COUNT,
    FLOWS,
    GROUP_SIZE,
    GROUPS,
    SEEDS,
    kernel_of,
    launch_of,
    pick,
)
from support.flow.nestings import name_of, nestings, statements

STRUCTURED = rule("portable.flow.nesting")
STORE = "out[k.global_id.x] = trail"


def lines_of(nesting, flow):
    return [f"seed = {FLOWS[flow]}", *statements(nesting, [STORE]), STORE]


def checks(gpu, chosen, **options):
    launches = {
        f"{flow}/{name_of(it)}": partial(launch_of, f"in_{it}", lines_of(it, flow))
        for flow, it in chosen
    }
    return batched(gpu, launches, **options)


#: Each pair of constructs has all its jumps. The other nestings are sampled.
USUAL = [
    *(("divergent", it) for it in nestings(1, ["break", "continue"])),
    *(("divergent", it) for it in nestings(2, ["all"])),
    *(("divergent", it) for it in nestings(2, ["break", "continue"]) if pick(range(8), it) == 0),
    *(("divergent", it) for it in nestings(3, ["all"]) if pick(range(96), it) == 0),
    *(("uniform", it) for it in nestings(1, ["all"])),
    *(("uniform", it) for it in nestings(2, ["break", "continue"]) if pick(range(8), it) == 1),
]


@STRUCTURED
@sweep(nesting=lambda gpu: checks(gpu, USUAL))
def test_nested_constructs(nesting):
    """Each invocation runs the blocks that its own conditions choose, in order."""
    nesting()


def remaining(gpu, flow, depth):
    # PoCL 7.1 takes about a deadline to compile the usual number of these in one kernel.
    options = {"parts": 8} if (gpu.api, flow, depth) == ("opencl", "uniform", 3) else {}
    chosen = [(flow, it) for it in nestings(depth) if (flow, it) not in USUAL]
    return checks(gpu, chosen, **options)


@STRUCTURED
@thorough
@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("flow", list(FLOWS))
@sweep(nesting=remaining)
def test_remaining_nestings(flow, depth, nesting):
    """So it is with every nesting of up to three constructs."""
    nesting()


# Merging makes a function of each kernel, so these run alone.
program = Program()
ENTRY_POINTS = {
    name_of(it): kernel_of(f"entry_{it}", lines_of(it, "divergent"), program=program)
    for it in [("if", "return"), ("while", "case", "all")]
}


@STRUCTURED
@sweep(nesting=ENTRY_POINTS)
def test_return_from_the_entry_point(gpu, nesting):
    """An invocation that returns stores nothing more, and the others go on."""
    check_kernel(gpu, nesting, SEEDS, COUNT, groups=GROUPS, group_size=GROUP_SIZE)


@program.kernel
def loops_in_a_uniform_switch(seeds: k.Read[k.u32], out: k.Write[k.u32]):
    me, total = k.local_index, 0
    match seeds[k.group_id.x] & 3:
        case 0:
            for i in range(4):
                total += seeds[i] * me
        case 1:
            for i in range(4):
                if i == me:
                    break
                total += seeds[i]
        case 2:
            total = 7
    out[k.global_id.x] = total


@STRUCTURED
def test_uniform_and_divergent_loops_side_by_side(gpu, tmp_path, monkeypatch):
    """A whole group takes one case, whose loop its invocations leave together or apart."""
    monkeypatch.chdir(tmp_path)  # PoCL leaves a file where it aborts
    check_kernel(gpu, loops_in_a_uniform_switch, SEEDS, COUNT, groups=GROUPS, group_size=GROUP_SIZE)


@program.kernel
def a_branch_after_loops_in_a_case(
    seeds: k.Read[k.u32], turns: k.Read[k.i32], others: k.Read[k.u32], out: k.Write[k.u32]
):
    trail = seeds[k.global_id.x]
    match k.group_id.x:
        case 0 | 2:
            for _ in range(3):
                trail *= 2654435761
            for _ in range(turns[k.global_id.x], k.i32(0), -1):
                trail = others[k.global_id.x]
    match trail % 7:
        case 0 | 1000 | 6000:
            out[k.global_id.x] = 1


@STRUCTURED
def test_a_divergent_branch_after_a_uniform_and_a_divergent_loop(gpu):
    """Only the last invocation stores. A driver may make a barrier of the uniform loop."""
    seeds, turns, others = [657241938, 3187051274, 2433499498, 2851180483], [3, 0, 3, 0], [1] * 4
    check_kernel(gpu, a_branch_after_loops_in_a_case, seeds, turns, others, 4, group_size=4)


@program.kernel
def continue_through_switches(seeds: k.Read[k.u32], out: k.Write[k.u32]):
    seed, total = seeds[k.global_id.x], 0
    for turn in range(1 + (seed >> 8 & 3)):
        match seed >> turn & 3:
            case 1:
                total += 100
            case _:
                match seed >> turn + 4 & 3:
                    case 0 | 2:
                        continue
                    case _:
                        total += 10
        total += 1
    out[k.global_id.x] = total


@STRUCTURED
def test_continue_from_a_switch_in_a_switch(gpu):
    """It leaves both. A compiler that makes a loop of each switch must pass it on twice."""
    check_kernel(gpu, continue_through_switches, SEEDS, COUNT, groups=GROUPS, group_size=GROUP_SIZE)
