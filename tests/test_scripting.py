"""The parts of a script's text that must mean exactly what they stand for."""

import base64
import itertools
import pickle
import threading
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuconform import assert_same_values, expect_refusal, nonzero_bytes
from gpuconform.backends.webgpu.effects import effects_of, transfers_of
from gpuconform.scripting import data, folding, model, sameness, sources
from gpuconform.scripting.dialect import Effect, Ending, Place, Transfer
from gpuconform.scripting.explaining import Explainer
from gpuconform.scripting.limits import Formula, Limit, limits_to_ask
from gpuconform.scripting.recorder import Recorder
from gpuconform.scripting.slicing import Slicer
from gpuconform.scripting.trace import (
    HOST,
    STORE,
    Death,
    Error,
    NotRefused,
    Ref,
    SameAsSeen,
    Step,
    Trace,
    WrongError,
    WrongValues,
)
from gpuconform.testing.compare import _compare

SEEDS = [(3, 5000), (9, 300)]
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

pieces = st.one_of(
    st.binary(max_size=40),
    st.builds(lambda unit, count: unit * count, st.binary(max_size=9), st.integers(0, 300)),
    st.builds(lambda a, n: nonzero_bytes(5000, 3)[a : a + n].tobytes(), *[st.integers(0, 999)] * 2),
    st.builds(
        lambda first, step, count, dtype: (first + step * np.arange(count)).astype(dtype).tobytes(),
        st.integers(-300, 2**33),
        st.integers(-5, 70000),
        st.integers(0, 400),
        st.sampled_from(["u1", "u2", "i4", "u4", "u8"]),
    ),
)


def evaluated(text):
    return eval(text, {"np": np, "zlib": zlib, "base64": base64})


@seeded
@given(
    st.lists(pieces, max_size=4), st.sampled_from(["uint8", "int32", "float32", "float16", "V3"])
)
def test_an_expression_gives_the_bytes_that_it_stands_for(parts, dtype):
    content = b"".join(parts)
    array = evaluated(data.spell(data.capture(np.frombuffer(content, np.uint8), dtype, ()), SEEDS))
    assert array.tobytes() == content
    assert array.flags.writeable


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.zeros(1 << 24, np.uint32), "np.zeros(2**24, np.uint32)"),
        (np.arange(4, 400, 4, np.uint32), "np.arange(4, 400, 4, dtype=np.uint32)"),
        (
            nonzero_bytes(300, 9)[20:90],
            "np.random.default_rng(9).integers(1, 256, 90, np.uint8)[20:]",
        ),
        (np.tile(np.uint8([1, 2, 7]), 50), "np.tile(np.array([1, 2, 7], np.uint8), 50)"),
    ],
)
def test_usual_data_is_a_short_expression(array, text):
    assert data.spell(data.capture(array.view(np.uint8), array.dtype.name, SEEDS), SEEDS) == text


columns = st.one_of(
    st.builds(lambda a, b: lambda i: a + b * i, st.integers(900, 999), st.integers(-9, 9)),
    st.builds(lambda m, d: lambda i: 4 * (i % m // d), st.integers(1, 7), st.integers(1, 3)),
    st.builds(lambda seed: lambda i: (seed + i) ** 3 % 101, st.integers(0, 50)),
)


@seeded
@given(
    st.lists(st.tuples(st.lists(columns, min_size=3, max_size=3), st.integers(1, 30)), max_size=3)
)
def test_folded_and_wrapped_statements_do_the_same(loops):
    statements = [
        line
        for (a, b, c), count in loops
        for i in range(count)
        for line in (
            f'log.append(("x2 7, ({i // 9}", 2**31 - {a(i)}, {b(i)} * 2**20, 1.5, -{c(i)}))',
            f"log.append([{', '.join([f'({c(i)}, {a(i)})'] * 14)}])",
        )
    ]
    plain, folded = {"log": []}, {"log": []}
    lines = [part for line in folding.fold(statements) for part in folding.wrap(line)]
    exec("\n".join(statements), plain)
    exec("\n".join(lines), folded)
    assert folded["log"] == plain["log"]
    assert max(map(len, lines), default=0) <= 100


def test_a_thousand_calls_become_a_loop():
    calls = [f"buffers[{n}] = make({n % 3 * 64 + 64})" for n in range(1000)]
    assert folding.fold(calls) == [
        "for i in range(1000):",
        "    buffers[i] = make(64 + i % 3 * 64)",
    ]


def test_a_folded_source_is_the_same_text():
    names = [f"WRITE_ARRAY(a{n})" for n in range(90)]
    body = "".join(f"    a{n}[i % 4] += {2 * n + 1}u;\n" for n in range(90))
    source = f"KERNEL void stamp({', '.join(names)}) {{\n{body}{'    b07 = {1,2};' * 20}}}"
    folded = folding.fold_text(source)
    assert eval(folded) == source
    assert len(folded) < len(source) / 4


@seeded
@given(
    st.lists(st.lists(st.text("ab_1", max_size=3), min_size=1, max_size=5), min_size=2, max_size=3)
)
def test_statements_that_differ_in_a_word_fold_to_the_same_text(factors):
    words = ["".join(parts) for parts in itertools.product(*factors)]
    source = (
        "{\n" + "".join(f"    if (x) {{ *out++ = convert{word}(f); }}\n" for word in words) + "}"
    )
    folded = folding.fold_text(source)
    assert eval(folded) == source
    assert len(words) < 20 or len(folded) < len(source) * 0.7


def test_a_large_table_of_numbers_is_packed():
    pairs = np.random.default_rng(0).integers(0, 300, (500, 2)).tolist()
    lines = folding.fold([f"log.append([{a}, {b}, {n}])" for n, (a, b) in enumerate(pairs)])
    script = "\n".join(part for line in lines for part in folding.wrap(line))
    exec(script, variables := {"log": [], "np": np, "zlib": zlib, "base64": base64})
    assert variables["log"] == [[a, b, n] for n, (a, b) in enumerate(pairs)]
    assert script.count("\n") < 30


def test_random_data_is_written_as_it_was_drawn(tmp_path):
    text = "np.random.default_rng(4).integers(-1000, 1000, (30, 20))"
    recorder, values = Recorder(tmp_path / "recording"), evaluated(text)
    recorder.draws.append((text, values))
    for array in (values.astype(np.int32), values.astype(np.float32), values.astype(np.int16) + 1):
        spelling = data.spell(recorder.steps[recorder.host(array).step].args["data"], ())
        assert evaluated(spelling).tobytes() == array.tobytes()
        assert spelling.startswith(text) == (array.itemsize == 4)


LIMIT = Limit(0, "largest")


@pytest.mark.parametrize(
    "text", ["n // (n // 2 + 1) + 1", "3 * (n - 1)", "100 - (n - 4)", "(n + 3) % 7 * 2"]
)
def test_a_limit_keeps_the_arithmetic_that_was_done_on_it(text):
    formula = pickle.loads(pickle.dumps(eval(text, {"n": Formula(32, LIMIT)})))
    assert (formula, formula.spelled({LIMIT: "n"})) == (eval(text, {"n": 32}), text)


def test_a_limit_changes_no_arrays_type():
    limit, array = Formula(32, LIMIT), np.uint8([40])
    results = [array % limit, limit + array, np.minimum(array, limit), array[0] * (limit // 32)]
    assert [result.dtype for result in results] == [np.uint8] * 4


def test_a_limit_is_not_asked_for_where_an_earlier_call_or_an_array_rests_on_it():
    def asked(earlier, **more):
        steps = (
            Step(0, "open", makes="device"),
            Step(1, HOST, makes=HOST),
            Step(2, "allocate", Ref(0), {"size": earlier}),
            Step(3, "bind", Ref(0), {"size": Formula(32, LIMIT) + 1, **more}),
        )
        return limits_to_ask(Trace(steps, NotRefused(3, ())))

    assert asked(64) == [LIMIT]
    assert asked(Formula(32, LIMIT) * 2) == asked(64, data=Ref(1)) == []


def test_a_source_keeps_only_what_its_kernel_reaches():
    kept = [
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable",
        "#define AXIS_x 0",
        "#define ID(axis) get_global_id(AXIS_##axis)",
        "typedef struct { int a; } Pair;",
        "int twice(Pair p) { return 2 * p.a; }",
        "kernel __attribute__((reqd_work_group_size(1, 1, 1))) void one(global Pair *p) {\n"
        "  if (ID(x)) { p->a = twice(*p); }\n}",
    ]
    unused = ["#define OTHER 1", "kernel void two(global int *p) { *p = OTHER; }"]
    expected = "\n".join([kept[0], *kept[3:]]).replace("ID(x)", "get_global_id(0)")
    assert sources.trimmed("\n".join([*unused, *kept]), ["one"]) == expected
    wgsl = ["enable f16;", "struct S { a: u32 }", "@group(0) @binding(0) var<storage> s: S;"]
    wgsl.append("@compute @workgroup_size(1) fn main() { _ = s.a; }")
    assert sources.trimmed(" ".join([*wgsl, "fn other() {}"]), ["main"]) == "\n".join(wgsl)


def trace_of(count, failure):
    targets = {2: Ref(0), 3: Ref(1), 4: Ref(0), 5: Ref(0), 6: Ref(0)}
    return Trace(tuple(Step(n, "call", targets.get(n)) for n in range(count)), failure)


def test_a_wrong_value_keeps_every_write_that_it_rests_on_and_a_crash_keeps_none():
    def effects():
        return {
            2: Effect(writes={0}),
            3: Effect(writes={1}),
            4: Effect(reads={0}, writes={0}),
            5: Effect(reads={0}, writes={5}),
            6: Effect(writes={0}),
        }

    wrong = trace_of(7, WrongValues(5, 0, 1, np.zeros(1, np.uint8)))
    assert Slicer(wrong, effects()).keeping(()) == {0, 2, 4, 5}
    apart = effects()
    apart[2].touch(0, 0, 8)
    apart[4].touch(0, 8, 4)
    apart[5].touch(0, 10, None)
    assert Slicer(wrong, apart).keeping(()) == {0, 4, 5}
    assert Slicer(trace_of(7, Death(-11)), effects()).keeping(()) == {0, 6}


def test_the_model_knows_only_what_the_specification_defines():
    host = Step(0, HOST, None, {"data": data.of_array(np.full(16, 205, np.uint8))}, HOST)
    trace = Trace((host,), Death(-11))
    huge = Transfer(1, None, Place(1), 1 << 33, allocates=True)
    fill = Transfer(2, b"\1\2", Place(1, (1 << 32) + 4, "offset"), 6, alignment=2)
    read = Transfer(3, Place(1, 1 << 32, "offset"), Place(0), 16)
    expected = model.expectation(model.simulate(trace, [huge, fill, read]), 0)
    assert (expected.start, expected.expected.tolist()) == (4, [1, 2] * 3)
    assert model.expectation(model.simulate(trace, [huge, read]), 0) is None
    overlapping = Transfer(4, Place(1, 0, "from"), Place(1, 3, "to"), 4)
    past_the_end = Transfer(4, b"\0", Place(1, (1 << 33) - 1, "offset"), 2)
    assert model.simulate(trace, [huge, overlapping]) is None
    assert model.simulate(trace, [huge, past_the_end]) is None


def test_values_in_any_order_must_each_come_as_often():
    assert_same_values([3, 1, 1], [1, 3, 1], any_order=True)
    with pytest.raises(AssertionError, match="1 of 3 sorted values differ"):
        assert_same_values([3, 1, 3], [1, 3, 1], any_order=True)


def webgpu_slice(failure, *calls):
    """The names of the calls that a failure needs. Each is (name, target, makes)."""
    steps = tuple(
        Step(n, name, None if target is None else Ref(target), {}, makes)
        for n, (name, target, makes) in enumerate(calls)
    )
    trace = Trace(steps, failure)
    return [steps[n].name for n in sorted(Slicer(trace, effects_of(trace)).keeping(()))]


def test_a_slice_keeps_the_state_that_makes_its_answer_right():
    adapter, device = (
        ("request_adapter_sync", None, "adapter"),
        ("request_device_sync", 0, "device"),
    )
    assert webgpu_slice(NotRefused(2, ()), adapter, device, device).count(device[0]) == 2
    buffer, view = ("create_buffer", 1, "buffer"), ("get_mapped_range", 2, HOST)
    calls = [adapter, device, buffer, view, ("destroy", 2, None), buffer]
    assert webgpu_slice(SameAsSeen({3: None}), *calls) == [name for name, _, _ in calls[:5]]


def test_a_copy_is_traced_to_its_own_read_and_not_to_one_that_starts_alike(tmp_path):
    recorder = Recorder(tmp_path / "recording")
    reads = [np.uint32([7]), np.uint32([0])]
    for read in reads:
        recorder.unchecked[recorder.host(read, is_output=True).step] = False
    explainer = Explainer(recorder)
    with pytest.raises(AssertionError) as caught:
        explainer.compare(_compare, np.array(reads), np.full((2, 1), 7), "values", "", "")
    failure = explainer.explain(None, caught.value).failure
    assert (failure.host, failure.start, failure.expected.tobytes()) == (1, 0, reads[0].tobytes())


@pytest.mark.parametrize(
    ("returns", "own_call", "doubted"),
    [(True, False, 1), (False, False, 1), (True, True, 2)],
    ids=["returned", "still-running", "the-block-has-its-own"],
)
def test_a_refusal_covers_the_call_that_a_thread_began_ahead_of_it(
    tmp_path, returns, own_call, doubted
):
    recorder, begun, may_end = Recorder(tmp_path / "r"), threading.Event(), threading.Event()

    def call(wait=lambda: None):
        with recorder.call("read", None, {}, None):
            wait()

    call()
    thread = threading.Thread(target=call, args=[lambda: (begun.set(), may_end.wait())])
    thread.start()
    begun.wait()
    if returns:
        may_end.set()
        thread.join()
    explainer = Explainer(recorder)
    with pytest.raises(AssertionError) as caught, explainer.refusal(expect_refusal, "invalid"):
        if own_call:
            call()
    may_end.set()
    thread.join()
    assert [step.id for step in recorder.steps if step.may_fail] == [doubted]
    assert explainer.explain(None, caught.value).failure == NotRefused(doubted, ("invalid",))


def test_a_trace_in_which_the_case_writes_to_its_own_array_has_no_transfers():
    content = data.of_array(np.ones(4, np.uint8))
    host = Step(0, HOST, None, {"data": content}, HOST)
    store = Step(1, STORE, Ref(0), {"offset": 0, "data": content})
    assert transfers_of(Trace((host, store), Death(-11))) is None


def said(complaint):
    return Ending(1, complaint, complaint=complaint)


@pytest.mark.parametrize(
    ("failure", "same", "other"),
    [
        (Death(-11), Ending(-11, ""), Ending(-11, "survived\n")),
        (Death(1), Ending(1, "LLVM ERROR"), Ending(1, "no device is named ['x']")),
        (
            NotRefused(0, ("A",)),
            said("expected A, but the call was accepted"),
            said("expected A, got RuntimeError('B')"),
        ),
        (
            WrongError(None),
            said(r"expected no error, got GPUValidationError('In copy\nOffset 8 is not aligned')"),
            said("expected no error, got GPUValidationError('In copy: Buffer has been destroyed')"),
        ),
        (
            WrongValues(0, 0, 1, np.zeros(1)),
            said("expected 0, got 1, at index 0"),
            said("expected `;`, found `}`"),
        ),
    ],
)
def test_another_failure_is_no_reproduction(failure, same, other):
    error = Error("invalid", "GPUValidationError", "In copy Offset 260 is not aligned")
    trace = Trace((Step(0, "call", returned=False, error=error),), failure)
    assert sameness.signature(trace, "", same) is not None
    assert sameness.signature(trace, "", other) is None
