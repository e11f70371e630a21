"""The generator of random kernels, what it avoids, and the order of its batches."""

import random
import runpy
import time

import pytest

from gpuconform import Program
from gpuconform import kernels as k
from gpuconform.catalog.known import load_known_issues
from gpuconform.explore.random_kernels.batch_queue import BatchQueue
from gpuconform.explore.random_kernels.evidence import draft_case
from gpuconform.explore.random_kernels.player import Batch
from gpuconform.explore.random_kernels.search import check_triggers
from gpuconform.kernels import analysis, generator, tree
from gpuconform.kernels.generator.resources import Resources
from gpuconform.kernels.generator.statements import KernelWriter
from gpuconform.kernels.printers.python import python_source
from gpuconform.kernels.traits import is_met, traits_of
from gpuconform.model.exits import CommandError
from gpuconform.model.records import KnownIssue
from gpuconform.protocol.status import Status
from interpreted_kernels import failure_of, interpreted, repertoire


@pytest.mark.parametrize("target", ["wgsl", "vulkan", "opencl", "cuda"])
def test_a_batch_is_defined_and_alive_and_its_draft_case_is_the_same_kernel(target, tmp_path):
    batch = generator.joined(generator.generate(repertoire(target), 1, 1))
    expected = interpreted(batch, target)
    kernel = batch.launch[0]
    applies = [it for it in analysis.walk_with_callees(kernel) if isinstance(it, tree.Apply)]
    assert sum(id(it) in expected[0].applied for it in applies) > 0.85 * len(applies) > 100
    (tmp_path / "draft.py").write_text(draft_case(batch, "test_draft"))
    read_back = runpy.run_path(str(tmp_path / "draft.py"))["random_kernel"]
    assert read_back.source(target) == Program().kernel(kernel).source(target)


def test_a_kernel_has_no_operation_that_its_language_lacks():
    """CUDA has halves, but few functions on them."""
    for kernel in (it for n in range(1, 5) for it in generator.generate(repertoire("cuda"), 1, n)):
        assert Program().kernel(kernel.launch[0]).why_unprintable("cuda") is None


def test_a_seed_gives_the_same_kernels_whatever_came_before():
    def made(seed, batch):
        kernel, data = generator.joined(generator.generate(repertoire("wgsl"), seed, batch)).launch
        return python_source(kernel), repr(data)

    first, other = made(1, 2), made(2, 2)
    generator.arguments.guards_for.cache_clear()
    assert made(1, 2) == first != other


def test_every_operation_is_due_within_the_first_kernels():
    opencl = repertoire("opencl")
    due = [it.name for n in range(len(opencl.names) // 16 + 3) for it in opencl.due(1, n)]
    assert set(due) == set(opencl.names) > {"add", "atomic_add", "subgroup_add", "sin"}


def test_kernels_avoid_a_trigger_and_still_have_each_of_its_traits():
    triggers = [("if", "for"), ("*:i32x*",), ("*:constant",)]
    made = [
        it for n in range(1, 7) for it in generator.generate(repertoire("wgsl"), 1, n, triggers)
    ]
    traits = [traits_of(it.whole) for it in made]
    assert len(made) >= 10
    assert not any(is_met(trigger, own) for trigger in triggers for own in traits)
    assert {"if", "for"} <= set().union(*traits)


class Uneven:
    """A player whose even batches end first. Batch 2 goes wrong until it is steered."""

    def __init__(self):
        self.played = []

    def play_batch(self, seed, number, triggers):
        time.sleep(0.002 * (number % 2))
        self.played.append(number)
        failure = failure_of(Status.FAIL) if number == 2 and not triggers else None
        return Batch({"number": number, "triggers": len(triggers)}, failure=failure)

    def close(self):
        pass


@pytest.mark.parametrize("count", [1, 2])
def test_batches_come_in_order_and_steered_however_many_workers_play_them(count):
    players = [Uneven() for _ in range(count)]
    queue = BatchQueue(players, 1)
    taken = [queue.take(number, 5, []) for number in (1, 2)]
    assert count > 1 or players[0].played == [1, 2]  # which spares a real GPU
    taken += [queue.take(number, 5, [("if",)]) for number in (2, 3, 4, 5)]
    assert queue.leftovers([("if",)]) == {}
    queue.close()
    steps = [(1, 0), (2, 0), (2, 1), (3, 1), (4, 1), (5, 1)]
    assert [tuple(it.counts.values()) for it in taken] == steps
    assert all(it.played and max(it.played) <= 5 for it in players)


def test_the_built_in_issues_avoid_only_traits_that_exist():
    issues = load_known_issues([], builtin=True)
    assert any(issue.avoid for issue in issues)
    check_triggers(issues)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        *[("swich", "switch"), ("divide", "'divide:*'"), ("divde:*", "divide"), (" ", "")],
        *[("divide:I32", "divide:i32"), ("divide:i32:constnt", "divide:i32:constant")],
    ],
)
def test_a_trait_that_does_not_exist_is_refused(text, hint):
    with pytest.raises(CommandError, match=r"mine\.toml:3: 'avoid'") as refusal:
        check_triggers([KnownIssue(status=Status.FAIL, avoid=[text], origin="mine.toml:3")])
    assert hint in str(refusal.value)


def test_slang_gets_no_literal_zero_beside_a_run_time_float():
    def zeros(target):
        chance, (add,) = random.Random(1), (it for it in k.overloads("add") if it.generic == k.f32)
        writer = KernelWriter(Resources(repertoire(target), chance), chance, [], [add] * 300)
        applies = analysis.walk_with_callees(tree.Function("", (), writer.kernel()))
        return [
            argument
            for it in applies
            if isinstance(it, tree.Apply) and not analysis.is_constant(it)
            for argument in it.arguments
            if isinstance(argument, tree.Literal) and argument.type.kind == "f"
            if argument.value == 0
        ]

    assert zeros("cuda") and not zeros("slang-cuda")
