"""A built-in signature tells its defect from any other failure of the same case."""

import ast
import re

import pytest

import helpers
from gpuconform.catalog.known import load_known_issues
from gpuconform.model.names import EXPLORE_PREFIX
from gpuconform.model.records import Adapter, Result, Subcase
from gpuconform.protocol.status import Status, Verdict
from gpuconform.results.verdicts import Judge

ISSUES = load_known_issues([], builtin=True)

#: Deaths that name no cause. An entry for one has to name its exact cases and subcases instead.
WORDLESS = re.compile(
    r"(killed by )?SIG[A-Z]+( \(signal \d+\))?"
    r"|called `Option::unwrap\(\)` on a `None` value|no entry found for key"
)
#: Words that failures of every cause have.
COMMON = {
    *("expected", "got", "of", "values", "bytes", "results", "differ", "first", "at", "for"),
    *("killed", "by", "signal", "last", "words", "stack", "thread", "panicked", "fatal"),
    *("assertion", "failed", "called", "option", "unwrap", "on", "a", "none", "value", "with"),
    *("gpuerror", "error", "from", "the", "driver", "binding", "in", "level"),
}
VALUE = r"-?(?:(?:0x)?[\da-f]+(?:\.[\d*]+)?(?:e[-+]\d+)?|nan|inf)(?!\w)"
#: The words of our comparisons, and of the places that they name. Any wrong value has them.
COMPARISON = re.compile(
    r"(are|is) wrong|wrong, first|\bdiffer\b|\(invocation|(result|out)\[|first (at|comp|chan)"
    r"|of (load|sample|gather\S*) at|after (no|a) store|(from|in) a \w+ \dd|Box\(level"
)
#: Where nothing that a message says is the same in every run. Each entry's comment says why.
UNSTABLE = {
    ("glslang-folds-abs-and-sign", "(invocation 0; sign(i64"),
    ("swiftshader-compressed-not-decoded", "of 2520 values are wrong, first component"),
    ("swiftshader-cube-has-seams", "of sample at (-0.96875, 1, -0.21875,"),
    ("swiftshader-cube-has-seams", "of gather-3 at (-0.96875, 1, -0.21875,"),
}
#: Seen only under Wine, and the values were not recorded.
UNRECORDED = {
    ("d3d12-padded-3d-copy", "values differ, first at 2,2,"),
    ("wine-new-stencil-not-zeroed", "values differ, first at 0,0,0: expected 0, got"),
}


def is_wide(signature):
    """It needs both compared values or an error's number, or two counts, places or own words.

    With a comparison's words, it needs a value that is no accident, or a count that leaves some
    values right, together with the place or the value.
    """
    if re.search(rf"{VALUE}\]?, got {VALUE}|error [A-Z]\d+", signature):
        return False
    if COMPARISON.search(signature):
        some = any(int(n) < int(total) for n, total in re.findall(r"(\d+) of (\d+)", signature))
        is_rare = re.search(r"got -?(\d\.\d{4}|\d{12})", signature)
        return not (is_rare or (some and re.search(rf"first \S+[ \[]\S|got {VALUE}", signature)))
    rest, counts = re.subn(r"\d+ of \d+", "", signature)
    places = re.findall(r"\d+", "".join(re.findall(r"first at [\d,]+", rest)))
    tokens = re.findall(r"[a-z\d]+", re.sub(r"first at [\d,]+", "", rest).lower())
    own = [token for token in tokens if token not in COMMON and not re.fullmatch("0[x0]*", token)]
    return counts + len(places) + len(own) < 2


@pytest.mark.parametrize(
    "signature",
    [
        "",
        "SIGSEGV",
        "panicked at",
        "on a `None` value",
        " with overflow",
        "Assertion failed",
        "GpuError: ",
        "(2)",
        "got 00",
        ", got 165",
        ", got 0; level 0",
        ", expected 0x",
        ": expected offset",
        "expected 0, got ",
        "first at 2: ",
        "4 of 4 results differ",
        "bytes differ, first at 0: expected 00, got ",
        "values are wrong",
        "is wrong",
        "bytes are wrong",
        "sorted values differ",
        "1 of 12 values are wrong",
        "of 4 values are wrong, first out[0]",
        "12 of 12 values are wrong, first result[0]",
        "values differ, first at 2,2,",
        "first component r of load at (0, 0, 0) got 0",
        "got 3452816845 (invocation",
        "inf (invocation",
    ],
)
def test_a_wide_signature_is_told(signature):
    assert is_wide(signature)


@pytest.mark.parametrize(
    "signature",
    [
        "expected 1, got 0",
        "values are wrong expected [0.4603*, 0.4605*], got 0.4602*",
        "256 of 4096 bytes differ, first at 3840",
        "1 of 12 values are wrong, first result[4]: expected 7",
        "invalid map mode",
    ],
)
def test_a_narrow_one_is_not(signature):
    assert not is_wide(signature)


def test_no_signature_is_wide():
    def needs_words(issue):
        # The id of what `explore` finds lists the causes that the failure cannot do without.
        named_by_id = all(case.startswith(EXPLORE_PREFIX) for case in issue.cases)
        return not WORDLESS.fullmatch(issue.signature) and (issue.signature or not named_by_id)

    wide = [
        issue
        for issue in filter(needs_words, ISSUES)
        for value in issue.values or [""]
        if is_wide(" ".join(filter(None, [issue.signature, *issue.also, value])))
    ]
    excused = UNSTABLE | UNRECORDED
    assert [(i.origin, i.signature) for i in wide if (i.id, i.signature) not in excused] == []
    assert excused <= {(issue.id, issue.signature) for issue in wide}


@pytest.mark.parametrize(
    ("adapter", "form", "subcase", "known", "others"),
    [
        (
            "vulkan/lavapipe/cpu",
            "constant",
            "abs(i16x2)",
            "3 of 12 values are wrong, first result[0][0]: expected 8, got -8",
            [("got -8", "got 0"), ("got -8", "got -80"), ("expected 8", "expected 18")],
        ),
        (
            "wgpu-gl/llvmpipe/cpu",
            "buffer",
            "divide(i32 i32)",
            "31 of 768 values are wrong, first result[16]: expected -2147483647, got 0",
            [("got 0", "got 1"), ("31 of", "731 of"), ("[16]", "[0]")],
        ),
        (
            "opencl/pocl/cpu",
            "constant",
            "abs_difference(i32x4 i32x4)",
            "1 of 12 values are wrong, first result[0][1]: expected 2147483680, got 77",
            [("1 of", "11 of"), ("[0][1]", "[0][0]")],
        ),
    ],
)
def test_another_wrong_value_of_the_same_operation_is_new(adapter, form, subcase, known, others):
    def verdict(message):
        case = f"arithmetic/test_integers.py::test_operation[{form}]"
        part = Subcase(f"check={subcase}", Status.FAIL, f"kernel: {message} (invocation 0)")
        result = Result(adapter=adapter, case=case, status=Status.FAIL, subcases=[part])
        return Judge(ISSUES, Adapter(id=adapter)).judge(result).verdict

    assert verdict(known) is Verdict.KNOWN
    assert [verdict(known.replace(*change)) for change in others] == [Verdict.NEW] * len(others)


def is_a_sweep(case):
    file, name = case.partition("[")[0].split("::")
    tree = ast.parse((helpers.ROOT / "suites" / file).read_text(encoding="utf-8"))
    (function,) = (node for node in tree.body if getattr(node, "name", "") == name)
    return any(ast.unparse(each).startswith("sweep(") for each in function.decorator_list)


def test_a_signature_that_ends_in_a_short_number_covers_no_longer_one():
    """As a piece of text, `got 1` is in `got 17`, and `got 0.0` in `got 0.0625`."""
    short = re.compile(r"got -?([1-9]\d{0,2}|\d\.\d)$")
    assert [i.origin for i in ISSUES if short.search(i.signature) and not i.values] == []


def test_a_death_with_no_words_names_its_exact_cases_and_subcases():
    def is_exact(issue):
        if any("*" in pattern for pattern in (*issue.cases, *issue.subcases)):
            return False
        return issue.subcases or not any(map(is_a_sweep, issue.cases))

    wordless = [issue for issue in ISSUES if WORDLESS.fullmatch(issue.signature)]
    assert wordless
    assert [issue.origin for issue in wordless if not is_exact(issue)] == []
