"""How often a loop turns, and what its variables carry from turn to turn and out of it."""

from functools import partial

from gpuconform import Program, batched, check_kernel, rule, sweep, thorough
from gpuconform import kernels as k
from support.flow.launches import FLOWS, Functions, launch_of

#: A counter's start, test and step. `n` is 0 to 7, and unknown to the compiler.
HEADERS = {
    "never": ("k.u32(5)", "i < 5", "i + 1"),
    "once": ("k.u32(5)", "i <= 5", "i + 1"),
    "33-turns": ("k.u32(0)", "i < 33", "i + 1"),
    "uneven-step": ("k.u32(1)", "i < 12", "i + 3"),
    "inclusive": ("k.u32(0)", "i <= n", "i + 1"),
    "unequal": ("k.u32(0)", "i != 2 * n", "i + 2"),
    "limit-on-the-left": ("k.u32(2)", "9 > i", "i + 2"),
    "negated-test": ("k.u32(0)", "not i >= 4", "i + 1"),
    "offset-in-test": ("k.u32(0)", "i + 2 < 7", "i + 1"),
    "two-limits": ("k.u32(0)", "i < 5 and i < n", "i + 1"),
    "either-limit": ("k.u32(0)", "i < 2 or i < n", "i + 1"),
    "unknown-start": ("n", "i < 6", "i + 1"),
    "unknown-step": ("k.u32(0)", "i < 9", "i + n + 1"),
    "down-to-zero": ("n", "i > 0", "i - 1"),
    "down-past-zero": ("k.u32(4)", "i < 5", "i - 1"),
    "across-the-sign-bit": ("k.u32(0x7FFFFFFD)", "i < 0x80000002", "i + 1"),
    "wrapping": ("k.u32(0xFFFFFFFC)", "i != 2", "i + 1"),
    "signed-up": ("k.i32(-3)", "i < k.i32(n) - 4", "i + 1"),
    "signed-down": ("k.i32(3)", "i >= -4", "i - 2"),
    "doubling": ("k.u32(1)", "i <= 64", "i * 2"),
    "halving": ("k.u32(40)", "i != 0", "i >> 1"),
    "signed-halving": ("k.i32(-40)", "i < -1", "i >> 1"),
    "float": ("k.f32(0.5)", "i < 3.0", "i + 0.5"),
    "u8-wrapping": ("k.u8(250)", "i != 2", "i + 2"),
    "i16-down": ("k.i16(2)", "i > -3", "i - 1"),
    "u64-across-32-bits": ("k.u64(0xFFFFFFFE)", "i < 0x100000002", "i + 1"),
}


def header_launches():
    def lines(start, test, step):
        value = "k.u32(i * 2.0)" if "f32" in start else "k.u32(i)"
        return [
            *(f"trail = {FLOWS['divergent']}", "n = trail & 7", f"i = {start}", "turns = 0"),
            f"while {test}:",
            *(f"    trail = trail * 31 + {value}", f"    i = {step}", "    turns += 1"),
            # A miscounted loop must still end.
            *("    if turns == 100:", "        break"),
            f"out[k.global_id.x] = trail * 31 + {value}",
        ]

    return {it: partial(launch_of, f"count_{it}", lines(*HEADERS[it])) for it in HEADERS}


carried = Functions()


@carried.add
def swapped_pair(seed):
    a, b = seed, seed >> 7
    for _ in range(seed & 7):
        a, b = b, a
    return a * 3 + b


@carried.add
def rotated_three(seed):
    a, b, c = seed, seed >> 7, seed >> 13
    for i in range(seed & 7):
        a, b, c = b, c, a + i
    return a * 9 + b * 3 + c


@carried.add
def value_of_the_turn_before(seed):
    now, before = seed, 0
    for i in range(8):
        before = now
        now = now * 5 + 1
        if i == seed & 7:
            break
    return before


@carried.add
def first_turn_flag(seed):
    is_first, total = True, seed
    for i in range(seed & 7):
        if is_first:
            total *= 7
        else:
            total += i
        is_first = False
        total ^= total >> 3
    return total


@carried.add
def flag_out_of_a_loop(seed):
    is_found, is_odd = False, False
    for i in range(6):
        is_odd = not is_odd
        if seed >> 8 + i & 3 == 0:
            is_found = True
            break
    return k.u32(is_found) * 2 + k.u32(is_odd)


@carried.add
def uniform_counter_after_a_divergent_exit(seed):
    i = 0
    while i < 8:
        if i == seed & 7:
            break
        i += 1
    return i * 5 + k.group_id.x


@carried.add
def fresh_variables_each_turn(seed):
    total = 0
    for i in range(3):
        own = k.array(k.u32, 3)()
        count = 0
        own[(seed + i) % 3] += seed
        count += i + 1
        total = total * 7 + own[0] + own[1] * 3 + count
    return total


@carried.add
def triangle(seed):
    total = seed
    for i in range(seed & 3, 5):
        for j in range(i, 0, -1):
            total = total * 3 + i * j
    return total


@carried.add
def limit_that_the_body_moves(seed):
    low, high = 0, seed & 15
    while low < high and low < 16:
        low += 1
        if seed >> 8 + low & 1 == 1:
            high -= 1
    return low * 16 + high


@carried.add
def second_step_on_some_turns(seed):
    i, total = 0, 0
    while i < 6:
        i += 1
        if seed >> 8 + i & 1 == 1:
            i += 1
            continue
        total = total * 7 + i
    return total + i


@carried.add
def jumps_with_no_condition(seed):
    for i in range(seed & 3):
        seed += i + 5
        break
    for i in range(3):
        seed = seed * 3 + i
        continue
    return seed


@carried.add
def jump_on_both_sides(seed):
    total = 0
    for i in range(5):
        if seed >> 8 + i & 3 != 0:
            total = total * 3 + i
            continue
        else:  # noqa: RET507
            total += 100
            break
    return total


@carried.add
def exit_in_the_middle(seed):
    i = 0
    while True:
        seed = seed * 3 + 1
        if i >= 4:
            break
        seed ^= i
        i += 1
    return seed


@carried.add
def guarded_invariant_division(seed):
    total, divisor = 0, seed & 3
    for i in range(divisor):
        total += seed // divisor + i
    return total


@carried.add
def vector_and_array_carried(seed):
    v = k.vector(k.u32, 3)(seed, 1, 2)
    line = k.array(k.u32, 4)(3, 4, 5, seed)
    for _ in range(seed & 3):
        v = v.yzx + line[0]
        for j in range(3):
            line[j] = line[j + 1]
        line[3] = v.x
    return v.x + v.y * 3 + v.z * 5 + line[0] * 7 + line[2] * 11


@rule("portable.flow.loop")
@sweep(shape=lambda gpu: batched(gpu, header_launches() | carried.launches()))
def test_loops(shape):
    """A loop turns as often as its test says, and each turn starts with what the last one left."""
    shape()


@rule("portable.flow.loop")
@thorough
@sweep(shape=lambda gpu: batched(gpu, carried.launches("uniform")))
def test_uniform_loops(shape):
    """So it is where the whole group takes one path."""
    shape()


@rule("portable.int.operations")
def test_remainders_of_longs_in_a_loop(gpu):
    """A device with no such instruction calls a routine for each, and must keep each result."""
    longs = k.vector(k.i64, 4)

    @Program().kernel
    def remainders(
        out: k.Write[longs],
        first: k.Read[longs],
        end: k.Read[k.u32],
        step: k.Read[k.u32],
        a: k.Read[longs],
        b: k.Read[longs],
    ):
        found = first[k.global_id.x].xyz
        turn = k.u32(0)
        while turn < end[k.global_id.x]:
            turn = step[k.global_id.x]
            found = a[k.global_id.x].xyz % b[k.global_id.x].xyz - k.vector(k.i64, 3)(1)
        out[k.global_id.x] = longs(found, 0)

    top = k.i64.highest
    operands = [1, 1, top, 0], [9223347823076849131, top, top, 0]
    check_kernel(gpu, remainders, 1, [1, 1, -1, 0], [1], [1], *operands)
