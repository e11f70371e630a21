"""Barriers in branches, loops, switches and callees, and divergent code around them."""

import pytest

from gpuconform import Program, check_kernel, needs, only_on, rule, sweep, thorough
from gpuconform import kernels as k
from support.flow.launches import COUNT, FLOWS, GROUP_SIZE, GROUPS, SEEDS, indented, kernel_of
from support.flow.nestings import name_of, nestings, statements

pytestmark = needs("workgroup-memory")

START = [
    f"tile = k.workgroup(k.array(k.u32, {GROUP_SIZE}))",
    "me = k.local_index",
    f"own = {FLOWS['divergent']}",
]
# Both neighbours are read, so that no order of running the invocations gets by with no barrier.
NEIGHBOURS = f"tile[(me + 1) % {GROUP_SIZE}] * 5 + tile[(me + {GROUP_SIZE - 1}) % {GROUP_SIZE}]"
EXCHANGE = ["tile[me] = own", "k.barrier()", f"own = own * 3 + {NEIGHBOURS}", "k.barrier()"]
STORE = "out[k.global_id.x] = own"


def check(gpu, kernel):
    """Each kernel runs alone: a compiler that splits kernels at barriers sees their whole shape."""
    __tracebackhide__ = True
    check_kernel(gpu, kernel, SEEDS, COUNT, groups=GROUPS, group_size=GROUP_SIZE)


program = Program()


def nested_kernels(chosen, program):
    store = f"{STORE} + trail"
    return {
        name_of(it): kernel_of(
            f"barrier_in_{it}",
            [*START, f"seed = {FLOWS['uniform']}", *statements(it, [store], EXCHANGE), store],
            program=program,
        )
        for it in chosen
    }


#: Each kind of construct and each jump is among these.
USUAL = [
    ("for", "none"),
    ("if", "return"),
    ("else", "while", "break"),
    ("while", "case", "continue"),
    ("while", "while", "none"),
]


@rule("portable.barrier.placement")
@sweep(nesting=nested_kernels(USUAL, program))
def test_barrier_in_uniform_control_flow(gpu, nesting):
    """A group takes its own path, and waits at each barrier on it."""
    check(gpu, nesting)


@rule("portable.barrier.placement")
@thorough
@sweep(nesting=lambda: nested_kernels([*nestings(1), *nestings(2, ["none", "all"])], Program()))
def test_barrier_in_every_nesting(gpu, nesting):
    """So it is inside any two constructs."""
    check(gpu, nesting)


@k.function
def wait():
    k.barrier()


@k.function
def shift(tile, value: k.u32) -> k.u32:
    tile[k.local_index] = value
    wait()
    value = tile[(k.local_index + 1) % GROUP_SIZE] * 5 + tile[GROUP_SIZE - 1 - k.local_index]
    k.barrier()
    return value


@k.function
def shift_some(tile, value: k.Pointer[k.u32], times: k.u32):
    for turn in range(times):
        if turn == 2:
            return
        value = shift(tile, value)


CALLEES = {"shift": shift, "shift_some": shift_some}
#: Code that only some invocations run, or that they run unequally often.
DIVERGENT = {
    "if": ["if own & 0x100 == 0:", "    own = own * 7 + 1"],
    "loop": ["for i in range(own & 3):", "    own = own * 7 + i"],
    "jumps": [
        "for i in range(4):",
        *indented(["if own >> 8 + i & 3 == 0:", "    break", "if own & 1 == 0:", "    continue"]),
        "    own = own * 7 + i",
    ],
    "switch": [
        "match own & 3:",
        "    case 0:",
        "        own += 9",
        "    case 2:",
        "        own *= 3",
    ],
}
SHAPES = {
    "callees": ["own += shift(tile, own + me)", "shift_some(tile, own, k.group_id.x & 3)"],
    "on-both-sides": [
        *("if k.group_id.x & 1 == 0:", *indented(EXCHANGE), "else:"),
        *indented(["own += me", *EXCHANGE, "own ^= 5"]),
    ],
    "first-in-a-loop": [
        *("tile[me] = own", "for i in range(k.group_id.x & 3):"),
        *indented([*EXCHANGE[1:], "tile[me] = own + i"]),
    ],
    "divergence-around": [
        *(*DIVERGENT["jumps"], *EXCHANGE[:3], *DIVERGENT["switch"]),
        *(STORE, "if own & 0x100 == 0:", "    return", "own += 1"),
    ],
    "divergence-in-a-loop": [
        "for turn in range(k.group_id.x & 3):",
        *indented([*DIVERGENT["loop"], *EXCHANGE[:3], *DIVERGENT["if"], "k.barrier()"]),
    ],
    "uniform-loop-in-a-divergent-branch": [
        *(*EXCHANGE[:2], "if me & 1 == 1:", "    for i in range(k.group_id.x & 7):"),
        "        own = own * 3 + tile[i]",
    ],
}


def shaped_kernels(shapes):
    return {
        name: kernel_of(f"with_{name}", [*START, *lines, STORE], CALLEES, program=program)
        for name, lines in shapes.items()
    }


@rule("portable.barrier.placement")
@sweep(shape=shaped_kernels(SHAPES))
def test_code_around_a_barrier(gpu, shape):
    """A barrier holds in a callee, and invocations keep to their own paths before and after one."""
    check(gpu, shape)


def untaken(jump):
    """No seed is all ones, which the compiler cannot know."""
    return ["if seeds[me] == 0xFFFFFFFF:", f"    {jump}"]


def guarded(guard, jump):
    return [guard, *indented([*untaken(jump), "out[k.global_id.x] += 50 + me"]), "k.barrier()"]


GUARDS = {"if": "if me % 3 == 0:", "loop": "for i in range(me & 3):"}
UNTAKEN = {
    **{
        f"return-in-{name}": [STORE, *guarded(guard, "return"), "own = out[k.global_id.x] + 1"]
        for name, guard in GUARDS.items()
    },
    "break-in-if": [
        *(STORE, "for turn in range(k.group_id.x & 3):"),
        *(*indented(guarded(GUARDS["if"], "break")), "own = out[k.global_id.x] + 1"),
    ],
}


@rule("portable.barrier.reached-by-all")
@needs("unanalysed-barriers")
@sweep(shape=shaped_kernels(UNTAKEN))
def test_a_way_round_the_barrier_that_none_takes(gpu, shape):
    """What counts is that all invocations arrive, and not that a compiler can prove it."""
    check(gpu, shape)


FIRST_TURN = ["own += tile[i]", "if i == 0:", "    k.barrier()"]
UNEVEN = {
    "own-bound": [*EXCHANGE[:2], "for i in range(2 + (me & 3)):", *indented(FIRST_TURN)],
    "own-break": [
        *(*EXCHANGE[:2], "for i in range(6):"),
        *indented([*FIRST_TURN, "if i > me & 3:", "    break"]),
    ],
}


@rule("opencl.barrier.uneven-loop")
@only_on("opencl")
@sweep(shape=shaped_kernels(UNEVEN))
def test_barrier_in_the_turns_that_all_make(gpu, shape):
    """Work-items may leave a loop at different times, once its last barrier is behind them."""
    if gpu.native.version < (3, 0):
        pytest.skip("before OpenCL 3.0, each turn of the loop has to meet the barrier")
    check(gpu, shape)


@Program().kernel
def own_count(skipped: k.Read[k.u32], out: k.Write[k.u32]):
    total = k.local_index
    for turn in range(4 - (skipped[k.global_id.x] & 3)):
        k.barrier()
        total = total * 3 + turn
    out[k.global_id.x] = total


@rule("portable.barrier.placement")
@needs("unanalysed-barriers")
@sweep(size=[21, 32])
def test_a_count_that_each_invocation_loads(gpu, size):
    """All load the same count. Lanes that a ragged group leaves idle must not make other turns."""
    check_kernel(gpu, own_count, [2] * size, size, group_size=size)


@Program().kernel
def groups_count(skipped: k.Read[k.u32], out: k.Write[k.u32]):
    for _ in range(3):
        for _ in range(3 - skipped[k.group_id.x], 0, -1):
            k.barrier()
    out[k.global_id.x] = k.local_index


@rule("portable.barrier.placement")
@sweep(size=[12, 32])
def test_a_count_that_the_group_loads(gpu, size):
    """So it is in an inner loop, and where a compiler can see that all load the same count."""
    check_kernel(gpu, groups_count, [1], size, group_size=size)


@Program().kernel
def continue_then_barrier(seeds: k.Read[k.u32], out: k.Write[k.u32]):
    own = seeds[k.global_id.x]
    pair = k.vector(k.u32, 2)(own, 9)
    turn = k.u32(0)
    while turn < 2:
        turn += 1
        pair[seeds[k.global_id.x] & 1] = pair[seeds[k.global_id.x] >> 1 & 1] - 1
        if own % 3 == 1:
            continue
        own = own * 5 + 7
    k.barrier()
    out[k.global_id.x] = own + pair.x + pair.y


@rule("portable.barrier.placement")
def test_a_divergent_continue_before_a_barrier(gpu):
    """All make the same turns of the loop, and yet each takes its own path through them."""
    check(gpu, continue_then_barrier)


@rule("portable.barrier.placement")
@sweep(length=[4, 16])
def test_a_mask_is_kept_across_a_barrier(gpu, length):
    """A compiler that saves each invocation's values at a barrier may hold this one as bits."""
    lanes = k.vector(k.u32, length)

    @Program().kernel
    def kept_mask(data: k.Write[lanes], out: k.Write[k.u32]):
        mask = data[k.global_id.x] != lanes(0)
        data[k.global_id.x] = k.to_u32(mask)
        k.storage_barrier()
        out[k.global_id.x] = k.select(mask[length - 4], k.global_id.x, k.u32(99))

    bits = [[seed >> n & 1 for n in range(length)] for seed in map(int, SEEDS[:21])]
    check_kernel(gpu, kept_mask, bits, 21, group_size=21)


@only_on("opencl")
@rule("portable.barrier.placement")
def test_a_divergent_branch_after_a_barrier_in_a_case(gpu):
    """All take the case and its barrier, and then each takes its own way."""

    @Program().kernel
    def in_a_case(out: k.Write[k.u32], given: k.Read[k.vector(k.u32, 4)]):
        own = given[k.global_id.x]
        match own.x:
            case 0 | 2:
                k.full_barrier()
                if own.y == 0:
                    turn = k.u32(0)
                    while turn < given[k.global_id.x].z:
                        turn = given[k.global_id.x].w
                        out[k.global_id.x] = k.u32(1)

    check_kernel(gpu, in_a_case, 2, [[0, 0, 2, 2], [0, 1, 2, 2]], group_size=2)
