"""The parts of a script's text that must mean exactly what they stand for."""

import base64
import itertools
import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuconform import nonzero_bytes
from gpuconform.repro.head import rule_lines
from gpuconform.scripting import data
from gpuconform.scripting.record.limits import Formula, Limit, limits_to_ask
from gpuconform.scripting.record.recorder import Recorder
from gpuconform.scripting.trace import (
    HOST,
    NotRefused,
    Ref,
    Step,
    Trace,
)
from gpuconform.scripting.write import folding, sources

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


def test_a_rule_is_cited_as_broken_only_where_that_is_known():
    tested = ["opencl.fill.aligned", "portable.clear.exact"]
    (cited,) = rule_lines(tested, tested[1:] * 2)
    assert cited.startswith("portable.clear.exact: ") and rule_lines(tested[1:], []) == [cited]
    one, other = rule_lines(tested, [])
    assert one == f"1 of 2 that the case tests, which may have held: {cited}"
    assert other.startswith("2 of 2 that the case tests, which may have held: opencl.fill.aligned")
