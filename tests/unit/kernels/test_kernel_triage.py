"""How a random kernel's failure is shrunk, named and grouped."""

import itertools
import math
import signal

import numpy as np
import pytest

from gpuconform import Program
from gpuconform import kernels as k
from gpuconform.explore.random_kernels.player import KernelFailure
from gpuconform.explore.random_kernels.triage import KernelFinding, KernelTriage
from gpuconform.explore.triage import DeviceAtRisk
from gpuconform.kernels import analysis, generator, tree
from gpuconform.kernels.printers.python import python_source
from gpuconform.kernels.shrinker import edits
from gpuconform.kernels.traits import traits_of
from gpuconform.protocol.facts import Facts
from gpuconform.protocol.status import Status
from interpreted_kernels import failure_of, interpreted, repertoire, whole_batch


class Miscompiler:
    """A player whose device runs a changed tree."""

    def __init__(self, change=None, status=Status.FAIL):
        self.change, self.status, self.plays = change, status, 0

    def play(self, sample, fresh=False, hasty=False):
        self.plays += 1
        try:
            right = interpreted(sample, "wgsl")
            seen = interpreted(sample, "wgsl", analysis.rewrite(sample.launch[0], self.change))
        except k.Undefined:
            return None
        for one, other in zip(right, seen, strict=True):
            if len(wrong := np.argwhere(~one.is_allowed(other.allowed.low))):
                name = (sample.launch[0].parameters[one.binding].name, *one.members)[-1]
                message = f"1 of 1 values are wrong, first {name}[{wrong[0][0]}]: expected"
                return KernelFailure((), (), self.status, message, sample=sample, facts=Facts())
        return None

    def expected(self, sample, output):
        try:
            found = [it for it in interpreted(sample, "wgsl") if it.members == (output,)]
        except k.Undefined:
            return None
        return found[0].allowed.low.tolist() if found else None

    def first_failure(self):
        batches = (generator.generate(repertoire("wgsl"), 1, n) for n in range(1, 30))
        kernels = (it for batch in batches for it in batch if "continue" in traits_of(it.whole))
        return next(filter(None, map(self.play, kernels)))


def continue_breaks(node):
    return tree.Break() if isinstance(node, tree.Continue) else node


def triage_of(player, *, spares_device=False):
    return KernelTriage(player, lambda _: None, [], math.inf, math.inf, spares_device)


def test_a_miscompile_is_shrunk_to_its_cause_and_then_avoided():
    player = Miscompiler(continue_breaks)
    triage = triage_of(player)
    triage.sort(player.first_failure(), 1)
    (finding,) = triage.findings
    small = finding.failure.sample
    assert finding.confirmed and finding.smallest and "continue" in finding.traits
    assert len(python_source(small.launch[0]).splitlines()) <= 15
    assert small.groups * small.group_size == 1 and player.play(small)
    assert triage.triggers == [tuple(sorted(finding.traits))]


def test_shrinking_makes_no_vector_that_is_zero_by_default():
    pair = k.matrix(k.f32, 2, 3)
    for type in (pair, k.array(pair, 2)):
        plain = edits.plain_value(tree.Name(tree.Variable("x", type)))
        made = [it for it in analysis.walk(plain) if isinstance(it, tree.Construct)]
        assert plain.type == type and all(it.parts for it in made)


def test_a_finding_in_two_types_leaves_kernels_that_can_avoid_it():
    triage = triage_of(None)
    for trait in ("shift_right:i64", "shift_right:u64"):
        triage._add(KernelFinding(failure_of(Status.FAIL), 1, traits=frozenset([trait])))
    assert len(triage.findings) == 1
    assert len(generator.generate(repertoire("wgsl"), 1, 1, triage.triggers)) == 2


def test_shrinking_leaves_no_statement_that_a_draft_case_cannot_have():
    @Program().kernel
    def kernel(table: k.Read[k.u32], count: k.Write[k.u32], out: k.Write[k.u32]):
        out[0] = table[k.atomic_add(count[0], 1)]

    (store,) = kernel.tree.body
    bare = (tree.Evaluate(store.target), tree.Evaluate(store.value))
    assert edits.tidied(bare) == (tree.Evaluate(store.value.index),)


def test_a_miscompile_that_crashes_only_a_large_kernel_is_still_shrunk():
    class Unsteady(Miscompiler):
        def play(self, sample, fresh=False, hasty=False):
            self.status = Status.CRASH if sample is first.sample else Status.FAIL
            return super().play(sample)

    first = Miscompiler(continue_breaks, Status.CRASH).first_failure()
    triage = triage_of(Unsteady(continue_breaks))
    triage.sort(first, 1)
    (finding,) = triage.findings
    assert "continue" in finding.traits and finding.other_symptoms == ["crash"]
    assert len(python_source(finding.failure.sample.launch[0]).splitlines()) <= 15


def crash(offset, words="", number=signal.SIGSEGV, library="libdriver"):
    stack = f'  native, in thread "main":\n    #0 {library}.so.1+{offset:#x}\n    #1 a.so+0x10'
    facts = Facts(signal=number, last_words=words, stack=stack, frames=(library, "a"))
    return Status.CRASH, f"killed by {signal.Signals(number).name}\nlast words: {words}", facts


def refusal(words):
    return Status.FAIL, f"GpuError: {words}", Facts()


WRONG_VALUE = Status.FAIL, "1 of 1 values are wrong, first out[0]: expected", Facts()


class Defective:
    """A player whose kernels go wrong in the way of the first of these traits that they have."""

    def __init__(self, **ways):
        self.ways = ways

    def play(self, sample, fresh=False, hasty=False):
        for trait in [it for it in self.ways if it in traits_of(sample.whole)][:1]:
            way = self.ways[trait]
            status, message, facts = way() if callable(way) else way
            return KernelFailure((), (), status, message, sample=sample, facts=facts)
        return None

    def expected(self, sample, output):
        return None

    def findings(self):
        kernels = (it for n in range(1, 30) for it in generator.generate(repertoire("wgsl"), 1, n))
        triage = triage_of(self)
        triage.sort(self.play(next(k for k in kernels if traits_of(k.whole) >= {*self.ways})), 1)
        return triage.findings


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (crash(0x40), crash(0x80)),
        (
            crash(0x40, "Assertion one", signal.SIGABRT),
            crash(0x40, "Assertion two", signal.SIGABRT),
        ),
        (
            crash(0, "Fatal: no room", library="python3"),
            crash(0, "Fatal: bad phi", library="python3"),
        ),
        (refusal("too few arguments"), refusal("no such function")),
        (crash(0x40), WRONG_VALUE),
        (WRONG_VALUE, crash(0x40)),
    ],
    ids=["places", "words", "in-python", "refusals", "crash-first", "crash-second"],
)
def test_shrinking_does_not_slide_from_one_defect_to_another(first, second):
    player = Defective(switch=first, call=second)
    one, other = player.findings()
    assert (one.failure.facts, one.failure.message) == (first[2], first[1])
    assert (other.failure.facts, other.failure.message) == (second[2], second[1])
    assert "switch" in one.traits and "call" in other.traits and "switch" not in other.traits
    assert one.smallest and other.smallest and not one.other_symptoms


@pytest.mark.parametrize("library", ["libdriver", "<generated code>"])
def test_a_crash_that_has_another_place_each_time_is_one_finding(library):
    offsets = itertools.count(0x40)
    (finding,) = Defective(switch=lambda: crash(next(offsets), library=library)).findings()
    assert finding.smallest and "switch" in finding.traits


def test_a_spoilt_heap_is_followed_to_any_crash_but_an_assertion():
    heap = crash(0x40, "free(): invalid pointer", signal.SIGABRT)
    (finding,) = Defective(switch=heap, call=crash(0x80)).findings()
    assert finding.smallest
    assert len(Defective(switch=heap, call=crash(0, "Assertion", signal.SIGABRT)).findings()) == 2


def test_a_kernel_that_times_out_only_in_haste_is_not_taken_for_the_hang():
    class Slow(Miscompiler):
        def play(self, sample, fresh=False, hasty=False):
            if hasty:
                return KernelFailure((), (), self.status, "", sample=sample, facts=Facts())
            return super().play(sample)

    player = Slow(continue_breaks, Status.TIMEOUT)
    triage, failure = triage_of(player), player.first_failure()
    triage.sort(failure, 1)
    (finding,) = triage.findings
    assert (finding.failure.sample, finding.traits) == (failure.sample, None)


@pytest.mark.parametrize(
    ("status", "message", "facts"),
    [
        (Status.TIMEOUT, "", {}),
        (Status.LOST, "", {}),
        (Status.CRASH, "", {"signal": signal.SIGABRT, "stack": "  gpu.py:1 in _read"}),
        (Status.CRASH, "", {"exit_code": 1}),
        (Status.CRASH, "Memory access fault by GPU node-1", {"signal": signal.SIGSEGV}),
    ],
)
def test_what_may_have_harmed_a_real_gpu_is_reported_and_not_run_again(status, message, facts):
    player = Miscompiler()
    triage = triage_of(player, spares_device=True)
    with pytest.raises(DeviceAtRisk):
        triage.sort(failure_of(status, message, **facts), 1)
    (finding,) = triage.findings
    assert (player.plays, finding.confirmed, finding.failure.sample) == (0, False, whole_batch())


@pytest.mark.parametrize(
    "facts", [{"signal": signal.SIGSEGV}, {"signal": signal.SIGABRT, "stack": "a.py:1 in _compile"}]
)
def test_a_crash_of_the_host_is_tried_again_on_a_real_gpu(facts):
    player = Miscompiler(lambda node: node)
    triage_of(player, spares_device=True).sort(failure_of(Status.CRASH, **facts), 1)
    assert player.plays == 2


def test_a_failure_that_was_not_shrunk_is_neither_named_nor_hidden_by_its_traits():
    player = Miscompiler(continue_breaks)
    triage, failure = triage_of(player), player.first_failure()
    triage._add(KernelFinding(failure, 1, traits=frozenset({"continue"}), smallest=True))
    triage.patience = -1
    triage.sort(failure, 2)
    triage.sort(failure, 3)
    assert [it.name for it in triage.findings[1:]] == ["kernel-wrong-data[unexplained]"] * 2
    assert triage.triggers == [("continue",)]


def test_refusals_that_differ_only_in_the_source_that_they_quote_are_alike():
    words = "GpuError: {} arguments ┌─ wgsl:8:28 │ 8 │ {}"
    one, same, other = (
        failure_of(Status.FAIL, words.format(*it)).likeness
        for it in [("few", "out1 = max(a, 1i);"), ("few", "let v = max(b);"), ("many", "max(b);")]
    )
    assert one == same != other
